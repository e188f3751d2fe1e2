"""Writes catalog/optax.json from the installed optax: `python catalog/draft_optax.py`.

It lists the named tuples that have no methods of their own, so there is no code to review. Read the
diff for a field that optax calls: `data` keeps functions out of it, so its state would need trust.
"""

import importlib
import itertools
import pkgutil
from pathlib import Path
from typing import Any

from layout import to_text

_GENERATED = {"__new__", "__repr__", "__getnewargs__", "_make", "_replace", "_asdict"}
_PUBLIC = ("optax", "optax.contrib", "optax.transforms", "optax.schedules")


def named_tuples() -> list[Any]:
    packages = map(importlib.import_module, ("optax", "optax._src"))
    found = (pkgutil.walk_packages(each.__path__, f"{each.__name__}.") for each in packages)
    names = (each.name for each in itertools.chain(*found))
    modules = [importlib.import_module(name) for name in names if "test" not in name]
    return [
        cls
        for module in modules
        for cls in vars(module).values()
        if isinstance(cls, type) and cls.__module__ == module.__name__ and hasattr(cls, "_fields")
    ]


def draft() -> dict[str, Any]:
    types, aliases = {}, {}
    pytrees: dict[str, list[str]] = {}
    for cls in sorted(set(named_tuples()), key=lambda cls: (cls.__module__, cls.__name__)):
        methods = {name for name, value in vars(cls).items() if callable(value)} - _GENERATED
        if methods:
            continue
        homes = (it for it in _PUBLIC if vars(importlib.import_module(it)).get(cls.__name__) is cls)
        home = next(homes, cls.__module__)
        key = f"{home}:{cls.__name__}"
        is_state = "update" not in cls._fields
        types[key] = {"like": "state" if is_state else "transformation"}
        if is_state:
            pytrees.setdefault(home, []).append(cls.__name__)
        if home != cls.__module__:
            aliases[f"{cls.__module__}:{cls.__name__}"] = key
    return {
        "bases": {
            "state": {"how": "new", "args": "tuple[data]", "groups": "data"},
            "transformation": {"how": "new", "args": "(&trusted, &trusted)", "groups": "optimizer"},
        },
        "types": types,
        "roles": {"pytree": {home: " ".join(names) for home, names in pytrees.items()}},
        "aliases": aliases,
    }


if __name__ == "__main__":
    Path(__file__).with_name("optax.json").write_text(to_text(draft()))
