"""What a Predictor opens, refuses and promises."""

import contextlib
import copy
import io
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import NMF
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import RadiusNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import firkin
from commands import firkin_command, json_lines
from predictor_spaces import SPACES
from predictor_support import FULL, assert_agrees, methods_of, native, people
from sklearn_samples import LABELS, TARGET, TEXTS, X, fitted
from support import quiet, run_python

pytestmark = pytest.mark.filterwarnings("ignore")


class Mine(Ridge):
    def predict(self, X):
        return -super().predict(X)


def test_it_opens_every_kind_of_file_and_imports_no_library(tmp_path):
    model, _ = fitted("Pipeline")
    firkin.dump(model, tmp_path / "a")
    joblib.dump(model, tmp_path / "b", compress=3)
    (tmp_path / "c").write_bytes(pickle.dumps(model))
    code = """
        import sys, firkin
        print([firkin.Predictor(path).predict([[1, 2, 3, 4, 5]]).item() for path in sys.argv[1:]])
        print({"sklearn", "scipy", "pandas", "joblib"} & set(sys.modules))
    """
    expected = [model.predict([[1, 2, 3, 4, 5]]).item()] * 3
    assert run_python(code, *sorted(tmp_path.iterdir())) == f"{expected}\nset()\n"
    assert_agrees(model, X, predictor=firkin.Predictor(io.BytesIO(pickle.dumps(model))))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(NMF(2), Ridge()), r"model.steps\[0\]\[1\]: NMF has no native form"),
        (
            ColumnTransformer([("a", FunctionTransformer(lambda x: x), [0])]),
            r"model.transformers_\[0\]\[1\]: its function has no native form",
        ),
        (make_pipeline(Mine()), r"model.steps\[0\]\[1\]: .*Mine has no native form"),
        (DummyClassifier(strategy="uniform"), "model: its answers are random"),
        (
            RadiusNeighborsClassifier(algorithm="brute", p=1, outlier_label="most_frequent"),
            "misreads its outlier_label",
        ),
        (SVC(kernel=np.inner), "model: its kernel is a function"),
    ],
)
def test_a_step_with_no_native_form_is_refused_by_its_path_and_nothing_runs(model, message):
    data = firkin.dumps(model.fit(X, LABELS))
    native(Ridge().fit(X, TARGET))
    with quiet(), pytest.raises(firkin.UnsupportedError, match=message):
        firkin.Predictor(data)


def test_a_method_that_an_instance_replaces_is_not_passed_over():
    model = Ridge().fit(X, TARGET)
    model.predict = np.sin
    with pytest.raises(firkin.UnsupportedError, match="its attribute predict hides"):
        native(model)


def test_an_attribute_that_is_too_short_is_damage():
    model = RadiusNeighborsClassifier(outlier_label="most_frequent").fit(X, LABELS)
    model.outlier_label_ = []
    with pytest.raises(firkin.CorruptFileError, match="model cannot exist: one of its attributes"):
        native(model)


def test_a_model_within_a_dict():
    model = Ridge().fit(X, TARGET)
    data = firkin.dumps({"notes": "hello", "model": model, "other": NMF(2).fit(X)})
    with pytest.raises(firkin.UnsupportedError, match=r"""only="\['model'\]" """):
        firkin.Predictor(data)
    with pytest.raises(firkin.UnsupportedError, match=r"with model\['other'\]: NMF"):
        firkin.Predictor(data, only="['other']")
    assert_agrees(model, X, predictor=firkin.Predictor(data, only="['model']"))


@pytest.mark.parametrize(
    "labels",
    [[True, False], [2**62 + 1, 2**62], [1.0, 3.0], ["b", "é"], np.array(["b", "a"], object)],
)
def test_labels_come_back_as_they_were(labels):
    model = LogisticRegression().fit(X, np.asarray(labels)[LABELS % 2])
    predictor = native(model)
    for ours, theirs in [
        (predictor.classes_, model.classes_),
        (predictor.predict(X), model.predict(X)),
    ]:
        assert repr(ours.tolist()) == repr(theirs.tolist())


def test_arrays_of_any_type_and_layout():
    model, _ = fitted("RandomForestRegressor")
    predictor = native(model)
    forms = [X.astype(each) for each in (int, np.uint8, bool, np.float16, ">f8", object)]
    forms += [np.asfortranarray(X), X[::-2], np.repeat(X, 2, 1)[:, ::2], X.tolist()]
    forms += [each(X) for each in (sp.csc_matrix, sp.coo_array, sp.csr_array, sp.lil_matrix)]
    for form in forms:
        np.testing.assert_array_equal(predictor.predict(form), model.predict(form))
    unsorted = sp.csr_matrix(([1.0, 2, 3], [4, 0, 4], [0, 3]), (1, 5))
    assert predictor.predict(unsorted) == model.predict([[2, 0, 0, 0, 4]])
    unsorted.indices[0] = 5
    with pytest.raises(ValueError, match="beyond its columns"):
        predictor.predict(unsorted)


def test_it_has_only_what_its_model_has_and_never_changes():
    predictor = native(Ridge().fit(X, TARGET))
    assert (predictor.n_features_in_, hasattr(predictor, "classes_")) == (5, False)
    with pytest.raises(AttributeError, match="this model has no predict_proba; it has predict"):
        predictor.predict_proba(X)
    with pytest.raises(AttributeError, match="cannot be changed"):
        predictor.predict = None
    with pytest.raises(TypeError, match="open its file in each process"):
        pickle.dumps(predictor)


def test_threads_share_one():
    model = make_pipeline(CountVectorizer(token_pattern=r"[a-z]+"), SVC()).fit(TEXTS, LABELS)
    predictor, texts = native(model), TEXTS * 30
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(predictor.decision_function, [texts] * 16):
            np.testing.assert_allclose(found, model.decision_function(texts), 1e-9)


def test_the_first_bad_row_is_the_one_that_is_named():
    predictor = native(SVC().fit(X, LABELS), threads=4)
    rows = np.tile(X, (200, 1))
    rows[7000:, 3] = np.nan
    with pytest.raises(
        firkin.InputError, match="row 7000, column 3: SVC cannot take a missing"
    ) as caught:
        predictor.predict(rows)
    assert caught.value.row == 7000


@pytest.fixture
def other_answers(monkeypatch):
    """A file whose stored outputs are not its model's."""
    predict = Ridge.predict
    with monkeypatch.context() as patch:
        patch.setattr(Ridge, "predict", lambda self, X: predict(self, X) * 1.001)
        return firkin.dumps([Ridge().fit(X, TARGET)], sample=X)


def test_stored_rows_are_replayed_when_it_is_made(other_answers):
    with pytest.raises(firkin.PredictionMismatchError, match=r"model\[0\].predict differs beyond"):
        firkin.Predictor(other_answers, only="model[0]")
    assert firkin.Predictor(other_answers, only="[0]", verify=False).predict(X).shape == (60,)


def test_the_verify_command_needs_no_python(other_answers, tmp_path):
    frame = people(0).drop(columns="id").astype({"town": "category", "rooms": "Int64"})
    parts = [("note", CountVectorizer(), "note"), ("rest", "passthrough", ["town", "weight"])]
    saved = {
        "made_up": firkin.dumps(
            {name: fitted(name)[0] for name in ("SVC", "PCA", "TfidfVectorizer")}
        ),
        "sparse": firkin.dumps(fitted("RandomForestClassifier")[0], sample=sp.csr_matrix(X)),
        "frame": firkin.dumps(
            ColumnTransformer(parts, sparse_threshold=0).fit(frame), sample=frame
        ),
        "other": other_answers,
        "python_only": firkin.dumps(NMF(2).fit(X)),
    }
    for name, data in saved.items():
        (tmp_path / name).write_bytes(data)
    status, output, _ = firkin_command(
        "verify", "--json", *saved, cwd=tmp_path, env={"FIRKIN_PYTHON": "absent"}
    )
    found = [(each["status"], each.get("replayed")) for each in json_lines(output)]
    assert found[0] in (("identical", "native"), ("rounding", "native"))
    assert found[1:] == [
        *[("identical", "native")] * 2,
        ("different", "native"),
        ("unchecked", None),
    ]
    assert status == 1


def parts_of(model):
    """Each estimator within it, and itself."""
    pending = [model]
    while pending:
        each = pending.pop()
        if isinstance(each, list | tuple):
            pending += each
        elif type(each).__module__.startswith("sklearn") and getattr(each, "__dict__", None):
            yield each
            pending += vars(each).values()


def spoiled(value, dice):
    others = [None, -1, 0, 2**31 - 1, np.nan, "text", [], np.zeros((0, 3)), np.ones((2, 2)), [1, 2]]
    if isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "fi":
        others += [
            value[:-1],
            value[..., :-1],
            value.T,
            -value,
            value * 1000,
            value[:0],
            value[None],
        ] * 3
    if isinstance(value, list):
        others += [value[:-1], value * 2, value[::-1]] * 3
    return dice.choice(others)


@pytest.mark.parametrize("name", SPACES)
def test_a_spoiled_model_is_refused_or_runs_within_bounds(name):
    """The audit does not stand before a Predictor. The sanitizers run this too."""
    sound, (rows, *_) = fitted(name)
    dice = random.Random(name)
    for _ in range(600 if FULL else 25):
        model = copy.deepcopy(sound)
        part = dice.choice([model, dice.choice(list(parts_of(model)))])
        learned = [key for key in vars(part) if "_" in (key[0], key[-1])]
        key = dice.choice(learned * 3 + list(vars(part)))
        vars(part)[key] = spoiled(vars(part)[key], dice)
        with contextlib.suppress(firkin.Error):
            predictor = firkin.Predictor(
                pickle.dumps(model), limits=firkin.Limits(max_bytes=1 << 26)
            )
            for method in methods_of(predictor):
                assert getattr(predictor, method)(rows).shape[0] == len(rows)


def test_a_model_of_an_unknown_release_runs_only_once_its_stored_answers_agree(monkeypatch):
    model, (rows, *_) = fitted("Ridge")
    monkeypatch.setattr("sklearn.base.__version__", "1.99.0")
    checked, unchecked = (firkin.dumps(model, sample=it) for it in (rows, False))
    np.testing.assert_allclose(firkin.Predictor(checked).predict(rows), model.predict(rows))
    with pytest.raises(firkin.UnsupportedError, match=r"scikit-learn 1\.99.*Upgrade firkin"):
        firkin.Predictor(unchecked)
