"""The standard streams, which come back as the loading process's own, and closed files."""

import importlib
import io
import sys
from typing import Any

from firkin._notes import Note
from firkin.adapters import STANDARD_STREAMS, Adapter


def standard_name(stream: Any) -> str | None:
    """The name in `sys` of the standard stream that this is, or is the bytes beneath."""
    for name in STANDARD_STREAMS:
        standard = getattr(sys, name, None)
        beneath = standard.buffer if isinstance(standard, io.TextIOWrapper) else standard
        if (stream is standard or stream is beneath) and not _has_contents_of_its_own(standard):
            return name
    # It was a standard stream when the model took it, and has been replaced since.
    if type(stream).__module__ == "ipykernel.iostream":
        return str(stream.name)
    if not isinstance(stream, io.TextIOWrapper | io.BufferedIOBase | io.FileIO):
        return None
    raw = getattr(stream, "buffer", stream)
    raw = getattr(raw, "raw", raw)
    if isinstance(raw, io.FileIO) and not raw.closed and raw.fileno() < 3 and not _is_named(raw):
        return STANDARD_STREAMS[raw.fileno()]
    return None


def _has_contents_of_its_own(stream: Any) -> bool:
    """Output is often redirected to a model's own log, which must then be saved as what it is."""
    if type(stream) is io.TextIOWrapper:
        return _is_named(stream.buffer) or type(stream.buffer) is io.BytesIO
    return type(stream) is io.StringIO


def _is_named(file: object) -> bool:
    name = getattr(file, "name", None)
    return name is not None and not isinstance(name, int) and not str(name).startswith("<std")


class StandardAdapter(Adapter[Any]):
    name = "streams.standard"
    saved_as = io.TextIOBase

    def accepts(self, cls: type) -> bool:
        return (cls.__module__, cls.__name__) == ("ipykernel.iostream", "OutStream")

    def for_value(self, value: Any) -> Adapter[Any] | None:
        return self if standard_name(value) else None

    def fields(self, value: Any) -> dict[str, object]:
        name = str(standard_name(value))
        is_bytes = isinstance(value, io.BufferedIOBase | io.RawIOBase)
        return {"name": name, "binary": is_bytes and value is not getattr(sys, name)}

    def make(self, cls: Any, name: str, binary: bool) -> Any:
        if name not in STANDARD_STREAMS:
            raise ValueError(f"there is no standard stream named {name!a}")
        stream = getattr(sys, name)
        if binary and not hasattr(stream, "buffer"):
            stream = getattr(sys, f"__{name.strip('_')}__")
        return stream.buffer if binary else stream

    def note(self, value: Any) -> Note:
        return Note(
            "recreated", f"it comes back as the loading program's sys.{standard_name(value)}"
        )


_KINDS = {
    **dict.fromkeys(("BufferedRandom", "BufferedReader", "BufferedWriter"), "io"),
    **dict.fromkeys(("BytesIO", "FileIO", "StringIO", "TextIOWrapper"), "io"),
    "BZ2File": "bz2",
    "GzipFile": "gzip",
    "LZMAFile": "lzma",
}


class ClosedAdapter(Adapter[Any]):
    """It keeps its class, name and mode, and touches no file, so it needs no trust."""

    name = "streams.closed"
    saved_as = io.IOBase

    def fields(self, value: Any) -> dict[str, object]:
        kind = next(base.__name__ for base in type(value).__mro__ if base.__name__ in _KINDS)
        name, mode = _shown(value, "name"), _shown(value, "mode")
        return {
            "kind": kind,
            "name": name if isinstance(name, str | bytes) else None,
            "mode": mode if isinstance(mode, str) else None,
        }

    def make(self, cls: Any, kind: str, name: str | None, mode: str | None) -> Any:
        made_as = getattr(importlib.import_module(_KINDS[kind]), kind)
        beneath: Any = io.BytesIO()
        if kind == "FileIO":
            made = beneath = made_as.__new__(made_as)
        elif kind in ("BytesIO", "StringIO"):
            made = beneath = made_as()
        elif kind == "GzipFile":
            made = beneath = made_as(fileobj=beneath, mode="rb")
        else:
            made = made_as(beneath, "utf-8") if kind == "TextIOWrapper" else made_as(beneath)
        made.close()
        if name is not None:
            beneath.name = name
        if mode is not None and kind not in ("FileIO", "BZ2File", "LZMAFile"):
            (made if kind == "TextIOWrapper" else beneath).mode = mode
        return made


def _shown(file: object, attribute: str) -> object:
    try:
        return getattr(file, attribute, None)
    except ValueError:
        return None


STANDARD, CLOSED = StandardAdapter(), ClosedAdapter()

ADAPTERS = (STANDARD, CLOSED)
