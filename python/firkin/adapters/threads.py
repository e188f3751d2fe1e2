"""Locks, queues and thread-local data. None of the original's locks is ever taken."""

import _thread
import collections
import contextvars
import functools
import gc
import queue
import sys
import threading
from typing import Any

from firkin._names import Name
from firkin._notes import Note
from firkin.adapters._fields import Field
from firkin.adapters._runtime import Plain, Refusal, Remade, attributes_of

FREE = "it comes back free"
WITH_ITEMS = "it comes back with its limit and items, and nothing waiting on it"
ITEMS = "<items>"
_QUEUE_LOCKS = ("mutex", "not_empty", "not_full", "all_tasks_done")


class LockAdapter(Remade):
    name = "threads.lock"
    base = _thread.LockType
    saved_name = Name("_thread", "LockType")
    outcome = FREE

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return _thread.allocate_lock()


class SemaphoreAdapter(Plain):
    """Only a bounded semaphore knows what its count was when it was free."""

    def __init__(self, name: str, base: type) -> None:
        super().__init__(name, base, "", value="_value")

    def note(self, value: Any) -> Note:
        return semaphore_note(value._value)


def semaphore_note(count: int) -> Note:
    return Note(
        "recreated",
        f"it comes back with its present count of {count}, and nothing waiting on it",
        "a BoundedSemaphore would come back with its full count",
    )


class QueueAdapter(Remade):
    """Its locks are saved too, because subclasses and owners build on them."""

    name = "threads.queue"
    base = queue.Queue
    outcome = WITH_ITEMS

    def make(self, cls: Any, /, **fields: Any) -> Any:
        made = object.__new__(cls)
        if hasattr(queue.Queue, "shutdown"):
            made.is_shutdown = False
        return made

    def attributes(self, value: Any) -> dict[str, Any]:
        return with_items_of_now(value, "queue", "unfinished_tasks", "is_shutdown")

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        # Excluding conditions by their type reaches these too.
        if any(attributes.get(name) is None for name in _QUEUE_LOCKS):
            fresh = vars(queue.Queue())
            attributes.update({name: fresh[name] for name in _QUEUE_LOCKS})
        super().restore(value, attributes)


def with_items_of_now(value: Any, items: str, count: str, shut: str) -> dict[str, Any]:
    """A queue's attributes, in which the count of tasks agrees with the items."""
    found = attributes_of(value)
    if not found.get(shut):
        found.pop(shut, None)
    # A subclass with its own storage may hold that under other names too.
    if type(value)._init.__module__ in ("queue", "asyncio.queues"):
        found[items] = found[items].copy()
        # Another thread may be between putting an item in and counting it.
        found[count] = max(getattr(value, count), len(found[items]))
    return found


class SimpleQueueAdapter(Remade):
    name = "threads.simple_queue"
    base = queue.SimpleQueue
    outcome = WITH_ITEMS

    def state(self, value: Any) -> object:
        items = _waiting_in(value)
        return (
            items if type(value) is self.base else (None, {**self.attributes(value), ITEMS: items})
        )

    def fill(self, value: Any, state: Any) -> None:
        if isinstance(state, tuple):
            attributes = dict(state[1])
            state = attributes.pop(ITEMS) or []
            self.restore(value, attributes)
        collections.deque(map(functools.partial(queue.SimpleQueue.put, value), state), 0)


def _waiting_in(simple: Any) -> list[object]:
    """It has no way to look at an item without taking it, but the garbage collector has."""
    if sys.version_info >= (3, 13):
        slots = map(gc.get_referents, [simple])
        end = -1  # Its class comes last.
    else:
        slots = map(list, gc.get_referents(simple)[-2:-1])
        end = None
    # No bytecode runs between the two reads, and so no other thread does.
    held, size = next(zip(slots, map(queue.SimpleQueue.qsize, [simple]), strict=False))
    return held[:end][-size:] if size else []


class LocalAdapter(Remade):
    name = "threads.local"
    base = threading.local
    outcome = "the thread that loads it gets the values of the thread that saved it"

    def fields(self, value: Any) -> dict[str, object]:
        # Each new thread calls a subclass's __init__ with these.
        if type(value).__init__ is object.__init__:
            return {"args": (), "keywords": {}}
        args, keywords = _local_arguments()
        return {"args": args.of(value) or (), "keywords": dict(keywords.of(value) or {})}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return threading.local.__new__(cls, *fields["args"], **fields["keywords"])


@functools.cache
def _local_arguments() -> tuple[Field, Field]:
    class Sample(threading.local):
        def __init__(self, *args: object, **keywords: object) -> None: ...

    sample = Sample(1, two=2)
    return (
        Field(threading.local, "P", [(sample, (1,))]),
        Field(threading.local, "P", [(sample, {"two": 2})]),
    )


class ContextVarAdapter(Remade):
    name = "threads.context_variable"
    base = contextvars.ContextVar
    outcome = "it comes back as a new variable, with its default and its present value"

    def fields(self, value: Any) -> dict[str, object]:
        try:
            default: tuple[object, ...] = (contextvars.Context().run(value.get),)
        except LookupError:
            default = ()
        return {"name": value.name, "default": default}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        if fields["default"]:
            return cls(fields["name"], default=fields["default"][0])
        return cls(fields["name"])

    def attributes(self, value: Any) -> dict[str, Any]:
        context = contextvars.copy_context()
        return {"value": context[value]} if value in context else {}

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        value.set(attributes["value"])


def _why_not_thread(thread: threading.Thread) -> str:
    if thread.ident is None:
        return "a thread belongs to this process. Keep its target, and make it after loading"
    # is_alive() would take the thread's lock.
    if thread in threading.enumerate():
        return "a running thread cannot be saved. Leave it out, and start a new one after loading"
    return "this thread has finished, and cannot be started again. Let go of it after join()"


ADAPTERS = (
    LockAdapter(),
    Plain("threads.rlock", _thread.RLock, FREE),
    Plain("threads.condition", threading.Condition, FREE, lock="_lock"),
    Plain("threads.event", threading.Event, "it keeps its flag, and nothing waits on it", "_flag"),
    Plain("threads.bounded_semaphore", threading.BoundedSemaphore, FREE, value="_initial_value"),
    SemaphoreAdapter("threads.semaphore", threading.Semaphore),
    Plain(
        "threads.barrier",
        threading.Barrier,
        FREE,
        "_action",
        parties="_parties",
        timeout="_timeout",
    ),
    QueueAdapter(),
    SimpleQueueAdapter(),
    LocalAdapter(),
    ContextVarAdapter(),
    Refusal("threads.thread", _why_not_thread, threading.Thread),
    Refusal(
        "threads.context",
        "it belongs to the variables of this process. Keep their values instead",
        contextvars.Context,
        contextvars.Token,
    ),
)
