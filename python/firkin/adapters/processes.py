"""What processes share. Each comes back as a new one, which is not shared with the original."""

import ctypes
import multiprocessing
import time
from multiprocessing import context, heap, process, queues, sharedctypes, synchronize
from multiprocessing.connection import Connection, Listener
from typing import Any

from firkin._errors import UnsavableError
from firkin._notes import Note
from firkin.adapters._pipes import waiting_in
from firkin.adapters._runtime import Refusal, Remade
from firkin.adapters.threads import FREE, ITEMS, WITH_ITEMS, semaphore_note


class Shared(Remade):
    """`lock` names the attributes that lead to one of its semaphores."""

    outcome = FREE

    def __init__(self, name: str, base: type, lock: str = "") -> None:
        self.name, self.base, self._lock = name, base, lock

    def fields(self, value: Any) -> dict[str, object]:
        lock = value
        for name in self._lock.split():
            lock = getattr(lock, name)
        # A semaphore with no name can only be inherited. One with a name suits any start method.
        return {"fork_only": lock._semlock.name is None, **self.arguments(value)}

    def arguments(self, value: Any) -> dict[str, object]:
        return {}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        forked = fields.pop("fork_only") and "fork" in multiprocessing.get_all_start_methods()
        made = object.__new__(cls)
        self.base.__init__(
            made, ctx=multiprocessing.get_context("fork" if forked else "spawn"), **fields
        )
        return made


class SemaphoreAdapter(Shared):
    def arguments(self, value: Any) -> dict[str, object]:
        bounded = isinstance(value, synchronize.BoundedSemaphore)
        return {"value": value._semlock.maxvalue if bounded else value.get_value()}

    def note(self, value: Any) -> Note | None:
        bounded = isinstance(value, synchronize.BoundedSemaphore)
        return super().note(value) if bounded else semaphore_note(value.get_value())


class ConditionAdapter(Shared):
    def arguments(self, value: Any) -> dict[str, object]:
        return {"lock": value._lock}


class BarrierAdapter(Shared):
    kept = "_action"

    def arguments(self, value: Any) -> dict[str, object]:
        return {"parties": value._parties, "timeout": value._timeout}


class EventAdapter(Shared):
    outcome = "it keeps its flag, and nothing waits on it"

    def arguments(self, value: Any) -> dict[str, object]:
        # is_set() takes the flag for a moment, under the lock. So give such a call time to end.
        for _ in range(20):
            if value._flag.get_value() or value._cond._lock._semlock._get_value():
                break
            time.sleep(0.001)
        return {"is_set": value._flag.get_value() > 0}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        is_set = fields.pop("is_set")
        made = super().make(cls, **fields)
        if is_set:
            made._flag.release()
        return made


class QueueAdapter(Shared):
    outcome = WITH_ITEMS

    def arguments(self, value: Any) -> dict[str, object]:
        if value._reader.closed or getattr(value, "_closed", False):
            raise UnsavableError("it has been closed. Let go of it after close()")
        if self.base is queues.SimpleQueue:
            return {}
        return {"maxsize": 0 if value._maxsize == _NO_LIMIT else value._maxsize}

    def attributes(self, value: Any) -> dict[str, Any]:
        state = {**super().attributes(value), ITEMS: waiting_in(value)}
        if self.base is queues.JoinableQueue:
            state["<unfinished>"] = value._unfinished_tasks.get_value()
        return state

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        items, unfinished = attributes.pop(ITEMS) or [], attributes.pop("<unfinished>", 0)
        super().restore(value, attributes)
        for _ in range(unfinished - len(items)):
            value._unfinished_tasks.release()
        if self.base is queues.SimpleQueue:
            for item in items:
                self.base.put(value, item)
        elif items:
            # Or the process could not exit until someone had read what does not fit the pipe.
            value.cancel_join_thread()
            for item in items:
                self.base.put(value, item, block=False)
            value._reader.poll(1)


_NO_LIMIT = synchronize.SEM_VALUE_MAX  # type: ignore[attr-defined]
_SIMPLE_TYPES = {
    simple._type_: simple
    for name, simple in vars(ctypes).items()
    if name.startswith("c_") and getattr(simple, "_type_", "P") not in "PzZO"
}


class ValueAdapter(Remade):
    """A `Value` or an `Array`."""

    name = "processes.value"
    base = sharedctypes.SynchronizedBase
    outcome = "it comes back with its contents, in new shared memory"

    def fields(self, value: Any) -> dict[str, object]:
        held = value.get_obj()
        many = isinstance(held, ctypes.Array)
        code = getattr(held._type_ if many else held, "_type_", None)
        if code not in _SIMPLE_TYPES:
            raise UnsavableError("it holds pointers or a structure. Keep its numbers instead")
        contents = held[:] if many else held.value
        return {"code": code, "is_array": many, "contents": contents, "lock": value.get_lock()}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        raw: Any = sharedctypes.RawArray if fields["is_array"] else sharedctypes.RawValue
        held = raw(_SIMPLE_TYPES[fields["code"]], fields["contents"])
        return super().make(cls, obj=held, lock=fields["lock"])


class ProcessRefusal(Refusal):
    def reduce(self, value: Any) -> Any:
        # firkin.parallel carries a process that is being started to its child.
        if context.get_spawning_popen() is not None and value._popen is None:
            return value.__reduce_ex__(4)
        return super().reduce(value)


ADAPTERS = (
    Shared("processes.lock", synchronize.Lock),
    Shared("processes.rlock", synchronize.RLock),
    SemaphoreAdapter("processes.bounded_semaphore", synchronize.BoundedSemaphore),
    SemaphoreAdapter("processes.semaphore", synchronize.Semaphore),
    ConditionAdapter("processes.condition", synchronize.Condition, "_woken_count"),
    BarrierAdapter("processes.barrier", synchronize.Barrier, "_cond _lock"),
    EventAdapter("processes.event", synchronize.Event, "_flag"),
    QueueAdapter("processes.joinable_queue", queues.JoinableQueue, "_rlock"),
    QueueAdapter("processes.queue", queues.Queue, "_rlock"),
    QueueAdapter("processes.simple_queue", queues.SimpleQueue, "_rlock"),
    ValueAdapter(),
    ProcessRefusal(
        "processes.process",
        "a process cannot be saved. Leave it out, and start a new one after loading",
        process.BaseProcess,
    ),
    Refusal(
        "processes.connection",
        "its other end belongs to a running process. Make a new one after loading",
        Connection,
        Listener,
    ),
    Refusal(
        "processes.memory",
        "it is memory that running processes share. Keep a numpy copy of its contents instead",
        heap.BufferWrapper,
    ),
)
