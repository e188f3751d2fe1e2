"""Models that real old scikit-learn releases saved give the answers that they gave then.

tests/compat has the generator, and `./dev compat` runs all of its models.
"""

import json

import datasets
import environments
import fixtures
import numpy as np
import outputs
import pytest
import verdicts
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import firkin

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return fixtures.unpack(tmp_path_factory.mktemp("old_models"))


def entries(corpus, release="*", name="*"):
    for path in sorted(corpus.glob(f"{release}/*.{name}.json")):
        for entry in json.loads(path.read_text()):
            yield {**entry, "path": path.parent / entry["file"], "release": path.parent.name}


def old(corpus, release, case):
    """The loaded model, and its training data."""
    found = entries(corpus, release, case.partition("(")[0])
    entry = next(each for each in found if each["case"] == case)
    return firkin.load(entry["path"]), datasets.dataset(entry["data"])


@pytest.mark.parametrize("series", ["0", "1"])
def test_old_models_answer_as_they_did_and_are_whole(corpus, series):
    releases = [release for release in environments.RELEASES if release.startswith(series)]
    results, done = fixtures.checked(corpus, "-r", *releases)
    recorded = [entry for entry in entries(corpus) if entry["release"] in releases]
    expected = {(entry["release"], entry["case"]): entry["expected"] for entry in recorded}
    assert {release for release, _ in expected} == set(releases)
    assert fixtures.statuses(results) == expected, done.stdout


def test_old_models_answer_natively_as_they_did_or_are_refused(corpus):
    found = [(each, verdicts.judge_natively(each["path"], each)) for each in entries(corpus)]
    bad = [
        (each["release"], each["case"], it.detail)
        for each, it in found
        if it.status in ("wrong", "broken")
    ]
    assert bad == []
    assert sum(it.status == "agree" for _, it in found) > len(found) / 2


def test_the_checker_reports_a_changed_answer_and_an_unreadable_file(corpus, tmp_path):
    entry = next(each for each in entries(corpus, "1.8", "BayesianRidge"))
    entry["outputs"][0]["result"]["values"][3] *= 1.0001
    folder = tmp_path / "corpus" / "1.8"
    folder.mkdir(parents=True)
    (folder / entry["file"]).write_bytes(entry.pop("path").read_bytes())
    listing = [entry, {**entry, "file": "missing.pkl"}]
    (folder / "linear_model.BayesianRidge.json").write_text(json.dumps(listing))
    results, done = fixtures.checked(folder.parent)
    assert [result["status"] for result in results] == ["wrong", "broken"]
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("got", "want"),
    [([np.nan], [0.5]), ([0.5], [np.nan]), ([-708.0], [-np.inf]), ([b"a"], ["a"]), ([[1]], [1])],
)
def test_the_comparison_lets_only_rounding_pass(got, want):
    assert outputs.difference(outputs.plain(np.array(got)), outputs.plain(np.array(want)))
    assert not outputs.difference(outputs.plain(np.array(want)), outputs.plain(np.array(want)))


@pytest.mark.parametrize(
    "case",
    [
        "LogisticRegression(solver='liblinear') @ classes",
        "LogisticRegression(solver='liblinear', class_weight='balanced')",
        "LogisticRegression(solver='lbfgs', multi_class='ovr', "
        "class_weight={2: 1.0, 5: 3.0, 7: 0.5})",
        "LogisticRegressionCV(cv=2, solver='liblinear') @ classes",
        "PassiveAggressiveRegressor(C=0.01, shuffle=False) @ real",
    ],
)
@pytest.mark.parametrize("cloned", [False, True])
def test_training_again_gives_the_weights_that_the_old_release_found(corpus, case, cloned):
    model, data = old(corpus, "0.24", case)
    weights = model.coef_.copy()
    again = data.fit(clone(model) if cloned else model)
    np.testing.assert_allclose(again.coef_, weights, atol=5e-3)


def test_a_two_class_softmax_has_sound_probabilities_after_training_again(corpus):
    case = "LogisticRegression(solver='lbfgs', multi_class='multinomial') @ binary"
    model, data = old(corpus, "1.7", case)
    plain = data.fit(LogisticRegression(**model.get_params()))
    rows = data.unseen(8)
    np.testing.assert_allclose(data.fit(model).predict_proba(rows), plain.predict_proba(rows))


def test_a_model_that_today_s_class_can_express_stays_that_class(corpus):
    case = "LogisticRegression(solver='lbfgs', multi_class='multinomial') @ binary"
    model, data = old(corpus, "0.19", case)
    assert type(model) is LogisticRegression
    with pytest.raises(ValueError, match="expecting 4 features"):
        model.predict(data.unseen(8)[:, :3])
