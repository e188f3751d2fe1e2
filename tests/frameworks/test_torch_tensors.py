"""PyTorch's tensors come back exactly, share what they shared, and behave as ordinary ones."""

import io
import json
import pathlib

import numpy as np
import pytest
import torch
from torch.nn.parameter import Parameter, UninitializedBuffer, UninitializedParameter
from torch_tensor_samples import DTYPES, PLAIN, bits, facts, kinds, noise, of_dtype, storage_of

import firkin
from firkin.adapters import _torch_memory
from firkin.adapters._torch_numbers import from_numpy, to_numpy
from support import adapted, load_trusted, needs_of, round_trip

KINDS = {**kinds(), "mkldnn": noise(2, 3).to_mkldnn(), "zeros": torch._efficientzerotensor(3)}
CATALOG = json.loads((pathlib.Path(__file__).parents[2] / "catalog/torch.tensors.json").read_text())


@pytest.mark.parametrize("dtype", PLAIN, ids=str)
def test_every_dtype_keeps_its_bits(dtype):
    tensor = of_dtype(dtype)
    assert facts(round_trip(tensor)) == facts(tensor)
    assert bits(round_trip(tensor[:, 1])) == bits(tensor[:, 1])


@pytest.mark.parametrize("name", sorted(KINDS.keys() - {"zeros"}))
def test_every_kind_loads_with_no_trust_and_saves_to_the_same_bytes(name):
    data = firkin.dumps(KINDS[name])
    loaded = firkin.loads(data)
    assert facts(loaded) == facts(KINDS[name])
    assert loaded.is_leaf
    assert firkin.dumps(loaded) == data
    assert facts(firkin.clone(KINDS[name])) == facts(KINDS[name])


def test_a_tensor_of_zeros_with_no_memory():
    assert round_trip(KINDS["zeros"]).tolist() == [0, 0, 0]


def test_constants_are_the_same_objects():
    types = (torch.dtype, torch.layout, torch.memory_format, torch.qscheme)
    constants = [value for value in vars(torch).values() if isinstance(value, types)]
    assert len(constants) > len(DTYPES)
    assert round_trip(constants) == constants
    values = [torch.Size([2, 3]), torch.device("cpu"), torch.device("cuda", 1)]
    assert [(type(v), v) for v in round_trip(values)] == [(type(v), v) for v in values]


def test_the_catalog_knows_the_members_of_a_tensor():
    members = {name for name in dir(torch.Tensor) if not name[:2] == name[-2:] == "__"}
    assert members == set(CATALOG["types"]["torch:Tensor"]["members"].split())


@pytest.mark.parametrize("size", [12, 120_000])
def test_views_share_one_storage_which_is_saved_once(size):
    flat = noise(size)
    views = [flat, flat.view(3, -1)[:, 1], flat[5:], flat.view(torch.bfloat16), Parameter(flat)]
    data = firkin.dumps([*views, flat.untyped_storage(), flat.numpy()[2:]], compress="none")
    assert len(data) < flat.nbytes + 1500
    *loaded, storage, array = firkin.loads(data)
    assert [facts(view) for view in loaded] == [facts(view) for view in views]
    assert [view.storage_offset() for view in loaded] == [0, 1, 5, 0, 0]
    assert {storage_of(view) for view in loaded} == {storage._cdata}
    loaded[0].zero_()
    assert not array.any()

    again = io.BytesIO()
    torch.save([loaded[0], loaded[2]], again)
    first, second = torch.load(io.BytesIO(again.getvalue()))
    assert storage_of(first) == storage_of(second)


def test_views_that_start_between_each_others_elements_stay_aligned_and_shared():
    raw = torch.arange(200, dtype=torch.uint8)
    wide, odd = round_trip([raw[16:80].view(torch.complex128), raw[3:40]])
    assert wide.data_ptr() % 16 == 0
    odd.zero_()
    assert wide[0] == 0


def test_only_what_a_view_covers_is_saved():
    big = noise(1000, 1000)
    for view in (big[:3], big[:, 7], big[500, 3:]):
        assert len(firkin.dumps(view, compress="none")) < view.nbytes + 1000
        assert torch.equal(round_trip(view), view)


@pytest.mark.parametrize("start", [0, 1, 7, 16])
@pytest.mark.parametrize("size", [100, 100_000])
def test_the_alignment_that_kernels_see_is_kept(start, size):
    view = noise(size)[start:]
    assert round_trip(view).data_ptr() % 64 == view.data_ptr() % 64


def test_saving_changes_nothing_and_small_tensors_can_grow():
    tensor = noise(4)
    loaded = round_trip(tensor)
    for each in (tensor, loaded):
        assert each.resize_(1000).shape == (1000,)
    assert round_trip(torch.empty(0)).resize_(5).shape == (5,)


def test_a_mapped_tensor_can_be_written_to_and_the_file_is_kept(tmp_path):
    path, tensor = tmp_path / "model", noise(1000, 100)
    firkin.dump([tensor, tensor[1]], path, compress="none")
    before = path.read_bytes()
    whole, row = firkin.load(path, mmap=True)
    spans = [line.split()[0].split("-") for line in _maps() if str(path) in line]
    assert any(int(low, 16) <= whole.data_ptr() < int(high, 16) for low, high in spans)
    whole.add_(1)
    assert torch.equal(row, tensor[1] + 1)
    assert path.read_bytes() == before


def _maps():
    return pathlib.Path("/proc/self/maps").read_text().splitlines()


def test_narrow_floats_compress_as_well_as_numpys():
    weights = noise(500, 500) * 0.02
    half = len(firkin.dumps(weights.half().numpy()))
    assert len(firkin.dumps(weights.half())) < half + 300
    assert len(firkin.dumps(weights.bfloat16())) < 0.68 * 2 * weights.numel()
    assert len(firkin.dumps(weights.to(torch.float8_e5m2))) < 0.75 * weights.numel()


def test_inspect_shows_the_dtype_and_shape():
    model = {"w": Parameter(noise(3, 4).bfloat16()), "s": KINDS["csr"]}
    model["w"].grad = torch.zeros_like(model["w"])
    assert firkin.inspect(firkin.dumps(model)).tree.splitlines()[1:] == [
        "  ['w']: torch.nn.parameter.Parameter bfloat16 [3, 4]",
        "    .grad: torch.Tensor bfloat16 [3, 4]",
        "  ['s']: torch.Tensor sparse_csr float32 [4, 6]",
    ]


def test_gradients_are_kept_and_can_be_excluded():
    dense, table, wide = Parameter(noise(3)), Parameter(noise(5, 2)), Parameter(noise(2).half())
    wide.grad_dtype = torch.float32
    looked_up = torch.nn.functional.embedding(torch.tensor([1, 1]), table, sparse=True)
    (dense.square().sum() + looked_up.sum() + wide.sum()).backward()
    model = [dense, table, wide]
    loaded = round_trip([*model, dense.grad])
    assert [facts(p.grad) for p in loaded[:3]] == [facts(p.grad) for p in model]
    assert loaded[0].grad is loaded[3]
    assert loaded[2].grad_dtype == torch.float32
    assert round_trip(model, exclude="[*].grad")[0].grad is None


def test_what_cannot_be_kept_is_reported():
    leaf = Parameter(noise(3))
    (finding,) = firkin.explain({"y": leaf * 2}).findings
    assert (finding.path, finding.action) == ("model['y'].grad_fn", "dropped")
    loaded = round_trip(leaf * 2)
    assert (loaded.is_leaf, loaded.requires_grad, bits(loaded)) == (True, True, bits(leaf * 2))

    leaf.grad = noise(3)
    leaf.data = noise(2)
    with pytest.warns(firkin.DroppedWarning, match="model.grad"):
        assert round_trip(leaf).grad is None

    freed = noise(100)
    freed.untyped_storage().resize_(0)
    with pytest.raises(firkin.UnsavableError, match="freed or shrunk"):
        firkin.dumps(freed)


def test_hooks_need_trust_and_run_and_a_later_hook_joins_them(monkeypatch):
    weight, seen = Parameter(torch.ones(2)), []
    handle = weight.register_hook(lambda grad: grad * 3)
    weight.register_post_accumulate_grad_hook(lambda _: seen.append(weight.grad.tolist()))
    data = firkin.dumps((weight, seen))
    assert not firkin.audit(data).safe
    monkeypatch.setattr(type(handle), "next_id", handle.id)
    loaded, heard = load_trusted(data)
    loaded.register_hook(lambda grad: grad + 1)
    loaded.sum().backward()
    assert (heard, seen) == ([[4, 4]], [])


def test_uninitialized_parameters_can_be_materialized():
    lazy = [UninitializedParameter(dtype=torch.float64), UninitializedBuffer(persistent=False)]
    parameter, buffer = round_trip(lazy)
    assert [type(parameter), type(buffer)] == [UninitializedParameter, UninitializedBuffer]
    parameter.materialize((2, 3))
    assert (type(parameter), parameter.dtype) == (Parameter, torch.float64)
    assert parameter.requires_grad
    assert not buffer.persistent


class Unit(torch.Tensor):
    __slots__ = ("unit",)

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        raise AssertionError(f"{func} was called")


class Masked(Parameter):
    def __new__(cls, data, mask):
        made = super().__new__(cls, data)
        made.mask, made.itself = mask, made
        return made


class Versioned(torch.Tensor):
    def __getstate__(self):
        return 7

    def __setstate__(self, state):
        self.version = state


class Doubled(torch.Tensor):
    def __new__(cls, inner):
        made = torch.Tensor._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)
        made.inner = inner
        return made

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return func(*(2 * arg.inner if isinstance(arg, cls) else arg for arg in args))


def test_subclasses_keep_their_class_and_attributes():
    length = noise(2).as_subclass(Unit)
    length.unit = "m"
    model = [length, Masked(noise(2), noise(2) > 0), noise(1).as_subclass(Versioned)]
    model.append(Doubled(noise(3)))
    assert set(needs_of(model)) == {f"{__name__}.{type(each).__name__}" for each in model}
    unit, masked, versioned, doubled = round_trip(model, trust=[type(each) for each in model])
    assert (type(unit), unit.unit, versioned.version) == (Unit, "m", 7)
    assert (type(masked), masked.requires_grad, masked.itself is masked) == (Masked, True, True)
    assert torch.equal(masked.mask, model[1].mask)
    assert (doubled + 1).tolist() == (2 * noise(3) + 1).tolist()


@pytest.mark.filterwarnings("ignore:TypedStorage")
def test_storages():
    typed = round_trip(noise(3).storage())
    assert (typed.dtype, typed.tolist()) == (torch.float32, noise(3).tolist())
    assert round_trip(torch.UntypedStorage([1, 2, 3])).tolist() == [1, 2, 3]
    assert round_trip(torch.UntypedStorage(0)).nbytes() == 0


@pytest.mark.parametrize("drawn", [0, 1, 623, 624, 625])
def test_a_generator_goes_on_where_it_was(drawn):
    generator = torch.Generator().manual_seed(2**63 + 5)
    torch.rand(drawn, generator=generator)
    before = torch.get_rng_state()
    loaded = round_trip(generator)
    assert torch.equal(torch.get_rng_state(), before)
    assert loaded.initial_seed() == generator.initial_seed()
    assert torch.equal(torch.randn(700, generator=loaded), torch.randn(700, generator=generator))


def test_views_that_are_copied_off_a_device_still_overlap(monkeypatch):
    monkeypatch.setattr(_torch_memory, "_is_on_host", lambda storage: False)
    flat = noise(100)
    head, tail = round_trip([flat[:60], flat[40:]])
    assert torch.equal(tail, flat[40:])
    head.zero_()
    assert tail.count_nonzero() == 40


def test_a_load_ignores_the_default_device_and_dtype():
    data = firkin.dumps(KINDS)
    with torch.device("meta"):
        loaded = firkin.loads(data)
    assert [each.device for each in loaded.values()] == [each.device for each in KINDS.values()]


@pytest.mark.parametrize("dtype", PLAIN, ids=str)
def test_values_as_numpy_arrays_are_exact(dtype):
    tensor = of_dtype(dtype)
    array = to_numpy(tensor)
    assert array.shape == tensor.shape
    np.testing.assert_array_equal(to_numpy(from_numpy(array, tensor)), array)
    assert from_numpy(array, tensor).dtype == dtype


def test_values_that_would_be_rounded_are_refused():
    assert to_numpy(torch.tensor([1.5], dtype=torch.bfloat16)).tolist() == [1.5]
    with pytest.raises(ValueError, match="cannot hold"):
        from_numpy(np.float32([1.001]), torch.zeros(1, dtype=torch.bfloat16))


def test_a_generator_is_checked_and_one_for_a_missing_device_starts_from_its_seed():
    def generator(device, state):
        return adapted(torch.Generator, "torch_tensors.generator", device=device, state=state)

    with pytest.warns(RuntimeWarning, match="no such device"):
        loaded = round_trip(generator("npu:0", np.uint64([7, 0]).view(np.uint8)))
    assert (loaded.device.type, loaded.initial_seed()) == ("cpu", 7)
    assert needs_of(generator("npu:0", np.broadcast_to(np.uint8(0), 2**40))) == (
        "torch._C.Generator",
    )
    state = torch.Generator().get_state().numpy()
    state[8:10], state[16] = (100, 2), 200
    with pytest.raises(firkin.CorruptFileError, match="word 200 of 624 with 612 left"):
        round_trip(generator("cpu", state))


def sparse(layout, shape, *indices, count=2):
    arrays = tuple(np.array(part, np.int64) for part in indices)
    fields = {"data": np.ones(count, np.float32), "layout": layout, "indices": arrays}
    return fields if shape is None else {**fields, "shape": shape}


IMPOSSIBLE = {
    "its data is float64": {"data": np.ones(2)},
    "stride of -4": {"data": np.ones(2, np.float32)[::-1]},
    "only a tensor on the meta device": {"data": None},
    "2 strides for 1": {"data": np.ones(1, np.float32), "strides": (1, 1)},
    "index -1 along axis 0": sparse("sparse_coo", (3,), [[0, -1]]),
    "indices for 2 of 1 axes": sparse("sparse_coo", (3,), [[0, 1], [0, 1]]),
    "lines span 0 to 3": sparse("sparse_csr", (2, 2), [0, 1, 3], [0, 1]),
    "line 0 spans 0 to 5": sparse("sparse_csr", (2, 2), [0, 5, 2], [0, 1]),
    "impossible Tensor.* 2": sparse("sparse_csc", (2, 2), [0, 1, 2], [0, 2]),
    "tensor 0 lies outside": sparse("nested", None, [[2]], [[1]], [1]),
}


@pytest.mark.parametrize("cause", IMPOSSIBLE)
def test_an_impossible_tensor_is_refused_even_with_trust(cause):
    forged = adapted(torch.Tensor, "torch_tensors.tensor", dtype="float32", **IMPOSSIBLE[cause])
    with pytest.raises(firkin.CorruptFileError, match=cause):
        round_trip(forged, trust=[torch.Tensor])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_diff_measures_the_change_of_a_tensor(dtype):
    a, b = (firkin.dumps({"w": torch.tensor([3, it], dtype=dtype)}) for it in (4, 6))
    (change,) = firkin.diff(a, b).changes
    assert (change.path, change.count, change.largest) == ("model['w'].data", 1, 2)
