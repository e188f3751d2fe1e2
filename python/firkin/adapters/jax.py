"""JAX's arrays, random keys and references, and the list of all its adapters."""

from typing import Any

import jax
import numpy as np

from firkin._errors import CorruptFileError, IncompatibleError, UnsavableError
from firkin._names import Name
from firkin.adapters import Adapter, Reducer, jax_devices, jax_functions, jax_trees
from firkin.adapters._runtime import Refusal


def to_numpy(array: Any) -> Any:
    """On a CPU this is a view."""
    _require_value(array)
    return np.asarray(array)


def from_numpy(data: Any, weak_type: bool, sharding: Any) -> Any:
    """Raises ValueError where JAX would change the dtype."""
    if (narrowed := jax.dtypes.canonicalize_dtype(data.dtype)) != data.dtype:
        raise ValueError(
            f"it is an array of {data.dtype}, which JAX would narrow to {narrowed} here. Set "
            'JAX_ENABLE_X64=1, or call jax.config.update("jax_enable_x64", True) first.'
        )
    # JAX may use the memory where it lies, and counts on nobody changing it.
    own = data.copy() if data.flags.writeable else data
    with jax.ensure_compile_time_eval():
        made = jax.device_put(own, sharding)
    if not weak_type:
        return made
    # To set `aval`, as JAX's pickle does, would leave jit taking it for a strong array.
    shards = [shard.data for shard in made.addressable_shards]
    return type(made)(made.aval.update(weak_type=True), made.sharding, shards, made.committed)


def placement_of(array: Any) -> Any:
    """None for an array that is free to move to wherever it is used."""
    return array.sharding if array.committed else None


def is_key(array: Any) -> bool:
    return bool(jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key))


def _require_value(array: Any) -> None:
    if array.is_deleted():
        raise UnsavableError(
            "it has been deleted, or donated to a jitted function. Save what that function "
            "returned, or copy the array before donating it"
        )
    if not (array.is_fully_addressable or array.is_fully_replicated):
        raise UnsavableError(
            "other processes hold parts of it. Collect it first with "
            "jax.experimental.multihost_utils.process_allgather"
        )


def _fits(sharding: Any, shape: tuple[int, ...]) -> bool:
    try:
        sharding.shard_shape(shape)
    except (ValueError, AssertionError):
        return False
    return all(part is None for part in tuple(getattr(sharding, "spec", ()))[len(shape) :])


def _is_named(cls: type, name: str) -> bool:
    """JAX exports few of its concrete classes, and making an instance would start a backend."""
    return cls.__name__ == name and cls.__module__.startswith(("jax.", "jaxlib."))


class ArrayAdapter(Adapter[Any]):
    name = "jax.array"
    saved_name = Name("jax", "Array")

    def accepts(self, cls: type) -> bool:
        return _is_named(cls, "ArrayImpl")

    def fields(self, value: Any) -> dict[str, object]:
        data, sharding = to_numpy(value), placement_of(value)
        portable = isinstance(sharding, jax_devices.SHARDINGS)
        return {
            "data": data,
            "weak_type": bool(value.weak_type),
            "sharding": sharding if portable else None,
        }

    def make(self, cls: Any, data: Any, weak_type: bool, sharding: Any) -> Any:
        if sharding is not None and not _fits(sharding, data.shape):
            raise CorruptFileError(
                f"its sharding does not fit its shape, {data.shape}. Get a sound copy."
            )
        try:
            return from_numpy(data, weak_type, sharding)
        except ValueError as error:
            raise IncompatibleError(str(error)) from error


class KeyAdapter(Adapter[Any]):
    """A typed key. A raw one, from `PRNGKey`, is an ordinary array."""

    name = "jax.key"
    saved_name = Name("jax.random", "key")

    def accepts(self, cls: type) -> bool:
        return _is_named(cls, "PRNGKeyArray")

    def fields(self, value: Any) -> dict[str, object] | None:
        _require_value(value)
        impl = jax.random.key_impl(value)
        return {"data": jax.random.key_data(value), "impl": impl} if type(impl) is str else None

    def make(self, cls: Any, data: Any, impl: str) -> Any:
        with jax.ensure_compile_time_eval():
            return jax.random.wrap_key_data(data, impl=impl)


class KeyDtypeAdapter(Adapter[Any]):
    name = "jax.key_dtype"
    saved_name = Name("jax.dtypes", "prng_key")

    def accepts(self, cls: type) -> bool:
        return _is_named(cls, "KeyTy")

    def fields(self, value: Any) -> dict[str, object] | None:
        impl = value._impl.name
        try:
            return {"impl": impl} if jax.random.key_dtype(impl) == value else None
        except ValueError:
            return None

    def make(self, cls: Any, impl: str) -> Any:
        return jax.random.key_dtype(impl)


class RefAdapter(Adapter[Any]):
    name = "jax.ref"
    saved_name = Name("jax", "new_ref")

    def accepts(self, cls: type) -> bool:
        return _is_named(cls, "Ref")

    def fields(self, value: Any) -> dict[str, object]:
        return {"value": value[...]}

    def make(self, cls: Any, value: Any) -> Any:
        return jax.new_ref(value)


class TraceStateAdapter(Adapter[Any]):
    """Flax keeps one to notice a change from within jit. It becomes the loader's own."""

    name = "jax.trace_state"
    saved_name = Name("jax.extend.core", "get_opaque_trace_state")

    def accepts(self, cls: type) -> bool:
        return _is_named(cls, "OpaqueTraceState")

    def fields(self, value: Any) -> dict[str, object]:
        return {}

    def make(self, cls: Any) -> Any:
        return cls()


class TracerRefusal(Refusal):
    def accepts(self, cls: type) -> bool:
        return issubclass(cls, jax.core.Tracer)


ADAPTERS: tuple[Adapter[Any] | Reducer, ...] = (
    ArrayAdapter(),
    KeyAdapter(),
    KeyDtypeAdapter(),
    RefAdapter(),
    TraceStateAdapter(),
    TracerRefusal(
        "jax.tracer",
        "it is a tracer, which stands for a value inside jit, grad or vmap and holds none. Return "
        "the value from the transformed function, and save it outside",
    ),
    *jax_devices.ADAPTERS,
    *jax_functions.ADAPTERS,
    *jax_trees.ADAPTERS,
)
