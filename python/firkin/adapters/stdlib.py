"""Value types of the standard library whose pickles use private helpers or differ by release."""

import array
import fractions
import pathlib
import re
import types
import zoneinfo
from collections import Counter
from typing import Any, Generic

from firkin._errors import IncompatibleError, UnsavableError
from firkin.adapters import Adapter


class FractionAdapter(Adapter[fractions.Fraction]):
    name = "stdlib.fraction"
    types = (fractions.Fraction,)

    def fields(self, value: fractions.Fraction) -> dict[str, object]:
        return {"numerator": value.numerator, "denominator": value.denominator}

    def make(self, cls: Any, numerator: int, denominator: int) -> fractions.Fraction:
        return fractions.Fraction(numerator, denominator)


class CounterAdapter(Adapter[Counter[Any]]):
    """Its own pickle drops attributes, and passes its keys to the constructor even in a cycle."""

    name = "stdlib.counter"
    types = (Counter,)

    def fields(self, value: Counter[Any]) -> dict[str, object]:
        return {}

    def make(self, cls: Any) -> Counter[Any]:
        return Counter()

    def state(self, value: Counter[Any]) -> object:
        return dict(value), dict(value.__dict__)

    def fill(self, value: Counter[Any], state: Any) -> None:
        dict.update(value, state[0])
        value.__dict__.update(state[1])


class PathAdapter(Adapter[pathlib.PurePath]):
    name = "stdlib.path"
    types = (pathlib.PosixPath, pathlib.WindowsPath, pathlib.PurePosixPath, pathlib.PureWindowsPath)

    def fields(self, value: pathlib.PurePath) -> dict[str, object]:
        return {"text": str(value)}

    def make(self, cls: type[pathlib.PurePath], text: str) -> pathlib.PurePath:
        return cls(text)


class PatternAdapter(Adapter[re.Pattern[Any]]):
    name = "stdlib.pattern"
    types = (re.Pattern,)

    def fields(self, value: re.Pattern[Any]) -> dict[str, object]:
        return {"pattern": value.pattern, "flags": value.flags}

    def make(self, cls: Any, pattern: str, flags: int) -> re.Pattern[Any]:
        return re.compile(pattern, flags)


class ZoneAdapter(Adapter[zoneinfo.ZoneInfo]):
    name = "stdlib.zone"
    types = (zoneinfo.ZoneInfo,)

    def fields(self, value: zoneinfo.ZoneInfo) -> dict[str, object]:
        if value.key is None:
            raise UnsavableError("it was read from a file and has no key; use ZoneInfo(key)")
        _, (key, cached) = value.__reduce__()  # type: ignore[str-unpack]
        return {"key": key, "cached": bool(cached)}

    def make(self, cls: Any, key: str, cached: bool) -> zoneinfo.ZoneInfo:
        try:
            return zoneinfo.ZoneInfo(key) if cached else zoneinfo.ZoneInfo.no_cache(key)
        except zoneinfo.ZoneInfoNotFoundError as error:
            raise IncompatibleError(
                f"this machine does not know the time zone {key!a}. Install the tzdata package."
            ) from error


class ArrayAdapter(Adapter["array.array[Any]"]):
    name = "stdlib.array"
    types = (array.array,)

    def fields(self, value: "array.array[Any]") -> dict[str, object]:
        return {"typecode": value.typecode, "itemsize": value.itemsize, "data": value.tobytes()}

    def make(self, cls: Any, typecode: str, itemsize: int, data: bytes) -> "array.array[Any]":
        made = array.array(typecode)
        if made.itemsize != itemsize:
            raise IncompatibleError(
                f"its items have {itemsize} bytes, and on this platform they have {made.itemsize}. "
                "Convert it to a numpy array where it was saved."
            )
        if typecode in "uw":
            made.fromunicode(data.decode("utf-32-le", "surrogatepass"))
        else:
            made.frombytes(data)
        return made


class GenericAdapter(Adapter[Any]):
    """`Box[int]()` keeps `Box[int]`, whose own pickle would need trust in `operator.getitem`."""

    name = "stdlib.generic"
    saved_as = types.GenericAlias

    def accepts(self, cls: type) -> bool:
        return (cls.__module__, cls.__name__) == ("typing", "_GenericAlias")

    def fields(self, value: Any) -> dict[str, object] | None:
        origin = value.__origin__
        if not isinstance(origin, type) or Generic not in origin.__mro__[1:]:
            return None
        return {"origin": origin, "args": value.__args__}

    def make(self, cls: Any, origin: Any, args: tuple[object, ...]) -> Any:
        return origin[args]


ADAPTERS = (
    GenericAdapter(),
    FractionAdapter(),
    CounterAdapter(),
    PathAdapter(),
    PatternAdapter(),
    ZoneAdapter(),
    ArrayAdapter(),
)
