"""One model file at a URL. src/format/remote_source.h decides which ranges are read."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from firkin._remote.backend import Upload
from firkin._remote.connecting import connect

_FIRST_BYTES = 16 << 10
# Sets the deadline of a download whose size is unknown. One that stalls ends long before.
_LARGE = 4 << 30


class Download:
    """Reads one object, and fails if another takes its place."""

    def __init__(self, url: str, options: Mapping[str, Any] | None = None) -> None:
        self._backend, self._path = backend, path = connect(url, options)
        size, self._tag, self.first = backend.calls.call(lambda: backend.open(path, _FIRST_BYTES))
        if size is None:
            self.first = backend.calls.call(lambda: backend.read_whole(path), _LARGE)
        self.size = len(self.first) if size is None else size

    def read(self, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        attempts = ((functools.partial(self._read, *each), each[1]) for each in ranges)
        return self._backend.calls.call_all(attempts)

    async def _read(self, offset: int, size: int) -> bytes:
        data = await self._backend.read(self._path, offset, size, self._tag)
        if len(data) != size:
            raise OSError(f"it sent {len(data)} bytes in place of {size}")
        return data


def upload(url: str, options: Mapping[str, Any] | None = None) -> Upload:
    backend, path = connect(url, options)
    # fsspec drops a last slash, and the object would then take the folder's name.
    if url.endswith("/"):
        raise backend.calls.reported(IsADirectoryError())
    return backend.replacement(path)


@contextlib.contextmanager
def uploading(url: str, options: Mapping[str, Any] | None) -> Iterator[Upload]:
    """The object is replaced only if the block ends well."""
    with contextlib.closing(upload(url, options)) as target:
        yield target
        target.commit()
