"""A library's pickle with one thing changed is held to the same checks as firkin's own files."""

import copyreg
import io
import json
import lzma
import pickle
import random
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from pandas.core.indexes.base import _new_Index
from scipy import interpolate, sparse, spatial, stats

import firkin
from support import Reduces

pytestmark = pytest.mark.filterwarnings("ignore")
SAMPLES = json.loads(
    lzma.decompress((Path(__file__).parent / "pickled" / "pickles.json.xz").read_bytes())
)


class Table(pd.DataFrame):
    _metadata = ["source"]  # noqa: RUF012


class Column(pd.Series):
    pass


def through_pickle(value, **options):
    return firkin.loads(pickle.dumps(value), **options)


def with_state(cls, state):
    return Reduces(copyreg._reconstructor, (cls, object, None), state)


def frame_with_block(values, placement):
    frame = pd.DataFrame(np.zeros((2, 2)))
    make, (_, axes) = frame._mgr.__reduce__()
    block = Reduces(frame._mgr.blocks[0].__reduce__()[0], (values, placement, 2))
    return with_state(
        pd.DataFrame, {**frame.__getstate__(), "_mgr": Reduces(make, ((block,), axes))}
    )


def strings(length, offsets, text=b"abc"):
    buffers = [None, pa.py_buffer(np.array(offsets, "i4").tobytes()), pa.py_buffer(text)]
    return Reduces(pa.lib._restore_array, ((pa.string(), length, 0, 0, buffers, [], None),))


def changed_tree():
    state = list(spatial.cKDTree(np.arange(40.0).reshape(20, 2), 4).__getstate__())
    state[7] = state[7] + 1
    return with_state(spatial.cKDTree, tuple(state))


def test_the_unchanged_stand_ins_load():
    assert through_pickle(frame_with_block(np.eye(2), slice(0, 2, 1))).iloc[1, 1] == 1
    assert through_pickle(strings(2, [0, 1, 3])).to_pylist() == ["a", "bc"]


@pytest.mark.parametrize(
    "impossible",
    [
        frame_with_block(np.eye(2), slice(1, 3, 1)),
        frame_with_block(np.eye(2), slice(0, 1, 1)),
        frame_with_block(np.eye(2), np.array([1, 1])),
        frame_with_block(np.zeros((2, 3)), slice(0, 2, 1)),
        pd.Categorical.from_codes([0, 2], ["a", "b"], validate=False),
        strings(2, [0, 1, 4]),
        strings(2, [0, 2, 1]),
        strings(3, [0, 1, 3]),
        strings(1, [0, 1], b"\xff"),
        changed_tree(),
        with_state(sparse.coo_matrix, {**vars(sparse.coo_matrix(np.eye(2))), "_shape": (1, 2)}),
        interpolate.BSpline.construct_fast(np.arange(8.0), np.ones(3), 3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_native_code_would_index_with_is_checked(impossible):
    with pytest.raises(firkin.CorruptFileError):
        through_pickle(impossible)


def test_a_distributions_stored_source_is_never_run(tmp_path):
    marker = tmp_path / "marker"
    source = f"open({str(marker)!r}, 'w')"
    state = {**stats.gamma.__getstate__(), "_parse_arg_template": source, "shapes": f"a={source}"}
    assert through_pickle(with_state(type(stats.gamma), state)).mean(3) == 3
    assert not marker.exists()


def test_a_helper_does_not_make_an_unlisted_class():
    with pytest.raises(firkin.UntrustedError, match="Column"):
        through_pickle(Reduces(_new_Index, (Column, {"data": np.arange(2), "name": None})))


def test_an_unlisted_object_in_a_part_that_is_dropped_is_still_reported():
    state = {**vars(pd.Int64Dtype()), "_cache": {"held": Reduces(print, ())}}
    with pytest.raises(firkin.UntrustedError):
        through_pickle(with_state(pd.Int64Dtype, state))


def test_a_boosters_handle_is_never_taken_as_an_address():
    with pytest.raises(firkin.UntrustedError, match=r"xgboost\.core\.Booster"):
        through_pickle(with_state(xgboost.Booster, {"handle": 1 << 40}))


def test_a_subclass_of_a_frame_or_series_needs_only_its_own_name():
    table = Table({"a": [1, 2], "b": ["x", "y"]})
    table.source = "survey"
    loaded, column = through_pickle([table, Column([1.5], name="c")], trust=[Table, Column])
    pd.testing.assert_frame_equal(loaded, table)
    assert (type(loaded), loaded.source) == (Table, "survey")
    assert (type(column), column.name, column[0]) == (Column, "c", 1.5)


def test_a_bad_child_in_xgboosts_binary_format_is_refused():
    release, *_, text, _ = next(s for s in SAMPLES if s[2] == 'xgb("Regressor", score)')
    assert release.startswith("pandas-0.")
    pickled = text.encode("latin-1")

    class Inert(pickle.Unpickler):
        def find_class(self, module, name):
            return type(name, (), {}) if "xgboost" in module else super().find_class(module, name)

    handle = vars(Inert(io.BytesIO(pickled), encoding="latin-1").load()._Booster)["handle"]
    assert through_pickle(with_state(xgboost.Booster, {"handle": handle})).num_features() == 3
    root = struct.pack("<3i", -1, 1, 2)
    changed = handle.replace(root, struct.pack("<3i", -1, 91, 92), 1)
    with pytest.raises(firkin.CorruptFileError, match="node 0 has child 91"):
        through_pickle(with_state(xgboost.Booster, {"handle": changed}))
    with pytest.raises(firkin.CorruptFileError, match="ends too early"):
        through_pickle(with_state(xgboost.Booster, {"handle": handle[:400]}))


def test_a_damaged_sample_is_audited_or_gets_one_of_firkins_errors():
    choices = random.Random(0)
    refused = 0
    for each in SAMPLES:
        data = bytearray(each[3].encode("latin-1"))
        data[choices.randrange(len(data))] = choices.choice([0, 1, 2, 48, 57, 127, 255])
        try:
            firkin.audit(io.BytesIO(data), limits=firkin.Limits(max_bytes=1 << 24, max_nodes=10**6))
        except firkin.Error:
            refused += 1
    assert 0 < refused < len(SAMPLES)
