"""The graph of a functional model: its calls, and the symbolic tensors between them.

Keras links these both ways, and to every other graph that a layer is in. Here a tensor refers to
the call that made it, and a call to its layer and arguments. So a model brings only its own graph.
"""

import weakref
from typing import Any, NamedTuple

import keras
from keras.src.ops.function import make_node_key
from keras.src.ops.node import KerasHistory, Node

from firkin._errors import UnsavableError
from firkin._names import Name
from firkin.adapters import Adapter
from firkin.adapters.keras.backends import neutral, untracked

_RARE = ("sparse", "ragged", "ragged_rank", "row_splits_dtype")


class _Place(NamedTuple):
    """Where a loaded call is among those of its layer, and the models' sets of keys that say so."""

    position: int
    key_sets: list[set[str]]


_PLACES: "weakref.WeakKeyDictionary[Any, _Place]" = weakref.WeakKeyDictionary()


def _describe(tensor: Any) -> dict[str, object]:
    """Without what is usual, which not every release has a parameter for."""
    rare = {name: vars(tensor).get(f"_{name}", vars(tensor).get(name)) for name in _RARE}
    return {
        **{"shape": tuple(tensor.shape), "dtype": tensor.dtype, "name": tensor.name},
        **{name: given for name, given in rare.items() if given},
        **({} if tensor.record_history else {"record_history": False}),
    }


def _source(tensor: Any) -> tuple[Any, int]:
    operation, position, index = getattr(tensor, "_keras_history", (None, 0, 0))
    if operation is None:
        return None, 0
    node = operation._inbound_nodes[position]
    # Keras gives a reshaped input the history of the tensor that it stands for.
    return (node, index) if node.outputs[index] is tensor else (None, 0)


class SymbolAdapter(Adapter[Any]):
    name = "keras.symbol"
    types = (keras.KerasTensor,)
    saved_name = Name("keras", "KerasTensor")

    def fields(self, value: Any) -> dict[str, object]:
        node, index = _source(value)
        return {"source": node, "index": index, "description": None if node else _describe(value)}

    def make(self, cls: Any, /, source: Any, index: int, description: Any) -> Any:
        if source is not None:
            return source.outputs[index]
        made = cls(**description)
        made._keras_history = KerasHistory(None, 0, 0)
        return made

    def state(self, value: Any) -> object:
        mask = getattr(value, "_keras_mask", None)
        return None if mask is None else {"mask": mask}

    def fill(self, value: Any, state: Any) -> None:
        value._keras_mask = state["mask"]


class NodeAdapter(Adapter[Any]):
    name = "keras.node"
    types = (Node,)

    def fields(self, value: Any) -> dict[str, object]:
        return {
            "operation": value.operation,
            "args": neutral(tuple(value.arguments.args)),
            "kwargs": neutral(dict(value.arguments.kwargs)),
            "outputs": tuple(map(_describe, value.outputs)),
            "first": value.operation._inbound_nodes[0] is value,
        }

    def make(
        self, cls: Any, /, operation: Any, args: Any, kwargs: Any, outputs: Any, first: bool
    ) -> Any:
        if isinstance(operation, keras.layers.InputLayer):  # Its constructor makes its only call.
            made = operation._inbound_nodes[0]
            made.outputs[0].name = outputs[0]["name"]
            return made
        made = cls(operation, args, kwargs, [keras.KerasTensor(**each) for each in outputs])
        nodes = operation._inbound_nodes
        _PLACES[made] = _Place(len(nodes) - 1, [])
        # A layer's `input` and `output` are those of its first call.
        if first and len(nodes) > 1 and nodes[0] in _PLACES:
            _move(nodes[0], len(nodes) - 1)
            _move(made, 0)
        return made


def _move(node: Any, position: int) -> None:
    old, key_sets = _PLACES[node]
    node.operation._inbound_nodes[position] = node
    _PLACES[node] = _Place(position, key_sets)
    for index, tensor in enumerate(node.outputs):
        tensor._keras_history = KerasHistory(node.operation, position, index)
    for keys in key_sets:
        keys.discard(make_node_key(node.operation, old))
        keys.add(make_node_key(node.operation, position))


def note_keys(function: Any) -> None:
    """Lets a later `_move` keep the keys by which a loaded model knows its calls."""
    for level in function._nodes_by_depth.values():
        for node in level:
            if node in _PLACES:
                _PLACES[node].key_sets.append(function._nodes)


def ends_of(function: Any) -> tuple[Any, Any]:
    """The inputs and outputs, which lead to all of the graph."""
    for level in function._nodes_by_depth.values():
        for node in level:
            if any(_source(tensor)[0] is not node for tensor in node.outputs):
                raise UnsavableError(
                    f"an output of {node.operation.name!a} has since been made the input of a "
                    "graph, as Input(tensor=...) does. Use Model(tensor, outputs) for that graph"
                )
    return untracked(function._inputs_struct), untracked(function._outputs_struct)


GRAPH = frozenset(["_nodes", "_nodes_by_depth", "_operations", "_operations_by_depth"])
"""What a `Function` works out from its ends."""
