import copy
import io
import pickle
import runpy
import shutil
import types
import uuid
from datetime import datetime, timezone
from pathlib import Path

import fsspec
import joblib
import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

import firkin
from store_support import assert_holds, bytes_in, damage, packs_in, put_run, run_of, weights
from support import Reduces, assert_same

X, Y = load_iris(return_X_y=True)
FOREST = RandomForestClassifier(5, random_state=0).fit(X, Y)


@pytest.fixture(params=["folder", "url"])
def store(request, tmp_path):
    if request.param == "folder":
        yield firkin.Store(tmp_path / "store")
    else:
        url = f"memory://{uuid.uuid4().hex}"
        yield firkin.Store(url)
        fsspec.filesystem("memory").rm(url, recursive=True)


def test_versions_count_up_for_each_name_and_come_back(store):
    before = datetime.now(timezone.utc).replace(microsecond=0)
    assert store.put("forest", FOREST, {"owner": "ann"}, metrics={"auc": np.float32(0.5)}) == 1
    assert store.put("other", None) == 1
    assert store.put("forest", run_of(0)) == 2

    assert_same(store.get("forest", 1).predict_proba(X), FOREST.predict_proba(X))
    assert_same(store.get("forest"), run_of(0))
    assert_same(store.get("forest", np.int64(2), only="[1]"), run_of(0)[1])
    assert store.get("other") is None
    assert store.verify("forest", 1).status == "identical"
    info = store.info("forest", 1)
    assert info == store.list()[0]
    assert info.metadata == {"owner": "ann", "metrics": {"auc": 0.5}}
    assert info.metadata == store.inspect("forest", 1).metadata
    assert before <= info.created <= datetime.now(timezone.utc)


def test_a_version_needs_the_trust_that_a_file_needs(store):
    store.put("code", lambda x: x + 1)
    with pytest.raises(firkin.UntrustedError, match="'code'"):
        store.get("code")
    assert store.get("code", trust=store.audit("code").needs)(1) == 2


def test_what_is_absent_is_not_found_and_a_failed_put_adds_nothing(store, tmp_path):
    store.put("a", 1)
    with pytest.raises(firkin.UnsavableError):
        store.put("b", (row for row in ()))
    for chosen in [("b",), ("a", 2)]:
        for call in (store.get, store.info, store.inspect):
            with pytest.raises(firkin.NotFoundError, match=f"'{chosen[0]}'") as error:
                call(*chosen)
            assert str(error.value).count(": ") == 1
    with pytest.raises(KeyError):
        store.export("b", tmp_path / "absent")
    with pytest.raises(firkin.NotFoundError):
        firkin.Store(tmp_path / "absent", create=False)
    assert not (tmp_path / "absent").exists()


def test_export_gives_the_file_that_dump_would(store, tmp_path):
    store.put("forest", FOREST, {"run": 7})
    store.put("forest", "newer")
    store.export("forest", tmp_path / "out", version=1)
    store.export("forest", stream := io.BytesIO())

    assert (tmp_path / "out").read_bytes() == firkin.dumps(FOREST, metadata={"run": 7})
    assert stream.getvalue() == firkin.dumps("newer")


def test_existing_files_are_put_without_running_them(store, tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(FOREST))
    joblib.dump(FOREST, tmp_path / "b.joblib", compress=3)
    firkin.dump(FOREST, tmp_path / "c.firkin", metadata={"own": 1, "run": 0})
    with open(tmp_path / "a.pkl", "rb") as file:
        store.put("forest", file)
    store.put("forest", tmp_path / "b.joblib")
    store.put_file("forest", str(tmp_path / "c.firkin"), {"run": 3})
    store.put_file("trap", pickle.dumps(Reduces(shutil.rmtree, (str(tmp_path),))))

    for version in (1, 2, 3):
        assert_same(store.get("forest", version).predict_proba(X), FOREST.predict_proba(X))
    assert store.info("forest").metadata == {"own": 1, "run": 3}
    with pytest.raises(firkin.UntrustedError, match="rmtree"):
        store.get("trap")
    (tmp_path / "notes").write_text("# no model")
    with pytest.raises(firkin.CorruptFileError, match="notes"):
        store.put("notes", tmp_path / "notes")
    with pytest.warns(UserWarning, match="use put_file"):
        store.put("text", "a.pkl")


def test_equal_and_nearly_equal_arrays_cost_little(tmp_path):
    store, model = firkin.Store(tmp_path), [weights(0), weights(1)]
    store.put("a", model)
    first = bytes_in(tmp_path)
    store.put("b", model)
    assert bytes_in(tmp_path) - first < 2048
    model[1][::100] = 0
    store.put("a", model)
    assert store.info("a").added < first / 20
    assert_same(store.get("a"), model)


def test_remove_never_frees_a_number_and_gc_frees_only_what_is_unused(store):
    kept = {("run", put_run(store, "run", seed)): seed for seed in range(5)}
    store.put("large", weights(99, 500_000))

    assert store.remove("run", 5) == [5]
    assert store.remove("run", [1, 2, 5, 77]) == [1, 2]
    assert store.remove("run", []) == store.remove("absent") == []
    assert store.remove("large") == [1]
    assert store.gc().freed > 1_500_000
    assert store.gc().freed == 0
    assert put_run(store, "run", 4) == 6
    assert_holds(
        store, {("run", 3): 2, ("run", 4): 3, ("run", 6): 4}, kept.keys() - {("run", 3), ("run", 4)}
    )


@pytest.mark.parametrize("how", ["flip", "truncate", "delete"])
def test_damage_is_found_and_stays_with_its_version(tmp_path, how):
    store = firkin.Store(tmp_path)
    store.put("good", weights(0, 1000))
    before = packs_in(tmp_path)
    store.put("bad\x1b[2J", weights(1))
    damage((packs_in(tmp_path) - before).pop(), how)

    found = store.check()
    assert not found
    assert [each[:2] for each in found.damaged] == [("bad\x1b[2J", 1)]
    with pytest.raises(firkin.CorruptFileError) as error:
        store.get("bad\x1b[2J")
    assert "\x1b" not in f"{found}{error.value}"
    assert_same(store.get("good"), weights(0, 1000))
    store.put("the same again", weights(1))
    assert_same(store.get("bad\x1b[2J"), weights(1))
    store.gc()
    assert store.check()


NAMES = [
    "../x",
    "/etc/x",
    "..",
    "a/b",
    "A/B",
    "a\\b",
    "a\0b",
    "a",
    " a",
    "'; DROP TABLE x; --",
    "%",
    "_",
]
NAMES += ["\x1b]0;x\a", "\u202ex", "é", "e\u0301", "007", "7", "7.0", "🧀" * 256]


def test_names_are_text(tmp_path):
    store = firkin.Store(tmp_path / "in" / "store")
    for name in NAMES:
        assert store.put(name, [name], {name: name}) == 1

    assert [each.name for each in store.list()] == NAMES
    for name in NAMES:
        assert store.get(name) == [name]
        assert store.list(name) == store.list(where={name: name}) == [store.info(name)]
    paths = [path.relative_to(tmp_path / "in") for path in tmp_path.rglob("*") if path.is_file()]
    assert all(path.parts[0] == "store" and str(path).isascii() for path in paths)


@pytest.mark.parametrize(
    ("call", "error", "why"),
    [
        (lambda s: s.put("", 1), ValueError, "name"),
        (lambda s: s.put("x" * 1025, 1), ValueError, "1,?024"),
        (lambda s: s.put("\ud800", 1), ValueError, "not valid Unicode"),
        (lambda s: s.put(FOREST, "a"), TypeError, "name must be a str"),
        (lambda s: s.put("a", 1, [1]), TypeError, "metadata must be a dict"),
        (lambda s: s.put("a", 1, metrics={"auc": "high"}), TypeError, "single number"),
        (lambda s: s.put("a", 1, {"metrics": 1}, metrics={}), ValueError, "only one"),
        (lambda s: s.put("a", Path("m.pkl"), sign=False), ValueError, "not a file"),
        (lambda s: s.get("a", 0), ValueError, "at least 1"),
        (lambda s: s.get("a", "1"), TypeError, "whole number"),
        (lambda s: s.remove("a", "1"), TypeError, "whole number"),
        (lambda s: s.remove("a", False), TypeError, "whole number"),
        (lambda s: firkin.Store(None), TypeError, "folder or a URL"),
    ],
)
def test_wrong_arguments_are_named_and_change_nothing(tmp_path, call, error, why):
    store = firkin.Store(tmp_path)
    store.put("a", 1)
    with pytest.raises(error, match=why):
        call(store)
    assert len(store.list()) == 1


def test_a_copy_finds_its_store_from_anywhere_and_never_makes_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = firkin.Store("relative")
    monkeypatch.chdir("/")
    sent, saved = pickle.dumps(store), firkin.dumps(store)
    copies = [pickle.loads(sent), copy.deepcopy(store), firkin.loads(saved, trust=["firkin.Store"])]
    assert [each.put("a", 1) for each in copies] == [1, 2, 3]
    with pytest.raises(firkin.UntrustedError):
        firkin.loads(saved)

    shutil.rmtree(tmp_path / "relative")
    passed_on = pickle.loads(pickle.dumps(pickle.loads(sent)))
    with pytest.raises(firkin.NotFoundError):
        passed_on.put("a", 1)
    assert not (tmp_path / "relative").exists()


@pytest.mark.parametrize(
    ("url", "options"), [("memory://ann:swordfish@{}", None), ("memory://{}", {"key": "swordfish"})]
)
def test_credentials_go_to_a_worker_but_not_into_a_file(url, options):
    store = firkin.Store(url.format(uuid.uuid4().hex), storage_options=options)
    trainer = types.SimpleNamespace(store=store)
    with pytest.raises(firkin.UnsavableError, match=r"(?s)\.store.*credentials") as error:
        firkin.dumps(trainer)
    assert "swordfish" not in f"{store!r} {error.value}"
    assert firkin.clone(trainer).store.put("a", 1) == 1
    assert pickle.loads(pickle.dumps(store)).get("a") == 1


def test_a_file_system_with_no_conditional_write_can_only_be_read(tmp_path):
    firkin.Store(tmp_path / "old").put("a", 1)
    before = sorted(tmp_path.rglob("*"))
    store = firkin.Store(f"dir://old::file://{tmp_path}")

    assert store.get("a") == 1
    for call in (lambda: store.put("a", 2), lambda: firkin.Store(f"dir://new::file://{tmp_path}")):
        with pytest.raises(firkin.StorageError, match="two writers could overwrite each other"):
            call()
    assert sorted(tmp_path.rglob("*")) == before


def test_the_example_finds_its_best_run(tmp_path, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/store.py")["main"](str(tmp_path))
    store = firkin.Store(tmp_path)
    assert "check: 3 checked, 0 damaged" in capsys.readouterr().out
    assert [each.metrics["accuracy"] > 0.9 for each in store.list()] == [True] * 3
