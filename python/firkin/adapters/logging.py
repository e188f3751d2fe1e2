"""Loggers, which are saved by name, and handlers, which open nothing until they are used."""

import logging
import logging.handlers
from typing import Any

from firkin._notes import Note
from firkin.adapters import Adapter, inherits_pickling
from firkin.adapters._runtime import Remade, attributes_of, set_attributes

_SOCKETS = {logging.handlers.SocketHandler: "sock", logging.handlers.SysLogHandler: "socket"}


class OwnLoggerAdapter(Remade):
    """A logger that was made directly, and so is not the process's but the model's."""

    name = "logging.own_logger"
    base = logging.Logger
    kept = "name level parent propagate handlers disabled filters"

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return super().make(cls, name="")

    def attributes(self, value: Any) -> dict[str, Any]:
        return attributes_of(value, ("_cache", "manager"))


class LoggerAdapter(Adapter[logging.Logger]):
    """Levels and handlers are the loading program's to choose, so a load changes neither."""

    name = "logging.logger"
    saved_as = logging.Logger

    def accepts(self, cls: type) -> bool:
        return cls is logging.RootLogger or inherits_pickling(cls, logging.Logger)

    def for_value(self, value: logging.Logger) -> Adapter[Any]:
        registered = logging.root.manager.loggerDict.get(value.name)
        return self if value is logging.root or value is registered else _OWN_LOGGER

    def fields(self, value: logging.Logger) -> dict[str, object]:
        return {"name": None if value is logging.root else value.name}

    def make(self, cls: Any, name: str | None) -> logging.Logger:
        return logging.getLogger(name)

    def note(self, value: logging.Logger) -> Note:
        return Note("recreated", "it comes back as the loading program's logger of that name")


class LoggerWrapperAdapter(Remade):
    """Releases of Python give it different attributes."""

    name = "logging.adapter"
    base = logging.LoggerAdapter

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return super().make(cls, logger=None, extra=None)

    def attributes(self, value: Any) -> dict[str, Any]:
        found = attributes_of(value)
        if found.get("merge_extra") is False:
            del found["merge_extra"]
        return found


class HandlerAdapter(Remade):
    name = "logging.handler"
    base = logging.Handler

    def attributes(self, value: Any) -> dict[str, Any]:
        found = attributes_of(value, ("lock", "_builtin_open"))
        if isinstance(value, logging.FileHandler):
            # It opens its file for the next record, and must not empty it then.
            mode = found.get("mode", "a").replace("w", "a").replace("x", "a")
            found.update(stream=None, mode=mode)
        if isinstance(value, logging.handlers.WatchedFileHandler):
            found.update(dev=-1, ino=-1)
        for base, socket in _SOCKETS.items():
            if isinstance(value, base):
                found[socket] = None
        return found

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        if isinstance(value, logging.FileHandler):
            attributes["_builtin_open"] = open
        set_attributes(value, attributes)
        # Before Python 3.11 it cannot connect later.
        if isinstance(value, logging.handlers.SysLogHandler) and not hasattr(value, "createSocket"):
            logging.handlers.SysLogHandler.__init__(
                value, attributes["address"], attributes["facility"], attributes["socktype"]
            )
            set_attributes(
                value, {name: attributes[name] for name in attributes if name != "socket"}
            )

    def note(self, value: Any) -> Note:
        if isinstance(value, logging.FileHandler):
            return Note("recreated", f"it appends to {value.baseFilename} from its next record on")
        return Note("recreated", "it comes back with its settings, attached to no named logger")


_OWN_LOGGER = OwnLoggerAdapter()

ADAPTERS = (LoggerAdapter(), _OWN_LOGGER, LoggerWrapperAdapter(), HandlerAdapter())
