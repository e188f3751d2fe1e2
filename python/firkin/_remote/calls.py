"""Runs remote calls with a deadline and a few retries, and reports them without credentials."""

import asyncio
import concurrent.futures
import contextlib
import errno
import math
import os
import random
import re
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from firkin import _core
from firkin._errors import StorageError

T = TypeVar("T")

_SECRET_OPTION = re.compile("key|secret|token|pass|auth|cred|cookie|sas|connection", re.IGNORECASE)
_SECRET_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_USUAL = {
    FileNotFoundError: errno.ENOENT,
    FileExistsError: errno.EEXIST,
    IsADirectoryError: errno.EISDIR,
    NotADirectoryError: errno.ENOTDIR,
}
_LASTING_ERRORS = (ValueError, TypeError, LookupError, NotImplementedError, ImportError)
_LASTING_NUMBERS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
# A generator of its own, so that a retry does not disturb the caller's random numbers.
_JITTER = random.SystemRandom()


class RefusedError(Exception):
    """A failure that another attempt would only repeat."""


class UnsupportedError(RefusedError):
    """The server lacks a feature."""


class NoBucketError(FileNotFoundError):
    pass


class Calls:
    """The calls to one URL. Each is a coroutine that runs on fsspec's event loop."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self.shown = _core.without_credentials(url)
        self.timeout = _setting("FIRKIN_REMOTE_TIMEOUT", 15)
        self.attempts = math.ceil(_setting("FIRKIN_REMOTE_ATTEMPTS", 5))
        self._secrets = {os.environ.get(name, "") for name in _SECRET_VARIABLES}
        for link in url.split("::"):
            # A parser that trips over a slash in a password may quote just a piece of it.
            for login in re.findall(r"://([^/]*:.*|[^/]*)@", link):
                self._secrets.update(re.split("[:/?#@]", login), login.split(":", 1))
        self.hide(options)
        self._turns = asyncio.Semaphore()

    def hide(self, options: Mapping[str, Any]) -> None:
        self._secrets.update(_secrets_in(options, False))

    def allow_at_once(self, count: int) -> None:
        self._turns = asyncio.Semaphore(count)

    async def retried(self, attempt: Callable[[], Awaitable[T]], size: int = 0) -> T:
        """The result of the first attempt that succeeds. `size` is the bytes that it moves."""
        deadline = self.timeout * (1 + size / 2**20)
        for number in range(1, self.attempts + 1):
            try:
                async with self._turns:
                    return await asyncio.wait_for(attempt(), deadline)
            except Exception as error:
                failure = self.reported(error, number)
                if _is_lasting(error) or number == self.attempts:
                    break
            await asyncio.sleep(min(0.2 * 3 ** min(number - 1, 4), 10) * _JITTER.uniform(0.5, 1))
        # Raised out here, so that it has no context for a traceback to print credentials from.
        raise failure

    def call(self, attempt: Callable[[], Awaitable[T]], size: int = 0) -> T:
        return wait(start(self.retried(attempt, size)))

    def once(self, attempt: Callable[[], Awaitable[object]]) -> None:
        """For tidying up, which must neither hide an error nor keep Ctrl-C waiting."""

        async def briefly() -> None:
            await asyncio.wait_for(attempt(), min(self.timeout, 3))

        with contextlib.suppress(Exception):
            wait(start(briefly()))

    def call_all(self, attempts: Iterable[tuple[Callable[[], Awaitable[T]], int]]) -> list[T]:
        return wait(start(together(self.retried(*each) for each in list(attempts))))

    def reported(self, error: Exception, attempts: int = 1) -> Exception:
        if isinstance(error, NoBucketError):
            return FileNotFoundError(errno.ENOENT, "There is no such bucket", self.shown)
        for cls, number in _USUAL.items():
            if isinstance(error, cls):
                return cls(number, os.strerror(number), self.shown)
        text = self._cleaned(str(error)).rstrip(".")
        if isinstance(error, PermissionError):
            advice = f"{text or 'Access is denied'}. Check the credentials and their rights"
            return PermissionError(errno.EACCES, advice, self.shown)
        if isinstance(error, RefusedError):
            return StorageError(f"{text}.")
        is_timeout = isinstance(error, asyncio.TimeoutError | TimeoutError)
        cause = "it timed out" if is_timeout else f"{type(error).__name__}: {text}"
        if _is_lasting(error):
            return StorageError(f"the storage refused a call ({cause}). Check the URL and options.")
        return StorageError(
            f"the storage failed {'once' if attempts == 1 else f'{attempts} times'} ({cause}). "
            "Check the server and the network. To be more patient, raise FIRKIN_REMOTE_ATTEMPTS or "
            "FIRKIN_REMOTE_TIMEOUT."
        )

    def _cleaned(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            # A shorter one would match ordinary words, and is no secret.
            if len(secret) >= 4:
                text = text.replace(secret, "***")
        return _core.without_credentials(text[:1000])


def start(work: Coroutine[Any, Any, T]) -> "concurrent.futures.Future[T]":
    from fsspec.asyn import get_loop

    return asyncio.run_coroutine_threadsafe(work, get_loop())


def wait(future: "concurrent.futures.Future[T]") -> T:
    try:
        # In short steps, since Ctrl-C may be delivered to another thread, and not end the wait.
        while concurrent.futures.wait([future], timeout=0.1).not_done:
            pass
        return future.result()
    finally:
        future.cancel()


async def together(works: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """All the results, or the first failure, which stops the rest."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def in_thread(work: Callable[[], T]) -> T:
    """Unlike a pool's thread, this one cannot hold up the process's exit if it hangs."""
    result: concurrent.futures.Future[T] = concurrent.futures.Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

    threading.Thread(target=run, name="firkin-remote", daemon=True).start()
    return await asyncio.wrap_future(result)


def _is_lasting(error: Exception) -> bool:
    if isinstance(error, (RefusedError, PermissionError, *_USUAL, *_LASTING_ERRORS)):
        return True
    return isinstance(error, OSError) and error.errno in _LASTING_NUMBERS


def _setting(name: str, default: float) -> float:
    text = os.environ.get(name) or str(default)
    if not re.fullmatch(r"\d*\.?\d+", text) or float(text) == 0:
        raise ValueError(f"{name} must be a number above zero, not {text!r}")
    return float(text)


def _secrets_in(value: object, is_secret: bool) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _secrets_in(item, is_secret or bool(_SECRET_OPTION.search(str(key))))
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _secrets_in(item, is_secret)
    elif is_secret and isinstance(value, str):
        yield value
