"""Files from torch.save load as torch.load gives them, with none of their calls made."""

import copyreg
import gzip
import io
import json
import pathlib
import re
import zipfile
from collections import OrderedDict

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.serialization import config
from torch_file_support import (
    LAYOUTS,
    archive_of,
    changed,
    legacy_of,
    members_of,
    saved,
    storage,
    tensor,
    torch_load,
    zipped,
)
from torch_module_samples import STOCK, example
from torch_support import assert_same_bits, network, rows, run_seeded, train
from torch_tensor_samples import PLAIN, bits, facts, kinds, noise, of_dtype, storage_of

import firkin
from docs_support import run_examples
from support import Reduces, command, quiet

pytestmark = pytest.mark.filterwarnings("ignore:TypedStorage", "ignore:Sparse")
KINDS = kinds()
every_layout = pytest.mark.parametrize("layout", LAYOUTS)


def all_facts(tensors):
    return {name: facts(each) for name, each in tensors.items()}


def converted(data, folder):
    (folder / "model.pt").write_bytes(data)
    status, _, errors = command("convert", "--force", "--compress", "none", folder / "model.pt")
    assert status == 0, errors
    return (folder / "model.firkin").read_bytes()


@pytest.mark.parametrize("layout", [*LAYOUTS, "pickle"])
@pytest.mark.parametrize("protocol", [1, 2, 5])
def test_every_kind_of_tensor(layout, protocol, tmp_path):
    data = saved(KINDS, layout, pickle_protocol=protocol)
    assert all_facts(firkin.loads(data)) == all_facts(KINDS)
    assert all_facts(firkin.loads(converted(data, tmp_path))) == all_facts(KINDS)


@every_layout
def test_every_dtype_that_torch_can_save(layout):
    tensors = {str(d): of_dtype(d) for d in PLAIN if not re.search(r"int[1-7]$", str(d))}
    assert {"torch.bfloat16", "torch.float8_e5m2", "torch.uint16", "torch.int8"} <= tensors.keys()
    assert all_facts(firkin.loads(saved(tensors, layout))) == all_facts(tensors)


@every_layout
@pytest.mark.parametrize("size", [12, 120_000])
def test_views_share_their_storage(layout, size, tmp_path):
    flat = noise(size)
    views = [flat[6:], flat.view(3, -1)[:, 1], flat[:6], nn.Parameter(flat), flat.storage()]
    data = saved(views, layout)
    for *loaded, whole in map(firkin.loads, (data, converted(data, tmp_path))):
        assert [facts(view) for view in loaded] == [facts(view) for view in views[:-1]]
        assert [view.storage_offset() for view in loaded] == [6, 1, 0, 0]
        assert {storage_of(view) for view in loaded} == {whole.untyped()._cdata}


def test_converting_keeps_only_what_the_views_cover(tmp_path):
    big = noise(1000, 100)
    views = [big[1:3], big[2, 5:], big[500:, 7]]
    data = converted(saved(views), tmp_path)
    assert len(data) < 5000
    loaded = firkin.loads(data)
    assert [bits(view) for view in loaded] == [bits(view) for view in views]
    assert storage_of(loaded[0]) == storage_of(loaded[1])
    endless = tensor(0, (2**12,) * 4, (2,) * 4, storage(2**15))
    assert len(converted(archive_of(endless, bytes(2**17)), tmp_path)) > 2**17


@every_layout
def test_other_values_of_torchs(layout):
    values = [torch.bfloat16, torch.sparse_csr, torch.per_tensor_affine, torch.Size([2, 3])]
    values += [torch.device("cuda", 1), {"epoch": 3, "best": np.float32(0.5), "tags": {"a"}}]
    generator = torch.Generator().manual_seed(5)
    torch.rand(7, generator=generator)
    others = [generator, torch.UntypedStorage([1, 2]), nn.UninitializedBuffer(), np.arange(3)]
    loaded, (twin, raw, lazy, array) = firkin.loads(saved((values, others), layout))
    assert loaded == values
    assert torch.equal(torch.rand(9, generator=twin), torch.rand(9, generator=generator))
    assert (raw.tolist(), array.tolist()) == ([1, 2], [0, 1, 2])
    assert (type(lazy), vars(lazy)) == (nn.UninitializedBuffer, vars(others[2]))


@every_layout
def test_training_goes_on_from_state_dicts_or_whole_objects(layout):
    def start(seed):
        net = network(seed)
        optimizer = torch.optim.AdamW(net.parameters())
        return net, optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 2)

    parts = start(0)
    train(*parts[:2], 3, parts[2])
    states = firkin.loads(saved([part.state_dict() for part in parts], layout))
    whole = firkin.loads(saved(parts, layout))
    assert states[0]._metadata == parts[0].state_dict()._metadata
    fresh = start(1)
    for part, state in zip(fresh, states, strict=True):
        part.load_state_dict(state)
    expected = train(*parts[:2], 3, parts[2])
    assert_same_bits(train(*fresh[:2], 3, fresh[2]), expected)
    assert_same_bits(train(*whole[:2], 3, whole[2]), expected)


def tied():
    first, second = nn.Linear(3, 3), nn.Linear(3, 3)
    second.weight = first.weight
    return nn.Sequential(first, second)


MODULES = {
    "tied": tied,
    "lstm": lambda: nn.LSTM(3, 4, 2, bidirectional=True),
    "transformer": lambda: nn.TransformerEncoder(
        nn.TransformerEncoderLayer(3, 1, 8), 2, None, False
    ),
    "spectral norm": lambda: nn.utils.spectral_norm(nn.Linear(3, 2)),
}


@every_layout
@pytest.mark.parametrize("name", MODULES)
def test_stock_modules_need_no_trust(layout, name):
    module = MODULES[name]()
    loaded = firkin.loads(saved(module, layout))
    assert_same_bits(run_seeded(loaded, rows()), run_seeded(module, rows()))
    assert len(list(loaded.parameters())) == len(list(module.parameters()))


@pytest.mark.filterwarnings("ignore")
@every_layout
def test_every_class_of_torch_nn_needs_no_trust(layout):
    for name in STOCK:
        arguments, inputs = example(name)
        module = getattr(nn, name)(*arguments)
        loaded = firkin.loads(saved(module, layout))
        assert repr(loaded) == repr(module)
        assert_same_bits(run_seeded(loaded, *inputs), run_seeded(module, *inputs))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(noise(3))
        self.weight.owner = [self]


class Unit(torch.Tensor):
    pass


class Versioned(torch.Tensor):
    def __getstate__(self):
        return 7

    def __setstate__(self, state):
        self.version = state


class Wrapper(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return func(*(arg.inner if isinstance(arg, cls) else arg for arg in args))


@every_layout
def test_only_the_users_own_classes_need_trust(layout):
    unit, wrapper = noise(2).as_subclass(Unit), torch.Tensor._make_wrapper_subclass(Wrapper, (2,))
    unit.name_of_unit, wrapper.inner = "m", noise(2)
    model = [Net(), unit, noise(1).as_subclass(Versioned), wrapper]
    data = saved(model, layout)
    needs = firkin.audit(data).needs
    assert set(needs) == {f"{__name__}.{type(each).__name__}" for each in model}
    net, unit, versioned, wrapper = firkin.loads(data, trust=needs)
    assert net.weight.owner[0] is net
    assert (type(unit), unit.name_of_unit, versioned.version) == (Unit, "m", 7)
    assert (wrapper + 1).tolist() == (noise(2) + 1).tolist()


def test_no_helper_is_called(monkeypatch):
    files = [saved([network(), KINDS], layout) for layout in (*LAYOUTS, "pickle")]
    firkin.loads(files[0])
    for module in (torch._utils, torch._tensor, torch.storage, torch.serialization):
        for name in [name for name in vars(module) if name.startswith(("_rebuild", "_load"))]:
            monkeypatch.delattr(module, name)
    with quiet():
        for data in files:
            firkin.loads(data)


@pytest.mark.parametrize("location", ["cuda:0", "cuda:7", "cuda", "mps:0", "xpu:1", "npu:0"])
def test_a_tensor_from_a_missing_device_loads_on_the_cpu(location, tmp_path):
    over = storage(location=location)
    data = archive_of({"all": tensor(over=over), "tail": tensor(4, (2,), over=over)})
    assert f"float32 [6] on {location}" in firkin.inspect(data).tree
    for loaded in map(firkin.loads, (data, converted(data, tmp_path))):
        loaded["all"].add_(1)
        assert (loaded["tail"].tolist(), loaded["tail"].device.type) == ([5, 6], "cpu")


def test_tensors_of_devices_whose_storage_is_not_memory():
    utils, tail = torch._utils, (torch.float32, "xla:0", True)
    forms = [Reduces(utils._rebuild_device_tensor_from_cpu_tensor, (noise(3), *tail))]
    forms.append(Reduces(utils._rebuild_device_tensor_from_numpy, (noise(3).numpy(), *tail)))
    for loaded in firkin.loads(saved(forms)):
        assert facts(loaded) == facts(noise(3).requires_grad_())


def test_the_forms_of_old_releases():
    whole, part = storage(6, None), storage(6, ("1", 2, 3))
    first = Reduces(torch._utils._rebuild_tensor, (part, 1, torch.Size([2]), (1,)))
    quantized = torch.quantize_per_channel(
        noise(2, 2), torch.ones(2).double(), torch.ones(2).long(), 0, torch.qint8
    )
    make, arguments = quantized.__reduce_ex__(2)
    in_lists = (*arguments[:4], (torch.per_channel_affine, [1.0, 1.0], [1, 1], 0), *arguments[5:])
    coordinates = (torch.tensor([[1]]), noise(1), torch.Size([3]))
    files = [
        legacy_of([first]),
        legacy_of([Reduces(nn.Parameter, (tensor(over=whole), False))]),
        legacy_of(
            [Reduces(nn.Parameter, (), (tensor(over=whole), None, OrderedDict(), True, False))]
        ),
        saved([Reduces(make, in_lists)]),
        saved([Reduces(torch._utils._rebuild_sparse_tensor, (torch.sparse_coo, coordinates))]),
    ]
    for data in files:
        assert facts(firkin.loads(data)[0]) == facts(torch_load(data)[0])
    assert firkin.loads(files[0])[0].tolist() == [3, 4]


def test_an_lstm_from_before_projections():
    lstm = nn.LSTM(3, 4)
    state = {name: value for name, value in lstm.__getstate__().items() if name != "proj_size"}
    old = Reduces(copyreg._reconstructor, (nn.LSTM, object, None), state)
    assert_same_bits(firkin.loads(saved(old))(rows()), lstm(rows()))


def test_a_big_endian_file():
    dtypes = [torch.float64, torch.bfloat16, torch.complex64, torch.int8, torch.uint16]
    tensors = {str(dtype): of_dtype(dtype) for dtype in dtypes}
    changes = {"byteorder": "big"}
    for key, width in enumerate([8, 2, 4, 1, 2]):
        name = f"data/{key}"
        changes[name] = (
            np.frombuffer(members_of(saved(tensors))[name], f"u{width}").byteswap().tobytes()
        )
    assert all_facts(firkin.loads(changed(saved(tensors), changes))) == all_facts(tensors)


def test_archives_that_were_packed_again(monkeypatch):
    tensors = {
        "w": noise(300, 100),
        "zeros": torch.zeros(10**6, dtype=torch.uint8),
        "none": noise(0),
    }
    data = saved(tensors)
    members, litter = members_of(data), [("a b/", ""), ("__MACOSX/a b/._data.pkl", "x")]
    files = [zipped(members, "a b/", zipfile.ZIP_DEFLATED, litter), zipped(members, "")]
    files += [zipped(members, "a\\"), data + b"\0\0\n", gzip.compress(data, 1)]
    files.append(gzip.compress(saved(tensors, "legacy"), 1))
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    files.append(zipped(members, method=zipfile.ZIP_DEFLATED))
    for each in files:
        loaded = firkin.loads(each)
        assert all(torch.equal(loaded[name], tensors[name]) for name in tensors)


def test_a_file_saved_without_checksums():
    with config.patch({"save.compute_crc32": False}):
        data = saved(noise(9))
    assert {member.CRC for member in zipfile.ZipFile(io.BytesIO(data)).infolist()} == {0}
    assert torch.equal(firkin.loads(data), noise(9))


def test_a_file_of_over_4_gib_is_read_only_where_it_is_wanted(tmp_path):
    path = tmp_path / "large.pt"
    with torch._subclasses.FakeTensorMode():
        large = torch.empty(2**32 + 5, dtype=torch.uint8)
    with torch.serialization.skip_data(materialize_fake_tensors=True):  # It leaves holes.
        torch.save({"large": large, "last": torch.ones(3)}, path)
    assert "uint8 [4294967301]" in firkin.inspect(path).tree
    assert firkin.load(path, only="['last']").tolist() == [0, 0, 0]


def test_mapping(tmp_path):
    path = tmp_path / "model.pt"
    path.write_bytes(before := saved({"w": noise(100, 100)}))
    mapped = firkin.load(path, mmap=True)["w"]
    lines = pathlib.Path("/proc/self/maps").read_text().splitlines()
    spans = [line.split()[0].split("-") for line in lines if str(path) in line]
    assert any(int(low, 16) <= mapped.data_ptr() < int(high, 16) for low, high in spans)
    assert torch.equal(mapped.add_(1), noise(100, 100) + 1)
    assert path.read_bytes() == before


def test_a_store_takes_the_file(tmp_path):
    (tmp_path / "model.pt").write_bytes(saved(network()))
    store = firkin.Store(tmp_path / "store")
    store.put_file("model", tmp_path / "model.pt")
    assert_same_bits(store.get("model")(rows()), network()(rows()))


def test_the_commands_and_open_files(tmp_path):
    for layout, name in zip(LAYOUTS, ("a.pth", "pytorch_model.bin"), strict=True):
        (tmp_path / name).write_bytes(data := saved(network(), layout))
        shown = json.loads(command("inspect", "--json", tmp_path / name)[1])
        assert shown["environment"]["source"] == f"torch.save file, {layout}, protocol 2"
        assert command("audit", tmp_path / name)[0] == command("verify", tmp_path / name)[0] == 0
        assert_same_bits(firkin.load(io.BytesIO(data))(rows()), network()(rows()))
    np.savez(tmp_path / "other.npz", np.zeros(3))
    assert "2 converted, 0 failed, 1 skipped" in command("convert", tmp_path)[2]
    for name in ("a.firkin", "pytorch_model.bin.firkin"):
        assert_same_bits(firkin.load(tmp_path / name)(rows()), network()(rows()))


def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net, rows = torch.nn.Linear(2, 1), torch.ones(3, 2)
    optimizer = torch.optim.Adam(net.parameters())
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)
    names = run_examples("torch", 0, net=net, optimizer=optimizer, scheduler=scheduler, X=rows)
    assert names["scheduler"].optimizer is names["optimizer"]
    torch.save(net.state_dict(), "pytorch_model.bin")
    torch.save(net, "model.pt")
    assert torch.equal(run_examples("pickles", 2, Net=type(net))["model"](rows), net(rows))
