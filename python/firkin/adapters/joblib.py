"""joblib's `Parallel` and loky's executors, which come back idle."""

import threading
from typing import Any

import joblib
from joblib.externals.loky import backend, process_executor, reusable_executor

from firkin._notes import Note
from firkin.adapters._runtime import Remade
from firkin.adapters.futures import ExecutorAdapter, context_for, pool_note

_BACKENDS = {
    "LokyBackend": "loky",
    "MultiprocessingBackend": "multiprocessing",
    "SequentialBackend": "sequential",
    "ThreadingBackend": "threading",
}
_SETTINGS = ("n_jobs", "return_as", "verbose", "timeout", "pre_dispatch", "batch_size")


class ParallelAdapter(Remade):
    name = "joblib.parallel"
    base = joblib.Parallel

    def fields(self, value: Any) -> dict[str, object]:
        chosen = type(value._backend)
        is_own = chosen.__module__ == "joblib._parallel_backends"
        options = dict(getattr(value, "_backend_kwargs", None) or value._backend_args)
        context = options.pop("context", None)
        return {
            "backend": _BACKENDS[chosen.__name__] if is_own else value._backend,
            "start_method": context and context.get_start_method(),
            "settings": {
                **getattr(value._backend, "backend_kwargs", {}),
                **options,
                **{name: getattr(value, name) for name in _SETTINGS if hasattr(value, name)},
            },
        }

    def make(self, cls: Any, /, **fields: Any) -> Any:
        made = super().make(cls, backend=fields["backend"], **fields["settings"])
        if fields["backend"] == "multiprocessing" and fields["start_method"]:
            options = getattr(made, "_backend_kwargs", None) or made._backend_args
            options["context"] = context_for(fields["start_method"])
        return made

    def note(self, value: Any) -> Note:
        if not getattr(value, "_running", False):
            return pool_note(0)
        return pool_note(value.n_dispatched_tasks - value.n_completed_tasks)


class LokyAdapter(ExecutorAdapter):
    """A reusable executor comes back as one of its own, so the process's shared one is left be."""

    def __init__(self, name: str, base: type) -> None:
        self.name, self.base = name, base

    def accepts(self, cls: type) -> bool:
        # joblib's own executor is tied to the temporary files of the calls that it serves.
        return super().accepts(cls) and cls.__module__ != "joblib.executor"

    def fields(self, value: Any) -> dict[str, object]:
        return {
            "max_workers": value._max_workers,
            "start_method": value._context.get_start_method(),
            "timeout": value._timeout,
            "env": value._env,
            "job_reducers": getattr(value._call_queue, "_reducers", None),
            "result_reducers": getattr(value._result_queue, "_reducers", None),
            "shut_down": value._flags.shutdown and not value._flags.broken,
        }

    def make(self, cls: Any, /, **fields: Any) -> Any:
        context = backend.get_context(fields.pop("start_method"))
        if self.base is not process_executor.ProcessPoolExecutor:
            fields["submit_resize_lock"] = threading.RLock()
        return super().make(cls, context=context, **fields)

    def note(self, value: Any) -> Note:
        return pool_note(len(value._pending_work_items))


ADAPTERS = (
    ParallelAdapter(),
    LokyAdapter("joblib.reusable_executor", reusable_executor._ReusablePoolExecutor),
    LokyAdapter("joblib.executor", process_executor.ProcessPoolExecutor),
)
