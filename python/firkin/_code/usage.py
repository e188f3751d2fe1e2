"""What a function's code refers to outside itself."""

import dis
import functools
import re
import types
from collections.abc import Iterator
from typing import NamedTuple

_GLOBAL = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_CHANGED = {"STORE_GLOBAL", "DELETE_GLOBAL"}
_ATTRIBUTE = {"LOAD_ATTR", "LOAD_METHOD"}
_BY_TEXT = {"eval", "exec", "globals"}


class Import(NamedTuple):
    module: str
    level: int
    takes_names: bool


class Usage(NamedTuple):
    globals: tuple[str, ...]
    names: frozenset[str]
    """Its globals, attributes and imported names together."""
    chains: frozenset[tuple[str, ...]]
    """Each global or captured variable with the attributes that follow it, such as xml.etree."""
    imports: tuple[Import, ...]
    computes_names: bool


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    """This code, and then that of the functions, classes and comprehensions in it."""
    found = [code]
    for each in found:
        yield each
        found.extend(const for const in each.co_consts if isinstance(const, types.CodeType))


@functools.lru_cache(maxsize=1024)
def usage_of(function_code: types.CodeType) -> Usage:
    used, names, words, chains, imports = set[str](), set[str](), set[str](), set(), set()
    for code in nested_code(function_code):
        names.update(code.co_names)
        words.update(*(re.findall(r"\w+", each) for each in code.co_consts if type(each) is str))
        chain: tuple[str, ...] = ()
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for i, step in enumerate(steps):
            if step.opname in _GLOBAL or step.opname in _CHANGED:
                used.add(step.argval)
            if step.opname in _GLOBAL or step.opname == "LOAD_DEREF":
                chain = (step.argval,)
            elif chain and step.opname in _ATTRIBUTE:
                chain = (*chain, step.argval)
                chains.add(chain)
            else:
                chain = ()
            if step.opname == "IMPORT_NAME":
                imports.add(Import(step.argval, steps[i - 2].argval, bool(steps[i - 1].argval)))
    # eval("rate * x") and globals()["rate"] name a global in a string.
    by_text = not _BY_TEXT.isdisjoint(used)
    return Usage(
        tuple(sorted(used | words if by_text else used)),
        frozenset(names | {word for word in words if "getattr" in used}),
        frozenset(chains),
        tuple(sorted(imports)),
        by_text,
    )
