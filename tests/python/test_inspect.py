"""What a file records, and looking at it from Python and from the command line."""

import io
import json
import platform
import sys
from unittest.mock import ANY

import numpy as np
import pytest
import sklearn

import firkin
import user_classes as user
from sklearn_samples import X, fitted
from support import command, run_python

METADATA = {"data": "iris é", "scores": [0.9, None], "big": 2**70, "nested": {"ok": True}}


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "a model é.firkin"
    firkin.dump(fitted("Pipeline")[0], path, metadata=METADATA)
    return path


def test_the_environment_and_metadata_are_recorded(saved):
    found = firkin.inspect(saved)
    assert found.metadata == METADATA
    assert found.environment == {
        "blas": ANY,
        "requirements": ANY,
        "python": platform.python_version(),
        "platform": f"{sys.platform}-{platform.machine()}",
        "firkin": firkin.__version__,
        "packages": {"numpy": np.__version__, "scikit-learn": sklearn.__version__},
    }
    assert "sklearn.pipeline.Pipeline" in found.names
    assert ".coef_: float64 array [3, 5]" in found.tree
    assert all(part in str(found) for part in (found.tree, "iris é", sklearn.__version__))


def test_any_installed_package_is_recorded_under_its_distribution():
    found = firkin.inspect(io.BytesIO(firkin.dumps(pytest.approx)))
    assert found.environment["packages"] == {"pytest": pytest.__version__}


def test_numpy_values_in_metadata_become_json():
    data = firkin.dumps(1, metadata={"cv": np.array([0.5]), "n": np.int64(3), "pair": (1, 2)})
    assert firkin.inspect(io.BytesIO(data)).metadata == {"cv": [0.5], "n": 3, "pair": [1, 2]}


@pytest.mark.parametrize("value", [float("nan"), {1: 2}, {3}, b"", np.datetime64("2024"), "\ud800"])
def test_metadata_that_json_would_change_is_refused(value):
    with pytest.raises(firkin.UnsavableError, match=r"metadata\['k'\]\[0\]"):
        firkin.dumps(1, metadata={"k": [value]})


def test_inspect_reads_no_arrays():
    data = bytearray(firkin.dumps(np.zeros(1000), compress="none", metadata={"a": 1}))
    data[100] = 1
    assert firkin.inspect(io.BytesIO(data)).metadata == {"a": 1}
    with pytest.raises(firkin.CorruptFileError):
        firkin.loads(data)


def test_importing_inspecting_and_auditing_import_no_library(saved):
    code = """
        import sys, firkin
        assert firkin.audit(sys.argv[1]).safe and firkin.inspect(sys.argv[1]).tree
        assert firkin.loads(firkin.dumps({"a": [1.5]})) == {"a": [1.5]}
        print(*(name for name in ("numpy", "scipy", "sklearn", "pandas") if name in sys.modules))
    """
    assert run_python(code, saved).split() == []


def test_another_process_predicts_the_same_bits_and_unpickles_nothing(saved):
    code = """
        import sys, firkin
        from sklearn_samples import X
        sys.addaudithook(lambda event, args: event == "pickle.find_class" and sys.exit(1))
        print(firkin.load(sys.argv[1]).predict_proba(X).tobytes().hex())
    """
    assert run_python(code, saved).strip() == fitted("Pipeline")[0].predict_proba(X).tobytes().hex()


def test_a_missing_package_is_named_with_the_version_that_was_used(saved):
    code = """
        import sys, firkin, firkin._provenance.installed
        sys.modules["sklearn"] = None
        firkin._provenance.installed.distribution = lambda name: None
        try:
            firkin.load(sys.argv[1])
        except firkin.IncompatibleError as error:
            print(error)
    """
    assert f"scikit-learn was {sklearn.__version__} and is not installed" in run_python(code, saved)


def test_the_inspect_command(saved):
    assert command("inspect", saved) == (0, f"{saved}: {firkin.inspect(saved)}\n", "")
    status, output, _ = command("inspect", "--json", "-", input=saved.read_bytes())
    report = json.loads(output)
    assert (status, report["environment"]) == (0, firkin.inspect(saved).environment)
    assert report["metadata"] == METADATA


def test_the_audit_command_drafts_a_trust_file(saved, tmp_path):
    custom, draft = tmp_path / "custom", tmp_path / "trust.txt"
    firkin.dump([user.Plain()], custom)
    assert command("audit", saved)[0] == 0
    status, output, _ = command("audit", "--json", "--write-trust", draft, saved, custom)
    assert status == 1
    assert [json.loads(line)["needs"][:1] for line in output.splitlines()] == [
        [],
        ["user_classes.Plain"],
    ]
    assert type(firkin.load(custom, trust=draft)[0]) is user.Plain
    assert command("audit", "--trust-file", draft, custom)[0] == 0
    assert command("audit", "--trust", "user_classes.Plain", custom)[0] == 0
    assert command("audit", "--write-trust", draft, custom)[0] == 2


def test_the_verify_command_goes_on_past_a_bad_file(saved, tmp_path):
    data = bytearray(saved.read_bytes())
    data[len(data) // 3] ^= 1
    (tmp_path / "flipped").write_bytes(data)
    (tmp_path / "cut").write_bytes(data[:-1])
    assert command("verify", saved)[0] == 0
    status, output, _ = command("verify", "--json", tmp_path / "flipped", tmp_path / "cut", saved)
    assert status == 1
    assert [json.loads(line)["intact"] for line in output.splitlines()] == [False, False, True]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((), "Subcommands"),
        (("inspect",), "file is required"),
        (("verify", "missing"), "missing: No such file"),
        (("verify", __file__), "not a firkin file"),
        (("audit", __file__), "not a firkin file"),
        (("inspect", "--limit", "size=1", "x"), "max_bytes"),
    ],
)
def test_wrong_use_and_unreadable_files_exit_with_2(args, message):
    status, output, errors = command(*args)
    assert (status, output) == (2, "")
    assert message in errors


def test_a_limit_on_the_command_line(saved):
    status, _, errors = command("audit", "--limit", "max_nodes=5", saved)
    assert (status, "max_nodes is 5" in errors) == (2, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("isnpect m", "firkin: there is no command 'isnpect'; there are inspect, diff,"),
        ("store lst s", "firkin store: there is no command 'lst'; there are put,"),
        ("env", "firkin env: file is required\nRun `firkin env --help` for more."),
    ],
)
def test_wrong_use_says_where_to_look(words, said):
    status, _, errors = command(*words.split())
    assert (status, errors[: len(said)]) == (2, said)


def test_help_shows_what_to_type():
    assert "--format {requirements,conda,dockerfile}\n" in command("env", "--help")[1]
