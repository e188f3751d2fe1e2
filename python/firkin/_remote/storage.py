"""A store's objects at a URL. include/firkin/storage.h says what each call promises."""

import os
import secrets
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from firkin._errors import StorageError
from firkin._remote.backend import Backend, Upload
from firkin._remote.connecting import connect

_RIVALS = 4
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
        path = self._path(f"probes/{secrets.token_hex(16)}")
        attempts = [(partial(backend.create, path, b"%d" % n), 0) for n in range(_RIVALS)]
        try:
            winners = [b"%d" % n for n, won in enumerate(backend.calls.call_all(attempts)) if won]
            if backend.calls.call(lambda: backend.create(path, b"late")):
                raise _not_exclusive("it let a conditional write replace an object")
            # There may be no winner, if the reply to the one that won was lost.
            kept = backend.calls.call(lambda: backend.read_whole(path))
            if winners not in ([], [kept]) or kept == b"late":
                raise _not_exclusive("it let several conditional writes to one key succeed")
        finally:
            backend.calls.once(lambda: backend.remove(path))


# Kept, since collecting a connection would close what the parent still uses.
_inherited: list[object] = []


def _not_exclusive(why: str) -> StorageError:
    return StorageError(
        f"a store cannot be written here, since two writers could overwrite each other: {why}. "
        "Use a folder, or a server that honours If-None-Match. Reading works, and so does dump."
    )
