"""XGBoost's booster. Its own `__setstate__` reads a snapshot from any release without a word."""

import re
from typing import Any

import xgboost

from firkin._errors import IncompatibleError
from firkin.adapters import Adapter

Release = tuple[int, ...]

# The audit has made sure that a snapshot ends with its release, and spells these keys one way.
_RELEASE = re.compile(rb"i(.)i(.)i.}}", re.DOTALL)
_VECTOR_LEAVES = re.compile(rb"size_leaf_vectorSL(?!\0{7}\x01[01])")
_DROPOUT = re.compile(rb"\0\x0bweight_drop\[")
_CATEGORY_NAMES = re.compile(rb"(?<!typei\x09)L\0{7}\x06values\[\$i#L(.{8})", re.DOTALL)


def _has_non_ascii_categories(snapshot: bytes | bytearray) -> bool:
    position = 0
    while found := _CATEGORY_NAMES.search(snapshot, position):
        position = min(found.end() + int.from_bytes(found[1], "big"), len(snapshot))
        if not snapshot[found.end() : position].isascii():
            return True
    return False


def _misread_part(snapshot: bytes | bytearray, saved: Release, installed: Release) -> str | None:
    """What the installed release would drop or crash on, because its layout has changed."""
    if installed < (3, 1) <= saved:
        return "intercept"
    if (saved < (3, 2)) != (installed < (3, 2)) and _VECTOR_LEAVES.search(snapshot):
        return "vector leaves"
    moved_since = any(installed < release <= saved for release in ((3, 3), (3, 4)))
    if moved_since and _DROPOUT.search(snapshot):
        return "dropout weights"
    # Releases 3.1 to 3.3 measure such names in characters and cut them short in bytes.
    if (saved < (3, 4)) != (installed < (3, 4)) and _has_non_ascii_categories(snapshot):
        return "category names"
    return None


def _require_readable(snapshot: bytes | bytearray) -> None:
    ending = _RELEASE.fullmatch(snapshot[-8:])
    if ending is None:
        return  # An older format, which got here only by the caller's trust.
    saved = tuple(map(ord, ending.groups()))
    installed = tuple(map(int, xgboost.__version__.split(".")[:2]))
    if part := _misread_part(snapshot, saved, installed):
        release = ".".join(map(str, saved))
        raise IncompatibleError(
            f"it was saved by XGBoost {release}, and XGBoost {xgboost.__version__} would misread "
            f"its {part}. Load it with XGBoost {release}."
        )


class BoosterAdapter(Adapter[xgboost.Booster]):
    name = "xgboost.booster"
    types = (xgboost.Booster,)

    def fields(self, value: xgboost.Booster) -> dict[str, object]:
        return {"snapshot": value.__getstate__()["handle"]}

    def make(self, cls: Any, snapshot: bytes | bytearray) -> xgboost.Booster:
        _require_readable(snapshot)
        booster = xgboost.Booster.__new__(xgboost.Booster)
        # XGBoost asks for a writable buffer, but only reads it, so one that is need not be copied.
        buffer = snapshot if isinstance(snapshot, bytearray) else bytearray(snapshot)
        booster.__setstate__({"handle": buffer})
        return booster

    def state(self, value: xgboost.Booster) -> object:
        return {name: item for name, item in vars(value).items() if name != "handle"} or None

    def fill(self, value: xgboost.Booster, state: Any) -> None:
        for name, item in state.items():
            # Above all "handle", which is a pointer that the booster frees.
            if name in vars(value) or hasattr(type(value), name):
                raise IncompatibleError(
                    f"its attribute {name!a} would hide something of XGBoost's own. Remove the "
                    "attribute and save the model again."
                )
            vars(value)[name] = item


ADAPTERS = [BoosterAdapter()]
