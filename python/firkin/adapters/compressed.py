"""Compressed files and archives that are being read. One that is being written cannot resume."""

import bz2
import gzip
import lzma
import sys
import tarfile
import zipfile
from typing import Any

from numpy.lib.npyio import NpzFile

from firkin._errors import UnsavableError
from firkin.adapters import Adapter
from firkin.adapters._runtime import Refusal, Remade, attributes_of
from firkin.adapters.files import HALF_WRITTEN, Layer


class CompressedAdapter(Layer):
    def __init__(self, name: str, base: type) -> None:
        self.name, self.base = name, base

    def for_value(self, value: Any) -> Adapter[Any] | None:
        if not value.closed and value.writable():
            raise UnsavableError(HALF_WRITTEN)
        return super().for_value(value)

    def fields(self, value: Any) -> dict[str, object]:
        is_gzip = self.base is gzip.GzipFile
        options = value._buffer.raw._decomp_args if self.base is lzma.LZMAFile else {}
        return {
            "file": value.fileobj if is_gzip else value._fp,
            "owns_file": value.myfileobj is not None if is_gzip else value._closefp,
            "options": dict(options),
            "position": value._buffer.tell(),
        }

    def make(self, cls: Any, /, **fields: Any) -> Any:
        file = fields["file"]
        file.seek(0)
        if self.base is gzip.GzipFile:
            made = super().make(cls, fileobj=file, mode="rb")
            made.myfileobj = file if fields["owns_file"] else None
        else:
            made = super().make(cls, filename=file, mode="rb", **fields["options"])
            made._closefp = fields["owns_file"]
        made.seek(fields["position"])
        return made


class ArchiveRefusal(Refusal):
    """The copy of a zip file would write its index over the original's data when it was freed."""

    def reduce(self, value: Any) -> Any:
        is_open = value.fp is not None if isinstance(value, zipfile.ZipFile) else not value.closed
        return super().reduce(value) if is_open and value.mode != "r" else value.__reduce_ex__(4)


class ArraysAdapter(Remade):
    """What `numpy.load` gives for an .npz file."""

    name = "compressed.arrays"
    base = NpzFile

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return object.__new__(cls)

    def attributes(self, value: Any) -> dict[str, Any]:
        return attributes_of(value, ("f",))

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        super().restore(value, attributes)
        value.f = sys.modules[NpzFile.__init__.__module__].BagObj(value)


ADAPTERS = (
    ArraysAdapter(),
    CompressedAdapter("compressed.gzip", gzip.GzipFile),
    CompressedAdapter("compressed.bz2", bz2.BZ2File),
    CompressedAdapter("compressed.lzma", lzma.LZMAFile),
    ArchiveRefusal("compressed.archive", HALF_WRITTEN, zipfile.ZipFile, tarfile.TarFile),
)
