"""Reads the items of a multiprocessing queue without taking them out of it."""

import contextlib
import ctypes
import os
import pickle
import struct
import sys
import time
from typing import Any

from firkin._errors import UnsavableError

_ATTEMPTS = 50
_PAUSE = 0.01


def waiting_in(queue: Any) -> list[object]:
    """An item is in the pipe, in the hands of the thread that feeds it, or in line for that."""
    for _ in range(_ATTEMPTS):
        seen = _look(queue)
        if seen is not None and _is_same(seen, _look(queue)):
            return [*map(pickle.loads, seen[0]), *seen[1]]
        time.sleep(_PAUSE)
    raise UnsavableError(
        "its items are on the move, or are still held by another process, so they cannot be read "
        "without disturbing it. Pause its users, or empty it, before saving"
    )


_Seen = tuple[list[bytes], list[object]]


def _is_same(one: _Seen, other: _Seen | None) -> bool:
    return other is not None and one[0] == other[0] and [*map(id, one[1])] == [*map(id, other[1])]


def _look(queue: Any) -> _Seen | None:
    """The pickled items and then the others, if that is all of them."""
    messages, rest = _split(_peek(queue._reader))
    if not hasattr(queue, "_buffer"):
        return None if rest else (messages, [])
    in_line = list(queue._buffer)
    missing = queue.qsize() - len(messages) - len(in_line)
    if missing == 1 and (sending := _being_sent(queue._thread)) is not None:
        return ([*messages, sending], in_line) if sending.startswith(rest[4:]) else None
    return None if missing or rest else (messages, in_line)


def _peek(reader: Any) -> bytes:
    if not reader.poll():
        return b""
    if sys.platform != "linux":
        raise UnsavableError("on this platform its items cannot be read in place. Empty it first")
    import fcntl

    size = fcntl.fcntl(reader.fileno(), fcntl.F_GETPIPE_SZ)
    source, copy = os.pipe()
    try:
        with contextlib.suppress(OSError):
            fcntl.fcntl(copy, fcntl.F_SETPIPE_SZ, size)
        tee = ctypes.CDLL(None).tee
        copied = tee(reader.fileno(), copy, ctypes.c_size_t(size), os.SPLICE_F_NONBLOCK)
        return os.read(source, copied) if copied > 0 else b""
    finally:
        os.close(source)
        os.close(copy)


def _split(stream: bytes) -> tuple[list[bytes], bytes]:
    """The whole messages, each of which follows its length, and what is left."""
    messages, start = [], 0
    while len(stream) - start >= 4:
        (size,) = struct.unpack_from("!i", stream, start)
        if not 0 <= size <= len(stream) - start - 4:
            break
        messages.append(stream[start + 4 : start + 4 + size])
        start += 4 + size
    return messages, stream[start:]


def _being_sent(feeder: Any) -> bytes | None:
    """What a feeding thread is waiting to write to a full pipe."""
    frame = sys._current_frames().get(feeder.ident) if feeder else None
    while frame is not None and frame.f_code.co_name != "send_bytes":
        frame = frame.f_back
    message = frame.f_locals.get("buf") if frame else None
    return None if message is None else bytes(message)
