"""Small native helpers that pickle refuses, or that newer releases of Python no longer pickle."""

import csv
import functools
import gc
import hashlib
import io
import itertools
import mmap
import random
import struct
from typing import Any

from firkin._errors import UnsavableError
from firkin._names import Name, is_installed_name
from firkin._notes import Note
from firkin.adapters import Adapter
from firkin.adapters._fields import Field
from firkin.adapters._runtime import Remade, attributes_of

_ABSENT = object()


class CacheAdapter(Remade):
    """A function under `lru_cache` or `cache`. A library's own is saved by name."""

    name = "helpers.cache"
    base = functools._lru_cache_wrapper

    def for_value(self, value: Any) -> Adapter[Any] | None:
        return None if is_installed_name(value) else self

    def fields(self, value: Any) -> dict[str, object]:
        return {
            # `__wrapped__` says something else once `functools.wraps` has been applied.
            "function": _cached_function().of(value),
            "maxsize": self.base.cache_info(value).maxsize,
            "typed": bool(_cache_is_typed().of(value)),
        }

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return functools.lru_cache(fields["maxsize"], fields["typed"])(fields["function"])

    def attributes(self, value: Any) -> dict[str, Any]:
        function = _cached_function().of(value)
        given = vars(functools.lru_cache(function))
        return {
            name: item
            for name, item in attributes_of(value, ("cache_parameters",)).items()
            if not _is_same(given.get(name, _ABSENT), item)
        }

    def note(self, value: Any) -> Note:
        if size := self.base.cache_info(value).currsize:
            results = "result" if size == 1 else "results"
            return Note("dropped", f"it comes back without its {size} cached {results}", cache=True)
        return Note("recreated", "it comes back with an empty cache")


def _is_same(one: object, other: object) -> bool:
    return one is other or (type(one) is type(other) is str and one == other)


@functools.cache
def _cached_function() -> Field:
    return Field(CacheAdapter.base, "P", [(functools.lru_cache(abs), abs)])


@functools.cache
def _cache_is_typed() -> Field:
    samples = [(functools.lru_cache(4, bool(typed))(abs), typed) for typed in (0, 1)]
    return Field(CacheAdapter.base, "i", samples)


class StructAdapter(Remade):
    name = "helpers.struct"
    base = struct.Struct

    def fields(self, value: Any) -> dict[str, object]:
        return {"format": value.format}


class CountAdapter(Adapter[Any]):
    name = "helpers.count"
    types = (itertools.count,)

    def for_value(self, value: Any) -> Adapter[Any] | None:
        numbers = (it for it in gc.get_referents(value) if it is not itertools.count)
        return self if all(type(it) in (int, float) for it in numbers) else None

    def fields(self, value: Any) -> dict[str, object]:
        # Its text is the only way to see where it is without moving it on.
        start, step, *_ = (*repr(value).removeprefix("count(")[:-1].split(", "), "1")
        return {"start": _number(start), "step": _number(step)}

    def make(self, cls: Any, start: float, step: float) -> Any:
        return itertools.count(start, step)


def _number(text: str) -> float:
    return int(text) if text.lstrip("-").isdigit() else float(text)


class SystemRandomAdapter(Remade):
    """It draws from the operating system, and so has no state."""

    name = "helpers.system_random"
    base = random.SystemRandom


class HashAdapter(Adapter[Any]):
    name = "helpers.hash"
    saved_name = Name("_hashlib", "HASH")

    def accepts(self, cls: type) -> bool:
        return cls.__module__ in ("_hashlib", "_blake2") and hasattr(cls, "digest")

    def fields(self, value: Any) -> dict[str, object]:
        size = (32,) if value.name.startswith("shake") else ()
        known = value.name in hashlib.algorithms_available
        if not known or value.digest(*size) != hashlib.new(value.name).digest(*size):
            raise UnsavableError(
                "a hash does not give up its inner state. Keep its hexdigest(), or what it was fed"
            )
        return {"name": value.name}

    def make(self, cls: Any, name: str) -> Any:
        return hashlib.new(name)


class MapAdapter(Remade):
    """A map does not say which file it is of."""

    name = "helpers.map"
    base = mmap.mmap

    def fields(self, value: Any) -> dict[str, object]:
        if value.closed:
            return {"contents": None, "position": 0}
        return {"contents": value[:], "position": value.tell()}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        contents = fields["contents"]
        made = mmap.mmap.__new__(cls, -1, len(contents or b" "))
        if contents is None:
            made.close()
        else:
            made[:] = contents
            made.seek(fields["position"])
        return made

    def note(self, value: Any) -> Note | None:
        if value.closed:
            return None
        if "ACCESS_READ" in repr(value) or "ACCESS_COPY" in repr(value) or not _has_file(value):
            return Note("recreated", "it comes back as a copy in memory")
        return Note(
            "dropped",
            "it comes back as a copy in memory, so a write no longer reaches its file",
            "map the file again after loading",
        )


def _has_file(mapped: mmap.mmap) -> bool:
    try:
        mapped.size()
    except (OSError, ValueError):
        return False
    return True


_DIALECT = (
    *("delimiter", "doublequote", "escapechar", "lineterminator"),
    *("quotechar", "quoting", "skipinitialspace", "strict"),
)


class CsvAdapter(Adapter[Any]):
    def __init__(self, name: str, class_name: str) -> None:
        self.name = name
        self.saved_name = Name("_csv", class_name)
        self._writes = class_name == "Writer"

    def accepts(self, cls: type) -> bool:
        return cls.__module__ == "_csv" and cls.__name__ == ("writer" if self._writes else "reader")

    def fields(self, value: Any) -> dict[str, object]:
        held = gc.get_referents(value)
        if self._writes:
            (write,) = (it for it in held if callable(it) and not isinstance(it, type))
            file = getattr(write, "__wrapped__", write).__self__
        else:
            (file,) = (it for it in held if hasattr(type(it), "__next__"))
        return {"file": file, "dialect": {name: getattr(value.dialect, name) for name in _DIALECT}}

    def make(self, cls: Any, file: Any, dialect: dict[str, Any]) -> Any:
        if not getattr(file, "closed", False):
            return (csv.writer if self._writes else csv.reader)(file, **dialect)
        # Its file was closed, so it must fail when it is used, and not before.
        with io.StringIO() as closed:
            return (csv.writer if self._writes else csv.reader)(closed, **dialect)

    def note(self, value: Any) -> Note | None:
        if self._writes:
            return None
        return Note("recreated", "it reads on from its place, but line_num starts again at 0")


ADAPTERS = (
    CacheAdapter(),
    StructAdapter(),
    CountAdapter(),
    SystemRandomAdapter(),
    HashAdapter(),
    MapAdapter(),
    CsvAdapter("helpers.csv_reader", "Reader"),
    CsvAdapter("helpers.csv_writer", "Writer"),
)
