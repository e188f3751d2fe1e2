"""Reads the settings and contents of an SQLite connection, and leaves its transaction alone."""

import contextlib
import functools
import os
import pathlib
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator
from typing import Any

from firkin._errors import UnsavableError
from firkin.adapters._fields import Field

_lifting = threading.RLock()


def ask(connection: sqlite3.Connection, pragma: str) -> list[list[Any]]:
    """A cursor that is made directly has no row factory, but text may still come as bytes."""
    with contextlib.closing(sqlite3.Cursor(connection)) as cursor:
        rows = cursor.execute(f"pragma {pragma}").fetchall()
    return [[os.fsdecode(it) if isinstance(it, bytes) else it for it in row] for row in rows]


def is_closed(connection: sqlite3.Connection) -> bool:
    try:
        sqlite3.Cursor(connection).execute("").close()
    except sqlite3.ProgrammingError:
        return True
    return False


@contextlib.contextmanager
def from_any_thread(connection: sqlite3.Connection) -> Iterator[bool]:
    """Lets this thread read a connection, and gives its `check_same_thread`.

    A pool pickles its tasks in a thread of its own. Python's check is lifted meanwhile, which is
    sound where SQLite locks each connection itself.
    """
    with _lifting:
        check = option("check_same_thread", 0, 1)
        checked = bool(check.of(connection))
        if not checked or not _belongs_to_another_thread(connection):
            yield checked
            return
        if not check.is_certain or not locks_by_itself():
            raise UnsavableError(
                "only the thread that opened it may use it. Save from that thread, or connect "
                "with check_same_thread=False"
            )
        check.set_integer(connection, 0)
        try:
            yield True
        finally:
            check.set_integer(connection, 1)


def locks_by_itself() -> bool:
    return ["THREADSAFE=1"] in _ask_a_new_one("compile_options")


def _belongs_to_another_thread(connection: sqlite3.Connection) -> bool:
    try:
        sqlite3.Cursor(connection).close()
    except sqlite3.ProgrammingError as error:
        return "thread" in str(error)
    return False


@functools.cache
def _ask_a_new_one(pragma: str) -> list[list[Any]]:
    with contextlib.closing(sqlite3.connect(":memory:")) as fresh:
        return ask(fresh, pragma)


@functools.cache
def option(name: str, *values: int) -> Field:
    with contextlib.ExitStack() as stack:
        samples = [(sqlite3.connect(":memory:", **{name: value}), value) for value in values]  # type: ignore[call-overload]
        for sample, _ in samples:
            stack.callback(sample.close)
        return Field(sqlite3.Connection, "i", samples)


def databases(connection: sqlite3.Connection) -> dict[str, str]:
    """The path of each, which is empty for one in memory."""
    return {name: path for _, name, path in ask(connection, "database_list") if name != "temp"}


def has_pages(connection: sqlite3.Connection, name: str) -> bool:
    quoted = name.replace('"', '""')
    return bool(ask(connection, f'"{quoted}".page_count')[0][0])


def image(connection: sqlite3.Connection, name: str) -> bytes:
    if not has_pages(connection, name):
        return b""
    if hasattr(connection, "serialize"):
        return connection.serialize(name=name)
    if connection.in_transaction:
        raise UnsavableError("Python 3.10 cannot copy it in a transaction. Call commit() first")
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "copy")
        with contextlib.closing(sqlite3.connect(path)) as copy:
            connection.backup(copy, name=name)
        return path.read_bytes()


def own_callbacks(connection: sqlite3.Connection) -> list[str]:
    """The names of the functions and collations that it was given."""

    def names(query: Callable[[str], list[list[Any]]]) -> set[str]:
        functions = {row[0] for row in query("function_list") if not row[1]}
        return functions | {row[1] for row in query("collation_list")}

    return sorted(names(functools.partial(ask, connection)) - names(_ask_a_new_one))
