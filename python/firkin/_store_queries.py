"""Reads the arguments that choose versions in a store."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from firkin._metrics import whole

Condition: TypeAlias = str | tuple[str, str, Any]
Where: TypeAlias = Mapping[str, Any] | Condition | Iterable[Condition] | None

_RELATIONS = ("=", "==", "!=", "<", "<=", ">", ">=")


def text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ValueError(f"{what} {value!a} is not valid Unicode") from None
    return value


def version(given: object) -> int | None:
    return None if given is None else whole("version", given, 1)


def versions(given: int | Iterable[int] | None) -> list[int] | None:
    if given is None:
        return None
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    return [whole("version", each, 1) for each in (given if several else [given])]  # type: ignore[union-attr]


def conditions(where: Any) -> list[Condition]:
    if isinstance(where, Mapping):
        return list(_equalities(where, ""))
    if where is None:
        return []
    listed = [where] if isinstance(where, str) or _is_triple(where) else where
    if not isinstance(listed, Iterable):
        raise _not_a_condition(where)
    return [_condition(each) for each in listed]


def _equalities(values: Mapping[str, Any], prefix: str) -> Iterator[Condition]:
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from _equalities(value, f"{prefix}{text('a key', key)}.")
        else:
            yield _typed(prefix + text("a key", key), "=", value)


def _condition(given: Any) -> Condition:
    if isinstance(given, str):
        return text("a condition", given)
    if not _is_triple(given):
        raise _not_a_condition(given)
    return _typed(*given)


def _is_triple(given: object) -> bool:
    return isinstance(given, tuple | list) and len(given) == 3 and given[1] in _RELATIONS


def _typed(key: object, relation: str, value: Any) -> Condition:
    value = value.item() if hasattr(value, "item") else value
    if not isinstance(value, str | int | float | None):
        raise TypeError(
            f"{key!r} can be compared with text, a number, a bool or None, not with {value!r}"
        )
    if isinstance(value, float) and math.isnan(value):
        raise ValueError(f'a metric that is NaN is stored as text: compare {key!r} with "nan"')
    return text("a key", key), relation, value


def _not_a_condition(given: object) -> TypeError:
    return TypeError(
        'where takes text such as "metrics.auc>=0.9", a tuple such as ("owner", "==", "ann"), a '
        f"list of those, or a dict of equal values, not {given!r}"
    )
