"""The settings and position of a text file, also in a `for` loop, where `tell` refuses."""

import codecs
import functools
import gc
import io
from typing import Any, NamedTuple

from firkin.adapters._fields import Field

_CHUNK = 1 << 20
# In these a line feed is a byte of its own, after which the decoder has nothing to remember.
_STATELESS = ("ascii", "cp125", "iso8859", "utf-8")


class _Fields(NamedTuple):
    newline: Field
    decoded: Field
    used: Field


@functools.cache
def _fields() -> _Fields:
    samples = [
        (io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline=newline), text, newline)
        for text, newline in (("a first line\nrest", "\n"), ("second\r\nrest", "\r\n"))
    ]
    used = [(file, len(next(file))) for file, _, _ in samples]
    return _Fields(
        Field(io.TextIOWrapper, "P", [(file, newline) for file, _, newline in samples]),
        Field(io.TextIOWrapper, "P", [(file, text) for file, text, _ in samples]),
        Field(io.TextIOWrapper, "n", used),
    )


def newline_of(file: io.TextIOWrapper) -> Any:
    return _fields().newline.of(file)


def encoding_of(file: io.TextIOWrapper) -> str:
    return codecs.lookup(file.encoding).name


def position_of(file: Any) -> tuple[int, int | None]:
    """The bytes that were read and the characters not yet given out; or else what `tell` says.

    With text in hand, `tell` would rewind the decoder under any other thread that is reading.
    """
    if file.writable():
        file.flush()
    while (decoded := _fields().decoded.of(file)) is not None:
        position, unread = file.buffer.tell(), len(decoded) - _fields().used.of(file)
        unread += sum(map(_holds_back_a_return, gc.get_referents(file)))
        if _fields().decoded.of(file) is decoded:
            return position, unread
    try:
        return file.tell(), None
    except OSError:  # A loop has taken the last line, and not yet asked for another.
        return file.buffer.tell(), 0


def _holds_back_a_return(decoder: object) -> int:
    """A carriage return at the end of a chunk waits to see whether a line feed follows."""
    return decoder.getstate()[1] & 1 if isinstance(decoder, io.IncrementalNewlineDecoder) else 0


def step_back(file: Any, newline: str | None, position: int, unread: int) -> None:
    """Goes to `unread` characters before the end of the first `position` bytes."""
    start = _line_before(file, position - 4 * unread - 4)
    count = _characters(file, newline, start, position)
    if count < unread:  # Its error handler leaves bytes out.
        start, count = 0, _characters(file, newline, 0, position)
    file.seek(start)
    skip = count - unread
    while skip > 0 and (skipped := len(file.read(min(skip, _CHUNK)))):
        skip -= skipped


def _line_before(file: Any, limit: int) -> int:
    if limit <= 0 or not file.encoding.startswith(_STATELESS) or file.encoding == "utf-8-sig":
        return 0
    start: int = file.buffer.seek(max(0, limit - _CHUNK))
    found: int = file.buffer.read(limit - start).rfind(b"\n")
    return 0 if found < 0 else start + found + 1


def _characters(file: Any, newline: str | None, start: int, stop: int) -> int:
    decoder: Any = codecs.getincrementaldecoder(file.encoding)(file.errors or "strict")
    if not newline:
        decoder = io.IncrementalNewlineDecoder(decoder, translate=newline is None)
    file.buffer.seek(start)
    count = 0
    while start < stop and (chunk := file.buffer.read(min(stop - start, _CHUNK))):
        start += len(chunk)
        count += len(decoder.decode(chunk))
    return count + _holds_back_a_return(decoder)
