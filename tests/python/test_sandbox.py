"""`verify` with a sandbox. Its models try things only on files and ports that the test made."""

import json
import os
import socket
import sys

import pytest

import firkin
from code_support import run_script
from commands import firkin_command
from docs_support import run_examples
from sklearn_samples import fitted
from support import run_example

pytestmark = pytest.mark.heavy

MODEL = """
import os, socket, time
import numpy as np

class Model:
    def predict(self, X):
        if os.environ.get("FIRKIN_TEST_AUTHOR"):
            return X * 2
{body}
        return X * 2

os.environ["FIRKIN_TEST_AUTHOR"] = "1"
firkin.dump(Model(), "m.firkin", sample=np.arange(8.0).reshape(4, 2) + 0.123456789)
"""


@pytest.fixture
def doing(tmp_path):
    def make(*lines):
        run_script(
            tmp_path / "train.py", MODEL.format(body="".join(f"        {it}\n" for it in lines))
        )
        return tmp_path / "m.firkin"

    return make


def test_untrusted_code_runs_there_and_never_here(doing, tmp_path):
    file = doing("print('noise'); open('/tmp/scratch', 'w').close()")
    with pytest.raises(firkin.UntrustedError):
        firkin.verify(file)
    assert firkin.verify(file, sandbox=True).status == "identical"
    status, output, errors = firkin_command(
        "verify", "--sandbox", "--json", "-", input=file.read_bytes()
    )
    assert (status, json.loads(output)["status"], json.loads(output)["replayed"]) == (
        0,
        "identical",
        "sandbox",
    )
    assert "noise" not in errors


def test_other_answers_are_noticed(doing):
    found = firkin.verify(doing("X = X + 1"), sandbox=True)
    assert (found.status, found.difference) == ("different", pytest.approx(2))
    assert firkin_command("verify", "--sandbox", doing("X = X + 1"))[0] == 1


@pytest.mark.parametrize("name", ["OneHotEncoder", "TfidfVectorizer", "RandomForestClassifier"])
def test_sparse_outputs_text_and_parallel_models(name, tmp_path):
    options = {"n_jobs": -1} if "Forest" in name else {}
    store = firkin.Store(tmp_path)
    store.put("m", {"inner": fitted(name, **options)[0]})
    assert store.verify("m", sandbox=True).status == "identical"


def test_what_it_is_kept_from(doing, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SERVICE_TOKEN", "private")
    monkeypatch.syspath_prepend(tmp_path)
    secret = tmp_path / "secret"
    secret.write_text("private")
    with socket.create_server(("127.0.0.1", 0)) as server, open(secret) as held:
        inherited = os.dup2(held.fileno(), 200)
        attempts = [
            f"open({str(secret)!r})",
            f"open({str(tmp_path / 'marker')!r}, 'w')",
            f"open({os.path.join(sys.prefix, 'lib', 'firkin-test-marker')!r}, 'w')",
            "open('/firkin-test-marker', 'w')",
            "open('/dev/shm/firkin-test-marker', 'w')",
            f"socket.create_connection({server.getsockname()!r})",
            f"os.fstat({inherited})",
            "os.environ['SERVICE_TOKEN']",
            f"os.kill({os.getpid()}, 0)",
            "os.fork() or os._exit(0)",
            "os.memfd_create('uncounted')",
            "open('/tmp/large', 'wb').write(bytes(300 << 20))",
        ]
        lines = []
        for each in attempts:
            lines += [
                f"try: {each}; raise ValueError({each!r})",
                "except (OSError, KeyError): pass",
            ]
        found = firkin.verify(doing(*lines), sandbox=True)
        os.close(inherited)
        assert found.status == "identical", found
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not (tmp_path / "marker").exists()


def test_the_stored_answers_never_go_in(doing):
    file = doing(
        "core = __import__('firkin')._core",
        "frame = __import__('sys')._getframe()",
        "while 'file' not in frame.f_locals: frame = frame.f_back",
        "assert isinstance(frame.f_locals['file'], core.File)",
        "assert not frame.f_locals['file'].has_sample",
    )
    assert firkin.verify(file, sandbox=True).status == "identical"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("time.sleep(600)", "stopped after 8 seconds"),
        ("bytearray(3 << 30)", "MemoryError"),
        ("os.abort()", "it ended with"),
        ("os._exit(0)", "not the model's outputs"),
        ("""os.write(3, b'{"status": "identical"}'); os._exit(0)""", "not the model's outputs"),
        ("os.write(2, b'\\x1b[2J'); os._exit(1)", "\\x1b[2J"),
    ],
)
def test_a_model_that_misbehaves_does_not_pass(doing, line, reason):
    seconds = "8" if "sleep" in line else "120"
    status, output, _ = firkin_command(
        "verify", "--sandbox", "--timeout", seconds, "--memory", "2GiB", doing(line)
    )
    assert status == 1
    assert reason in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    "forged",
    [
        "[[]]",
        "[[[[None, '', 0.0]]]]",
        "[[[[[], '', 0.0]]]]",
        "[[[[[X * 2.5], '', 1e9]]]]",
        "[[[[[[1.0]], '', 0.0]]]]",
        "[print]",
    ],
)
def test_a_forged_answer_does_not_pass(doing, forged):
    file = doing(f"os.write(3, __import__('firkin').dumps({forged})); os._exit(0)")
    assert not firkin.verify(file, sandbox=True)


def test_a_file_without_rows_does_not_pass_the_gate(tmp_path):
    firkin.dump([1], tmp_path / "m")
    assert firkin_command("verify", "--sandbox", tmp_path / "m")[0] == 1


@pytest.mark.parametrize("bwrap", [None, "echo 'no namespaces' >&2; exit 1", "exit 0"])
def test_without_a_working_sandbox_nothing_runs(doing, tmp_path, monkeypatch, bwrap):
    file = doing(f"open({str(tmp_path / 'marker')!r}, 'w')")
    if bwrap:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{bwrap}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(firkin.SandboxError, match="nothing was run"):
        firkin.verify(file, sandbox=True)
    status, _, errors = firkin_command("verify", "--sandbox", file)
    assert (status, "nothing was run" in errors) == (2, True)
    assert not (tmp_path / "marker").exists()


def test_the_example():
    assert run_example("sandbox").endswith("admitted\n")


def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    firkin.dump(fitted("Ridge")[0], "model.firkin")
    assert "identical" in run_examples("sandbox", 0, 1)["printed"]
