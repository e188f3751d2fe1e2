"""Compiles the source of one function as if it stood where it was written."""

import __future__

import ast
import functools
import hashlib
import linecache
import types
from typing import Any, NamedTuple

LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
OUTERMOST = "_firkin_closure"
LOCALS = "<locals>"
_BORROWED = "<borrowed code "


class Snippet(NamedTuple):
    text: str
    """A def statement with its indentation and without its decorators, or a lambda."""
    scope: str
    """What it stood inside, such as "build.<locals>.Model". That decides how names resolve."""
    free: tuple[str, ...]
    lazy_annotations: bool


# By file name, so that code that was loaded can be saved again.
compiled: dict[str, Snippet] = {}


def file_name(content: object, borrowed: bool) -> str:
    mark = hashlib.sha256(ascii(content).encode()).hexdigest()[:12]
    return f"{_BORROWED if borrowed else '<stored code '}{mark}>"


def is_borrowed(code: types.CodeType) -> bool:
    """Whether this came from someone else's file, or was defined by code that did."""
    return code.co_filename.startswith(_BORROWED)


def to_code(snippet: Snippet, borrowed: bool) -> types.CodeType:
    """Nothing is run: defaults and decorators are stored as the values that they gave."""
    name = file_name(snippet, borrowed)
    compiled[name] = snippet
    # For tracebacks and inspect.getsource. With no time, the entry is never thought stale.
    linecache.cache[name] = (len(snippet.text), None, lines_of(snippet.text), name)
    return _compile(snippet, name, _misread_as_free(snippet))


def compile_only(snippet: Snippet) -> types.CodeType:
    return _compile(snippet, "", _misread_as_free(snippet))


def lines_of(text: str) -> list[str]:
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")]


def tree_of(snippet: Snippet) -> ast.Module:
    return _in_scope(snippet, _misread_as_free(snippet))


def parse(text: str) -> Any:
    """The def or lambda. Dedenting it instead would change strings that span lines."""
    if text.startswith("lambda"):
        return ast.increment_lineno(ast.parse(f"(\n{text}\n)", mode="eval").body, -1)
    if not text[:1].isspace():
        return ast.parse(text).body[0]
    block: Any = ast.parse(f"if True:\n{text}").body[0]
    return ast.increment_lineno(block.body[0], -1)


@functools.lru_cache(maxsize=1024)
def _misread_as_free(snippet: Snippet) -> frozenset[str]:
    """Globals that share their name with one of the scopes."""
    return frozenset(_compile(snippet, "", frozenset()).co_freevars) - set(snippet.free)


@functools.lru_cache(maxsize=1024)
def _compile(snippet: Snippet, name: str, declared: frozenset[str]) -> types.CodeType:
    flags = LAZY_ANNOTATIONS if snippet.lazy_annotations else 0
    code: types.CodeType = compile(_in_scope(snippet, declared), name, "exec", flags, True)
    for _ in range(2 + sum(part not in ("", LOCALS) for part in snippet.scope.split("."))):
        (code,) = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return code


def _in_scope(snippet: Snippet, declared: frozenset[str]) -> ast.Module:
    inner = _bare(parse(snippet.text))
    parts = snippet.scope.split(".") if snippet.scope else []
    while parts:
        is_function = parts[-1] == LOCALS and bool(parts.pop())
        template = f"def {parts.pop()}(): pass" if is_function else f"class {parts.pop()}: pass"
        inner = _around(inner, template, is_function and getattr(inner, "name", "") in declared)
    # Declaring the outermost name global keeps this wrapper out of every __qualname__.
    is_global = hasattr(inner, "name") and inner.name not in snippet.free
    outermost = _around(inner, f"def {OUTERMOST}({', '.join(snippet.free)}): pass", is_global)
    return ast.Module([outermost], [])


def _around(inner: Any, template: str, is_global: bool) -> Any:
    outer: Any = ast.parse(template).body[0]
    outer.body = [*ast.parse(f"global {inner.name}" if is_global else "").body, inner]
    return outer


def _bare(node: Any) -> Any:
    """Without all that the enclosing scope would evaluate."""
    arguments = node.args
    arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
    for each in ast.walk(arguments):
        if isinstance(each, ast.arg):
            each.annotation = None
    if isinstance(node, ast.Lambda):
        return ast.copy_location(ast.Expr(node), node)
    node.returns, node.decorator_list, node.type_params = None, [], []
    return node
