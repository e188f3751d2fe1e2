"""JAX's arrays and pytrees, and flax's variables. flax need not be installed."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from firkin._frameworks import Array, Framework, Learned, Variable
from firkin._values.contents import item_step
from firkin.adapters.jax import from_numpy, is_key, placement_of, to_numpy
from firkin.adapters.jax_functions import JITTED
from firkin.adapters.jax_trees import function_of

_HOOKS = ("on_create_value", "on_get_value", "on_set_value")
_WRAPPERS = (JITTED, jax.custom_jvp, jax.custom_vjp)


class _Immutable(Variable):
    """A typed key reads as its words."""

    def __init__(self, array: Any) -> None:
        self._key = array if is_key(array) else None
        self._array = array if self._key is None else jax.random.key_data(array)

    def read(self) -> Array:
        value: Array = to_numpy(self._array)
        return value

    def check(self, array: Array) -> None:
        if jax.dtypes.canonicalize_dtype(array.dtype) != array.dtype:
            raise ValueError(f"JAX would narrow its {array.dtype}, since jax_enable_x64 is off")

    def write(self, array: Array) -> Any:
        # Even a read-only array may be a view of memory that the caller goes on to change.
        own = np.array(array)
        own.flags.writeable = False
        new = from_numpy(own, self._array.weak_type, placement_of(self._array))
        return new if self._key is None else jax.random.wrap_key_data(new, dtype=self._key.dtype)


class _Reference(_Immutable):
    def __init__(self, reference: Any) -> None:
        super().__init__(reference[...])
        self._reference = reference

    def write(self, array: Array) -> None:
        self._reference[...] = super().write(array)


class _Boxed(_Immutable):
    """One of nnx's variables. Its hooks are passed over, as they are by nnx's own checkpoints."""

    def __init__(self, box: Any) -> None:
        super().__init__(box.get_raw_value())
        self._box = box

    def write(self, array: Array) -> None:
        self._box.set_raw_value(super().write(array))


def _is_a(obj: object, module: str, name: str) -> bool:
    return issubclass(type(obj), getattr(sys.modules.get(module), name, ()))


def _is_array(obj: object) -> bool:
    return issubclass(type(obj), jax.Array) and not isinstance(obj, jax.core.Tracer)


def _is_reference(obj: object) -> bool:
    return type(obj) is jax.Ref


def _is_nnx_list(obj: object) -> bool:
    return type(obj) is getattr(sys.modules.get("flax.nnx"), "List", None)


def _is_train_state(obj: object) -> bool:
    return _is_a(obj, "flax.training.train_state", "TrainState")


def _is_bound(obj: Any) -> bool:
    return _is_a(obj, "flax.linen", "Module") and obj.scope is not None


def _collections_of(state: Any) -> Any:
    """By flax's custom, `params` is one collection and `batch_stats` another; some hold all."""
    if isinstance(state.params, Mapping) and "params" in state.params:
        return state.params
    return {name: vars(state)[name] for name in ("params", "batch_stats") if name in vars(state)}


class Jax(Framework):
    def variable(self, obj: Any) -> Variable | None:
        if _is_a(obj, "flax.nnx", "Variable"):
            held = obj.get_raw_value()
            return _Boxed(obj) if _is_array(held) else self.variable(held)
        if _is_reference(obj):
            return _Reference(obj)
        return _Immutable(obj) if _is_array(obj) else None

    def is_immutable(self, obj: Any) -> bool:
        return _is_array(obj)

    def parts(self, obj: Any) -> Iterable[tuple[str, object]] | None:
        if isinstance(obj, _WRAPPERS):
            return [(".__wrapped__", obj._fun if isinstance(obj, JITTED) else obj.fun)]
        if isinstance(obj, Partial):
            return [(".func", function_of(obj)), (".args", obj.args), (".keywords", obj.keywords)]
        if _is_a(obj, "flax.core", "FrozenDict"):
            return [(item_step(key), value) for key, value in obj._dict.items()]
        if _is_a(obj, "flax.nnx", "State"):
            return [(item_step(key), value) for key, value in obj.raw_mapping.items()]
        if _is_nnx_list(obj):
            return [(item_step(index), value) for index, value in enumerate(obj)]
        if _is_a(obj, "flax.nnx", "Variable"):
            return [("._raw_value", obj.get_raw_value())]
        if _is_train_state(obj):
            # Its step is a Python number until it has been through a jitted function.
            held = {**vars(obj), "step": Learned(obj.step), "apply_fn": None, "tx": None}
            return [(f".{name}", value) for name, value in held.items()]
        is_own = type(obj).__module__.partition(".")[0] in ("jax", "jaxlib")
        is_sparse = _is_a(obj, "jax.experimental.sparse", "JAXSparse")
        return () if is_own and not is_sparse and not isinstance(obj, tuple) else None

    def replaced(self, obj: Any, changes: Mapping[str, object]) -> object:
        new: list[Any] = list({**dict(self.parts(obj) or ()), **changes}.values())
        if isinstance(obj, Partial):
            return type(obj)(new[0], *new[1], **new[2])
        if _is_a(obj, "flax.core", "FrozenDict") or _is_a(obj, "flax.nnx", "State"):
            return type(obj)(dict(zip(obj, new, strict=True)))
        return type(obj)(new) if _is_nnx_list(obj) else None

    def refresh(self, objects: Sequence[Any]) -> None:
        """What jit compiled has the old arrays of a closure, or of a static `self`, built in."""
        classes = {base for cls in set(map(type, objects)) for base in cls.__mro__}
        for each in (*objects, *(member for cls in classes for member in vars(cls).values())):
            if type(each) is JITTED:
                each.clear_cache()

    def constant(self, obj: Any) -> object:
        if _is_reference(obj):
            return obj[...]
        if _is_a(obj, "flax.nnx", "Param"):
            # nnx trains its Params, and passes over any other variable.
            value = jax.tree.map(lambda leaf: leaf.copy(), obj.get_value())
            # The value has been through its hooks.
            metadata = {key: it for key, it in obj.get_metadata().items() if key not in _HOOKS}
            metadata |= {"ref": False, "eager_sharding": False}
            return sys.modules["flax.nnx"].Variable(value, **metadata)
        return None

    def freeze(self, obj: Any) -> None:
        if _is_a(obj, "flax.nnx", "Module"):
            obj.eval()

    def methods(self, model: Any) -> tuple[str, ...] | None:
        if isinstance(model, (*_WRAPPERS, Partial)) or _is_train_state(model):
            return ("__call__",)
        if _is_a(model, "flax.nnx", "Module") or _is_bound(model):
            # Asking a linen module itself for an attribute would run its `setup`.
            known = dir(type(model))
            return next(((name,) for name in ("predict", "__call__") if name in known), None)
        return None

    def call(self, model: Any, method: str, rows: Any) -> Any:
        inputs = jax.tree.map(jax.numpy.asarray, rows if type(rows) is tuple else (rows,))
        if _is_train_state(model):
            return jax.tree.leaves(model.apply_fn(_collections_of(model), *inputs))
        if _is_a(model, "flax.nnx", "Module"):
            model.eval()
        return jax.tree.leaves(getattr(model, method)(*inputs))


FRAMEWORK = Jax()
