"""Takes a function apart, and puts it together again."""

import contextlib
import functools
import marshal
import sys
import types
from collections.abc import Callable
from typing import Any

from firkin._code import modules, origins, snippet, source
from firkin._code.annotations import annotations_of
from firkin._code.snippet import Snippet
from firkin._code.usage import usage_of
from firkin._definition import Definition, Form, Stored, flat, paired
from firkin._errors import IncompatibleError

_PYTHON = f"{sys.implementation.name} {sys.version_info[0]}.{sys.version_info[1]}"
# Later versions of marshal depend on reference counts, so the bytes would vary.
_MARSHAL_VERSION = 2
_OF_THE_MODULE = {"__name__", "__package__", "__builtins__", "__spec__", "__loader__"}
_MAPPINGS = ("__kwdefaults__", "__annotations__")
_SLOTS = {name for name, it in vars(types.FunctionType).items() if hasattr(it, "__set__")}
_CONTENTS = "cell_contents"
_DISPATCHER = functools.singledispatch(len).__code__  # type: ignore[attr-defined]
_REGISTRY = "__firkin_registry__"


def save(function: types.FunctionType, saver: modules.ModuleSaver) -> Definition:
    code, namespace = function.__code__, function.__globals__
    if code is _DISPATCHER:
        return _save_dispatcher(function)
    values: dict[str, object] = {}
    if not modules.is_library(namespace):
        usage, snapshot = usage_of(code), dict(namespace)
        for name in usage.globals:
            if name in snapshot and name not in _OF_THE_MODULE:
                values[name] = saver.narrowed(snapshot[name], usage.names)
        values |= saver.imported_by(usage, snapshot)
    recipe = {"namespace": saver.namespace(namespace), **_closure_of(function)}

    text: str | bytes
    if (found := source.find(function)) is not None:
        form, text = Form.FUNCTION, found.text
        recipe |= {"scope": found.scope, "lazy_annotations": found.lazy_annotations}
    else:
        form, text = Form.BYTECODE, marshal.dumps(_renamed(code, ""), _MARSHAL_VERSION)
        recipe["python"] = _PYTHON
    module = origins.module_name(function)
    return Definition(
        form, module, function.__qualname__, text, recipe, _attributes_of(function), values
    )


def save_twin(function: types.FunctionType, keep: Callable[[object], object]) -> Definition:
    """For a copy in this process, which has the very same code and globals."""
    recipe = {
        "twin": (keep(function.__code__), keep(function.__globals__)),
        **_closure_of(function),
    }
    module = origins.module_name(function)
    return Definition(
        Form.BYTECODE, module, function.__qualname__, b"", recipe, _attributes_of(function)
    )


def save_cell(cell: types.CellType) -> Definition:
    try:
        return Definition(Form.CELL, "", values={_CONTENTS: cell.cell_contents})
    except ValueError:
        return Definition(Form.CELL, "")


def make(stored: Stored, recipe: dict[str, Any], borrowed: bool) -> types.FunctionType:
    if "singledispatch" in recipe:
        return functools.singledispatch(recipe["singledispatch"])  # type: ignore[return-value]
    cells: dict[str, Any] = paired(recipe.get("__closure__", ()))
    if stored.form == Form.BYTECODE and "twin" in recipe:
        code, namespace = recipe["twin"]
    else:
        code, namespace = (
            _code_of(stored, recipe, tuple(cells), borrowed),
            vars(recipe["namespace"]),
        )
    if "twin" not in recipe and usage_of(code).imports and not modules.is_library(namespace):
        modules.allow_stored_imports(namespace)
    closure = tuple(cells[name] for name in code.co_freevars)
    function = types.FunctionType(code, namespace, None, None, closure)
    function.__module__, function.__qualname__ = stored.module or None, stored.name  # type: ignore[assignment]
    return function


def set_members(function: types.FunctionType, members: dict[str, Any]) -> None:
    for name, value in members.items():
        if name == _REGISTRY:
            for cls, implementation in value:
                vars(function)["register"](cls, implementation)
        else:
            setattr(function, name, paired(value) if name in _MAPPINGS else value)


def complete(function: types.FunctionType) -> None:
    known = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            known[name] = cell.cell_contents
    for first, *attributes in sorted(usage_of(function.__code__).chains):
        modules.import_submodules(known.get(first), tuple(attributes))


def _save_dispatcher(function: Any) -> Definition:
    """Its own code belongs to one release of Python, so it is made anew from its choices."""
    registry = dict(function.registry)
    recipe = {"singledispatch": registry.pop(object)}
    members = {_REGISTRY: tuple(registry.items())}
    module = origins.module_name(function)
    return Definition(Form.FUNCTION, module, function.__qualname__, "", recipe, members)


def _closure_of(function: types.FunctionType) -> dict[str, object]:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    return {"__closure__": flat(dict(sorted(cells.items())))} if cells else {}


def _attributes_of(function: types.FunctionType) -> dict[str, object]:
    """Those that its code does not give it."""
    # `wraps` may have copied entries, such as `__annotations__`, that a function's own slots hide.
    found = {name: value for name, value in dict(vars(function)).items() if name not in _SLOTS}
    bare = types.FunctionType(function.__code__, {}, None, None, function.__closure__)
    for name in ("__name__", "__doc__"):
        if getattr(function, name) != getattr(bare, name):
            found[name] = getattr(function, name)
    if function.__defaults__:
        found["__defaults__"] = function.__defaults__
    for name, mapping in zip(
        _MAPPINGS, (function.__kwdefaults__, annotations_of(function)), strict=True
    ):
        if mapping:
            found[name] = flat(mapping)
    return found


def _code_of(
    stored: Stored, recipe: dict[str, Any], free: tuple[str, ...], borrowed: bool
) -> types.CodeType:
    if isinstance(stored.source, str):
        found = Snippet(stored.source, recipe["scope"], free, recipe["lazy_annotations"])
        return snippet.to_code(found, borrowed)
    if recipe["python"] != _PYTHON:
        raise IncompatibleError(
            f"it had no source, so it is stored as bytecode of {recipe['python']!a}, which "
            f"{_PYTHON} cannot run. Load it with that Python, or put a function of the same name "
            "in trust to use that instead."
        )
    assert stored.source is not None
    return _renamed(marshal.loads(stored.source), snippet.file_name(stored.source, borrowed))


def _renamed(code: types.CodeType, file: str) -> types.CodeType:
    consts = (_renamed(x, file) if isinstance(x, types.CodeType) else x for x in code.co_consts)
    return code.replace(co_filename=file, co_consts=tuple(consts))
