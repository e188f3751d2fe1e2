"""Whether and how a model is migrated. Real old files are in the compatibility tests."""

import io
import json
import pickle
import pickletools
import warnings
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KDTree
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import firkin
from firkin._names import resolve
from firkin.compat import Kept
from sklearn_samples import LABELS, X
from support import Reduces, assert_same, command, run_python

pytestmark = pytest.mark.filterwarnings("error::firkin.MigrationWarning")
ROOT = Path(__file__).parents[2]


class OwnTree(DecisionTreeClassifier):
    pass


class OwnMachine(SVC):
    pass


def tree():
    return DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, LABELS)


def stating(model, version, without=(), **attributes):
    """Pickles as `model`, but with that version, or with none."""
    state = {**vars(model), **attributes, "_sklearn_version": version}
    state = {key: value for key, value in state.items() if key not in without}
    if version is None:
        del state["_sklearn_version"]
    return Reduces(_new, (type(model),), state)


def _new(cls):
    raise AssertionError("a pickle's functions are never called")


def pickled(obj):
    """`_new` stands for `copyreg.__newobj__`, which pickle only lets an instance use for itself."""
    data = pickletools.optimize(pickle.dumps(obj, 2))
    return data.replace(f"{__name__}\n_new\n".encode(), b"copyreg\n__newobj__\n")


def with_counts(model):
    """The state of its tree as before 1.4, with each class's weight where its share now is."""
    maker, args, state = model.tree_.__reduce__()
    counts = state["values"] * model.tree_.weighted_n_node_samples[:, None, None]
    return Reduces(maker, args, {**state, "values": counts})


def as_in_1_3(model, version="1.3.2"):
    return stating(model, version, without=["monotonic_cst"], tree_=with_counts(model))


def test_a_model_of_the_installed_release_is_left_alone():
    model = RandomForestClassifier(3).fit(X, LABELS)
    assert_same(firkin.loads(pickle.dumps(model)), model)


def test_another_fix_of_the_installed_release_loads_in_silence():
    version = ".".join(sklearn.__version__.split(".")[:2]) + ".99"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_same(firkin.loads(pickled(stating(tree(), version))), tree())


def test_an_old_pickle_warns_once_that_it_was_migrated_and_is_unchecked():
    with pytest.warns(firkin.MigrationWarning) as caught:
        loaded = firkin.loads(pickled([as_in_1_3(tree()), as_in_1_3(tree())]))
    (warning,) = caught
    assert f"from scikit-learn 1.3.2 to {sklearn.__version__}" in str(warning.message)
    assert "unchecked" in str(warning.message)
    assert warning.filename == __file__
    np.testing.assert_allclose(loaded[1].predict_proba(X), tree().predict_proba(X))


def test_each_estimator_is_migrated_from_its_own_release():
    with pytest.warns(firkin.MigrationWarning):
        new, old = firkin.loads(pickled([tree(), as_in_1_3(tree())]))
    assert_same(new, tree())
    np.testing.assert_allclose(old.predict_proba(X), tree().predict_proba(X))


def test_a_part_that_is_also_held_elsewhere_is_not_changed_there():
    model = tree()
    counts = with_counts(model)
    values = counts.reduced[2]["values"]
    old = stating(model, "1.3.2", without=["monotonic_cst"], tree_=counts)
    with pytest.warns(firkin.MigrationWarning):
        loaded, held = firkin.loads(pickled([old, values]))
    np.testing.assert_array_equal(held, values)
    np.testing.assert_allclose(loaded.tree_.value, model.tree_.value)


def test_an_integer_that_stood_for_a_bool_does_not_stop_a_refit():
    with pytest.warns(firkin.MigrationWarning):
        loaded = firkin.loads(pickled(stating(SVC(), "1.3.2", shrinking=0, probability=False)))
    assert loaded.fit(X, LABELS).shrinking is False


def test_a_part_that_is_loaded_alone_is_migrated():
    with pytest.warns(firkin.MigrationWarning):
        loaded = firkin.loads(pickled({"a": 1, "b": as_in_1_3(tree())}), only="['b']")
    np.testing.assert_allclose(loaded.predict_proba(X), tree().predict_proba(X))


@pytest.mark.parametrize(
    ("version", "reason"),
    [
        (None, "from before 0.18"),
        ("0.17.1", "from 0.18 on"),
        ("1.4.dev0", "development build"),
        ("99.1.0", "no stored predictions"),
        ("soon", "not a version"),
        (7, "not a version"),
    ],
)
def test_a_release_that_firkin_cannot_be_sure_of_is_refused(version, reason):
    data = pickled({"churn": stating(tree(), version)})
    for read in (firkin.loads, lambda data: firkin.audit(io.BytesIO(data))):
        with pytest.raises(firkin.IncompatibleError, match=reason) as caught:
            read(data)
        assert "model['churn']" in str(caught.value)
        assert f"under scikit-learn {sklearn.__version__}" in str(caught.value)
        assert "train it again" in str(caught.value)


def test_an_object_that_is_not_as_its_release_saves_one_is_refused():
    with pytest.raises(firkin.IncompatibleError, match="not as that release saves one"):
        firkin.loads(pickled(stating(tree(), "1.3.2", tree_="felled")))


def test_an_object_with_no_owner_needs_no_release():
    loaded = firkin.loads(pickle.dumps(KDTree(X)))
    assert_same(loaded.query(X, 3), KDTree(X).query(X, 3))


def test_a_newer_installed_release_gets_the_known_steps_and_a_warning(monkeypatch):
    scaler = MaxAbsScaler().fit(X)
    del scaler.clip
    monkeypatch.setattr(sklearn.base, "__version__", "1.7.0")
    data = pickle.dumps(scaler)
    monkeypatch.setattr(sklearn, "__version__", "99.1.0")
    monkeypatch.setattr(sklearn.base, "__version__", "99.1.0")
    with pytest.warns(firkin.MigrationWarning, match="knows the changes only up to"):
        assert firkin.loads(data).clip is False


def test_a_file_of_a_newer_release_loads_only_if_its_predictions_are_replayed(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "99.1.0")
        checked, unchecked = firkin.dumps(tree()), firkin.dumps(tree(), sample=False)
    assert_same(firkin.loads(checked), tree())
    for data, verify in ((unchecked, "auto"), (checked, False)):
        with pytest.raises(firkin.IncompatibleError, match="no stored predictions"):
            firkin.loads(data, verify=verify)


def test_the_command_audits_the_migrated_model(tmp_path):
    path = tmp_path / "old.pkl"
    old = stating(tree(), "0.22.1", without=["n_features_in_"], n_features_=X.shape[1])
    path.write_bytes(pickled(old).replace(b"sklearn.tree._classes", b"sklearn.tree.tree"))
    assert command("audit", path)[0] == 0


def test_an_audit_does_not_import_scikit_learn(tmp_path):
    path = tmp_path / "old.pkl"
    path.write_bytes(pickled(as_in_1_3(tree())))
    script = "import sys, firkin; print(firkin.audit(sys.argv[1]).safe, 'sklearn' in sys.modules)"
    assert run_python(script, path) == "True False\n"


@pytest.mark.parametrize("trust", [OwnTree, f"{__name__}.OwnTree"], ids=["live", "name"])
@pytest.mark.parametrize("beside", [[], [stating(SVC(), "1.3.2")]], ids=["alone", "dated"])
def test_a_trusted_subclass_is_migrated_like_its_base(trust, beside):
    model = OwnTree(max_depth=2, random_state=0).fit(X, LABELS)
    with pytest.warns(firkin.MigrationWarning):
        loaded = firkin.loads(pickled([as_in_1_3(model, None), *beside]), trust=[trust])[0]
    assert type(loaded) is OwnTree
    assert vars(loaded).keys() == vars(model).keys()
    np.testing.assert_allclose(loaded.predict_proba(X), model.predict_proba(X))


def test_a_subclass_of_the_installed_release_is_left_alone():
    model = OwnTree(random_state=0).fit(X, LABELS)
    assert_same(firkin.loads(pickle.dumps(model), trust=[OwnTree]), model)


def test_a_subclass_is_refused_where_its_base_would_need_a_compat_class():
    model = OwnMachine().fit(X, LABELS)
    data = pickled([stating(model, None), stating(tree(), "0.20.4")])
    with pytest.raises(firkin.IncompatibleError, match=r"model\[0\].*BatchScaledSVC"):
        firkin.loads(data, trust=[OwnMachine])


def test_a_file_with_only_a_subclass_records_the_release():
    data = firkin.dumps(OwnTree())
    packages = firkin.inspect(io.BytesIO(data)).environment["packages"]
    assert packages["scikit-learn"] == sklearn.__version__


def test_a_compat_class_is_named_once_and_then_saves_like_any_other():
    model = SVC(probability=False).fit(X, LABELS)
    with pytest.warns(firkin.MigrationWarning, match="firkin.compat.svm.BatchScaledSVC, which"):
        loaded = firkin.loads(pickled(stating(model, "0.20.4")))
    for data in (firkin.dumps(loaded), pickle.dumps(loaded)):
        assert_same(firkin.loads(data), loaded)
    assert "_sklearn_version" not in vars(loaded)


def compat_entries():
    for path in sorted((ROOT / "catalog").glob("sklearn.*.json")):
        for key, entry in json.loads(path.read_text()).get("types", {}).items():
            if key.startswith("firkin.compat."):
                yield pytest.param(key, entry["like"].split()[0], id=key.partition(":")[2])


@pytest.mark.parametrize(("key", "base"), list(compat_entries()))
def test_a_compat_class_derives_from_its_listed_base_and_is_documented(key, base):
    cls = resolve(*key.split(":"))
    assert issubclass(cls, Kept)
    assert issubclass(cls, resolve(*base.split(":")))
    assert f"`{cls.__name__}`" in (ROOT / "docs" / "migrations.md").read_text()
