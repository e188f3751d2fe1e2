"""Files and stores of format version 1, which every later release must read."""

import hashlib
import io
import re
import shutil
import sys

import numpy as np
import pytest

import firkin
import golden_values
import pandas_samples
import reference_reader
import scipy_samples
from container import DESCRIPTION, GRAPH, Chunk, join, split, with_section
from golden_values import FOLDER, ROWS
from sklearn_samples import ESTIMATORS, data_for, make, outputs
from support import assert_same, load_trusted

pytestmark = pytest.mark.filterwarnings("ignore")
MODELS = list(golden_values.models())


def golden(name):
    return FOLDER / f"{name}.firkin"


def reference(name):
    return reference_reader.File(golden(name).read_bytes())


def test_no_golden_file_has_changed():
    listed = dict(
        line.split("  ")[::-1] for line in (FOLDER / "SHA256SUMS").read_text().splitlines()
    )
    files = [it for it in FOLDER.rglob("*") if it.is_file() and it.name != "SHA256SUMS"]
    found = {
        str(it.relative_to(FOLDER)): hashlib.sha256(it.read_bytes()).hexdigest() for it in files
    }
    assert found == listed


def test_they_use_every_feature_of_the_format():
    seen = set().union(*(reference(file.stem).seen for file in FOLDER.glob("*.firkin")))
    wanted = {*reference_reader.KINDS, *(("section", kind) for kind in (1, 2, 3, 128, 129))}
    counts = {"codec": 7, "filter": 4, "plane": 4, "object": 5, "code": 5, "array": 2}
    wanted |= {(name, number) for name, count in counts.items() for number in range(count)}
    assert wanted - seen == set()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("plain", golden_values.plain),
        ("uncompressed", golden_values.plain),
        ("arrays", golden_values.arrays),
    ],
)
def test_both_readers_find_the_values(name, make):
    assert_same(firkin.load(golden(name)), make())
    assert_same(reference_reader.plain(reference(name).root), make())


def test_the_reference_reader_also_reads_what_is_written_today():
    for compress in ("auto", "max", "none"):
        model = [golden_values.plain(), golden_values.arrays()]
        data = firkin.dumps(model, compress=compress)
        assert_same(reference_reader.plain(reference_reader.File(data).root), model)


def test_the_example_in_the_specification_is_a_file():
    example = (FOLDER.parents[1] / "docs/format.md").read_text().rpartition("```text\n")[2]
    lines = [re.match(r"(?:[0-9a-f]{2} +)*", line)[0] for line in example.splitlines()]
    parts = [bytes.fromhex(line) for line in lines]
    parts[5] = b'{"environment":{},"metadata":{}}'
    data = b"".join(parts)
    assert (
        firkin.loads(data)
        == reference_reader.plain(reference_reader.File(data).root)
        == {"a": [1, "a"]}
    )


def test_objects():
    loaded = firkin.load(golden("objects"))
    assert_same(loaded, golden_values.objects())
    assert loaded["loop"][0] is loaded["loop"]
    assert np.shares_memory(*loaded["views"][:2])
    assert not loaded["views"][2].flags.writeable


def test_code_and_its_digests():
    needs = firkin.audit(golden("code")).needs
    digests = "".join(sorted(need for need in needs if need.startswith("sha256:")))
    # A trust file must go on working, so the digests are frozen too.
    assert hashlib.sha256(digests.encode()).hexdigest()[:16] == "78bd62fc95039d78"
    method, closure, member = (
        firkin.load(golden("code"), trust=needs, only=f"[{i}]") for i in range(3)
    )
    assert (method(1.3), closure(2), member.name) == (8, 6, "FIT")
    if sys.version_info[:2] == (3, 11):
        assert load_trusted(golden("code"))[3]() == 5


def test_runtime_objects():
    lock, event, waiting = firkin.load(golden("runtime"))
    assert (lock.acquire(False), event.is_set(), waiting.maxsize, waiting.get()) == (
        True,
        False,
        4,
        "job",
    )


def test_a_signature_and_provenance():
    found = firkin.inspect(golden("signed"))
    assert found.provenance["data"]["fingerprint"] == firkin.fingerprint(ROWS)
    assert firkin.load(golden("signed"), trust=[found.signer])[0]() == 7


@pytest.mark.parametrize("name", [*MODELS, "wide_forest"])
def test_a_model_gives_the_answers_that_are_stored_with_it(name):
    (check,) = reference_reader.plain(reference(name).sample.root)
    (wanted,) = check["outputs"]["predict"]
    for model in (firkin.load(golden(name), verify=True), firkin.Predictor(golden(name))):
        np.testing.assert_allclose(model.predict(check["rows"]), wanted, 1e-12)


@pytest.mark.parametrize("name", [*MODELS[:5], *golden_values.wide_forests(), "short_tree"])
def test_both_readers_decode_the_same_trees(name, tmp_path):
    """The store keeps what firkin decoded, and an uncompressed export shows it."""
    store = firkin.Store(tmp_path)
    store.export("m", out := io.BytesIO(), store.put_file("m", golden(name)), compress="none")
    ours, theirs = reference(name), reference_reader.File(out.getvalue())
    assert {("codec", each) for each in (3, 4, 5, 6)} & ours.seen
    assert [(it.kind, it.value) for it in ours.nodes if isinstance(it.value, bytes)] == [
        (it.kind, it.value) for it in theirs.nodes if isinstance(it.value, bytes)
    ]


def test_a_tree_with_the_nodes_of_older_releases():
    tree = firkin.load(golden("short_tree"))
    assert (tree.predict(ROWS) == golden_values.LABELS).all()


def test_every_estimator_still_loads_and_answers():
    models = firkin.load(golden("estimators"))
    assert len(models) > 200
    for name in models.keys() & ESTIMATORS.keys():
        assert type(models[name]).__name__.endswith(name)
        outputs(models[name], data_for(make(name))[0])


def test_pandas_and_scipy():
    loaded, today = firkin.load(golden("pandas")), pandas_samples.everything()
    assert len(loaded.keys() & today.keys()) > 100
    for name in loaded.keys() & today.keys():
        pandas_samples.assert_identical(loaded[name], today[name])
    curves = firkin.load(golden("scipy"))
    for old, new in zip(curves, scipy_samples.curves(), strict=False):
        old, new = (each[0] if isinstance(each, tuple) else each for each in (old, new))
        np.testing.assert_allclose(old(scipy_samples.X), new(scipy_samples.X), 1e-6)


def test_the_store_reads_and_takes_more(tmp_path):
    store = firkin.Store(shutil.copytree(FOLDER / "store", tmp_path / "store"))
    listed = [(each.name, each.version) for each in store.list()]
    assert listed == [("net", 1), ("net", 3), ("net", 4), ("kept", 1), ("größe", 1)]
    assert store.put("net", golden_values.stored(4), {"step": 4}) == 5
    for _ in range(2):
        assert store.check()
        for each in store.list("net"):
            assert_same(store.get("net", each.version), golden_values.stored(each.metadata["step"]))
        assert_same(store.get("größe"), golden_values.plain())
        assert store.audit("net", 4).signer == store.audit("kept").signer is not None
        store.gc()


def test_the_checkpoints_go_on(tmp_path):
    folder = shutil.copytree(FOLDER / "checkpoints", tmp_path / "run")
    with firkin.Checkpoints(folder, monitor="loss") as run:
        assert (run.steps(), run.restore("best"), run.restore("latest")) == (
            [1, 2],
            {"step": 1},
            {"step": 2},
        )
        run.save(3, {"step": 3}, {"loss": 0.5})
        assert run.restore("best") == {"step": 3}


def test_a_later_releases_optional_section_is_passed_over_and_any_other_is_refused():
    data = golden("uncompressed").read_bytes()
    assert_same(firkin.loads(with_section(data, 200, [Chunk(b"new")])), golden_values.plain())
    for newer in (
        with_section(data, 4, [Chunk(b"new")]),
        with_section(data, GRAPH, [Chunk(b"x", 7, 0, 1)]),
    ):
        with pytest.raises(firkin.IncompatibleError, match=r"Upgrade|newer"):
            firkin.loads(newer)
    with pytest.raises(firkin.CorruptFileError):
        firkin.loads(join([each for each in split(data) if each[0] != DESCRIPTION]))
