"""A store's objects at a URL. include/firkin/storage.h says what each call promises."""

import itertools
import os
import secrets
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from firkin._errors import StorageError
from firkin._remote.backend import Backend, Upload
from firkin._remote.calls import RefusedError, UnsupportedError, start, together, wait
from firkin._remote.connecting import connect

_RACES, _RIVALS = 2, 4
# A longer write leaves a wider gap between a faulty server's test and its write.
_RIVAL_SIZE = 32 << 10
# Only for the deadline of a whole object, whose size is not known beforehand.
_USUAL_SIZE = 16 << 20
_proven: set[str] = set()


class Objects:
    def __init__(self, url: str, options: Mapping[str, Any] | None = None) -> None:
        self._connect = partial(connect, url, options)
        backend, root = self._connect()
        self._connection = os.getpid(), backend
        self._root = root.rstrip("/")
        self.location = backend.calls.shown.rstrip("/") + backend.whereabouts()

    def read(self, keys: Sequence[str]) -> list[bytes | None]:
        backend = self._backend()

        async def attempt(key: str) -> bytes | None:
            try:
                return await backend.read_whole(self._path(key))
            except FileNotFoundError:
                return None

        return backend.calls.call_all((partial(attempt, key), _USUAL_SIZE) for key in keys)

    def read_ranges(self, ranges: Sequence[tuple[str, int, int]]) -> list[bytes]:
        backend = self._backend()

        async def attempt(key: str, offset: int, size: int) -> bytes:
            try:
                return await backend.read(self._path(key), offset, size)
            except FileNotFoundError:
                return b""

        return backend.calls.call_all((partial(attempt, *each), each[2]) for each in ranges)

    def create(self, key: str) -> Upload:
        backend = self._backend()
        if self.location not in _proven:
            self._prove_exclusive(backend)
            _proven.add(self.location)
        return backend.creation(self._path(key))

    def sizes(self, folder: str) -> dict[str, int]:
        return self._backend().sizes(self._path(folder).rstrip("/"))

    def remove(self, keys: Sequence[str]) -> None:
        backend = self._backend()
        backend.calls.call_all((partial(backend.remove, self._path(k)), 0) for k in keys)

    def tidy(self) -> None:
        self._backend().abandon_old_uploads(self._path("packs/"))

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"

    def _backend(self) -> Backend:
        """A forked child has neither its parent's event loop nor any right to its sockets."""
        if self._connection[0] != os.getpid():
            _inherited.append(self._connection)
            self._connection = os.getpid(), self._connect()[0]
        return self._connection[1]

    def _prove_exclusive(self, backend: Backend) -> None:
        """Some servers ignore the condition, and some test it apart from the write."""
        if not backend.may_be_exclusive():
            raise _not_exclusive("its fsspec file system has no conditional write")
        paths = [self._path(f"probes/{secrets.token_hex(16)}") for _ in range(_RACES)]
        try:
            faults = wait(start(together(_race(backend, path) for path in paths)))
        finally:
            backend.calls.once(lambda: together(map(backend.remove, paths)))
        if any(faults):
            raise _not_exclusive(max(faults))


async def _race(backend: Backend, path: str) -> str:
    """What the storage did wrong, if anything."""

    async def attempt(data: bytes) -> bool:
        try:
            return await backend.create(path, data)
        except UnsupportedError:
            raise RefusedError(_not_exclusive("it has no conditional write")) from None

    async def create(data: bytes) -> bool:
        return await backend.calls.retried(partial(attempt, data), len(data))

    rivals = [bytes([number]) * _RIVAL_SIZE for number in range(_RIVALS)]
    won = await together(map(create, rivals))
    if await create(b"late"):
        return "it let a conditional write replace an object"
    kept = await backend.calls.retried(lambda: backend.read_whole(path))
    # There may be no winner, if the reply to the one that won was lost.
    if list(itertools.compress(rivals, won)) not in ([], [kept]) or kept not in rivals:
        return "it let several conditional writes to one key succeed"
    return ""


# Kept, since collecting a connection would close what the parent still uses.
_inherited: list[object] = []


def _not_exclusive(why: str) -> StorageError:
    return StorageError(
        f"a store cannot be written here, since two writers could overwrite each other: {why}. "
        "Use a folder, or a server that honours If-None-Match. Reading works, and so does dump."
    )
