"""PyTensor's variables, types and graphs, and the list of all its adapters.

A node and its outputs refer to each other. Here a node makes its outputs and a variable picks one
of them, so a stored graph has no cycles.
"""

from typing import Any

import numpy as np
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.basic import Apply, Constant, FrozenApply, NominalVariable, Variable
from pytensor.link.basic import Container
from pytensor.tensor.type import TensorType
from pytensor.tensor.type_other import NoneConst

from firkin._errors import CorruptFileError
from firkin._names import Name
from firkin.adapters import Adapter, Reducer, inherits_pickling, pytensor_functions, pytensor_ops

# Where it was made, with this machine's paths, and what compiling leaves behind.
_PASSING_TAGS = frozenset(
    (
        *("trace", "imported_by", "removed_by"),
        *("fake_node", "ufunc", "gufunc", "sig", "connection_pattern"),
    )
)


class _GraphPart(Adapter[Any]):
    """Its state has its `tags`, and the `attributes` that it was given, if there are any."""

    own: tuple[str, ...]

    def state(self, value: Any) -> dict[str, object] | None:
        tags = {name: it for name, it in vars(value.tag).items() if name not in _PASSING_TAGS}
        attributes = {name: it for name, it in vars(value).items() if name not in self.own}
        parts = {"tags": tags, "attributes": attributes}
        return {name: part for name, part in parts.items() if part} or None

    def fill(self, value: Any, state: dict[str, Any]) -> None:
        vars(value.tag).update(state.get("tags", ()))
        vars(value).update(state.get("attributes", ()))


class NodeAdapter(_GraphPart):
    """`outputs` has the class, type and name of each."""

    name = "pytensor.apply"
    own = ("op", "inputs", "outputs", "tag")

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, Apply)

    def fields(self, value: Any) -> dict[str, object]:
        outputs = tuple((type(each), each.type, each.name) for each in value.outputs)
        return {"op": value.op, "inputs": tuple(value.inputs), "outputs": outputs}

    def make(self, cls: Any, op: Any, inputs: Any, outputs: Any) -> Any:
        made = object.__new__(cls)
        Apply.__init__(made, op, inputs, [_new_variable(*each) for each in outputs])
        return made


def _new_variable(cls: Any, type: Any, name: str | None) -> Any:
    made = object.__new__(cls)
    Variable.__init__(made, type, None, name=name)
    return made


def new_constant(cls: Any, type: Any, name: str | None, data: Any) -> Any:
    """The constructor would give it a narrower type than the nodes that use it were made for."""
    made = _new_variable(cls, type, name)
    made.data = data
    return made


class VariableAdapter(_GraphPart):
    """`owner` is None for an input, and otherwise a node and the position among its outputs."""

    name = "pytensor.variable"
    own = ("tag", "type", "name", "auto_name", "_fn_cache", "owner", "index", "_owner", "_index")

    def accepts(self, cls: type) -> bool:
        special = (Constant, SharedVariable, NominalVariable)
        return inherits_pickling(cls, Variable) and not issubclass(cls, special)

    def fields(self, value: Any) -> dict[str, object]:
        owner = None if value.owner is None else (value.owner, value.index)
        return {"type": value.type, "name": value.name, "owner": owner}

    def make(self, cls: Any, type: Any, name: str | None, owner: Any) -> Any:
        if owner is None:
            return _new_variable(cls, type, name)
        node, index = owner
        return node.outputs[index]

    def state(self, value: Any) -> dict[str, object] | None:
        # Equal frozen nodes are one object throughout the process.
        return None if isinstance(value.owner, FrozenApply) else super().state(value)


class ConstantAdapter(_GraphPart):
    name = "pytensor.constant"
    own = (*VariableAdapter.own, "data", "_unique_value")

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, Constant)

    def global_name(self, value: Any) -> Name | None:
        return Name("pytensor.tensor", "NoneConst") if value is NoneConst else None

    def fields(self, value: Any) -> dict[str, object]:
        return {"type": value.type, "name": value.name, "data": value.data}

    def make(self, cls: Any, type: Any, name: str | None, data: Any) -> Any:
        _check_value(type, data)
        return new_constant(cls, type, name, data)


class SharedAdapter(_GraphPart):
    """Its value is in its container, which its clones and its functions hold too."""

    name = "pytensor.shared"
    own = (*VariableAdapter.own, "container", "_default_update")

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, SharedVariable)

    def fields(self, value: Any) -> dict[str, object]:
        return {"type": value.type, "name": value.name, "container": value.container}

    def make(self, cls: Any, type: Any, name: str | None, container: Any) -> Any:
        _check_value(type, container.value)
        made = object.__new__(cls)
        SharedVariable.__init__(made, type, None, None, container=container, name=name)
        return made

    def state(self, value: Any) -> dict[str, object] | None:
        state = super().state(value)
        if value.default_update is None:
            return state
        return {**(state or {}), "default_update": value.default_update}

    def fill(self, value: Any, state: dict[str, Any]) -> None:
        super().fill(value, state)
        # The setter warns that it is deprecated.
        value._default_update = state.get("default_update")


class ContainerAdapter(Adapter[Any]):
    """`storage` is a list of one value. Containers that share a value share that list."""

    name = "pytensor.container"
    types = (Container,)

    def fields(self, value: Any) -> dict[str, object]:
        names = ("type", "storage", "readonly", "strict", "allow_downcast", "name")
        fields = {name: getattr(value, name) for name in names}
        if (held := pytensor_functions.without_jax(value.storage[0])) is not value.storage[0]:
            fields["storage"] = [held]
        return fields

    def make(self, cls: Any, type: Any, storage: list[Any], **options: Any) -> Any:
        made = cls(type, storage, **options)
        storage[0] = _writable(storage[0])
        return made


def _writable(value: Any) -> Any:
    """Compiled code updates arrays where they lie, which may be in a mapped file."""
    if isinstance(value, np.ndarray) and not (value.flags.writeable and value.flags.aligned):
        return value.copy()
    return value


def _check_value(type: Any, value: Any) -> None:
    """Compiled code takes the type's word for the value's dtype and fixed extents."""
    if not (isinstance(type, TensorType) and isinstance(value, np.ndarray)):
        return
    if (
        value.dtype != type.numpy_dtype
        or value.ndim != type.ndim
        or any(it not in (None, size) for it, size in zip(type.shape, value.shape, strict=True))
    ):
        raise CorruptFileError(
            f"its value, {value.dtype} of shape {value.shape}, is not a {type}. Get a sound copy."
        )


class TensorTypeAdapter(Adapter[Any]):
    name = "pytensor.tensor_type"
    types = (TensorType,)

    def fields(self, value: Any) -> dict[str, object]:
        return {"dtype": value.dtype, "shape": value.shape, "name": value.name}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return cls(**fields)


ADAPTERS: tuple[Adapter[Any] | Reducer, ...] = (
    VariableAdapter(),
    ConstantAdapter(),
    SharedAdapter(),
    NodeAdapter(),
    ContainerAdapter(),
    TensorTypeAdapter(),
    *pytensor_functions.ADAPTERS,
    *pytensor_ops.ADAPTERS,
)
