"""Open files, a layer at a time. Only the lowest reaches the disk, so only it needs trust."""

import io
import os
import stat
import tempfile
import warnings
from typing import Any

from firkin._errors import IncompatibleError, UnsavableError
from firkin._notes import Note
from firkin.adapters import Adapter, _text
from firkin.adapters._runtime import Remade, attributes_of
from firkin.adapters.streams import CLOSED, STANDARD, standard_name

HALF_WRITTEN = (
    "it is half written, and a second writer would damage it. Close it before saving, and open it "
    "for appending afterwards"
)
_CHANGES_THE_FILE = os.O_CREAT | os.O_EXCL | os.O_TRUNC
# In case the path now leads to a pipe, which would wait for its other end.
_NO_WAIT = getattr(os, "O_NONBLOCK", 0)


class Layer(Remade):
    def for_value(self, value: Any) -> Adapter[Any] | None:
        if standard_name(value):
            return STANDARD
        if value.closed:
            return CLOSED
        # Said of the outermost layer, since that is the one to leave out.
        beneath = getattr(value, "buffer", value)
        if type(beneath).__module__ in ("bz2", "gzip", "lzma") and beneath.writable():
            raise UnsavableError(HALF_WRITTEN)
        if not value.seekable():
            raise UnsavableError(
                "it is a pipe, a terminal or a socket, and so has no position to come back to. "
                "Open it again after loading"
            )
        return self


class MemoryAdapter(Layer):
    """An open one pickles well."""

    def __init__(self, name: str, base: type) -> None:
        self.name, self.base = name, base

    def for_value(self, value: Any) -> Adapter[Any] | None:
        chosen = super().for_value(value)
        return None if chosen is self else chosen


class RawAdapter(Layer):
    """Stored under an abstract class: trust in `FileIO` would let a file call it to empty one."""

    name = "files.raw"
    base = io.FileIO
    saved_as: type | None = io.RawIOBase

    def accepts(self, cls: type) -> bool:
        return cls is io.FileIO

    def fields(self, value: Any) -> dict[str, object]:
        path = path_of(value)
        return {
            "path": path,
            "name": value.name if path and isinstance(value.name, str | bytes) else None,
            "contents": None if path else contents_of(value),
            "mode": value.mode,
            "position": value.tell(),
        }

    def make(self, cls: Any, /, **fields: Any) -> Any:
        path, name, mode, position = (fields[key] for key in ("path", "name", "mode", "position"))
        made = io.FileIO.__new__(io.FileIO if cls is self.saved_as else cls)
        if path is None:
            with tempfile.TemporaryFile() as file:
                file.write(fields["contents"])
                file.flush()
                io.FileIO.__init__(made, os.dup(file.fileno()), mode)
        else:
            _reopen(made, path, mode)
            made.name = name if name and _is_same_file(name, made) else path
        if not seek_within(made, position):
            warnings.warn(
                f"{path} now ends before position {position}, where the model had it open, so it "
                "was opened at its end",
                stacklevel=2,
            )
        return made

    def attributes(self, value: Any) -> dict[str, Any]:
        return attributes_of(value, ("name",))

    def note(self, value: Any) -> Note:
        if path := path_of(value):
            return Note("recreated", f"it reopens {path} at its position")
        return Note("recreated", "its file has no name, so a temporary one gets its contents")


class RawSubclassAdapter(RawAdapter):
    name = "files.raw_subclass"
    saved_as = None

    def accepts(self, cls: type) -> bool:
        return cls is not io.FileIO and Layer.accepts(self, cls)


def _reopen(raw: io.FileIO, path: str, mode: str) -> None:
    def opener(name: str, flags: int) -> int:
        descriptor = os.open(name, flags & ~_CHANGES_THE_FILE | _NO_WAIT)
        if _NO_WAIT:
            os.set_blocking(descriptor, True)
        return descriptor

    try:
        io.FileIO.__init__(raw, path, mode, opener=opener)
    except OSError as error:
        raise IncompatibleError(
            f"it had {path!a} open, which cannot be opened now: {error.strerror}. A load never "
            "creates a file. Put one there (an empty one will do for a log), or save the model "
            "with this file closed or excluded."
        ) from error


def path_of(file: Any) -> str | None:
    """Where an open file is now. Its own name may be a number, or relative to another folder."""
    guesses = [] if isinstance(file.name, int) else [os.path.abspath(os.fsdecode(file.name))]
    guesses.append(os.path.realpath(f"/proc/self/fd/{file.fileno()}"))
    return next((path for path in guesses if _is_same_file(path, file)), None)


def _is_same_file(path: str | bytes, file: Any) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(file.fileno()))
    except (OSError, ValueError):
        return False


def contents_of(file: Any) -> bytes:
    """Reads through a second handle, which has a position of its own."""
    try:
        with open(path_of(file) or f"/proc/self/fd/{file.fileno()}", "rb") as again:
            return again.read()
    except OSError as error:
        raise UnsavableError(
            "its file has no name, and cannot be read a second time. Keep its contents instead"
        ) from error


def seek_within(file: Any, position: int) -> bool:
    """Goes to the end instead of past it, where a write would leave a gap of zeros."""
    raw = getattr(file, "buffer", file)
    raw = getattr(raw, "raw", raw)
    if isinstance(raw, io.FileIO):
        if raw.mode == "ab":
            return True
        status = os.fstat(raw.fileno())
        # The rest of a text file's position is the state of its decoder.
        if stat.S_ISREG(status.st_mode) and position % 2**64 > status.st_size:
            file.seek(0, os.SEEK_END)
            return False
    file.seek(position)
    return True


class BufferedAdapter(Layer):
    def __init__(self, name: str, base: type) -> None:
        self.name, self.base = name, base

    def fields(self, value: Any) -> dict[str, object]:
        # Flushing one that also reads moves the file beneath it, but not its own position.
        if value.writable():
            value.flush()
        return {"raw": value.raw, "position": value.tell()}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        made = super().make(cls, raw=fields["raw"])
        seek_within(made, fields["position"])
        return made


class TextAdapter(Layer):
    name = "files.text"
    base = io.TextIOWrapper

    def fields(self, value: Any) -> dict[str, object]:
        position, unread = _text.position_of(value)
        return {
            "buffer": value.buffer,
            "encoding": _text.encoding_of(value),
            "errors": value.errors,
            "newline": _text.newline_of(value),
            "line_buffering": value.line_buffering,
            "write_through": value.write_through,
            "position": position,
            "unread": unread,
        }

    def make(self, cls: Any, /, **fields: Any) -> Any:
        position, unread = fields.pop("position"), fields.pop("unread")
        made = super().make(cls, **fields)
        if seek_within(made, position) and unread is not None:
            _text.step_back(made, fields["newline"], position, unread)
        return made


ADAPTERS = (
    MemoryAdapter("files.bytes", io.BytesIO),
    MemoryAdapter("files.string", io.StringIO),
    RawAdapter(),
    RawSubclassAdapter(),
    BufferedAdapter("files.reader", io.BufferedReader),
    BufferedAdapter("files.writer", io.BufferedWriter),
    BufferedAdapter("files.random", io.BufferedRandom),
    TextAdapter(),
)
