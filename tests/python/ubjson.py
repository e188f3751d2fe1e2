"""Reads and writes XGBoost's snapshots, so that a test can change one field of a real booster."""

import struct

import numpy as np

DTYPES = {b"d": ">f4", b"i": "i1", b"U": "u1", b"I": ">i2", b"l": ">i4", b"L": ">i8"}
MARKERS = {np.dtype(dtype).str[1:]: marker for marker, dtype in DTYPES.items()}


def decode(blob):
    position = 0

    def take(count):
        nonlocal position
        position += count
        return bytes(blob[position - count : position])

    def length():
        return struct.unpack(">xq", take(9))[0]

    def numbers(marker, count):
        dtype = np.dtype(DTYPES[marker])
        return np.frombuffer(take(count * dtype.itemsize), dtype).copy()

    def value():
        marker = take(1)
        if marker == b"{":
            members = {}
            while blob[position] != ord("}"):
                key = take(length()).decode()
                members[key] = value()
            take(1)
            return members
        if marker == b"[":
            if take(1) == b"#":
                return [value() for _ in range(length())]
            return numbers(take(2)[:1], length())
        if marker == b"S":
            return take(length()).decode()
        if marker in b"TF":
            return marker == b"T"
        return numbers(marker, 1).item()

    return value()


def encode(value):
    def length(count):
        return b"L" + struct.pack(">q", count)

    def text(string):
        return length(len(string.encode())) + string.encode()

    if isinstance(value, dict):
        return b"{" + b"".join(text(key) + encode(value[key]) for key in sorted(value)) + b"}"
    if isinstance(value, list):
        return b"[#" + length(len(value)) + b"".join(map(encode, value))
    if isinstance(value, np.ndarray):
        marker = MARKERS[value.dtype.str[1:]]
        return b"[$" + marker + b"#" + length(len(value)) + value.astype(DTYPES[marker]).tobytes()
    if isinstance(value, str):
        return b"S" + text(value)
    if isinstance(value, bool):
        return b"T" if value else b"F"
    if isinstance(value, float):
        return b"d" + struct.pack(">f", value)
    if abs(value) < 127:
        return b"i" + struct.pack(">b", value)
    return b"L" + struct.pack(">q", value)
