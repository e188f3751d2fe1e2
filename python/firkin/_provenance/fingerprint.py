"""A digest of training data that does not depend on how it lies in memory, or on any release."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from firkin._frameworks import as_numpy

_BLOCK = 1 << 20


def fingerprint(*data: object) -> str:
    """The digest that `Provenance(data=...)` records, to tell later whether data is the same.

    Each part is an array, a tensor, a sparse matrix, a data frame, a list, a dict of those, or a
    `Path`. The digest of one file is that of `sha256sum`.
    """
    if not data:
        raise TypeError("fingerprint takes the training data, such as fingerprint(X, y)")
    digest = hashlib.sha256()
    if len(data) == 1 and isinstance(data[0], os.PathLike):
        with open(data[0], "rb") as file:
            while block := file.read(_BLOCK):
                digest.update(block)
    else:
        for part in data:
            for piece in _pieces(part):
                digest.update(piece)
    return f"sha256:{digest.hexdigest()}"


def _line(*words: object) -> bytes:
    return json.dumps(words).encode() + b"\n"


def _pieces(part: Any) -> Iterator[bytes]:
    import numpy as np

    part = as_numpy(part)
    if isinstance(part, os.PathLike):
        yield _line("file", fingerprint(part))
    elif isinstance(part, Mapping) or hasattr(part, "columns"):
        names = getattr(part, "column_names", None) or list(getattr(part, "columns", part))
        yield _line("columns", [str(name) for name in names])
        for position, name in enumerate(names):
            yield from _pieces(part.iloc[:, position] if hasattr(part, "iloc") else part[name])
    elif hasattr(part, "tocsr"):
        matrix = part.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        yield _line("sparse", [int(extent) for extent in matrix.shape])
        for array in (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data):
            yield from _array_pieces(array)
    elif isinstance(part, list | tuple):
        cells = np.array(part, object)
        is_numeric = all(isinstance(each, int | float | np.number) for each in cells.flat)
        yield from _array_pieces(np.array(part) if is_numeric else cells)
    elif hasattr(part, "__array__"):
        yield from _array_pieces(np.asarray(part))
    else:
        raise TypeError(
            f"no fingerprint can be taken of a {type(part).__name__}. Pass arrays, data frames or "
            "the Path of a file; a name or an address goes in reference=."
        )


def _array_pieces(array: Any) -> Iterator[bytes]:
    import numpy as np

    if array.dtype.names:
        yield from _pieces({name: array[name] for name in array.dtype.names})
    elif array.dtype.kind in "OUT":
        yield _line("cells", array.shape)
        yield from map(_cell, array.flat)
    else:
        # pandas has changed the unit in which it parses times.
        kind = array.dtype.kind
        dtype = np.dtype(f"{kind}8[ns]") if kind in "mM" else array.dtype.newbyteorder("<")
        yield _line("array", dtype.name, array.shape)
        for start in range(0, array.size, _BLOCK):
            yield array.flat[start : start + _BLOCK].astype(dtype).tobytes()


def _cell(cell: Any) -> bytes:
    cell = cell.item() if getattr(cell, "shape", None) == () else cell
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return _line(None)
    if isinstance(cell, str | int | float):
        return _line(cell if cell == cell else None)
    if isinstance(cell, list | tuple | Mapping) or hasattr(cell, "__array__"):
        return _line("nested", fingerprint(cell))
    if all(getattr(type(cell), it) is getattr(object, it) for it in ("__str__", "__repr__")):
        raise TypeError(f"no fingerprint can be taken of a {type(cell).__name__} in the data")
    return _line(type(cell).__name__, str(cell))
