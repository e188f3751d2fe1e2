"""Mapping, loading a part, and arrays large enough to need streaming, threads and Ctrl-C."""

import collections
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

import firkin
import user_classes as user
from sklearn_samples import X, fitted
from support import assert_same, run_python

WEIGHTS = np.random.default_rng(0).random((300, 400))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def overwrite(path, old, new):
    with open(path, "r+b") as file:
        file.seek(file.read().index(old))
        file.write(new)


@pytest.mark.parametrize("spelling", [{"mmap": True}, {"mmap_mode": "r"}])
def test_mapped_arrays_are_aligned_read_only_views_of_the_file(path, spelling):
    model = {"odd": np.arange(3, dtype="u1"), "weights": WEIGHTS, "column": WEIGHTS[:, 1]}
    firkin.dump(model, path, compress="none")
    loaded = firkin.load(path, **spelling)
    assert_same(loaded, model)
    assert (loaded["weights"].flags.writeable, loaded["weights"].ctypes.data % 64) == (False, 0)
    with pytest.raises(ValueError, match="WRITEABLE"):
        loaded["weights"].flags.writeable = True
    assert firkin.dumps(loaded, compress="none") == path.read_bytes()
    overwrite(path, WEIGHTS[0, 1].tobytes(), np.float64(7).tobytes())
    assert loaded["weights"][0, 1] == loaded["column"][0] == 7
    with pytest.raises(firkin.CorruptFileError, match="checksum"):
        firkin.load(path, **spelling)


def test_saving_over_a_mapped_file_does_not_disturb_its_readers(path):
    firkin.dump(WEIGHTS, path, compress="none")
    mapped = firkin.load(path, mmap=True)
    firkin.dump("something else", path)
    assert_same(mapped, WEIGHTS)


def test_validated_arrays_are_copied_out_of_the_mapping(path):
    matrix = sp.random_array((500, 500), density=0.1, format="csr", rng=0)
    firkin.dump(matrix, path, compress="none")
    loaded = firkin.load(path, mmap=True)
    overwrite(path, matrix.indices.tobytes(), b"\x7f" * 400)
    assert_same(loaded.indices, matrix.indices)
    assert not loaded.data.flags.writeable


@pytest.mark.parametrize(
    "name", ["SVC", "KNeighborsClassifier", "HistGradientBoostingClassifier", "KMeans"]
)
def test_a_mapped_model_predicts(path, name):
    model, _ = fitted(name)
    firkin.dump(model, path, compress="none")
    assert_same(firkin.load(path, mmap=True).predict(X), model.predict(X))


def test_a_file_with_nothing_to_map_says_so(path):
    firkin.dump(np.zeros(100_000), path)
    with pytest.warns(UserWarning, match='compress="none"'):
        assert firkin.load(path, mmap=True).flags.writeable


MODEL = {
    "encoder": collections.OrderedDict({"layer.0": WEIGHTS, "it's": [1, (2, 3)], 7: "seven"}),
    "head": user.Plain(weights=-WEIGHTS, grid=np.full((2, 2), None)),
}


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        ("['encoder']", MODEL["encoder"]),
        ('model["encoder"]["layer.0"]', WEIGHTS),
        (r"['encoder']['it\'s'][-1][0]", 2),
        ("['encoder'][7]", "seven"),
        ("['head'].weights", -WEIGHTS),
    ],
)
def test_a_part_loads_without_trust_for_the_rest(only, expected):
    assert_same(firkin.loads(firkin.dumps(MODEL), only=only), expected)


def test_a_part_reads_only_its_own_chunks(path):
    firkin.dump(MODEL, path, compress="none")
    overwrite(path, (-WEIGHTS[5]).tobytes(), b"damage")
    assert_same(firkin.load(path, only="['encoder']"), MODEL["encoder"])
    with pytest.raises(firkin.CorruptFileError):
        firkin.load(path, only="['head'].weights")


@pytest.mark.parametrize(
    ("only", "message"),
    [
        ("['decoder']", r"has no \['decoder'\]\. It has \['encoder'\], \['head'\]\."),
        ("['head']['weights']", r"model\['head'\] \(user_classes.Plain\) has no.*\.weights"),
        ("['encoder'][\"it's\"][-3]", r"has no \[-3\]"),
        ("['head'].grid[0]", "no parts"),
        *(
            (text, "Write it as in Python")
            for text in ("encoder", "[encoder]", "['encoder'", "[", ".")
        ),
    ],
)
def test_a_wrong_path_says_what_there_is(only, message):
    with pytest.raises(firkin.Error, match=message):
        firkin.loads(firkin.dumps(MODEL), only=only)


def test_a_forked_child_can_save_and_load():
    code = """
        import firkin, numpy as np, os
        array = np.arange(2_000_000)
        firkin.loads(firkin.dumps(array))
        if os.fork() == 0:
            os._exit(0 if np.array_equal(firkin.loads(firkin.dumps(array)), array) else 1)
        print(os.wait()[1])
    """
    assert run_python(code, timeout=120).strip() == "0"


def test_ctrl_c_stops_a_save_and_leaves_the_previous_file(path):
    firkin.dump("previous", path)
    # The other thread can only speak up if the save has let go of the GIL.
    code = """if True:
        import firkin, numpy as np, signal, sys, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        array = np.random.default_rng(0).integers(0, 1000, 8_000_000).astype("S8")
        pieces = [array.copy() for _ in range(4)]
        threading.Timer(0.3, print, ["saving"], {"flush": True}).start()
        firkin.dump(pieces, sys.argv[1], compress="max")
    """
    with subprocess.Popen(
        [sys.executable, "-c", code, path], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as saver:
        saver.stdout.readline()
        saver.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in saver.stderr.read()
    assert (firkin.load(path), os.listdir(path.parent)) == ("previous", ["model"])


@pytest.mark.heavy
@pytest.mark.parametrize("compress", ["auto", "none"])
def test_an_array_of_more_than_4_gib(path, compress):
    array = np.zeros(2**32 + 2**20 + 3, "u1")
    marks = [0, 2**31, 2**32 - 1, 2**32, len(array) - 1]
    array[marks] = [1, 2, 3, 4, 5]
    try:
        firkin.dump([array, array[2**32 :]], path, compress=compress)
        loaded, tail = firkin.load(path)
    finally:
        path.unlink(missing_ok=True)
    assert (loaded.shape, np.flatnonzero(loaded).tolist()) == (array.shape, marks)
    assert (loaded[marks].tolist(), tail[0]) == ([1, 2, 3, 4, 5], 4)
