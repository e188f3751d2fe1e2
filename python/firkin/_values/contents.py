"""Opens one live object: what it holds, and how to put something else there."""

import contextlib
import copy
import copyreg
import functools
import sys
import types
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from firkin import adapters
from firkin._errors import Error
from firkin._frameworks import ask, frameworks_of

Changes: TypeAlias = Mapping[str, object]

SCALARS = (bool, int, float, complex, str, bytes, np.generic)
_HOLD_NOTHING = (type, types.ModuleType, np.dtype, np.ufunc, *SCALARS)
_PROTOCOL = 4


class Contents(NamedTuple):
    parts: dict[str, object]
    """By the step to each."""
    rebuild: Callable[[Changes], object] = lambda _: None
    """Gives a new object with other parts, or None if `update` is to be used."""
    update: Callable[[Any, Changes], None] | None = None
    """Changes the object, or a shallow copy of it."""
    described: bool = False
    """The parts are a description that was made for the purpose, so changing them does nothing."""


def contents_of(obj: Any, learned: bool) -> Contents:
    """In a `learned` part nothing may be passed over, so native objects are opened too."""
    if isinstance(obj, _HOLD_NOTHING):
        return Contents({})
    if (parts := ask(obj, lambda framework: framework.parts(obj))) is not None:
        return _of_framework(obj, dict(parts))
    if (found := _of_container(obj) or _of_callable(obj)) is not None:
        return found
    if _is_standard(type(obj)):
        return Contents({})
    # A framework's variables are written in place, so what holds them must not be made anew.
    found = None if frameworks_of(type(obj)) else _by_adapter(obj)  # type: ignore[arg-type]
    return found or (_by_pickling(obj) if learned else None) or _of_attributes(obj)


def item_step(key: object) -> str:
    return f"[{(key.item() if isinstance(key, np.generic) else key)!r}]"


def attribute_step(name: str) -> str:
    return f".{name}" if name.isidentifier() else f".__dict__[{name!r}]"


def _is_standard(cls: type) -> bool:
    """Loggers, pools and the like hold no values, and lead to much that is not the model's."""
    package = str(cls.__module__).partition(".")[0]
    return package in sys.stdlib_module_names and cls is not types.SimpleNamespace


def _of_framework(obj: Any, parts: dict[str, object]) -> Contents:
    usual = _of_container(obj) or _of_attributes(obj)

    def rebuild(changes: Changes) -> object:
        new = ask(obj, lambda framework: framework.replaced(obj, changes))
        if new is None and (strange := [step for step in changes if step not in usual.parts]):
            raise ValueError(f"its {strange[0]} cannot be replaced")
        return usual.rebuild(changes) if new is None else new

    return Contents(parts, rebuild, usual.update)


def _of_container(obj: Any) -> Contents | None:
    if isinstance(obj, tuple):
        names = getattr(obj, "_fields", None)
        steps = map(attribute_step, names) if names else map(item_step, range(len(obj)))
        parts = dict(zip(steps, obj, strict=True))
        return Contents(parts, lambda new: tuple.__new__(type(obj), {**parts, **new}.values()))
    if isinstance(obj, np.ndarray) and obj.dtype == object:
        return _keyed(obj, {str(list(index)): index for index in np.ndindex(obj.shape)})
    if isinstance(obj, list | deque):
        return _keyed(obj, {f"[{index}]": index for index in range(len(obj))})
    if isinstance(obj, dict):
        # The text of any other key may hold an address, which no two models share.
        keyed = (
            item_step(key) if _is_literal(key) else f"<value {position}>"
            for position, key in enumerate(obj)
        )
        return _keyed(obj, dict(zip(keyed, obj, strict=True)))
    return None


def _is_literal(key: object) -> bool:
    if type(key) is tuple:
        return all(map(_is_literal, key))
    return key is None or isinstance(key, SCALARS)


def _keyed(obj: Any, keys: dict[str, Any]) -> Contents:
    def update(holder: Any, changes: Changes) -> None:
        for step, new in changes.items():
            holder[keys[step]] = new

    return Contents({step: obj[key] for step, key in keys.items()}, update=update)


def _of_attributes(obj: Any) -> Contents:
    held = dict(getattr(obj, "__dict__", {}))
    for name in copyreg._slotnames(type(obj)):  # type: ignore[attr-defined]
        with contextlib.suppress(AttributeError):
            held[name] = getattr(obj, name)
    names = {attribute_step(name): name for name in held if isinstance(name, str)}

    def update(holder: Any, changes: Changes) -> None:
        for step, new in changes.items():
            if names[step] in getattr(holder, "__dict__", ()):
                vars(holder)[names[step]] = new
            else:
                object.__setattr__(holder, names[step], new)

    def rebuild(changes: Changes) -> object:
        if not getattr(getattr(obj, "__dataclass_params__", None), "frozen", False):
            return None
        twin = copy.copy(obj)
        update(twin, changes)
        return twin

    return Contents({step: held[name] for step, name in names.items()}, rebuild, update)


def _of_callable(obj: Any) -> Contents | None:
    if isinstance(obj, types.MethodType):
        return Contents(
            {".__self__": obj.__self__},
            lambda new: types.MethodType(obj.__func__, new[".__self__"]),
        )
    if isinstance(obj, staticmethod):
        return Contents({".__func__": obj.__func__})
    if type(obj) is functools.partial:
        parts: dict[str, Any] = {".func": obj.func, ".args": obj.args, ".keywords": obj.keywords}

        def rebuild(changes: Changes) -> object:
            new: dict[str, Any] = {**parts, **changes}
            function, args, keywords = new.values()
            return functools.partial(function, *args, **keywords)

        return Contents(parts, rebuild)
    return _of_closure(obj) if isinstance(obj, types.FunctionType) else None


def _of_closure(function: types.FunctionType) -> Contents:
    steps = (f".__closure__[{name!r}]" for name in function.__code__.co_freevars)
    cells = dict(zip(steps, function.__closure__ or (), strict=True))
    parts = {}
    for step, cell in cells.items():
        with contextlib.suppress(ValueError):
            parts[step] = cell.cell_contents

    def update(_: object, changes: Changes) -> None:
        for step, new in changes.items():
            cells[step].cell_contents = new

    return Contents(parts, update=update)


def _described(parts: dict[str, object], make: Callable[[Iterable[Any]], object]) -> Contents:
    return Contents(parts, lambda new: make({**parts, **new}.values()), described=True)


def _by_adapter(obj: Any) -> Contents | None:
    """Frames, sparse matrices, random generators and so on, as they are saved."""
    adapter = adapters.for_saving(type(obj))
    if not isinstance(adapter, adapters.Adapter):
        return None
    try:
        chosen = adapter.for_value(obj)
        if chosen is None or chosen.note(obj) or (fields := chosen.fields(obj)) is None:
            return None
    except Error:
        return None

    def make(parts: Iterable[Any]) -> object:
        *given, state = parts
        made = chosen.make(chosen.saved_as or type(obj), **dict(zip(fields, given, strict=True)))
        if state is not None:
            chosen.fill(made, state)
        return made

    parts = {attribute_step(name): value for name, value in fields.items()}
    return _described({**parts, "<state>": chosen.state(obj)}, make)


def _by_pickling(obj: Any) -> Contents | None:
    if hasattr(obj, "__dict__") and adapters.inherits_pickling(type(obj), object):
        return None
    try:
        reduced = obj.__reduce_ex__(_PROTOCOL)
    except TypeError:
        return None
    if isinstance(reduced, str):
        return Contents({})
    callee, args, *rest = reduced
    state: Any = rest.pop(0) if rest else None
    names = list(state) if type(state) is dict and all(type(n) is str for n in state) else None
    parts = {f"<argument {position}>": each for position, each in enumerate(args)}
    parts |= {"<state>": state} if names is None else {attribute_step(n): state[n] for n in names}

    def make(given: Iterable[Any]) -> object:
        new = list(given)
        after = new[len(args) :]
        new_state = after[0] if names is None else dict(zip(names, after, strict=True))
        return copy._reconstruct(obj, None, callee, new[: len(args)], new_state, *rest[:2])  # type: ignore[attr-defined]

    return _described(parts, make)
