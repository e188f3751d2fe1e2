"""asyncio's locks and queues, which come back bound to no event loop."""

import asyncio
import collections
from typing import Any

from firkin.adapters._runtime import Plain, Refusal, Remade
from firkin.adapters.threads import FREE, WITH_ITEMS, SemaphoreAdapter, with_items_of_now


class QueueAdapter(Remade):
    name = "asyncio.queue"
    base = asyncio.Queue
    outcome = WITH_ITEMS

    def make(self, cls: Any, /, **fields: Any) -> Any:
        made = object.__new__(cls)
        made._getters, made._putters = collections.deque(), collections.deque()
        if hasattr(asyncio.Queue, "shutdown"):
            made._is_shutdown = False
        return made

    def attributes(self, value: Any) -> dict[str, Any]:
        found = with_items_of_now(value, "_queue", "_unfinished_tasks", "_is_shutdown")
        return {
            name: found[name] for name in found if name not in ("_getters", "_putters", "_loop")
        }


_BARRIER = getattr(asyncio, "Barrier", None)

ADAPTERS = (
    Plain("asyncio.lock", asyncio.Lock, FREE),
    Plain("asyncio.condition", asyncio.Condition, FREE, lock="_lock"),
    Plain("asyncio.event", asyncio.Event, "it keeps its flag, and nothing waits on it", "_value"),
    Plain("asyncio.bounded_semaphore", asyncio.BoundedSemaphore, FREE, value="_bound_value"),
    SemaphoreAdapter("asyncio.semaphore", asyncio.Semaphore),
    *([Plain("asyncio.barrier", _BARRIER, FREE, parties="_parties")] if _BARRIER else []),
    QueueAdapter(),
    Refusal(
        "asyncio.future",
        "a task or future belongs to its event loop. Await it, and keep the result instead",
        asyncio.Future,
    ),
    Refusal(
        "asyncio.loop",
        "an event loop belongs to this process. Call asyncio.get_running_loop() where it is needed",
        asyncio.AbstractEventLoop,
        asyncio.Handle,
    ),
    Refusal(
        "asyncio.connection",
        "a connection cannot be saved. Keep its address, and connect again after loading",
        asyncio.BaseTransport,
        asyncio.StreamReader,
        asyncio.StreamWriter,
        asyncio.AbstractServer,
    ),
)
