"""Files from torch.save, and the same with one thing changed."""

import io
import pickle
import zipfile
from collections import OrderedDict

import torch

from support import Reduces

LAYOUTS = ("zip", "legacy")


def saved(obj, layout="zip", **options):
    if layout == "pickle":
        return pickle.dumps(obj, options.get("pickle_protocol"))
    file = io.BytesIO()
    torch.save(obj, file, _use_new_zipfile_serialization=layout == "zip", **options)
    return file.getvalue()


def torch_load(data):
    return torch.load(io.BytesIO(data), weights_only=False)


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def zipped(members, folder="archive/", method=zipfile.ZIP_STORED, others=()):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in [*((folder + n, c) for n, c in members.items()), *others]:
            archive.writestr(name, content)
    return file.getvalue()


def changed(data, changes):
    """None removes a member."""
    members = members_of(data) | changes
    return zipped({name: content for name, content in members.items() if content is not None})


class Id(tuple):
    """Pickles as a persistent id."""


class _Pickler(pickle.Pickler):
    def persistent_id(self, obj):
        return tuple(obj) if isinstance(obj, Id) else None


def pickled(obj):
    file = io.BytesIO()
    _Pickler(file, 2).dump(obj)
    return file.getvalue()


SIX = torch.arange(6.0).numpy().tobytes()


def storage(count=6, *view, location="cpu", kind=torch.FloatStorage):
    return Id(("storage", kind, "0", location, count, *view))


def tensor(offset=0, shape=(6,), strides=(1,), over=None):
    arguments = (over or storage(), offset, shape, strides, False, OrderedDict())
    return Reduces(torch._utils._rebuild_tensor_v2, arguments)


def archive_of(obj, content=SIX):
    return zipped({"data.pkl": pickled(obj), "data/0": content, "version": "3\n"})


def legacy_of(obj, keys=("0",), count=6, version=1001):
    parts = [torch.serialization.MAGIC_NUMBER, version, {}, obj, list(keys)]
    return b"".join(map(pickled, parts)) + (count.to_bytes(8, "little") + SIX) * len(keys)
