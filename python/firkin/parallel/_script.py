"""Which of the main script's classes and functions multiprocessing's workers have too.

Those go by name, as they do with pickle. So they see the worker's globals, which an initializer
may have set, and large globals are not sent with each task.
"""

import ast
import functools
import multiprocessing
import os
import sys
import tokenize
import types
import weakref
from collections.abc import Hashable
from typing import Any

from firkin._names import Name, leads_to

MAIN = ("__main__", "__mp_main__")
DEFINITIONS = (type, types.FunctionType, type(functools.cache(abs)))


class _Forks:
    """Numbers the forks, and notes the first that had each of the script's definitions."""

    def __init__(self) -> None:
        self.count = 0
        self.first: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        # The number of each forked worker. Those from before this module was imported have 0.
        self.numbers: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self.note()

    def note(self) -> None:
        for child in _children():
            self.numbers.setdefault(child, self.count)
        self.count += 1
        for value in list(vars(sys.modules["__main__"]).values()):
            if issubclass(type(value), DEFINITIONS) and issubclass(type(value), Hashable):
                self.first.setdefault(value, self.count)

    def has(self, child: object, definition: object) -> bool:
        number = self.numbers.get(child, self.count)
        if number == 0:
            return _is_defined_on_import(definition)
        return self.first.get(definition, number + 1) <= number


def _children() -> list[Any]:
    """`active_children` would also reap those that have ended."""
    return list(multiprocessing.process._children)  # type: ignore[attr-defined]


def is_being_started() -> bool:
    return getattr(multiprocessing.current_process(), "_inheriting", False)


def workers_have(definition: Any) -> bool:
    """Whether the process that gets a message has this very class or function under its name."""
    if definition.__module__ not in MAIN:
        return False
    outermost = definition.__qualname__.partition(".")[0]
    if not leads_to(Name("__main__", definition.__qualname__), definition):
        return False
    holder = getattr(sys.modules["__main__"], outermost)
    if multiprocessing.context.get_spawning_popen() is not None:
        return _is_defined_on_import(holder)
    # A pickler is not told where its message goes, so every process that it may go to must do.
    peers = [it for it in _children() if it._popen is not None and "loky" not in it._popen.method]
    if multiprocessing.parent_process() is not None and not peers:
        return holder in _forks.first or _is_defined_on_import(holder)
    return all(
        _forks.has(peer, holder) if peer._popen.method == "fork" else _is_defined_on_import(holder)
        for peer in peers
    )


def _is_defined_on_import(definition: Any) -> bool:
    """A worker that is not forked imports the script, which skips its `__main__` block."""
    main = sys.modules["__main__"]
    spec = getattr(main, "__spec__", None)
    if spec is not None and spec.name.rpartition(".")[2] == "__main__":
        return False  # multiprocessing does not import a package's `__main__.py`.
    path = getattr(main, "__file__", None)
    return isinstance(path, str) and getattr(definition, "__name__", "") in _names_on_import(path)


@functools.cache
def _names_on_import(path: str) -> frozenset[str]:
    try:
        with tokenize.open(path) as file:
            statements = ast.parse(file.read()).body
    except (OSError, SyntaxError, ValueError):
        return frozenset()
    guarded = [
        statement
        for statement in statements
        if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)
    ]
    return _defined_in([it for it in statements if it not in guarded]) - _defined_in(guarded)


def _defined_in(statements: list[Any]) -> frozenset[str]:
    names, pending = set(), list(statements)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        else:
            pending.extend(ast.iter_child_nodes(node))
    return frozenset(names)


_forks = _Forks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_forks.note)
