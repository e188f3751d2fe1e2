"""Takes a file apart and puts it together with correct checksums, as a forger would."""

import ctypes
import ctypes.util
import io
import struct
from dataclasses import dataclass

from forest_reader import varint

DATA, GRAPH, DESCRIPTION, SIGNATURE, SAMPLE = 1, 2, 3, 128, 129

_xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
_xxh3.argtypes, _xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64


@dataclass
class Chunk:
    stored: bytes
    codec: int = 0
    padding: int = 0
    size: int = 0


def _checksum(data):
    return struct.pack("<Q", _xxh3(data, len(data)))


def as_varint(n):
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + as_varint(n >> 7)


def split(data):
    """The sections, each as its kind and its chunks."""
    index = io.BytesIO(data[-20 - int.from_bytes(data[-20:-12], "little") : -20])
    body, sections = io.BytesIO(data[16:]), []
    for _ in range(varint(index)):
        sections.append((index.read(1)[0], []))
        for _ in range(varint(index)):
            codec, padding = index.read(2)
            stored = body.read(padding + varint(index))[padding:]
            sections[-1][1].append(Chunk(stored, codec, padding, varint(index) if codec else 0))
            index.read(8)
    return sections


def join(sections):
    body = b"\x89FKN\r\n\x1a\n\1\0\0\0"
    body += _checksum(body)[:4]
    index = as_varint(len(sections))
    for kind, chunks in sections:
        index += bytes([kind]) + as_varint(len(chunks))
        for chunk in chunks:
            body += bytes(chunk.padding) + chunk.stored
            index += bytes([chunk.codec, chunk.padding]) + as_varint(len(chunk.stored))
            index += (as_varint(chunk.size) if chunk.codec else b"") + _checksum(chunk.stored)
    index += struct.pack("<Q", len(index))
    return body + index + _checksum(index) + b"NKF\x89"


def kinds(data):
    return [kind for kind, _ in split(data)]


def replaced(data, old, new):
    """An uncompressed file in which `old` has become `new`."""
    sections = split(data)
    assert any(old in chunk.stored for _, chunks in sections for chunk in chunks)
    for _, chunks in sections:
        for chunk in chunks:
            chunk.stored = chunk.stored.replace(old, new)
    return join(sections)


def with_section(data, kind, chunks):
    """The file with these chunks in place of its section of this kind, or added at the end."""
    return join([*(each for each in split(data) if each[0] != kind), (kind, chunks)])
