"""Progress bars, which come back with their count and settings, and a clock that starts anew."""

import sys
import types
import warnings
from typing import Any

from tqdm import std, utils

from firkin._errors import UnsavableError
from firkin.adapters._runtime import Remade, assigned_by, attributes_of, set_attributes

_SETTINGS = (
    *("desc", "total", "leave", "mininterval", "maxinterval", "ascii", "unit", "unit_scale"),
    *("unit_divisor", "smoothing", "bar_format", "lock_args", "colour", "delay", "postfix"),
)
_REMOTE = ("tqdm.contrib.discord", "tqdm.contrib.slack", "tqdm.contrib.telegram")


def _flavour(cls: type) -> Any:
    """tqdm's own class, since a subclass's `__init__` may take anything."""
    return next(base for base in cls.__mro__ if base.__module__.partition(".")[0] == "tqdm")


class BarAdapter(Remade):
    name = "tqdm.bar"
    base = std.tqdm
    outcome = "it comes back with its count and settings, and its clock starts again"

    def make(self, cls: Any, /, **fields: Any) -> Any:
        made = std.tqdm.__new__(cls)
        made.disable = True
        return made

    def attributes(self, value: Any) -> dict[str, Any]:
        flavour = _flavour(type(value))
        if flavour.__module__ in _REMOTE and not value.disable:
            raise UnsavableError("it posts to a chat service. Close it, or make it after loading")
        found = attributes_of(value, assigned_by(flavour))
        found.update({name: getattr(value, name) for name in _SETTINGS if hasattr(value, name)})
        found.update(n=value.n, disable=value.disable, iterable=value.iterable)
        if value.disable:
            if isinstance(value.iterable, types.GeneratorType) and hasattr(value, "fp"):
                found["iterable"] = None  # The loop over it has ended, and closed the bar.
            return found
        stream, as_bytes = value.fp, False
        while isinstance(stream, utils.ObjectWrapper):
            as_bytes |= isinstance(stream, utils.SimpleTextIOWrapper)
            stream = stream._wrapped
        found["fp"] = stream
        # A width that was measured belongs to this terminal.
        measured = value.dynamic_ncols or stream in (sys.stderr, sys.stdout)
        found["<options>"] = {
            "write_bytes": as_bytes,
            "dynamic_ncols": bool(value.dynamic_ncols),
            "ncols": None if measured and _is_width_of(stream, value.ncols) else value.ncols,
            "miniters": None if value.dynamic_miniters else value.miniters,
            "position": -value.pos if value.pos < 0 else None,
        }
        return found

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        settings = {name: attributes.pop(name) for name in _SETTINGS if name in attributes}
        iterable, count = attributes.pop("iterable"), attributes.pop("n")
        disable, stream = attributes.pop("disable"), attributes.pop("fp", None)
        options = {**settings, **attributes.pop("<options>", {}), "postfix": None, "initial": count}
        # A subclass may need its own attributes to draw itself.
        set_attributes(value, attributes)
        flavour = _flavour(type(value))
        if not disable:
            # A delay keeps a bar of text from being drawn, so the load writes nothing.
            if flavour.display is std.tqdm.display:
                options["delay"] = 1
            try:
                flavour.__init__(value, iterable, file=stream, disable=False, **options)
            except ImportError as error:
                warnings.warn(f"a progress bar will not be shown: {error}", stacklevel=2)
                disable = True
        if disable:
            _make_closed(value, iterable, options)
        vars(value).update(settings)


def _make_closed(bar: Any, iterable: object, options: dict[str, Any]) -> None:
    """A closed bar can still be asked for its text, so it is made in full."""
    options = {**options, "delay": 1, "colour": None, "write_bytes": False}
    std.tqdm.__init__(bar, iterable, disable=False, **options)
    bar.disable = True
    bar._instances.discard(bar)
    if "disp" in assigned_by(_flavour(type(bar))):  # A notebook's bar calls it even then.
        bar.disp = lambda *args, **keywords: None


def _is_width_of(stream: object, width: object) -> bool:
    measure = utils._screen_shape_wrapper()
    return measure is not None and width in (measure(stream)[0], "100%")


ADAPTERS = (BarAdapter(),)
