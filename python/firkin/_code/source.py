"""Finds the source of a running function. Text counts only if it compiles to the running code."""

import ast
import contextlib
import functools
import linecache
import sys
import tokenize
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from firkin._code import snippet
from firkin._code.snippet import LAZY_ANNOTATIONS, Snippet
from firkin._code.usage import nested_code

_LAMBDA = "<lambda>"


def find(function: types.FunctionType) -> Snippet | None:
    code = function.__code__
    flags = code.co_flags & LAZY_ANNOTATIONS
    for file in _files_for(code, function.__globals__, flags):
        # The text may be anything by now. Its warnings were given when it was first compiled.
        with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if (site := file.site_of(code)) is not None:
                free = tuple(sorted(code.co_freevars))
                found = Snippet(file.text_at(site.node), site.scope, free, bool(flags))
                if _outline(snippet.compile_only(found)) == _outline(code):
                    return found
    return None


def _outline(code: types.CodeType) -> object:
    """What compiling the function alone must keep. Its bytecode may vary with its surroundings."""
    return code.co_argcount, code.co_varnames, code.co_names, sorted(code.co_freevars)


class _Site(NamedTuple):
    node: Any
    scope: str
    lambda_depth: int

    def first_line(self) -> int:
        decorators = getattr(self.node, "decorator_list", ())
        return int(min(each.lineno for each in (self.node, *decorators)))


class _File:
    def __init__(self, text: str, flags: int, parse: Callable[[], ast.Module]) -> None:
        self._text = text
        self._lines = snippet.lines_of(text)
        self._flags = flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._parse = parse
        self._indexes: dict[tuple[int, bool], dict[object, list[_Site]]] = {}

    def site_of(self, code: types.CodeType) -> _Site | None:
        """Of equal functions the nearest wins, so lines may have been added since the import."""
        depths = {site.lambda_depth for site in self._sites} - {0}
        wanted = _signature(code)
        # A notebook compiles each statement of a cell alone, which can give other bytecode.
        for separately in (False, True):
            sites = [
                site
                for depth in (sorted(depths) if code.co_name == _LAMBDA else (0,))
                for site in self._index(depth, separately).get(wanted, ())
            ]
            if sites:
                return min(sites, key=lambda site: abs(site.first_line() - code.co_firstlineno))
        return None

    def text_at(self, node: Any) -> str:
        if not isinstance(node, ast.Lambda):
            return "".join(self._lines[node.lineno - 1 : node.end_lineno])
        # Before Python 3.12, positions inside an f-string are not to be relied on.
        with contextlib.suppress(SyntaxError, IndexError, UnicodeError):
            lines = [line.encode() for line in self._lines[node.lineno - 1 : node.end_lineno]]
            lines[-1] = lines[-1][: node.end_col_offset]
            text = b"".join(lines)[node.col_offset :].decode()
            if text.startswith("lambda") and ast.dump(snippet.parse(text).body) == ast.dump(
                node.body
            ):
                return text
        return ast.unparse(node)

    @functools.cached_property
    def _sites(self) -> list[_Site]:
        return list(_sites_in(self._parse()))

    def _index(self, depth: int, separately: bool) -> dict[object, list[_Site]]:
        """The defs (at depth 0), or the lambdas that are nested this deep, by their code."""
        if (depth, separately) in self._indexes:
            return self._indexes[depth, separately]
        tree = self._parse()
        by_line: dict[tuple[str, int], _Site] = {}
        for site, copy in zip(self._sites, list(_sites_in(tree)), strict=True):
            if site.lambda_depth != depth:
                continue
            # Lambdas share lines, so each is moved to lines of its own, which tells them apart.
            if depth:
                _move(copy.node, (len(by_line) + 1) * (len(self._lines) + 1))
            by_line[getattr(site.node, "name", _LAMBDA), copy.first_line()] = site
        index: dict[object, list[_Site]] = {}
        for unit in [ast.Module([each], []) for each in tree.body] if separately else [tree]:
            found = set()
            for code in nested_code(compile(unit, "", "exec", self._flags, True)):
                key = code.co_name, code.co_firstlineno
                if key in by_line and key not in found:
                    found.add(key)
                    index.setdefault(_signature(code), []).append(by_line[key])
        return self._indexes.setdefault((depth, separately), index)


def _move(node: Any, lines: int) -> None:
    """Its defaults stay, as they belong to the scope around it and may be lambdas themselves."""
    node.lineno, node.end_lineno = node.lineno + lines, node.end_lineno + lines
    ast.increment_lineno(node.body, lines)


def _sites_in(tree: ast.AST) -> Iterator[_Site]:
    pending: list[tuple[Any, tuple[str, ...], int]] = [(tree, (), 0)]
    while pending:
        node, scope, depth = pending.pop()
        inside = scope
        if isinstance(node, ast.Lambda):
            yield _Site(node, ".".join(scope), depth + 1)
            pending += [(node.args, scope, depth), (node.body, scope, depth + 1)]
            continue
        if isinstance(node, ast.ClassDef):
            inside = (*scope, node.name)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield _Site(node, ".".join(scope), 0)
            if node.name != snippet.OUTERMOST:
                inside = (*scope, node.name, snippet.LOCALS)
        pending.extend(
            (child, inside if isinstance(child, ast.stmt) else scope, depth)
            for child in ast.iter_child_nodes(node)
        )


def _signature(value: object) -> object:
    """All that decides what code does, and nothing about where it stands."""
    if isinstance(value, types.CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
        arguments = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount
        steps = value.co_code, getattr(value, "co_exceptiontable", None), value.co_flags
        return value.co_name, names, arguments, steps, _signature(value.co_consts)
    if isinstance(value, tuple | frozenset):
        return type(value)(map(_signature, value))
    # 1 equals 1.0, and 0.0 equals -0.0.
    return type(value), repr(value) if isinstance(value, float | complex) else value


def _files_for(code: types.CodeType, namespace: dict[str, Any], flags: int) -> Iterator[_File]:
    name = code.co_filename
    if name in snippet.compiled:
        yield _stored_file(snippet.compiled[name], flags)
        return
    if name.startswith("<frozen "):
        name = str(namespace.get("__file__"))
    if name == "<string>" and sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv):
        yield _file(sys.orig_argv[-len(sys.argv)], flags)
    if name.startswith("<timed "):
        yield from (_file(text, flags) for text in _timed_cells(namespace.get("_ih", ())))
    yield _file("".join(linecache.getlines(name, namespace)), flags)
    # The cache may be from before the module was reloaded.
    with contextlib.suppress(OSError, SyntaxError, ValueError), tokenize.open(name) as fresh:
        yield _file(fresh.read(), flags)


def _timed_cells(history: Any) -> Iterator[str]:
    """IPython keeps the code under `%%time` only as a string within the cell's own code."""
    for cell in reversed(history):
        with contextlib.suppress(SyntaxError):
            for node in ast.walk(ast.parse(cell if "_magic('time'" in cell else "")):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield node.value


@functools.lru_cache(maxsize=32)
def _file(text: str, flags: int) -> _File:
    return _File(text, flags, lambda: ast.parse(text))


@functools.lru_cache(maxsize=256)
def _stored_file(stored: Snippet, flags: int) -> _File:
    return _File(stored.text, flags, lambda: snippet.tree_of(stored))
