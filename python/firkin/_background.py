"""Work that goes on after a call has returned, and whose failure is never lost."""

import contextlib
import functools
import os
import sys
import threading
import traceback
from collections.abc import Callable

from firkin import _core

_INTERRUPTED = 130


class Job:
    """Runs once, on a thread of its own. If nobody asks how it went, the process's exit does."""

    def __init__(self, work: Callable[..., None], *arguments: object) -> None:
        self._work: Callable[[], None] | None = functools.partial(work, *arguments)
        self._error: BaseException | None = None
        # A signal handler that saves a last checkpoint may interrupt a thread that holds this.
        self._running = threading.RLock()

    def start(self) -> None:
        _unsettled.add(self)
        if _watch_exit():
            with contextlib.suppress(RuntimeError):  # The process may have no more threads.
                threading.Thread(target=self._run, name="firkin-checkpoint", daemon=False).start()
                return
        self.finish()

    def finish(self) -> None:
        """Waits, and raises the failure if it has not been raised yet."""
        # An interrupt may have come before the thread was started, and then the work is done here.
        self._run()
        error, self._error = self._error, None
        _unsettled.discard(self)
        if error is not None:
            raise error

    def _run(self) -> None:
        with self._running:
            work, self._work = self._work, None
            if work is None:
                return
            try:
                work()
                _unsettled.discard(self)
            except BaseException as error:
                self._error = error


_unsettled: set[Job] = set()
_watched = _exiting = False


def renew_watch() -> None:
    """Has the next job finish ahead of all that has been set to end at exit since the last one."""
    global _watched
    _watched = False


def _watch_exit() -> bool:
    """Whether a job may still be left to finish at exit."""
    global _watched
    if not _watched:
        try:
            # Unlike atexit's, this hook runs in multiprocessing's children too, and while the
            # thread pools that a remote store needs still take work.
            threading._register_atexit(_finish_all)  # type: ignore[attr-defined]
        except RuntimeError:
            return False
        _watched = True
    return not _exiting


def _finish_all() -> None:
    global _exiting
    _exiting, failed = True, False
    while _unsettled:
        try:
            for job in _unsettled.copy():
                job.finish()
        except KeyboardInterrupt:
            print("firkin: interrupted, so the last checkpoint may be missing.", file=sys.stderr)
            _leave(_INTERRUPTED)
        except BaseException:
            traceback.print_exc()
            failed = True
    processes = sys.modules.get("multiprocessing")
    if failed and processes is not None and processes.parent_process() is not None:
        _leave(1)  # A forked worker ends without finalizing the interpreter.
    elif failed:
        _core.fail_at_exit()


def _leave(status: int) -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    os._exit(status)


def _forget_parents_jobs() -> None:
    _unsettled.clear()
    renew_watch()  # multiprocessing may clear the hooks.


os.register_at_fork(after_in_child=_forget_parents_jobs)
