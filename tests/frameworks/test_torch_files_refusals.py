"""A torch.save file that is damaged, forged or really a program is refused, with the cause."""

import contextlib
import io
import os
import random
import tarfile
import warnings
import zipfile
from collections import OrderedDict

import pytest
import torch
from torch_file_support import (
    LAYOUTS,
    SIX,
    Id,
    archive_of,
    changed,
    legacy_of,
    members_of,
    pickled,
    saved,
    storage,
    tensor,
    zipped,
)
from torch_tensor_samples import facts, kinds, noise

import firkin
from support import Reduces, command, quiet

FULL = os.environ.get("FIRKIN_FULL") == "1"
GOOD = saved({"w": torch.arange(6.0)})
REFUSALS = (firkin.CorruptFileError, firkin.IncompatibleError)


def in_directory(data, offset, value, name=b"data/0"):
    """With a number changed in that member's entry."""
    entry = data.rindex(b"PK\x01\x02", 0, data.rindex(name))
    return data[: entry + offset] + value.to_bytes(4, "little") + data[entry + offset + 4 :]


def oldest_layout():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.PAX_FORMAT) as tar:
        for name in ("sys_info", "pickle", "tensors", "storages"):
            tar.addfile(tarfile.TarInfo(name))
    return file.getvalue()


def script():
    file = io.BytesIO()
    torch.jit.save(torch.jit.script(torch.nn.Linear(2, 2)), file)
    return file.getvalue()


def package():
    file = io.BytesIO()
    with torch.package.PackageExporter(file) as exporter:
        exporter.save_pickle("model", "data.pkl", 1)
    return file.getvalue()


def deflated():
    return zipped(members_of(GOOD), method=zipfile.ZIP_DEFLATED)


def sparse(index):
    parts = (torch.tensor([[index]]), noise(1), (3,), True)
    return saved(Reduces(torch._utils._rebuild_sparse_tensor, (torch.sparse_coo, parts)))


def per_channel(channels, axis):
    make, arguments = kinds()["per channel"].__reduce_ex__(2)
    given = (torch.per_channel_affine, torch.ones(channels), torch.ones(channels).long(), axis)
    return saved(Reduces(make, (*arguments[:4], given, *arguments[5:])))


REFUSED = {
    "TorchScript archive, which is code": script,
    "torch.package, which is code": package,
    "oldest layout of torch.save": oldest_layout,
    "zip archive.*unpack it": lambda: zipped({"model.pt": GOOD}, ""),
    "more than one model": lambda: zipped(members_of(GOOD), others=[("b/data.pkl", "N.")]),
    "truncated.*lacks the directory": lambda: GOOD[:-1],
    "truncated: it ends before": lambda: saved(noise(9), "legacy")[:-1],
    "bytes were added or lost": lambda: GOOD[:100] + GOOD[101:],
    "several archives": lambda: GOOD + saved({"w": torch.ones(6)}),
    "other bytes follow its end": lambda: GOOD + b"more",
    "goes on after": lambda: saved(noise(1), "legacy") * 2,
    "changed its line endings": lambda: GOOD.replace(b"\n", b"\r\n"),
    "'archive/data.pkl' fails its checksum": lambda: GOOD.replace(b"cpu", b"gpu"),
    "two members named": lambda: zipped(members_of(GOOD), others=[("archive/data/0", SIX)]),
    "overlaps": lambda: in_directory(GOOD, 42, 0),
    "disagrees with the directory": lambda: GOOD.replace(b"data.pkl", b"else.pkl", 1),
    "cannot hold 2147483648 bytes": lambda: in_directory(deflated(), 24, 2**31, b"data.pkl"),
    "cannot be decompressed": lambda: in_directory(deflated(), 24, 5, b"data.pkl"),
    "encrypted": lambda: in_directory(GOOD, 8, 1),
    "method 12": lambda: zipped(members_of(GOOD), method=zipfile.ZIP_BZIP2),
    "lacks its member 'archive/data/0'": lambda: changed(GOOD, {"data/0": None}),
    "has 20 bytes, where 24": lambda: changed(GOOD, {"data/0": SIX[4:]}),
    "byte order is 'middle'": lambda: changed(GOOD, {"byteorder": "middle"}),
    "its version is '11'": lambda: changed(GOOD, {"version": "11\n"}),
    "its .format_version is '2'": lambda: changed(GOOD, {".format_version": "2"}),
    "a version that this firkin": lambda: legacy_of(None, version=1002),
    "has 5 elements, where 6": lambda: legacy_of(storage(6, None), count=5),
    "lacks the bytes of storage '0'": lambda: legacy_of(storage(6, None), keys=()),
    "lists a storage twice": lambda: legacy_of(storage(6, None), keys=("0", "0")),
    "truncated: it ends": lambda: legacy_of(storage(2**50, None), count=2**50),
    "24 bytes, where 4503599627370496": lambda: archive_of(storage(2**50)),
    "storage's size is negative": lambda: archive_of(storage(-1)),
    "negative or too large": lambda: legacy_of(storage(6, ("1", 4, 3))),
    "two sizes": lambda: archive_of([storage(6), storage(5)]),
    "storage of type 'builtins.dict'": lambda: archive_of(storage(kind=dict)),
    r"at byte \d+: it has a persistent id": lambda: archive_of(Id(("other", 1))),
    r"model\['w'\].*offset 1 lies outside": lambda: archive_of({"w": tensor(offset=1)}),
    r"shape \[7\].*outside": lambda: archive_of(tensor(shape=(7,))),
    r"strides \[4611686018427387904\]": lambda: archive_of(tensor(0, (5,), (2**62,))),
    "offset is negative": lambda: archive_of(tensor(offset=-1)),
    "stride is negative": lambda: archive_of(tensor(5, strides=(-1,))),
    "shape is negative or too large": lambda: archive_of(tensor(shape=(2**64,))),
    "shape is too large": lambda: archive_of(tensor(0, (2**40, 2**40), (0, 0))),
    "1 strides for 2 dimensions": lambda: archive_of(tensor(shape=(2, 3))),
    "index 3 along axis 0": lambda: sparse(3),
    "along axis 2 of 2": lambda: per_channel(3, 2),
    "impossible Tensor.*scale": lambda: per_channel(2, 0),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cause", REFUSED)
def test_the_cause_is_named(cause):
    data = REFUSED[cause]()
    for read in (firkin.loads, firkin.audit):
        with pytest.raises(REFUSALS, match=cause):
            read(data)


@pytest.mark.parametrize("size", [6, 10**5])
def test_damage_to_a_tensor_is_found_by_whatever_reads_it(size, tmp_path):
    path = tmp_path / "model.pt"
    data = saved({"w": torch.arange(float(size)), "b": noise(2)})
    path.write_bytes(data.replace(SIX, SIX[::-1]))
    for read in (firkin.load, firkin.audit, lambda path: firkin.load(path, mmap=True)):
        with pytest.raises(firkin.CorruptFileError, match="'archive/data/0' fails its checksum"):
            read(path)
    for name, status in (("verify", 1), ("convert", 2)):
        found, *said = command(name, path)
        assert (found, "fails its checksum" in "".join(said)) == (status, True)
    assert os.listdir(tmp_path) == ["model.pt"]
    assert torch.equal(firkin.load(path, only="['b']"), noise(2))


def test_limits_apply():
    data = zipped(members_of(saved(torch.zeros(10**6))), method=zipfile.ZIP_DEFLATED)
    with pytest.raises(firkin.LimitError, match="max_bytes"):
        firkin.loads(data, limits=firkin.Limits(max_bytes=10**6))


CALL = Reduces(os.getcwd, ())
HOOKED = (noise(1), True, OrderedDict({0: os.getcwd}))
HIDING_PLACES = {
    "value": lambda: saved({"w": CALL}),
    "system facts": lambda: legacy_of(None, ()).replace(pickled({}), pickled(CALL)),
    "class source": lambda: legacy_of(Id(("module", torch.nn.Linear, CALL, None)), ()),
    "nested": lambda: pickled(Reduces(torch.storage._load_from_bytes, (saved(CALL, "legacy"),))),
    "hook": lambda: saved(Reduces(torch._utils._rebuild_parameter, HOOKED)),
    "function": lambda: saved(
        Reduces(torch._tensor._rebuild_from_type_v2, (os.getcwd, torch.Tensor, (), None))
    ),
    "class": lambda: saved(
        Reduces(
            torch._tensor._rebuild_from_type_v2,
            (torch._utils._rebuild_tensor_v2, os.getcwd, noise(1).__reduce_ex__(2)[1], None),
        )
    ),
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_call_needs_trust_wherever_it_is(place):
    data = HIDING_PLACES[place]()
    assert "posix.getcwd" in firkin.audit(data).needs
    with quiet(), pytest.raises(firkin.UntrustedError):
        firkin.loads(data)


def test_indices_that_were_checked_cannot_be_changed_through_another_tensor():
    indices = torch.zeros(1, 10**4, dtype=torch.int64)
    parts = (indices, noise(10**4), (3,), False)
    forged = Reduces(torch._utils._rebuild_sparse_tensor, (torch.sparse_coo, parts))
    same, view, loaded = firkin.loads(saved([indices, indices[0], forged]))
    same.add_(5)
    view.add_(5)
    assert not loaded._indices().any()


def test_an_attribute_may_not_hide_a_method():
    weight = noise(2)
    weight.sum = 3
    assert firkin.audit(saved(weight)).needs == ("torch.Tensor",)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_truncation_is_refused(layout):
    data = saved({"w": noise(3)}, layout)
    for size in range(len(data)):
        with pytest.raises(firkin.CorruptFileError):
            firkin.loads(data[:size])


def test_no_changed_byte_of_an_archive_changes_the_model():
    for at in range(len(GOOD)):
        try:
            loaded = firkin.loads(GOOD[:at] + bytes([GOOD[at] ^ 0x41]) + GOOD[at + 1 :])
        except REFUSALS:
            continue
        assert loaded["w"].tolist() == [0, 1, 2, 3, 4, 5]


def test_a_changed_file_with_no_checksums_gives_an_error_or_a_usable_tensor():
    samples = [saved(each, "legacy") for name, each in kinds().items() if name != "large"]
    seeded, loads = random.Random(0), 0
    for _ in range(100_000 if FULL else 3000):
        data = bytearray(seeded.choice(samples))
        at = seeded.randrange(len(data))
        data[at] = seeded.choice([0, 1, 2, 255, data[at] ^ 1, seeded.randrange(256)])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                loaded = firkin.loads(bytes(data))
            except firkin.Error:
                continue
            loads += 1
            if isinstance(loaded, torch.Tensor) and loaded.numel() < 10**6:
                with contextlib.suppress(RuntimeError):  # Such as for a zero point out of range.
                    facts(loaded)
    assert loads > 100
