"""A second, plain reader of firkin files, which follows docs/format.md and the codecs' pages.

It shares nothing with firkin, and reads only valid files.
"""

import io
import json
import struct
from dataclasses import dataclass, field

import numpy as np
import xxhash
import zstandard

import forest_reader
from forest_reader import unzigzag, varint

KINDS = "none false true integer float buffer bigint string bytes bytearray list tuple set".split()  # noqa: SIM905
KINDS += "frozenset dict global dtype scalar array objects object code".split()  # noqa: SIM905
WORD = 2**32 - 1


def checksum(data):
    return struct.pack("<Q", xxhash.xxh3_64_intdigest(data))


def text(stream):
    return stream.read(varint(stream))


def zstd(stored, size):
    return zstandard.ZstdDecompressor().decompress(stored, max_output_size=size)


def rans(stream, count):
    present = int.from_bytes(stream.read(32), "little")
    frequency = {value: varint(stream) for value in range(256) if present >> value & 1}
    owner = [value for value, each in frequency.items() for _ in range(each)]
    first = {value: owner.index(value) for value in frequency}
    states, plane = list(struct.unpack("<32I", stream.read(128))), bytearray()
    for i in range(count):
        slot = states[i % 32] % 4096
        plane.append(value := owner[slot])
        x = frequency[value] * (states[i % 32] >> 12) + slot - first[value]
        states[i % 32] = x if x >= 32768 else x << 16 | int.from_bytes(stream.read(2), "little")
    assert (states, stream.read()) == ([32768] * 32, b"")
    return plane


def tensor(stored, size, seen):
    stream = io.BytesIO(stored)
    width, kind = varint(stream), stream.read(1)[0]
    base, step, start = (varint(stream) if kind >= least else 0 for least in (2, 2, 3))
    count = size // width
    out = np.empty((count, width), np.uint8)
    for k in range(width):
        coding = stream.read(1)[0]
        seen |= {("filter", kind), ("plane", coding)}
        if coding < 2:
            plane = stream.read(1) * count if coding else stream.read(count)
        else:
            plane = (
                rans(io.BytesIO(text(stream)), count) if coding == 2 else zstd(text(stream), count)
            )
        out[:, k] = np.frombuffer(plane, np.uint8)
    if kind == 1:
        top = out.view("<u2")[:, -1]
        top[:] = top >> 1 | top << 15
    elif kind > 1:
        x = out.view(f"<u{width}")[:, 0]
        base, step, start = np.array([base, step, start], np.uint64).astype(x.dtype)
        x[:] = base + step * x
        if kind == 3:
            x[:] = start + np.cumsum(x, dtype=x.dtype)
    return out.tobytes() + stream.read()


def next_stream(chunk, seen):
    length = varint(chunk)
    return io.BytesIO((length and decode(chunk.read(1)[0], text(chunk), length, seen)) or b"")


def weave(script, instruction):
    out = text(script)
    while byte := script.read(1):
        out += instruction(byte[0]) + text(script)
    return out


def float_sum(a, b):
    if not all(0x00800000 <= each < 0x7F000000 for each in (a, b)):
        return 0
    return int(np.array([a, b], np.uint32).view(np.float32).sum().view(np.uint32))


def xgboost(stored, seen):
    chunk = io.BytesIO(stored)
    script, plain, is_split, *words = (next_stream(chunk, seen) for _ in range(14))
    words = [np.frombuffer(each.read(), "<u4").tolist() for each in words]
    thresholds = words.pop(5)
    counts, integers, jumps, features, ids, errors, floats, weights, gains, hessians = map(
        iter, words
    )
    left, latest = [], []

    def array(rule, n):
        if rule <= 3:
            return [next((integers, floats, weights)[rule - 1]) for _ in range(n)]
        if rule == 4:
            return [each for each in latest if not is_split.read(1)[0]]
        if rule == 5:
            splits = iter(range(n))
            left[:] = [
                is_split.read(1)[0] and (2 * next(splits) + 1 + unzigzag(next(jumps))) & WORD
                for _ in range(n)
            ]
        if rule in (5, 6):
            return [each + rule - 5 if each else WORD for each in left]
        if rule == 7:
            parents = {
                child: at for at, each in enumerate(left) if each for child in (each, each + 1)
            }
            return [parents.get(at, 0) if at else 0x7FFFFFFF for at in range(n)]
        if rule in (8, 9):
            return [each and next(gains if rule == 8 else features) for each in left]
        if rule in (10, 11):
            leaf = (lambda _: next(floats)) if rule == 10 else latest.__getitem__
            return [thresholds[next(ids)] if each else leaf(at) for at, each in enumerate(left)]
        sums = [unzigzag(next(errors)) if each else next(hessians) for each in left]
        for at in reversed(range(n)):
            if left[at]:
                sums[at] = (sums[at] + float_sum(sums[left[at]], sums[left[at] + 1])) & WORD
        return sums

    def instruction(rule):
        n = next(counts) if rule <= 5 else len(left)
        values = plain.read(n) if rule == 0 else array(rule, n)
        if rule == 3:
            latest[:] = values
        return struct.pack(f">Q{n}{'I' if rule else 'B'}", n, *values)

    return weave(script, instruction)


def lightgbm(stored, seen):
    chunk, columns = io.BytesIO(stored), []
    script = next_stream(chunk, seen)
    for _ in range(chunk.read(1)[0]):
        forms, ids = (next_stream(chunk, seen).read() for _ in range(2))
        columns.append((forms.split(b" "), iter(np.frombuffer(ids, "<u2"))))
    blocks = [int.from_bytes(each, "little") for each in iter(lambda: chunk.read(5), b"")]
    digits = iter(b"".join(b"%03d" % (it >> 10 * k & 1023) for it in blocks for k in range(4)))

    def instruction(column):
        forms, ids = columns[column]
        words = b" ".join(forms[next(ids)] for _ in range(varint(script)))
        return bytes(next(digits) if letter == ord("#") else letter for letter in words)

    return weave(script, instruction)


def decode(codec, stored, size, seen):
    seen.add(("codec", codec))
    if codec in (3, 4):
        out = forest_reader.decode(codec, stored, size)
    elif codec in (5, 6):
        out = (xgboost if codec == 5 else lightgbm)(stored, seen)
    else:
        out = (
            stored
            if codec == 0
            else zstd(stored, size)
            if codec == 1
            else tensor(stored, size, seen)
        )
    assert len(out) == size
    return out


def sections_of(data, seen):
    assert data[:16] == (start := b"\x89FKN\r\n\x1a\n\1\0\0\0") + checksum(start)[:4]
    begin = len(data) - 20 - int.from_bytes(data[-20:-12], "little")
    assert data[-12:] == checksum(data[begin:-12]) + b"NKF\x89"
    index, body, sections = io.BytesIO(data[begin:-20]), io.BytesIO(data[16:begin]), []
    for _ in range(varint(index)):
        kind, content = index.read(1)[0], b""
        for _ in range(varint(index)):
            codec, padding = index.read(2)
            assert not any(body.read(padding))
            stored = body.read(varint(index))
            size = varint(index) if codec else len(stored)
            assert index.read(8) == checksum(stored)
            content += decode(codec, stored, size, seen)
        seen.add(("section", kind))
        sections.append((kind, content))
    assert index.read() == body.read() == b""
    return sections


@dataclass(eq=False)
class Node:
    kind: str
    variant: int = 0
    value: object = None
    """A number or bytes."""
    parts: list = field(default_factory=list)


class File:
    def __init__(self, data):
        self.seen = set()
        """Each feature of the format that the file uses."""
        self.sections = sections_of(data, self.seen)
        named = dict(self.sections)
        self.description = json.loads(named[3])
        self.sample = File(named[129]) if 129 in named else None
        graph = io.BytesIO(named[2])
        table, *streams = (
            io.BytesIO(graph.read(size)) for size in [varint(graph) for _ in range(7)]
        )
        self._tags, self._sizes, self._references, self._ints, self._floats, self._text = streams
        self._table, self._filled, self._shared = table, {}, []
        self.nodes = []
        self.root = self._value()
        assert not any(each.read() for each in (graph, table, *streams))

    def _buffer(self):
        if not (size := varint(self._table)):
            return b""
        section = varint(self._table)
        start = -(-self._filled.get(section, 0) // 64) * 64
        self._filled[section] = start + size
        return self.sections[section][1][start : start + size]

    def _value(self):
        tag = self._tags.read(1)[0]
        if tag == 0x3F:
            return self._shared[varint(self._references)]
        kind = tag & 0x3F
        self.nodes.append(node := Node(KINDS[kind]))
        if tag & 0x80:
            self._shared.append(node)
        if kind == 3:
            node.value = unzigzag(varint(self._ints))
        elif kind == 4:
            (node.value,) = struct.unpack("<d", self._floats.read(8))
        elif kind == 5 or tag & 0x40:
            node.value = self._buffer()
        elif 6 <= kind <= 9:
            node.value = self._text.read(varint(self._sizes))
        elif kind >= 10:
            node.variant = self._tags.read(1)[0] if kind >= 15 else 0
            node.parts += [self._value() for _ in range(varint(self._sizes))]
        self.seen |= {node.kind, (node.kind, node.variant)}
        return node


def plain(node):
    """The value of a node that is plain data without a cycle, or an array of a simple type."""
    if node.kind in ("none", "false", "true"):
        return {"none": None, "false": False, "true": True}[node.kind]
    if node.kind == "string":
        return node.value.decode(errors="surrogatepass")
    if node.kind == "bigint":
        return int.from_bytes(node.value, "little", signed=True)
    if node.value is not None:
        return bytearray(node.value) if node.kind == "bytearray" else node.value
    if node.kind == "dtype":
        return np.dtype(plain(node.parts[0]))
    parts = [plain(each) for each in node.parts]
    if node.kind == "dict":
        return dict(zip(parts[::2], parts[1::2], strict=True))
    if node.kind == "scalar":
        return np.frombuffer(parts[1], parts[0])[0]
    if node.kind == "array":
        dtype, shape, strides, offset, storage = parts
        return np.ndarray(shape, dtype, storage, offset, strides)
    return {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}[node.kind](parts)
