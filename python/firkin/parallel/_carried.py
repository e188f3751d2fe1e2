"""What a transport sends in a way of its own: mapped arrays, and what processes share."""

import copyreg
import mmap
import sys
import warnings
from collections.abc import Callable, Mapping
from multiprocessing import context
from typing import Any

Carry = Callable[[type], Callable[[Any], bool] | None]

_SHARED = tuple(
    f"{package}.{module}"
    for package in ("multiprocessing", "loky.backend", "joblib.externals.loky.backend")
    for module in ("synchronize", "queues", "sharedctypes")
)
# Picklers have reducers for these packages' types only to mend what firkin saves better.
_MENDED = (
    *("_abc", "_io", "_weakrefset", "abc", "array"),
    *("builtins", "dataclasses", "functools", "logging", "typing"),
)


def carry_for(reducers: Mapping[type, Any], *, every_array: bool) -> Carry:
    """For a pickler with this `dispatch_table`.

    Args:
        reducers: The pickler's table.
        every_array: Leave it even those arrays that it will not map. firkin keeps the others for
            itself, so that their views and their objects come along.
    """

    def carry(cls: type) -> Callable[[Any], bool] | None:
        package = str(cls.__module__).partition(".")[0]
        numpy = sys.modules.get("numpy")
        if numpy is not None and numpy.ndarray in reducers:
            limit = -1 if every_array else getattr(reducers[numpy.ndarray], "_max_nbytes", None)
            if cls in (numpy.ndarray, numpy.memmap):
                return lambda array: not array.dtype.hasobject and _is_mapped(array, limit)
            if package == "pandas" and cls.__name__ in ("DataFrame", "Series") and not every_array:
                return lambda table: _is_large_and_plain(table, limit)
        homes = {base.__module__ for base in cls.__mro__}
        if homes.intersection(_SHARED) or cls.__name__ == "CustomizablePicklingQueue":
            return _is_inherited
        # Such as a connection, a socket, a tensor in shared memory, or the caller's own type.
        has_own_way = reducers.get(cls) not in (None, copyreg.dispatch_table.get(cls))
        if "multiprocessing.managers" in homes or (has_own_way and package not in _MENDED):
            return lambda obj: True
        return None

    return carry


def _is_mapped(array: Any, limit: int | None) -> bool:
    """Whether it is in a mapped file, or is large enough for joblib to put it in one."""
    base = array
    while getattr(base, "base", None) is not None:
        base = base.base
    return isinstance(base, mmap.mmap) or (limit is not None and array.nbytes > limit)


def _is_large_and_plain(table: Any, limit: int | None) -> bool:
    """joblib maps a table once for all tasks only if it meets the table's own arrays each time."""
    if limit is None or table.attrs:
        return False
    dtypes = [table.dtype] if table.ndim == 1 else list(table.dtypes)
    names = [table.name] if table.ndim == 1 else table.columns
    return (
        table.size * 8 > limit
        and not any(str(dtype) == "object" for dtype in (*dtypes, table.index.dtype))
        and all(isinstance(name, str | int | None) for name in names)
    )


def _is_inherited(shared: object) -> bool:
    """A lock or queue between processes can be shared only with one that is being started."""
    if context.get_spawning_popen() is not None:
        return True
    warnings.warn(
        f"a {type(shared).__module__}.{type(shared).__name__} that is sent to a running process "
        "arrives as a separate copy. To share it, pass it in initargs, or use a Manager.",
        stacklevel=1,
    )
    return False
