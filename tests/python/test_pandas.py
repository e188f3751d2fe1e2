"""pandas' objects come back as they were, with no trust."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from pandas.api.extensions import ExtensionArray, ExtensionDtype

import firkin
from pandas_samples import as_series, assert_identical, columns, everything, string_dtypes
from support import needs_of, quiet, round_trip, run_python

SAMPLES = everything()


@pytest.mark.parametrize("name", SAMPLES)
def test_comes_back_identical_and_saves_the_same_again(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        saved = firkin.dumps(SAMPLES[name])
        loaded = firkin.loads(saved)
    assert_identical(loaded, SAMPLES[name])
    assert firkin.dumps(SAMPLES[name]) == saved


def test_load_is_quiet():
    saved = firkin.dumps(SAMPLES)
    warm = firkin.loads(saved)
    with quiet():
        assert len(firkin.loads(saved)) == len(warm)


def test_everything_passes_for_plain_data():
    assert needs_of(slice(SAMPLES, pd.MultiIndex.from_arrays([[1]]).names)) == ()


def test_missing_values_stay_singletons():
    loaded = round_trip({pd.NaT: pd.NA})
    assert next(iter(loaded)) is pd.NaT
    assert loaded[pd.NaT] is pd.NA


def test_same_bytes_in_another_process_with_another_hash_seed():
    code = """
        import hashlib, firkin, pandas_samples
        print(hashlib.sha256(firkin.dumps(pandas_samples.everything())).hexdigest())
    """
    assert len({run_python(code, env={"PYTHONHASHSEED": seed}) for seed in "12"}) == 1


def test_history_does_not_show_in_the_file():
    values = {"a": [1.0, 2], "n": [1, 2], "b": [3.0, 4], "m": pd.array([1, None], "Int64")}
    whole = pd.DataFrame(values, index=["x", "y"])
    pieced = pd.DataFrame({"b": values["b"]}, index=["x", "y"])
    pieced["m"] = pd.array([1, 99], "Int64")
    pieced.loc["y", "m"] = None
    pieced.insert(0, "n", values["n"])
    pieced.insert(0, "a", values["a"])
    pieced.columns = whole.columns.copy()
    assert pieced.index.is_unique
    blocks = pieced._mgr.blocks
    assert firkin.dumps(pieced) == firkin.dumps(whole)
    assert pieced._mgr.blocks is blocks


def test_a_slice_stores_only_what_it_shows():
    frame = pd.DataFrame({name: as_series(values) for name, values in columns().items()})
    head = pd.concat([frame] * 500, ignore_index=True).iloc[4:8]
    assert_identical(round_trip(head), head)
    assert len(firkin.dumps(head, compress="none")) < 2 * len(firkin.dumps(frame, compress="none"))


@pytest.mark.parametrize("order", "CF")
def test_matrix_keeps_its_memory_order(order):
    frame = pd.DataFrame(np.ones((50, 7), order=order), copy=False)
    assert round_trip(frame).to_numpy().flags[order]
    assert round_trip(frame.iloc[:5]).to_numpy().flags[order]


def test_wide_frame_is_one_array():
    frame = pd.DataFrame(np.zeros((2, 100_000)))
    loaded = round_trip(frame)
    assert loaded.equals(frame)
    assert len(loaded._mgr.blocks) == 1


@pytest.mark.parametrize("name", ["f8", "object", "Int64", "category", "zoned_ns", "period"])
def test_loaded_objects_are_writable_and_share_nothing(name):
    frame = pd.DataFrame({"a": as_series(columns()[name].take(np.arange(20_000) % 4))})
    first, column, head, again = round_trip([frame, frame["a"], frame.head(), frame])
    first.iloc[0, 0] = first.iloc[2, 0]
    assert again is first
    assert first.iloc[0, 0] == frame.iloc[2, 0]
    assert_identical(column, frame["a"])
    assert_identical(head, frame.head())


def test_numbers_can_be_mapped(tmp_path):
    kept = ["f8", "Int64", "category", "zoned_ns", "period", "sparse", "interval"]
    rows = np.arange(20_000) % 4
    frame = pd.DataFrame({name: as_series(columns()[name].take(rows)) for name in kept})
    firkin.dump(frame, tmp_path / "f", compress="none")
    loaded = firkin.load(tmp_path / "f", mmap=True)
    assert not loaded._mgr.blocks[0].values.flags.writeable
    assert loaded.equals(frame)


def test_read_only_values_come_back_writable():
    loaded = round_trip(pd.Series(np.broadcast_to(1.0, 3), copy=False))
    loaded.iloc[0] = 2
    assert loaded.tolist() == [2, 1, 1]


class Table(pd.DataFrame):
    _metadata = ["source", "never_set"]  # noqa: RUF012 - as pandas documents it

    def __init__(self, *args, source, **kwargs):
        super().__init__(*args, **kwargs)
        self.source = source


class Track(pd.Series):
    _metadata = ["unit"]  # noqa: RUF012

    def __setstate__(self, state):
        super().__setstate__({**state, "unit": state["unit"].upper()})


def test_subclass_needs_only_its_own_name():
    table = Table({"a": [1, 2], "b": ["x", "y"]}, source=["meter"])
    table.source.append(table)
    table.attrs["k"] = 1
    assert needs_of(table) == ("test_pandas.Table",)
    loaded = round_trip(table, trust=["test_pandas.Table"])
    assert type(loaded) is Table
    assert loaded.source[1] is loaded
    assert (loaded.attrs, hasattr(loaded, "never_set")) == ({"k": 1}, False)
    assert_identical(pd.DataFrame(loaded), pd.DataFrame(table))


def test_cell_of_a_subclass_may_refer_back():
    table = Table({"a": [[]]}, source=None)
    table.iloc[0, 0].append(table)
    loaded = round_trip(table, trust=[Table])
    assert loaded._mgr.blocks[0].values[0, 0][0] is loaded


def test_subclass_keeps_its_name_and_its_state_hook():
    track = Track([1.5], name="height")
    track.unit = "m"
    loaded = round_trip(track, trust=[Track])
    assert (type(loaded), loaded.name, loaded.unit, loaded.tolist()) == (
        Track,
        "height",
        "M",
        [1.5],
    )


def test_attribute_set_on_a_frame_is_kept():
    frame = pd.DataFrame({"a": [1]})
    frame.source = "meter"
    assert round_trip(frame).source == "meter"


@pytest.mark.parametrize("from_cell", [False, True])
@pytest.mark.parametrize("kind", [pd.DataFrame, pd.Series])
def test_cells_and_attrs_may_refer_back(kind, from_cell):
    cells, held = np.full(3, None), []
    holder = kind(cells, dtype=object, copy=False)
    cells[0], cells[1], cells[2] = holder, held, {"in": (holder,)}
    held.append(holder)
    holder.attrs["held"] = held
    loaded = round_trip(held)[0] if from_cell else round_trip(holder)
    first, second, third = loaded._mgr.blocks[0].values.ravel()
    assert first is second[0] is third["in"][0] is loaded
    assert loaded.attrs["held"] is second


class MoneyDtype(ExtensionDtype):
    name, type = "money", int


class MoneyArray(ExtensionArray):
    dtype = MoneyDtype()

    def __init__(self, cents):
        self.cents = cents

    def __len__(self):
        return len(self.cents)

    def __getitem__(self, key):
        return MoneyArray(self.cents[key]) if isinstance(key, slice) else self.cents[key]

    def copy(self):
        return MoneyArray(self.cents.copy())


def test_third_party_array_needs_only_its_own_name():
    frame = pd.DataFrame({"price": MoneyArray([5, 7]), "n": [1, 2]})
    assert needs_of(frame) == ("test_pandas.MoneyArray",)
    assert round_trip(frame, trust=[MoneyArray])["price"].array.cents == [5, 7]


def test_strings_load_without_pyarrow(tmp_path):
    strings = {name: pd.Series(["é", None, ""], dtype=dtype) for name, dtype in string_dtypes()}
    firkin.dump(pd.DataFrame(strings), tmp_path / "f")
    code = """
        import sys

        class NoArrow:
            def find_spec(self, name, *_):
                if name == "pyarrow":
                    raise ModuleNotFoundError(name)

        sys.meta_path.insert(0, NoArrow())
        import firkin
        for name, column in firkin.load(sys.argv[1]).items():
            print(name, ascii(column[0]), column[1], len(column[2]))
    """
    expected = [f"{name} '\\xe9' {column[1]} 0" for name, column in strings.items()]
    assert run_python(code, tmp_path / "f").splitlines() == expected
    assert firkin.audit(io.BytesIO((tmp_path / "f").read_bytes())).safe
