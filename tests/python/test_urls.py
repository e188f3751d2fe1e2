import errno
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
import traceback
import uuid
from pathlib import Path

import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from sklearn.linear_model import LinearRegression

import firkin
from commands import firkin_command, json_lines
from remote_support import FileHandler, Handler, Server, bytes_sent, first
from support import assert_same, run_python

RNG = np.random.default_rng(0)
MODEL = {f"layer{i}": RNG.integers(0, 256, 500_000, dtype=np.uint8) for i in range(24)}
SAVED = firkin.dumps(MODEL, metadata={"run": 7})


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("FIRKIN_REMOTE_ATTEMPTS", "2")
    with Server(FileHandler) as server:
        server.files["/model"] = SAVED
        yield server


@pytest.fixture
def folder():
    url = f"memory://{uuid.uuid4().hex}"
    yield url
    memory = fsspec.filesystem("memory")
    for path in memory.find(url):
        memory.rm_file(path)


@pytest.mark.parametrize("form", ["{memory}/m[1].firkin", "file://{disk}/m", "dir::file://{disk}"])
def test_every_call_takes_a_url(form, folder, tmp_path):
    url = form.format(memory=folder, disk=tmp_path)
    if url.startswith("dir::"):
        url = url.replace("dir::", "dir://m::")
    firkin.dump("the previous one", url)
    firkin.dump(MODEL, url, metadata={"run": 7})

    assert_same(firkin.load(url), MODEL)
    assert_same(firkin.load(url, only="['layer3']"), MODEL["layer3"])
    assert firkin.inspect(url).metadata == {"run": 7}
    assert firkin.audit(url).safe
    assert firkin.verify(url).status == "unchecked"
    fs, path = fsspec.url_to_fs(url)
    assert fs.cat_file(path) == SAVED
    assert len(fsspec.filesystem("memory").find(folder) + os.listdir(tmp_path)) == 1
    with pytest.raises(FileNotFoundError):
        firkin.load(url.replace("/m[", "/x[").replace("/m:", "/x:") + "-absent")


def test_a_path_object_is_never_a_url(tmp_path, monkeypatch):
    class Place:
        def __fspath__(self):
            return "memory://model"

    monkeypatch.chdir(tmp_path)
    Path("memory:").mkdir()
    firkin.dump(1, Place())

    assert firkin.load(Path("memory:/model")) == firkin.load(b"memory://model") == 1
    assert not fsspec.filesystem("memory").exists("/model")
    with pytest.raises(ValueError, match="storage_options is for a URL"):
        firkin.load(Place(), storage_options={"anon": True})


def test_inspect_and_only_fetch_little_in_few_requests(web):
    with web.counting() as inspecting:
        assert firkin.inspect(f"{web.url}/model").metadata == {"run": 7}
    with web.counting() as part:
        assert_same(firkin.load(f"{web.url}/model", only="['layer9']"), MODEL["layer9"])
    with web.counting() as whole:
        assert_same(firkin.load(f"{web.url}/model"), MODEL)

    assert (len(inspecting), bytes_sent(inspecting)) == (2, 32 << 10)
    assert len(part) == 3
    assert bytes_sent(part) < 540_000
    assert len(whole) == 4
    assert bytes_sent(whole) < len(SAVED) + 40_000


def test_a_file_larger_than_the_window_is_fetched_once(web):
    model = [np.arange(5_000_000) + i for i in range(4)]
    web.files["/large"] = firkin.dumps(model, compress="none")

    assert all(map(np.array_equal, firkin.load(f"{web.url}/large"), model))
    assert bytes_sent(web.log) < len(web.files["/large"]) + 60_000


@pytest.mark.parametrize("has_ranges", [True, False])
def test_pickles_and_damage_are_as_for_a_path(web, has_ranges):
    web.has_ranges = has_ranges
    damaged = SAVED[:3_000_000] + bytes([SAVED[3_000_000] ^ 1]) + SAVED[3_000_001:]
    web.files |= {"/old": pickle.dumps(MODEL), "/empty": b"", "/bad": damaged, "/cut": SAVED[:-9]}

    assert_same(firkin.load(f"{web.url}/old"), MODEL)
    assert_same(firkin.load(f"{web.url}/model"), MODEL)
    for name, why in {"empty": "is empty", "bad": "checksum", "cut": "truncated"}.items():
        with pytest.raises(firkin.CorruptFileError, match=f"^{web.url}/{name}: .*{why}"):
            firkin.load(f"{web.url}/{name}")


@pytest.mark.parametrize(("has_tags", "why"), [(True, "was replaced"), (False, "checksum")])
def test_an_object_replaced_during_a_read_is_an_error(web, has_tags, why):
    web.has_tags = has_tags
    other = firkin.dumps({name: ~each for name, each in MODEL.items()}, metadata={"run": 7})
    assert len(other) == len(SAVED)
    web.fault = lambda request: web.files.update({"/model": other} if len(web.log) == 2 else {})

    with pytest.raises(firkin.Error, match=why):
        firkin.load(f"{web.url}/model")


FAULTS = {
    "unavailable": lambda request: request.reply(503),
    "cut short": lambda request: request.reply(*request.answer(), cut_at=100),
    "silent": Handler.stall,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_retried_and_then_reported_without_credentials(web, fault, monkeypatch):
    web.files["/small"] = firkin.dumps(list(range(1000)))
    url = web.url.replace("//", "//ann:hunter2@") + "/small?signature=opensesame"
    web.fault = first(1, FAULTS[fault])
    monkeypatch.setenv("FIRKIN_REMOTE_ATTEMPTS", "4")
    if fault == "silent":
        monkeypatch.setenv("FIRKIN_REMOTE_TIMEOUT", "0.5")
    state = random.getstate()
    assert firkin.load(url) == list(range(1000))
    assert random.getstate() == state

    monkeypatch.setenv("FIRKIN_REMOTE_ATTEMPTS", "2")
    web.fault = FAULTS[fault]
    with web.counting() as seen, pytest.raises(firkin.StorageError, match="failed 2 times") as got:
        firkin.load(url)
    assert len(seen) == 2
    assert isinstance(got.value, OSError)
    text = "".join(traceback.format_exception(got.value))
    assert "/small?***" in text
    assert "hunter2" not in text
    assert "opensesame" not in text


def test_a_refusal_is_not_retried_and_options_reach_the_server(web):
    web.fault = lambda request: request.headers["X-Token"] != "sesame" and request.reply(403)
    with pytest.raises(PermissionError, match="403"):
        firkin.inspect(f"{web.url}/model")
    assert len(web.log) == 1

    options = {"headers": {"X-Token": "sesame"}}
    assert firkin.inspect(f"{web.url}/model", storage_options=options).metadata == {"run": 7}
    with pytest.raises(FileNotFoundError, match="/absent"):
        firkin.load(f"{web.url}/absent", storage_options=options)
    with pytest.raises(ValueError, match="can only be read"):
        firkin.dump(1, f"{web.url}/model")


class Unreliable(MemoryFileSystem):
    """Writes the start of a file, and then does as it is told."""

    protocol = "unreliable"
    then = None

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.replace("unreliable://", "memory://"))

    def put_file(self, lpath, rpath, **options):
        self.pipe_file(rpath, Path(lpath).read_bytes()[:10])
        Unreliable.then()


def raising(error):
    def fail():
        raise error

    return fail


@pytest.mark.parametrize(
    ("then", "why"),
    [
        (raising(OSError(errno.ENOSPC, "No space left")), "No space left"),
        (raising(ConnectionError("the key swordfish is bad")), r"2 times.*the key \*\*\* is"),
        (lambda: None, "only part of the file arrived"),
        (lambda: threading.Event().wait(20), "timed out"),
    ],
)
def test_a_failed_dump_leaves_the_previous_object_whole(folder, then, why, monkeypatch):
    fsspec.register_implementation("unreliable", Unreliable, clobber=True)
    firkin.dump("previous", f"{folder}/model")
    monkeypatch.setattr(Unreliable, "then", then)
    monkeypatch.setenv("FIRKIN_REMOTE_ATTEMPTS", "2")
    monkeypatch.setenv("FIRKIN_REMOTE_TIMEOUT", "0.5" if why == "timed out" else "60")
    url = f"{folder}/model".replace("memory", "unreliable")

    with pytest.raises(firkin.StorageError, match=why):
        firkin.dump("next", url, storage_options={"secret": "swordfish"})
    with pytest.raises(firkin.UnsavableError):
        firkin.dump((row for row in ()), f"{folder}/model")

    assert firkin.load(f"{folder}/model") == "previous"
    assert len(fsspec.filesystem("memory").find(folder)) == 1


def test_a_missing_package_is_named(tmp_path):
    script = """
        import sys, firkin
        assert "fsspec" not in sys.modules
        for missing, url in ("fsspec", "memory://m"), ("s3fs", "s3://b/m"), ("-", "nosuch://m"):
            sys.modules[missing] = None
            firkin.dump(1, "file://" + sys.argv[1])
            try:
                firkin.load(url)
            except (ImportError, ValueError) as error:
                print(type(error).__name__, error)
            del sys.modules[missing]
    """
    no_fsspec, no_s3fs, unknown = run_python(script, tmp_path / "m").splitlines()
    assert no_fsspec.endswith("pip install 'fsspec'")
    assert no_s3fs.startswith("ImportError s3://b/m: this URL needs s3fs")
    assert "knows no protocol 'nosuch'" in unknown


def test_ctrl_c_stops_a_read_from_a_silent_server(web):
    web.fault = lambda request: len(web.log) >= 2 and request.stall()
    script = (
        "import signal, sys, firkin; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "firkin.load(sys.argv[1])"
    )
    environment = {**os.environ, "FIRKIN_REMOTE_TIMEOUT": "1000"}
    command = [sys.executable, "-c", script, f"{web.url}/model"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert web.stalled.wait(100)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=100)[1].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()


def test_commands_hand_a_url_over_to_python(web, tmp_path):
    firkin.dump(1, tmp_path / "local", metadata={"run": 8})
    places = [f"{web.url}/model?key=opensesame", f"{web.url}/absent?key=opensesame"]
    status, out, err = firkin_command("inspect", "--json", *places, f"file://{tmp_path}/local")
    assert status == 2
    assert [each["metadata"] for each in json_lines(out)] == [{"run": 7}, {"run": 8}]
    assert "/absent?***: No such file or directory" in err
    assert "opensesame" not in out + err

    web.files["/fitted"] = firkin.dumps(LinearRegression().fit([[0.0], [1.0]], [1.0, 3.0]))
    status, out, _ = firkin_command("verify", "--json", f"{web.url}/fitted")
    assert (status, json_lines(out)[0]["status"]) == (0, "identical")

    no_python = {"FIRKIN_PYTHON": str(tmp_path / "absent")}
    assert firkin_command("audit", f"file://{tmp_path}/local", env=no_python)[0] == 0
    status, _, err = firkin_command("audit", places[0], env=no_python)
    assert status == 2
    assert "name one in FIRKIN_PYTHON" in err
    assert "convert takes paths" in firkin_command("convert", places[0])[2]
