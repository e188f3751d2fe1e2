"""The parts of pytrees that are JAX's own: structures, paths, partials and shapes."""

from collections import OrderedDict
from types import NoneType
from typing import Any

import jax
from jax import tree_util

from firkin._errors import CorruptFileError
from firkin._names import Name
from firkin.adapters import Adapter

_CONTAINERS: dict[str, type] = {
    each.__name__: each for each in (NoneType, tuple, list, dict, OrderedDict)
}


class StructureAdapter(Adapter[Any]):
    """One level of a `PyTreeDef`. A leaf's `node` is None, and Python's containers go by name."""

    name = "jax.tree_structure"
    types = (tree_util.PyTreeDef,)
    saved_name = Name("jax.tree_util", "PyTreeDef")

    def fields(self, value: Any) -> dict[str, object]:
        node, metadata = value.node_data() or (None, None)
        return {
            "node": next((name for name, cls in _CONTAINERS.items() if cls is node), node),
            "metadata": metadata,
            "children": tuple(value.children()),
        }

    def make(self, cls: Any, node: Any, metadata: Any, children: tuple[Any, ...]) -> Any:
        # Native code takes a dict's keys by the positions of its children.
        if (node in (None, "NoneType") and children) or (
            node == "dict" and (type(metadata) is not list or len(metadata) != len(children))
        ):
            raise CorruptFileError("its children do not fit its node. Get a sound copy.")
        data = None if node is None else (_CONTAINERS.get(node, node), metadata)
        return cls.from_node_data_and_children(tree_util.default_registry, data, children)


class PathEntryAdapter(Adapter[Any]):
    def __init__(self, name: str, cls: Any) -> None:
        self.name, self.types = name, (cls,)
        self.saved_name = Name("jax.tree_util", cls.__name__)

    def fields(self, value: Any) -> dict[str, object]:
        return {"key": getattr(value, value.__match_args__[0])}

    def make(self, cls: Any, key: object) -> Any:
        return cls(key)


def function_of(partial: Any) -> Any:
    """`Partial` puts a shim around another partial, which Python would otherwise merge with it."""
    is_shim = type(partial.func).__name__ == "_HashableCallableShim"
    return partial.func.fun if is_shim else partial.func


class PartialAdapter(Adapter[Any]):
    name = "jax.partial"
    types = (tree_util.Partial,)
    saved_name = Name("jax.tree_util", "Partial")

    def fields(self, value: Any) -> dict[str, object]:
        function = function_of(value)
        return {"function": function, "args": value.args, "keywords": dict(value.keywords)}

    def make(self, cls: Any, function: Any, args: Any, keywords: Any) -> Any:
        return cls(function, *args, **keywords)

    def state(self, value: Any) -> object:
        return dict(vars(value)) or None

    def fill(self, value: Any, state: Any) -> None:
        vars(value).update(state)


class ShapeAdapter(Adapter[Any]):
    name = "jax.shape_dtype"
    types = (jax.ShapeDtypeStruct,)
    saved_name = Name("jax", "ShapeDtypeStruct")

    def fields(self, value: Any) -> dict[str, object] | None:
        fields = {
            name: getattr(value, name) for name in ("shape", "dtype", "weak_type", "sharding")
        }
        return fields if self.make(type(value), **fields) == value else None

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return cls(**fields)


ADAPTERS = (
    StructureAdapter(),
    PathEntryAdapter("jax.dict_key", tree_util.DictKey),
    PathEntryAdapter("jax.attribute_key", tree_util.GetAttrKey),
    PathEntryAdapter("jax.sequence_key", tree_util.SequenceKey),
    PathEntryAdapter("jax.flattened_key", tree_util.FlattenedIndexKey),
    PartialAdapter(),
    ShapeAdapter(),
)
