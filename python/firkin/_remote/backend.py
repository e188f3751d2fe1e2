"""What firkin asks of a file system, done with the calls that every fsspec one has."""

import contextlib
import functools
import inspect
import os
import secrets
import sys
import tempfile
import threading
from typing import Any, NamedTuple, Protocol

from firkin._remote.calls import Calls, RefusedError, in_thread

AT_ONCE = 8
_memory_lock = threading.Lock()
_VERSION_FIELDS = ("size", "ETag", "etag", "generation", "mtime", "created", "last_modified", "ino")


class ReplacedError(RefusedError):
    def __init__(self) -> None:
        super().__init__("the object was replaced while it was being read. Read it again")


class Opened(NamedTuple):
    size: int | None
    """None if the object can only be read whole."""
    tag: object
    """Tells this object from another that takes its place."""
    first: bytes


class Upload(Protocol):
    """Makes an object appear in one step, at `commit`."""

    def write(self, data: bytes, /) -> None: ...
    def commit(self) -> bool:
        """False if it was to be a new object, and its key is taken."""

    def close(self) -> None:
        """Tidies up, whether or not it was committed."""


class Backend:
    """Each coroutine is one attempt, for `Calls` to time and repeat."""

    def __init__(self, fs: Any, calls: Calls) -> None:
        self.fs = fs
        self.calls = calls
        self.is_async = _is_async(fs)
        # fsspec does not promise that its blocking file systems can be shared between threads.
        calls.allow_at_once(AT_ONCE if self.is_async else 1)

    async def open(self, path: str, first_bytes: int) -> Opened:
        size, tag = await self._stat(path)
        if size is None:
            return Opened(None, tag, b"")
        return Opened(size, tag, await self.read(path, 0, min(size, first_bytes), tag))

    async def read(self, path: str, offset: int, size: int, tag: object = None) -> bytes:
        """Fewer bytes than `size` means that the object ends there."""
        data = await self.run("cat_file", path, start=offset, end=offset + size) if size else b""
        if tag is not None and (await self._stat(path))[1] != tag:
            raise ReplacedError
        return bytes(data)

    async def read_whole(self, path: str) -> bytes:
        return bytes(await self.run("cat_file", path))

    async def create(self, path: str, data: bytes) -> bool:
        """Writes an object unless there is one."""

        def in_memory() -> None:
            with _memory_lock:
                self.fs.pipe_file(path, data, mode="create")

        try:
            await (
                self.run("pipe_file", path, data, mode="create")
                if self.is_async
                else in_thread(in_memory)
            )
        except FileExistsError:
            return False
        return True

    async def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            await self.run("rm_file", path)

    def may_be_exclusive(self) -> bool:
        """fsspec's own conditional write looks and then writes, which is safe only under a lock."""
        if self.is_async:
            return "mode" in inspect.signature(self.fs._pipe_file).parameters
        return is_a(self.fs, "fsspec.implementations.memory", "MemoryFileSystem")

    def replacement(self, path: str) -> Upload:
        return _UploadBeside(self, path)

    def creation(self, path: str) -> Upload:
        return _UploadWhole(self, path)

    def sizes(self, folder: str) -> dict[str, int]:
        """Of the objects in a folder, by name."""
        self.fs.invalidate_cache(folder)
        try:
            found = self.calls.call(lambda: self.run("ls", folder, detail=True), 16 << 20)
        except FileNotFoundError:
            return {}
        return {e["name"].rpartition("/")[2]: e["size"] for e in found if e["type"] == "file"}

    def abandon_old_uploads(self, prefix: str) -> None:
        """Frees the parts of uploads whose writers died."""

    def whereabouts(self) -> str:
        """What tells this place from others that have the same URL."""
        return ""

    async def run(self, method: str, *arguments: object, **options: object) -> Any:
        if self.is_async:
            return await getattr(self.fs, f"_{method}")(*arguments, **options)
        return await in_thread(functools.partial(getattr(self.fs, method), *arguments, **options))

    async def _stat(self, path: str) -> tuple[int | None, object]:
        self.fs.invalidate_cache(path)
        self.fs.invalidate_cache(path.rpartition("/")[0])
        info = await self.run("info", path)
        if info.get("type") == "directory":
            raise IsADirectoryError
        return info.get("size"), [info.get(field) for field in _VERSION_FIELDS]


class _UploadWhole:
    def __init__(self, backend: Backend, path: str) -> None:
        self._backend = backend
        self._path = path
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> None:
        self._pieces.append(data)

    def commit(self) -> bool:
        data = b"".join(self._pieces)
        self.close()
        return self._backend.calls.call(lambda: self._backend.create(self._path, data), len(data))

    def close(self) -> None:
        self._pieces.clear()


class _UploadBeside:
    """Gathers the file on the local disk, copies it to a hidden sibling, and renames that."""

    def __init__(self, backend: Backend, path: str) -> None:
        self._backend = backend
        self._path = path
        self._siblings: list[str] = []
        self._spool = tempfile.NamedTemporaryFile(prefix="firkin-")  # noqa: SIM115 - see close

    def write(self, data: bytes) -> None:
        self._spool.write(data)

    def commit(self) -> bool:
        self._spool.flush()
        self._backend.calls.call(self._attempt, 2 * self._spool.tell())
        return True

    def close(self) -> None:
        self._spool.close()
        for sibling in self._siblings:
            self._backend.calls.once(functools.partial(self._backend.run, "rm_file", sibling))

    async def _attempt(self) -> None:
        from fsspec import AbstractFileSystem

        fs, run = self._backend.fs, self._backend.run
        if await run("isdir", self._path):
            raise IsADirectoryError
        # A new name each time, since an attempt that timed out may still be writing.
        folder, slash, _ = self._path.rpartition("/")
        sibling = f"{folder}{slash}.firkin-{secrets.token_hex(8)}.tmp"
        self._siblings.append(sibling)
        await run("put_file", self._spool.name, sibling)
        if (await run("info", sibling))["size"] != os.path.getsize(self._spool.name):
            raise OSError("only part of the file arrived")
        holder, source, target = _innermost(fs, sibling, self._path)
        if type(holder).mv is AbstractFileSystem.mv:
            # That one is a copy too, but takes brackets in a name for a pattern.
            await run("cp_file", sibling, self._path)
        else:
            await in_thread(lambda: holder.mv(source, target))
            self._siblings.pop()


def is_a(fs: object, module: str, name: str) -> bool:
    """Imports nothing, and is not misled by a wrapper that passes on `__class__`."""
    return issubclass(type(fs), getattr(sys.modules.get(module), name, ()))


def _innermost(fs: Any, *paths: str) -> tuple[Any, ...]:
    """Looks through dir::, which would turn a rename into a copy."""
    while fs.protocol == "dir":
        fs, paths = fs.fs, tuple(map(fs._join, paths))
    return fs, *paths


def _is_async(fs: Any) -> bool:
    """dir:: has coroutines even around a file system that has none."""
    return is_a(fs, "fsspec.asyn", "AsyncFileSystem") and fs.protocol != "dir"
