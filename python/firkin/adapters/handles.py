"""Handles to things outside the process, which nothing can bring back."""

import selectors
import socket
import subprocess
from typing import Any

from firkin._errors import UnsavableError
from firkin.adapters import Reducer, inherits_pickling
from firkin.adapters._runtime import Refusal


class NamedRefusal(Refusal):
    """For classes whose modules are not worth importing just to refuse them."""

    def __init__(self, name: str, why: str, names: str) -> None:
        super().__init__(name, why)
        self._names = names.split()

    def accepts(self, cls: type) -> bool:
        return f"{cls.__module__}.{cls.__name__}" in self._names


class FileLockRefusal(Reducer):
    """A copy would have the number of the original's descriptor, and release it when freed."""

    name = "handles.file_lock"

    def accepts(self, cls: type) -> bool:
        base = next((base for base in cls.__mro__ if base.__name__ == "BaseFileLock"), None)
        return base is not None and inherits_pickling(cls, base)

    def reduce(self, value: Any) -> Any:
        if value.is_locked:
            raise UnsavableError("this process holds its file's lock. Release it before saving")
        return value.__reduce_ex__(4)


def _why_not_program(program: Any) -> str:
    if program.returncode is None:
        return "a running program cannot be saved. Leave it out, and start it again after loading"
    return "this program has ended. Keep its returncode and its output instead"


_CONNECTION = "a socket cannot be saved. Keep its address, and connect again after loading"

ADAPTERS = (
    FileLockRefusal(),
    NamedRefusal(
        "handles.codec",
        "it hides the position of its file. Use open(path, encoding=...) instead of codecs.open",
        "codecs.StreamReaderWriter",
    ),
    Refusal("handles.socket", _CONNECTION, socket.socket, socket.SocketType, socket.SocketIO),
    Refusal("handles.program", _why_not_program, subprocess.Popen),
    Refusal(
        "handles.selector",
        "it watches this process's descriptors. Make a new one after loading",
        selectors.BaseSelector,
    ),
    NamedRefusal(
        "handles.context",
        "it does not give up its certificates and keys. Keep their paths, and make it again",
        "ssl.SSLContext",
    ),
    NamedRefusal(
        "handles.compressor",
        "it does not give up its inner state. Finish the stream, and start another after loading",
        "zlib.Compress zlib.Decompress _bz2.BZ2Compressor _bz2.BZ2Decompressor "
        "_lzma.LZMACompressor _lzma.LZMADecompressor",
    ),
)
