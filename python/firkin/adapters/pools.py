"""multiprocessing's pools, which come back with no workers and start them when first used.

Workers that were forked during a load would see a half-built model, and a pool that is merely
carried to another pool's worker may not have children at all.
"""

import functools
import threading
import types
from multiprocessing import pool as pools
from typing import Any

from firkin._errors import UnsavableError
from firkin._notes import Note
from firkin.adapters._runtime import Remade, attributes_of
from firkin.adapters.futures import context_for, pool_note, with_initializer

_CLOSED = (pools.CLOSE, pools.TERMINATE)
# Instance attributes that stand in for a pool's own until it starts.
_WHILE_DORMANT = ("_check_running", "_terminate", "close", "join")


class PoolAdapter(Remade):
    name = "pools.pool"
    base = pools.Pool

    def fields(self, value: Any) -> dict[str, object]:
        threaded = isinstance(value, pools.ThreadPool)
        return {
            "processes": value._processes,
            "start_method": None if threaded else value._ctx.get_start_method(),
            "maxtasksperchild": value._maxtasksperchild,
            "closed": value._state in _CLOSED,
        }

    def make(self, cls: Any, /, **fields: Any) -> Any:
        made = object.__new__(cls)
        method = fields["start_method"]
        vars(made).update(
            _state=pools.CLOSE if fields["closed"] else pools.INIT,
            _ctx=method and context_for(method),
            _processes=fields["processes"],
            _maxtasksperchild=fields["maxtasksperchild"],
            _initializer=None,
            _initargs=(),
            _pool=[],
            _cache={},
            _check_running=functools.partial(_start, made, threading.Lock()),
            _terminate=lambda: None,
            close=types.MethodType(_close, made),
            join=types.MethodType(_join, made),
        )
        return made

    def attributes(self, value: Any) -> dict[str, Any]:
        found = super().attributes(value)
        if "_check_running" in found:
            found = {name: found[name] for name in found if name not in _WHILE_DORMANT}
        return with_initializer(found, value._initializer, value._initargs)

    def note(self, value: Any) -> Note:
        return pool_note(0 if value._state == _CLOSED[1] else len(value._cache))


def _start(pool: Any, lock: threading.Lock) -> None:
    """Every way of giving a pool work first calls its `_check_running`."""
    with lock:
        if "_check_running" in vars(pool) and pool._state not in _CLOSED:
            settings = pool._initializer, pool._initargs, pool._maxtasksperchild, pool._ctx
            pools.Pool.__init__(pool, pool._processes, *settings)
            for name in ("_check_running", "close", "join"):
                delattr(pool, name)
    type(pool)._check_running(pool)


def _close(pool: Any) -> None:
    if "_check_running" in vars(pool):
        pool._state = _CLOSED[0]
    else:
        type(pool).close(pool)


def _join(pool: Any) -> None:
    if "_check_running" not in vars(pool):
        type(pool).join(pool)


class ResultAdapter(Remade):
    name = "pools.result"
    base = pools.ApplyResult

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return object.__new__(cls)

    def attributes(self, value: Any) -> dict[str, Any]:
        if not value.ready():
            raise UnsavableError(
                "its work has not finished, and nothing would finish it after a load. Call its "
                "wait() before saving"
            )
        return attributes_of(value, ("_pool", "_cache", "_job", "_callback", "_error_callback"))


ADAPTERS = (PoolAdapter(), ResultAdapter())
