"""Compiled functions. They are stored as graphs, and compiled again as they are loaded.

PyTensor rewrites a function's graph in place and keeps no other. So the rewritten one is stored,
and is not rewritten again, which also makes the copy do the very same arithmetic.
"""

import sys
from typing import Any

import numpy as np
from pytensor.compile import mode as modes
from pytensor.compile.executor import Function
from pytensor.compile.io import In, Out
from pytensor.compile.maker import FunctionMaker
from pytensor.compile.ops import deep_copy_op
from pytensor.graph.basic import Constant, clone_get_equiv
from pytensor.graph.destroyhandler import DestroyHandler
from pytensor.graph.fg import FunctionGraph

from firkin._errors import UnsavableError
from firkin._names import Name
from firkin._notes import Note
from firkin.adapters import Adapter

_OPTIONS = ("name", "mutable", "borrow", "strict", "allow_downcast", "implicit", "shared", "value")
_HOLDERS = ("variable", "value")


def without_jax(value: Any) -> Any:
    """A load would meet the JAX backend's arrays before that had switched JAX to 64 bits."""
    arrays = getattr(sys.modules.get("jax"), "Array", ())
    if type(value) is dict and "jax_state" in value:
        return sys.modules["jax"].tree.map(without_jax, value)
    return np.asarray(value) if isinstance(value, arrays) else value


def describe(function: Any) -> dict[str, Any]:
    """All that `compile_into` needs. It refers to the function's own variables and values."""
    maker, graph = function.maker, function.maker.fgraph
    updates = {position: graph.outputs[at] for at, position in graph.update_mapping.items()}
    inputs = []
    for position, (given, variable) in enumerate(zip(maker.inputs, graph.inputs, strict=True)):
        entry = {"variable": given.variable, "update": updates.get(position)}
        entry |= {name: getattr(given, name, None) for name in _OPTIONS}
        if variable is not given.variable:
            entry["stand_in"] = variable
        # The JAX backend carries a random generator on in a copy of its own.
        storage = function.input_storage[position].storage
        container = getattr(entry["value"], "container", entry["value"])
        if container is not None and storage is not container.storage:
            entry["own_value"] = without_jax(storage[0])
        inputs.append(entry)
    returned = graph.outputs[: len(graph.outputs) - len(updates)]
    return {
        "inputs": tuple(inputs),
        "outputs": tuple(
            (it, spec.borrow) for it, spec in zip(returned, maker.outputs, strict=False)
        ),
        "returns": "one" if function.unpack_single else "none" if function.return_none else "list",
        "mode": modes.get_mode(maker.mode),
        "name": function.name,
        "trust_input": function.trust_input,
    }


def compile_into(function: Any, parts: dict[str, Any]) -> None:
    """Makes `function`, which may be an empty one, do what `parts` describes."""
    parts = _with_constants(parts)
    inputs = [_input(entry) for entry in parts["inputs"]]
    outputs = [Out(*each) for each in parts["outputs"]]
    variables = [entry.get("stand_in", entry["variable"]) for entry in parts["inputs"]]
    maker = FunctionMaker(
        inputs,
        outputs,
        parts["mode"],
        accept_inplace=True,
        on_unused_input="ignore",
        fgraph=FunctionGraph(variables, [each.variable for each in outputs], clone=False),
        name=parts["name"],
        no_fgraph_prep=True,
        trust_input=parts["trust_input"],
    )
    maker.unpack_single, maker.return_none = parts["returns"] == "one", parts["returns"] == "none"
    made = maker.create()
    for entry, container in zip(parts["inputs"], made.input_storage, strict=True):
        if "own_value" in entry:
            container.storage[0] = entry["own_value"]
    for slot in Function.__slots__:
        setattr(function, slot, getattr(made, slot))


def _with_constants(parts: dict[str, Any]) -> dict[str, Any]:
    """`freeze` puts constants in the place of shared variables. They are inputs no longer."""
    inputs, replacements = [], {}
    for entry in parts["inputs"]:
        constant = next((entry[it] for it in _HOLDERS if isinstance(entry[it], Constant)), None)
        if constant is None:
            inputs.append(entry)
        else:
            # The graph was free to overwrite what it was about to update.
            copy = deep_copy_op(constant) if entry["mutable"] else constant
            replacements[entry.get("stand_in", entry["variable"])] = copy
    if not replacements:
        return parts
    results = [each for each, _ in parts["outputs"]]
    results += [entry["update"] for entry in inputs if entry["update"] is not None]
    new = clone_get_equiv([], results, False, False, replacements, strict=False)
    return {
        **parts,
        "inputs": [{**entry, "update": new.get(entry["update"])} for entry in inputs],
        "outputs": [(new[each], borrow) for each, borrow in parts["outputs"]],
    }


def _input(entry: dict[str, Any]) -> Any:
    # The constructor would hold a rewritten update to the type that it had before.
    made = In(entry["variable"])
    vars(made).update({name: entry[name] for name in (*_OPTIONS, "update")})
    return made


class FunctionAdapter(Adapter[Any]):
    """All is in its state, since an Op of the user's may lead back to the function."""

    name = "pytensor.function"
    types = (Function,)
    saved_name = Name("pytensor", "function")

    def fields(self, value: Any) -> dict[str, object]:
        if type(value.maker) is not FunctionMaker:
            raise UnsavableError(
                f"it was compiled in {type(value.maker.mode).__name__}, which keeps a record of "
                "every rewrite. Compile it in another mode"
            )
        return {}

    def make(self, cls: Any) -> Any:
        return Function.__new__(Function)

    def state(self, value: Any) -> object:
        return describe(value)

    def fill(self, value: Any, state: Any) -> None:
        compile_into(value, state)

    def note(self, value: Any) -> Note:
        if value.profile:
            return Note("dropped", "it is compiled again on load, without its profile", cache=True)
        return Note("recreated", "it is compiled again on load")


class ModeAdapter(Adapter[Any]):
    """One of the modes that have a name. Any other is saved with its linker and its rewrites."""

    name = "pytensor.mode"
    types = (modes.Mode,)
    saved_name = Name("pytensor", "get_mode")

    def fields(self, value: Any) -> dict[str, object] | None:
        names = [name for name, mode in modes.predefined_modes.items() if mode is value]
        return {"name": names[0]} if names else None

    def make(self, cls: Any, name: str) -> Any:
        return modes.predefined_modes[name]


class GraphAdapter(Adapter[Any]):
    """Its indexes are worked out again. Its features are those of a new graph."""

    name = "pytensor.function_graph"
    types = (FunctionGraph,)

    def fields(self, value: Any) -> dict[str, object]:
        return {
            "inputs": tuple(value.inputs),
            "outputs": tuple(value.outputs),
            "update_mapping": value.update_mapping,
        }

    def make(self, cls: Any, inputs: Any, outputs: Any, update_mapping: Any) -> Any:
        made = cls(inputs, outputs, clone=False, update_mapping=update_mapping)
        if any(node.op.destroy_map for node in made.apply_nodes):
            made.attach_feature(DestroyHandler())
        return made

    def note(self, value: Any) -> Note | None:
        homes = {type(feature).__module__.partition(".")[0] for feature in value._features}
        if homes <= {"pytensor"}:
            return None
        return Note("dropped", "it comes back without its features", "Attach them after loading.")


ADAPTERS = (FunctionAdapter(), ModeAdapter(), GraphAdapter())
