"""Paths, streams and pipes; and that a failed save loses nothing."""

import errno
import gzip
import io
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import firkin
from support import assert_same, run_python

MODEL = {"weights": np.random.default_rng(0).random(300_000), "name": "m"}


@pytest.mark.parametrize(
    "name", ["a model.firkin", "modèle 模型", "x" * 255, os.fsdecode(b"\xff.pkl")]
)
@pytest.mark.parametrize("spell", [str, os.fsencode, lambda path: path])
def test_any_name_works(tmp_path, name, spell):
    firkin.dump(MODEL, spell(tmp_path / name))
    assert_same(firkin.load(spell(tmp_path / name)), MODEL)
    assert os.listdir(tmp_path) == [name]


def test_every_target_gets_the_same_bytes(tmp_path):
    class Trickle(io.RawIOBase):
        taken = b""

        def write(self, data):
            self.taken += data[:50_000]
            return min(len(data), 50_000)

    stream, trickle = io.BytesIO(), Trickle()
    for target in (stream, trickle, tmp_path / "m"):
        firkin.dump(MODEL, target)
    assert (
        firkin.dumps(MODEL) == stream.getvalue() == trickle.taken == (tmp_path / "m").read_bytes()
    )


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_a_file_object_is_read_from_its_position(tmp_path, opener):
    with opener(tmp_path / "m", "wb") as file:
        file.write(b"heading")
        firkin.dump(MODEL, file)
    with opener(tmp_path / "m", "rb") as file:
        file.read(7)
        assert_same(firkin.load(file), MODEL)
        assert file.read() == b""


def test_the_bytes_of_a_model_are_not_taken_for_a_path():
    data = firkin.dumps([1], metadata={"a": 1})
    assert (firkin.audit(data).safe, firkin.inspect(data).metadata) == (True, {"a": 1})
    with pytest.raises(firkin.CorruptFileError, match=r"^the file is damaged"):
        firkin.load(data[:-1])


def test_an_endless_device_is_not_read_to_its_end():
    with pytest.raises(firkin.CorruptFileError, match="nothing but zeros"):
        firkin.load("/dev/zero")


def test_a_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=firkin.dump, args=(MODEL, tmp_path / "pipe"))
    writer.start()
    assert_same(firkin.load(tmp_path / "pipe"), MODEL)
    writer.join()


@pytest.mark.parametrize("target", ["sys.stdout.buffer", "'/dev/stdout'"])
def test_standard_output_to_another_process(target):
    command = [sys.executable, "-c", f"import firkin, sys; firkin.dump([1, 2], {target})"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as saver:
        assert firkin.load(saver.stdout) == [1, 2]


def test_links_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    link.symlink_to("real")
    firkin.dump(1, link)
    real.chmod(0o640)
    firkin.dump(2, link)
    assert (link.is_symlink(), firkin.load(real), real.stat().st_mode & 0o777) == (True, 2, 0o640)


@pytest.fixture
def previous(tmp_path):
    """A saved model, which must be whole and alone in its folder when the test ends."""
    firkin.dump("previous", tmp_path / "model")
    yield tmp_path / "model"
    assert firkin.load(tmp_path / "model") == "previous"
    assert os.listdir(tmp_path) == ["model"]


def test_an_unsavable_model_leaves_the_previous_file(previous):
    with pytest.raises(firkin.UnsavableError, match=rf"{previous}: cannot save model\['batches'\]"):
        firkin.dump({"batches": (row for row in range(3))}, previous)


LARGE_SAVE = """
import firkin, numpy as np, resource, signal, sys
signal.signal(signal.SIGXFSZ, signal.{action})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20, 3 << 20))
try:
    firkin.dump(np.zeros(1_000_000), sys.argv[1], compress="none")
except OSError as error:
    print(error.errno, error.filename)
"""


def test_running_out_of_room_leaves_the_previous_file(previous):
    printed = run_python(LARGE_SAVE.format(action="SIG_IGN"), previous)
    assert printed.split() == [str(errno.EFBIG), str(previous)]


def test_being_killed_part_of_the_way_leaves_the_previous_file(previous):
    # The size limit kills the process at a known byte, and as abruptly as SIGKILL would.
    done = subprocess.run([sys.executable, "-c", LARGE_SAVE.format(action="SIG_DFL"), previous])
    assert done.returncode == -signal.SIGXFSZ


def test_kill_9_at_any_moment_leaves_a_whole_file(tmp_path):
    code = """if True:
        import firkin, itertools, numpy as np, sys
        for step in itertools.count():
            firkin.dump(np.full(500_000, step), sys.argv[1], compress="none")
            print(flush=True)
    """
    for wait in (0, 0.002, 0.005, 0.011):
        with subprocess.Popen(
            [sys.executable, "-c", code, tmp_path / "m"], stdout=subprocess.PIPE
        ) as saver:
            saver.stdout.readline()
            threading.Event().wait(wait)
            saver.kill()
        assert np.ptp(firkin.load(tmp_path / "m")) == 0


def test_a_full_device_is_reported():
    with pytest.raises(OSError, match="No space left"):
        firkin.dump(MODEL, "/dev/full")


def test_an_array_that_changes_during_the_save_gives_a_valid_file():
    array, stop = np.zeros(2_000_000), threading.Event()

    def churn():
        while not stop.is_set():
            np.add(array, 1, out=array)

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        files = [firkin.dumps(array, compress=compress) for compress in ("none", "auto")]
    finally:
        stop.set()
        thread.join()
    assert [firkin.loads(data).shape for data in files] == [array.shape] * 2


def test_the_usual_errors_for_a_missing_file_or_a_folder(tmp_path):
    for read in (firkin.load, firkin.audit, firkin.inspect):
        with pytest.raises(FileNotFoundError, match="missing"):
            read(tmp_path / "missing")
        with pytest.raises(IsADirectoryError):
            read(tmp_path)
    with pytest.raises(FileNotFoundError, match="missing"):
        firkin.dump(1, tmp_path / "missing" / "model")
    with pytest.raises(IsADirectoryError):
        firkin.dump(1, tmp_path)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: firkin.dump("model.firkin", MODEL), "model comes first"),
        (lambda: firkin.dump(1, io.StringIO()), '"wb"'),
        (lambda: firkin.load(io.StringIO()), '"rb"'),
        (lambda: firkin.loads("model.firkin"), "use firkin.load"),
        (lambda: firkin.dump(1, "a\0b"), "zero byte"),
        (lambda: firkin.dumps(1, compress="best"), '"auto", "none" or "max"'),
        (lambda: firkin.dumps(1, compress=10), "from 0 to 9"),
        (lambda: firkin.load("m", mmap_mode="r+"), "checksums"),
        (lambda: firkin.loads(firkin.dumps(1), trust=True), "audit"),
        (lambda: firkin.loads(firkin.dumps(1), limits={}), "firkin.Limits"),
        (lambda: firkin.Limits(max_size=1), "no limit named max_size"),
        (lambda: firkin.Limits(max_bytes=-1), "not negative"),
    ],
)
def test_a_mistake_says_what_to_do(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


@pytest.mark.parametrize(
    ("spelling", "meaning"),
    [
        (0, "none"),
        (False, "none"),
        (3, "auto"),
        (True, "auto"),
        (("gzip", 3), "auto"),
        ("lz4", "auto"),
        (9, "max"),
    ],
)
def test_joblib_spellings_of_compress(spelling, meaning):
    model = list(range(1000))
    assert firkin.dumps(model, compress=spelling) == firkin.dumps(model, compress=meaning)
