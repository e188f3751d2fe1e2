"""Drafts catalog entries from an installed library, for review.

    python catalog/draft.py sklearn                  # every estimator
    python catalog/draft.py package.module:Class ...  # these classes

It adds what catalog/<library>.json lacks, and keeps every decision that is already there. A new
attribute is drafted as plain data, the strictest choice that ordinary models pass. What needs a
closer look is printed; read it, and the diff, before you commit. docs/extending.md says what for.
"""

import ast
import hashlib
import importlib
import inspect
import json
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from layout import to_text

HOOKS = ("__new__", "__setstate__", "__hash__", "__getattr__", "__getattribute__", "__del__")
# An attribute that is called, opened or used as a name cannot be left as plain data unread.
_RISKY_USE = r"self\.{0}\(|(callable|getattr|attrgetter|open|check_memory)\([^()]*self\.{0}\b"


def main(targets: list[str]) -> None:
    for cls in (cls for target in targets for cls in _classes(target)):
        library = cls.__module__.partition(".")[0]
        path = Path(__file__).with_name(f"{library}.json")
        catalog = json.loads(path.read_text()) if path.exists() else {}
        for remark in draft(cls, catalog):
            print(remark)
        path.write_text(to_text(catalog))


def draft(cls: type, catalog: dict[str, Any]) -> Iterator[str]:
    """Add an entry for `cls`, and a base for each class that it inherits from."""
    bases = catalog.setdefault("bases", {})
    entry = catalog.setdefault("types", {}).setdefault(
        f"{cls.__module__}:{cls.__qualname__}", {"how": "new", "extra": "data"}
    )
    yield from _describe(cls, entry)
    for base in cls.__mro__[1:-1]:
        yield from _describe(base, bases.setdefault(base.__qualname__, {}))


def hook_digests(cls: type) -> dict[str, str]:
    """What the hooks that `cls` defines in Python do, but for comments and layout."""
    digests = {}
    for name in HOOKS:
        hook = inspect.unwrap(getattr(cls, name)) if name in vars(cls) else None
        if inspect.isfunction(hook) and (source := source_of(hook)):
            code = re.sub(r'(?s)""".*?"""|#[^\n]*|\s', "", source)
            digests[name] = hashlib.sha256(code.encode()).hexdigest()[:12]
    return digests


def is_reviewed(cls: type, entry: dict[str, Any]) -> bool:
    """A hook may list a digest for each release in which it differs."""
    found, known = hook_digests(cls), entry.get("hooks", {})
    return found.keys() == known.keys() and all(found[it] in known[it].split() for it in found)


def _describe(cls: type, entry: dict[str, Any]) -> Iterator[str]:
    source = source_of(cls)
    known = {*entry.get("data", "").split(), *entry.get("fields", {})}
    new = sorted(_assigned_attributes(source) - known)
    add_words(entry, "like", [base.__qualname__ for base in cls.__bases__ if base is not object])
    add_words(entry, "data", new)
    add_words(entry, "members", sorted(name for name in vars(cls) if not name.startswith("__")))
    for name in new:
        if re.search(_RISKY_USE.format(name), source) or _admits_objects(cls, name):
            yield f"{cls.__qualname__}.{name}: may be a model, or be called, opened or looked up"
    if not is_reviewed(cls, entry):
        digests = entry["hooks"] = hook_digests(cls)
        yield f"{cls.__qualname__}: review {', '.join(digests) or 'the hooks that it lost'}"


def add_words(entry: dict[str, Any], key: str, words: list[str]) -> None:
    if merged := dict.fromkeys([*entry.get(key, "").split(), *words]):
        entry[key] = " ".join(merged)


def source_of(obj: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(obj))
    except (OSError, TypeError):
        return ""  # A compiled class, whose entry is written by hand.


def _assigned_attributes(source: str) -> set[str]:
    return {
        node.attr
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and isinstance(node.value, ast.Name)
        and node.value.id == "self"
    }


def _admits_objects(cls: type, parameter: str) -> bool:
    constraints = getattr(cls, "_parameter_constraints", {}).get(parameter, ())
    return any(
        each is callable or each == "cv_object" or type(each).__name__ == "HasMethods"
        for each in constraints
    )


def _classes(target: str) -> list[type]:
    if target != "sklearn":
        module, _, name = target.partition(":")
        return [getattr(importlib.import_module(module), name)]
    for experimental in ("enable_halving_search_cv", "enable_iterative_imputer"):
        importlib.import_module(f"sklearn.experimental.{experimental}")
    return [cls for _, cls in importlib.import_module("sklearn.utils").all_estimators()]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
