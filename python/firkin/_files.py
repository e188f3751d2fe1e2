"""Turns the caller's paths, URLs and file objects into what the core reads and writes."""

import contextlib
import functools
import io
import os
import stat
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import Any, Protocol, TypeAlias

from firkin._core import File, Limits, Source, local_path, without_credentials
from firkin._errors import Error, LimitError


class _Reader(Protocol):
    def read(self) -> bytes: ...


class _Writer(Protocol):
    def write(self, data: bytes, /) -> object: ...


PathLike: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Readable: TypeAlias = PathLike | _Reader
Writable: TypeAlias = PathLike | _Writer
StorageOptions: TypeAlias = Mapping[str, Any] | None

_PATH_TYPES = (str, bytes, os.PathLike)
_DEFAULT_LIMITS = Limits()


def url_of(file: object, options: StorageOptions) -> str | None:
    """The URL, if `file` is one that needs fsspec. Only a `str` can be."""
    if isinstance(file, str) and "://" in file:
        return file if local_path(os.fsencode(file)) is None else None
    if options:
        raise ValueError("storage_options is for a URL, which must be given as a str")
    return None


def writing(file: Writable, options: StorageOptions) -> contextlib.AbstractContextManager[object]:
    """Gives what the core writes to. A URL's object is replaced when the block ends well."""
    if url := url_of(file, options):
        from firkin._remote.files import uploading

        return uploading(url, options)
    if isinstance(file, _PATH_TYPES):
        return contextlib.nullcontext(encoded(file))
    _require_binary(file, "write", "wb")
    return contextlib.nullcontext(file)


def open_source(file: Readable, options: StorageOptions) -> Source:
    if url := url_of(file, options):
        from firkin._remote.files import Download

        return Source.from_download(Download(url, options))
    if _is_content(file):
        return Source.from_buffer(file)
    if isinstance(file, _PATH_TYPES):
        return Source.from_path(encoded(file))
    _require_binary(file, "read", "rb")
    if isinstance(file, io.BufferedIOBase | io.FileIO) and _is_plain_file(file):
        file.flush()
        opened = Source.from_descriptor(file.fileno(), file.tell())
        file.seek(0, os.SEEK_END)
        return opened
    return Source.from_buffer(file.read())


def open_file(
    file: Readable, limits: Limits | None, options: StorageOptions, mapped: bool = False
) -> File:
    limits = checked_limits(limits)
    return File.open(open_source(file, options), limits, mapped)


def reopener(file: Readable, opened: File, options: StorageOptions) -> Callable[[], File]:
    """For later use. A path is opened again then, so that no descriptor is held until then."""
    if _is_content(file) or not isinstance(file, _PATH_TYPES):
        return opened.reopened
    if not url_of(file, options):
        file = os.path.abspath(encoded(file))
        if not os.path.isfile(file):
            return opened.reopened
    return functools.partial(open_file, file, opened.limits, options)


def open_bytes(data: bytes | bytearray | memoryview, limits: Limits | None) -> File:
    if isinstance(data, _PATH_TYPES) and not isinstance(data, bytes):
        raise TypeError("loads takes the bytes of a model; to read a path, use firkin.load")
    return File.open(Source.from_buffer(data), checked_limits(limits), False)


class naming:  # noqa: N801 - used like a function
    """Puts the file's name in front of a firkin error that passes through."""

    def __init__(self, file: object, action: str, part: str = "") -> None:
        self._file = file
        self._action = action
        self._part = part

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, Error):
            # A store names itself in its own errors.
            name = shown(self._file)
            if not (name and str(error).startswith((f"{name}: ", f"{name}, "))):
                error.args = (f"{self._prefix()}{error}",)
        elif isinstance(error, MemoryError) and self._action != "save":
            raise LimitError(
                f"{self._prefix()}there is not enough memory to {self._action} the model. "
                "firkin.inspect shows its size; free some memory, or use a larger machine."
            ) from error

    def _prefix(self) -> str:
        return "".join(f"{each}: " for each in (shown(self._file), self._part) if each)


def shown(file: object) -> str:
    """Its name without credentials, or nothing if it has none."""
    file = None if _is_content(file) else file
    name = file if isinstance(file, _PATH_TYPES) else getattr(file, "name", None)
    text = os.fsdecode(name) if isinstance(name, _PATH_TYPES) else ""
    return without_credentials(text) if "://" in text else text


def _is_content(file: object) -> bool:
    """Whether these bytes are a model, and so not a path."""
    if not isinstance(file, bytes):
        return False
    # Only a pickle can be without a zero byte.
    return b"\0" in file or (file.endswith(b".") and (file[0] == 0x80 or b"\n" in file))


def encoded(path: PathLike) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError("the path holds a zero byte")
    return local_path(name) or b"" if isinstance(path, str) and "://" in path else name


def checked_limits(limits: object) -> Limits:
    if limits is None:
        return _DEFAULT_LIMITS
    if not isinstance(limits, Limits):
        raise TypeError(f"limits must be a firkin.Limits, not {type(limits).__name__}")
    return limits


def _require_binary(file: object, method: str, mode: str) -> None:
    if isinstance(file, io.TextIOBase):
        raise TypeError(f'the file is open in text mode; open it with "{mode}"')
    if not hasattr(file, method):
        hint = ". The model comes first: dump(model, file)" if method == "write" else ""
        raise TypeError(
            f"file must be a path or a binary file object, not {type(file).__name__}{hint}"
        )


def _is_plain_file(file: io.IOBase) -> bool:
    """Whether the descriptor holds the same bytes as the object, which a gzip file's does not."""
    raw = file.raw if type(file) in (io.BufferedReader, io.BufferedRandom) else file  # type: ignore[attr-defined]
    return (
        type(raw) is io.FileIO and raw.readable() and stat.S_ISREG(os.fstat(raw.fileno()).st_mode)
    )
