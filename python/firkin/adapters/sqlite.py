"""SQLite connections. A database in memory is stored; one in a file is opened again."""

import contextlib
import gc
import os
import pathlib
import sqlite3
import tempfile
import threading
from typing import Any

from firkin._errors import IncompatibleError
from firkin._notes import Note
from firkin.adapters import _sqlite
from firkin.adapters._runtime import Refusal, Remade, attributes_of, set_attributes

_PRAGMAS = ("busy_timeout", "foreign_keys", "query_only", "recursive_triggers")
_FACTORIES = {"row_factory": None, "text_factory": str}
_NO_AUTOCOMMIT = -1


def _restore(connection: sqlite3.Connection, name: str, image: bytes) -> None:
    if name != "main":
        if not hasattr(connection, "deserialize"):
            raise IncompatibleError("an attached database in memory needs Python 3.11 or later.")
        return connection.deserialize(image, name=name)
    # A database that is deserialized in place cannot grow past 1 GiB, so it is copied over.
    with contextlib.ExitStack() as stack:
        if hasattr(connection, "deserialize"):
            source = stack.enter_context(contextlib.closing(sqlite3.connect(":memory:")))
            source.deserialize(image)
        else:
            path = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()), "copy")
            path.write_bytes(image)
            source = stack.enter_context(contextlib.closing(sqlite3.connect(path)))
        source.backup(connection)


def _address(source: str | bytes) -> str:
    """A database in a file is opened for reading and writing, but never created."""
    if isinstance(source, bytes):
        return ":memory:"
    if not os.path.isfile(source):
        raise IncompatibleError(
            f"its database {source!a} is missing, and a load never creates a file. Put it there, "
            "or save the model with the connection closed or excluded."
        )
    return f"{pathlib.Path(source).as_uri()}?mode=rw"


class ConnectionAdapter(Remade):
    name = "sqlite.connection"
    base = sqlite3.Connection

    def fields(self, value: Any) -> dict[str, object]:
        with _sqlite.from_any_thread(value) as checks_thread:
            return self._fields(value, checks_thread)

    def _fields(self, value: Any, checks_thread: bool) -> dict[str, object]:
        if _sqlite.is_closed(value):
            return {"databases": None, "options": {}, "pragmas": {}}
        options = {
            "isolation_level": value.isolation_level,
            "detect_types": _sqlite.option("detect_types", 1, 2, 3).of(value),
            "check_same_thread": checks_thread,
        }
        if getattr(value, "autocommit", _NO_AUTOCOMMIT) != _NO_AUTOCOMMIT:
            options["autocommit"] = value.autocommit
        return {
            "databases": {
                name: path if os.path.isabs(path) else _sqlite.image(value, name)
                for name, path in _sqlite.databases(value).items()
            },
            "options": options,
            "pragmas": {name: _sqlite.ask(value, name)[0][0] for name in _PRAGMAS},
        }

    def make(self, cls: Any, /, **fields: Any) -> Any:
        databases, options = fields["databases"] or {"main": b""}, dict(fields["options"])
        autocommit = options.pop("autocommit", None)
        # Such a thread, like the one that reads a pool's results, loads for another.
        if threading.current_thread() is not threading.main_thread() and _sqlite.locks_by_itself():
            options["check_same_thread"] = False
        made = super().make(cls, database=_address(databases["main"]), uri=True, **options)
        for name, source in databases.items():
            if name != "main":
                self.base.execute(made, "attach ? as ?", (_address(source), name))
            if source and isinstance(source, bytes):
                _restore(made, name, source)
        for name in _PRAGMAS if fields["pragmas"] else ():
            _sqlite.ask(made, f"{name} = {int(fields['pragmas'][name])}")
        # Last, because without it a transaction is always open, which forbids the steps above.
        if autocommit is not None and hasattr(made, "autocommit"):
            made.autocommit = autocommit
        elif autocommit:
            made.isolation_level = None
        if fields["databases"] is None:
            self.base.close(made)
        return made

    def attributes(self, value: Any) -> dict[str, Any]:
        factories = {name: getattr(value, name) for name in _FACTORIES}
        changed = {name: it for name, it in factories.items() if it is not _FACTORIES[name]}
        return {**attributes_of(value), **changed}

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        for name in _FACTORIES.keys() & attributes.keys():
            setattr(value, name, attributes.pop(name))
        set_attributes(value, attributes)

    def note(self, value: Any) -> Note | None:
        with _sqlite.from_any_thread(value):
            return self._note(value)

    def _note(self, value: Any) -> Note | None:
        if _sqlite.is_closed(value):
            return None
        paths = [path for path in _sqlite.databases(value).values() if os.path.isabs(path)]
        lost = []
        # With autocommit=False a transaction is open even when nothing has changed.
        if paths and value.in_transaction and value.total_changes:
            lost.append("what it has not committed")
        if any(row[1] == "temp" for row in _sqlite.ask(value, "database_list")):
            lost += ["its temporary tables"] * _sqlite.has_pages(value, "temp")
        if names := _sqlite.own_callbacks(value):
            lost.append(f"its functions and collations ({', '.join(names)})")
        if lost:
            return Note(
                "dropped",
                f"it comes back without {' and '.join(lost)}",
                "commit() before saving, and make the rest again after loading",
            )
        if paths:
            return Note("recreated", f"it connects to {' and '.join(paths)} again")
        return Note("recreated", "it comes back with a copy of its database")


class CursorAdapter(Remade):
    name = "sqlite.cursor"
    base = sqlite3.Cursor

    def fields(self, value: Any) -> dict[str, object]:
        return {"connection": value.connection}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        made = self.base.__new__(cls)
        self.base.__init__(made, fields["connection"])
        return made

    def attributes(self, value: Any) -> dict[str, Any]:
        return {
            **attributes_of(value),
            "row_factory": value.row_factory,
            "arraysize": value.arraysize,
        }

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        value.row_factory, value.arraysize = (
            attributes.pop("row_factory"),
            attributes.pop("arraysize"),
        )
        set_attributes(value, attributes)

    def note(self, value: Any) -> Note:
        running = any(type(it).__name__ == "Statement" for it in gc.get_referents(value))
        if running and value.description:
            return Note("dropped", "it comes back without its unread rows", "fetchall() them first")
        return Note("recreated", "it comes back as a new cursor")


class RowAdapter(Remade):
    name = "sqlite.row"
    base = sqlite3.Row

    def fields(self, value: Any) -> dict[str, object]:
        return {"names": tuple(value.keys()), "values": tuple(value)}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        """A row takes its names from a cursor."""
        columns = ", ".join('0 as "{}"'.format(name.replace('"', '""')) for name in fields["names"])
        with contextlib.closing(sqlite3.connect(":memory:")) as connection:
            return self.base.__new__(cls, connection.execute(f"select {columns}"), fields["values"])


ADAPTERS = (
    ConnectionAdapter(),
    CursorAdapter(),
    RowAdapter(),
    Refusal(
        "sqlite.blob",
        "it is a handle into a transaction. Keep what read() gives instead",
        *([sqlite3.Blob] if hasattr(sqlite3, "Blob") else []),
    ),
)
