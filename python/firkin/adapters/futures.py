"""The executors of concurrent.futures, which come back idle, and their finished futures."""

import concurrent.futures
import multiprocessing
import re
from typing import Any

from firkin._errors import IncompatibleError, UnsavableError
from firkin._notes import Note
from firkin.adapters._runtime import Remade


def pool_note(pending: int) -> Note:
    if not pending:
        return Note("recreated", "it comes back idle, with the same size")
    return Note(
        "dropped",
        f"it comes back idle, without its {pending} unfinished task{'s' * (pending != 1)}",
        "wait for the work to finish before saving",
    )


def context_for(start_method: str) -> Any:
    if start_method not in multiprocessing.get_all_start_methods():
        raise IncompatibleError(
            f"its processes start by {start_method!a}, which this platform lacks. Make it from "
            'multiprocessing.get_context("spawn") where the model is saved.'
        )
    return multiprocessing.get_context(start_method)


def with_initializer(attributes: dict[str, Any], initializer: Any, args: Any) -> dict[str, Any]:
    """It goes with the attributes, because it is often a method of the pool's owner."""
    if initializer is not None:
        attributes.update(_initializer=initializer, _initargs=args)
    return attributes


class ExecutorAdapter(Remade):
    """Keeps an executor's initializer, and its field `shut_down`."""

    def make(self, cls: Any, /, **fields: Any) -> Any:
        shut_down = fields.pop("shut_down")
        made = super().make(cls, **fields)
        if shut_down:
            self.base.shutdown(made)
        return made

    def attributes(self, value: Any) -> dict[str, Any]:
        return with_initializer(super().attributes(value), *self.initializer(value))

    def initializer(self, value: Any) -> tuple[Any, Any]:
        """The function and its arguments."""
        return value._initializer, value._initargs


class ThreadExecutorAdapter(ExecutorAdapter):
    name = "futures.threads"
    base = concurrent.futures.ThreadPoolExecutor

    def fields(self, value: Any) -> dict[str, object]:
        prefix = value._thread_name_prefix
        return {
            "max_workers": value._max_workers,
            # The default one counts this process's pools.
            "thread_name_prefix": "" if re.fullmatch(r"ThreadPoolExecutor-\d+", prefix) else prefix,
            "shut_down": value._shutdown,
        }

    def initializer(self, value: Any) -> tuple[Any, Any]:
        if hasattr(self.base, "prepare_context"):  # Python 3.14
            context = value._create_worker_context()
            return context.initializer, context.initargs
        return super().initializer(value)

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        if attributes.get("_initializer") and hasattr(self.base, "prepare_context"):
            value._create_worker_context, _ = value.prepare_context(
                attributes.pop("_initializer"), attributes.pop("_initargs")
            )
        super().restore(value, attributes)

    def note(self, value: Any) -> Note:
        return pool_note(0 if value._shutdown else value._work_queue.qsize())


class ProcessExecutorAdapter(ExecutorAdapter):
    name = "futures.processes"
    base = concurrent.futures.ProcessPoolExecutor

    def fields(self, value: Any) -> dict[str, object]:
        return {
            "max_workers": value._max_workers,
            "start_method": value._mp_context.get_start_method(),
            "max_tasks_per_child": getattr(value, "_max_tasks_per_child", None),
            "shut_down": value._shutdown_thread and not value._broken,
        }

    def make(self, cls: Any, /, **fields: Any) -> Any:
        context = context_for(fields.pop("start_method"))
        if fields["max_tasks_per_child"] is None:
            del fields["max_tasks_per_child"]  # Python 3.10 has no such parameter.
        return super().make(cls, mp_context=context, **fields)

    def note(self, value: Any) -> Note:
        return pool_note(len(value._pending_work_items or ()))


class FutureAdapter(Remade):
    """Its callbacks have been called, and are left out."""

    name = "futures.future"
    base = concurrent.futures.Future
    kept = "_state _result _exception"

    def fields(self, value: Any) -> dict[str, object]:
        if value._state in ("PENDING", "RUNNING"):
            raise UnsavableError(
                "its work has not finished, and nothing would finish it after a load. Wait for "
                "its result() before saving"
            )
        return {}


ADAPTERS = (ThreadExecutorAdapter(), ProcessExecutorAdapter(), FutureAdapter())
