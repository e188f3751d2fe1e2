import contextlib
import os
import pickle
import pty

import pytest

import firkin
from commands import firkin_command, json_lines
from store_support import damage, packs_in, weights
from support import assert_same

MODEL = {"w": weights(0)}


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(MODEL))


def store_json(*words, status=0, **options):
    code, out, err = firkin_command("store", *words, "--json", **options)
    assert code == status, err
    return json_lines(out)


def test_a_pickle_goes_through_every_command_without_python(tmp_path, monkeypatch):
    monkeypatch.setenv("FIRKIN_PYTHON", "/absent")
    [first] = store_json("put", "s", "churn", "m.pkl", "--metric", "auc=0.75")
    piped = {"input": firkin.dumps(MODEL)}
    [second] = store_json("put", "s", "churn", "-", "--metric", "auc=0.9", **piped)
    assert (first["version"], second["version"]) == (1, 2)
    assert second["added"] < 2048 < first["added"]

    assert store_json("list", "s") == [first, second]
    assert store_json("list", "s", "churn", "--where", "metrics.auc<0.8") == [first]
    assert store_json("list", "s", "--order-by", "metrics.auc", "--descending", "-n1") == [second]
    assert store_json("list", f"file://{tmp_path}/s", "absent") == []
    assert first.items() <= store_json("get", "s", "churn", "--version", "1")[0].items()
    assert store_json("export", "s", "churn", "out") == [{**second, "output": "out"}]
    assert store_json("get", "s", "churn", "--version", "1", "-o", "old")[0]["version"] == 1
    assert_same([firkin.load("out"), firkin.load("old")], [MODEL, MODEL])
    assert firkin.inspect("old").metadata == {"metrics": {"auc": 0.75}}

    assert store_json("remove", "s", "churn", "--version", "1")[0]["removed"] == [1]
    assert store_json("check", "s") == [{"ok": True, "versions": 1, "damaged": [], "problems": []}]
    assert store_json("remove", "s", "churn", "--version", "1", status=1)[0]["removed"] == []
    assert store_json("remove", "s", "churn", "--all")[0]["removed"] == [2]
    assert store_json("gc", "s")[0]["bytes_removed"] > 100_000
    assert packs_in("s") == set()


def test_export_writes_to_a_pipe_but_not_to_a_terminal():
    firkin.Store("s").put("a", MODEL)
    words = ["store", "export", "s", "a", "-"]
    with open("out", "wb") as file:
        assert firkin_command(*words, stdout=file)[0] == 0
    assert_same(firkin.load("out"), MODEL)
    with open("/dev/full", "wb") as full:
        assert firkin_command(*words, stdout=full)[::2] == (
            2,
            "firkin: standard output: No space left on device\n",
        )
    with contextlib.ExitStack() as stack:
        ends = pty.openpty()
        for end in ends:
            stack.callback(os.close, end)
        assert firkin_command(*words, stdout=ends[1])[0] == 2


def test_a_damaged_file_is_named_and_not_stored(tmp_path):
    damage(tmp_path / "m.pkl", "truncate")
    status, _, err = firkin_command("store", "put", "s", "a", "m.pkl")
    assert (status, firkin.Store("s").list()) == (2, [])
    assert "m.pkl: the pickle is truncated" in err


def test_metadata_is_json_or_else_text():
    given = ["depth=3", "lr=1e-3", "ok=true", "id=007", "commit=1234e56", 'python="3.10"', "eq=a=b"]
    given += ["none=", '{"tags": ["a"]}']
    words = [word for each in given for word in ("--metadata", each)]
    store_json("put", "s", "a", "m.pkl", *words, "--metric", "loss=NaN", "--metric", "n=-2")

    expected = {"depth": 3, "lr": 0.001, "ok": True, "id": "007", "commit": "1234e56"}
    expected |= {"python": "3.10", "eq": "a=b", "none": "", "tags": ["a"]}
    assert firkin.Store("s").info("a").metadata == expected | {"metrics": {"loss": "nan", "n": -2}}


def test_the_table_shows_what_was_asked_about():
    firkin.Store("s").put("churn", 1, {"notes": "x" * 500}, metrics={"auc": 0.875})
    header, row = firkin_command("store", "list", "s", "--order-by", "metrics.auc")[1].splitlines()
    assert header.index("metrics.auc") == row.index("0.875")
    assert row.split()[:2] == ["churn", "1"]


def test_damage_is_status_1_and_names_cannot_reach_the_terminal():
    name = "../\x1b[2J\x9b\u202e\nx"
    shown = [firkin_command("store", "put", "s", name, "m.pkl", "--metadata", f"{name}={name}")]
    shown += [
        firkin_command("store", "get", "s", name, *more) for more in ([], ["out"], ["--json"])
    ]
    shown.append(firkin_command("store", "list", "s", "--order-by", name))
    assert store_json("list", "s")[0]["name"] == name
    damage(packs_in("s").pop(), "flip")
    shown.append(firkin_command("store", "check", "s"))
    assert store_json("check", "s", status=1)[0]["damaged"][0]["name"] == name
    shown.append(firkin_command("store", "export", "s", name, "damaged"))
    shown += [firkin_command("store", "remove", "s", name, "--all") for _ in range(2)]
    shown.append(firkin_command("store", "get", "s", name))
    shown.append(firkin_command("store", "gc", "s", name))

    assert [status for status, _, _ in shown] == [0, 0, 0, 0, 0, 1, 2, 0, 1, 2, 2]
    for _, out, err in shown:
        assert all(line.isprintable() and line[:1] != "x" for line in (out + err).split("\n"))
    assert sorted(os.listdir()) == ["m.pkl", "out", "s"]


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("list new", "new: "),
        ("gc new", "new: "),
        ("put new a absent", "absent: No such file"),
        ("put new a /dev/null", "empty"),
        ("put new a m.pkl --metric auc=high", "is not a number"),
        ("put new a m.pkl --metadata owner", "KEY=VALUE"),
        ("put new a m.pkl --metadata {owner}", "JSON is not valid"),
        ("put m.pkl a m.pkl", "m.pkl"),
        ("get s b", "'b'"),
        ("get s a --version 0", "--version"),
        ("get s a --version -1", "--version"),
        ("export s a - --json", "Name a file"),
        ("list s --where auc", "is not a condition"),
        ("remove s a", "--all"),
        ("remove s a --all --version 1", "excludes"),
        ("gc s memory://ann:swordfish@m?key=swordfish", "not expected"),
        ("", "subcommand"),
    ],
)
def test_wrong_use_is_status_2_and_changes_nothing(words, why):
    firkin.Store("s").put("a", 1)
    status, out, err = firkin_command("store", *words.split())
    assert (status, out) == (2, "")
    assert why in err
    assert "swordfish" not in err
    assert sorted(os.listdir()) == ["m.pkl", "s"]
    assert len(firkin.Store("s").list()) == 1
