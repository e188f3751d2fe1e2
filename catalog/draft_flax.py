"""Updates the modules in catalog/flax.json from the installed flax: `python catalog/draft_flax.py`.

It keeps the rest of the file. Read a new module's source before you commit it: its attributes may
hold layers and pure functions, so it may call them, but must not open them or use them as names.
"""

import dataclasses
import importlib
import json
from pathlib import Path
from typing import Any

from draft import hook_digests
from layout import to_text

PATH = Path(__file__).with_name("flax.json")
_PUBLIC = {"nnx": ("flax.nnx", "flax.nnx.training.metrics"), "linen": ("flax.linen",)}
_ABSTRACT = ("Pytree", "Object", "Module", "Metric", "RNNCellBase")


def stock_classes(kind: str) -> dict[type, str]:
    """Each with its public name."""
    modules = [importlib.import_module(name) for name in _PUBLIC[kind]]
    root = _root(kind)
    found: dict[type, str] = {}
    for module in modules:
        for name, cls in sorted(vars(module).items()):
            is_stock = isinstance(cls, type) and issubclass(cls, root) and cls.__name__ == name
            if is_stock and name not in _ABSTRACT and "Fp8" not in name:
                found.setdefault(cls, f"{module.__name__}:{name}")
    return found


def draft() -> dict[str, Any]:
    catalog: dict[str, Any] = json.loads(PATH.read_text())
    for kind in _PUBLIC:
        classes = stock_classes(kind)
        common = set.intersection(*map(_members, classes))
        base = catalog["bases"][kind]
        base |= {"members": _words(common), "hooks": hook_digests(_root(kind))}
        for name in sorted(set().union(*map(_fields, classes))):
            base["fields"].setdefault(name, "$part")
        for cls, key in classes.items():
            entry = catalog["types"].setdefault(key, {"like": f"{kind} layer"})
            drafted = {"members": _words(_members(cls) - common), "hooks": hook_digests(cls)}
            if kind == "linen":
                del drafted["hooks"]  # Only those that `dataclass` generates.
            entry |= {name: value for name, value in drafted.items() if value}
            if (own := f"{cls.__module__}:{cls.__name__}") != key:
                catalog["aliases"][own] = key
    return catalog


def _root(kind: str) -> Any:
    return vars(importlib.import_module(f"flax.{kind}"))["Pytree" if kind == "nnx" else "Module"]


def _fields(cls: type) -> set[str]:
    """Those for which the class may have a default, that an instance may hide."""
    if dataclasses.is_dataclass(cls):
        return {field.name for field in dataclasses.fields(cls)} - {"parent"}
    return set(vars(cls).get("__annotations__", ())) & set(vars(cls))


def _members(cls: type) -> set[str]:
    return {name for name in dir(cls) if not name.startswith("__")} - _fields(cls)


def _words(names: set[str]) -> str:
    return " ".join(sorted(names))


if __name__ == "__main__":
    PATH.write_text(to_text(draft()))
