"""The rules of a load with no trust, each with its tests. Those that span modules are here."""

import gc
import gzip
import io
import pickle
import re
import sys
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import firkin
import user_classes
from commands import firkin_command
from golden_values import FOLDER
from sklearn_samples import ESTIMATORS, LABELS, TEXTS, X, fitted, make, outputs
from support import Reduces, quiet

RULES = {
    "what is built is what was audited": ["names_that_are_built_were_reported"],
    "names are exact": ["a_neighbour_of_a_listed_name_is_not_listed"],
    "nothing is imported early": ["nothing_is_imported_until_the_whole_file_has_passed"],
    "trust is the caller's": [
        "the_file_cannot_grant_trust",
        "concurrent_loads_keep_their_own_trust",
    ],
    "there is no other way in": [
        "every_way_in_refuses_every_format",
        "a_higher_version_number_says_to_upgrade",
    ],
    "a file has one reading": [
        "a_files_name_changes_nothing",
        "cutting_at_any_length_is_caught",
        "added_or_missing_bytes_are_caught",
    ],
    "an entry is a schema": ["no_estimator_takes_a_function_under_a_new_key_or_hides_its_class"],
    "holding is not calling": [
        "being_listed_permits_only_what_the_entry_says",
        "scorers_and_splitters_call_only_what_they_should",
    ],
    "helpers are interpreted": [
        "a_helper_does_not_make_an_unlisted_class",
        "getattr_reaches_only_the_exact_names_that_are_listed",
    ],
    "text that is a name is a known one": ["text_that_reaches_getattr_is_limited"],
    "state goes to its own object": ["state_never_reaches_a_class_or_hides_a_method"],
    "hooks are reviewed": [
        "the_catalog_has_reviewed_every_hook_of_the_installed_release",
        "every_estimator_loads_and_is_freed_quietly",
    ],
    "no path or address is used": [
        "a_path_in_a_model_is_never_reached",
        "parameter_that_could_open_a_file_or_socket_needs_trust",
    ],
    "nested data is judged too": [
        "the_pickle_inside_a_joblib_array_is_judged_too",
        "a_call_needs_trust_wherever_it_is",
    ],
    "arrays are firkin's to build": ["an_array_that_does_not_fit_its_bytes_is_refused"],
    "indexes are validated": [
        "an_impossible_tree",
        "an_impossible_estimator",
        "an_impossible_matrix_is_corrupt_whatever_the_trust",
        "no_change_crashes_the_library",
    ],
    "boosters are parsed first": [
        "impossible_booster_is_refused_first",
        "file_cannot_supply_a_handle",
    ],
    "checked bytes stay as they were": [
        "validated_arrays_are_copied_out_of_the_mapping",
        "a_checked_array_is_shared_with_nothing",
    ],
    "a load has one budget": [
        "a_lowered_limit_trips_and_is_named",
        "a_small_file_is_refused_before_the_memory_is_asked_for",
        "memory_grows_with_the_file_and_not_with_its_sharing",
    ],
    "hashing is bounded": [
        "a_lowered_limit_trips_and_is_named",
        "label_too_costly_to_hash_is_refused",
    ],
    "a digest covers behaviour": [
        "a_captured_value_changes_the_digest",
        "a_learned_number_does_not",
    ],
    "recipes are fresh and idle": [
        "a_load_with_no_trust_starts_and_opens_nothing",
        "what_is_not_fresh_and_idle_needs_trust",
    ],
}


def test_each_rule_still_has_its_tests():
    sources = "".join(path.read_text() for path in Path(__file__).parents[1].glob("*/test_*.py"))
    assert set().union(*RULES.values()) - set(re.findall(r"def test_(\w+)", sources)) == set()


@pytest.mark.parametrize("name", ["objects", "runtime", "estimators", "pandas", "scipy", "xgboost"])
def test_names_that_are_built_were_reported(name, monkeypatch):
    built, resolve = set(), firkin._loading.Loading.resolve

    def noting(self, module, qualname, trusted_as):
        built.add(qualname)
        return resolve(self, module, qualname, trusted_as)

    monkeypatch.setattr(firkin._loading.Loading, "resolve", noting)
    data = firkin.dumps(firkin.load(FOLDER / f"{name}.firkin"), sample=False)
    built.clear()
    firkin.loads(data)
    reported = firkin.inspect(data).names
    assert built
    assert [each for each in built if not any(it.endswith(f".{each}") for it in reported)] == []


def joblib_bytes(model, **options):
    joblib.dump(model, file := io.BytesIO(), **options)
    return file.getvalue()


FORMATS = {
    "firkin": firkin.dumps,
    "text pickle": lambda model: pickle.dumps(model, 0),
    "pickle": pickle.dumps,
    "gzip": lambda model: gzip.compress(pickle.dumps(model)),
    "joblib": lambda model: joblib_bytes(np.array([model], object), compress=3),
}


@pytest.mark.parametrize("form", FORMATS)
def test_every_way_in_refuses_every_format(form, tmp_path):
    marker, file = tmp_path / "marker", tmp_path / "m"
    file.write_bytes(FORMATS[form](Reduces(open, (str(marker), "w"))))
    store = firkin.Store(tmp_path / "store")
    store.put_file("m", file)
    heard = []
    sys.addaudithook(lambda event, _: event == "pickle.find_class" and heard.append(event))
    with open(file, "rb") as opened:
        ways = [
            lambda: firkin.load(file),
            lambda: firkin.load(opened),
            lambda: firkin.load(file.as_uri(), mmap=True, verify=False),
            lambda: firkin.loads(file.read_bytes()),
            lambda: store.get("m"),
        ]
        for way in ways:
            with pytest.raises(firkin.UntrustedError) as refusal:
                way()
            assert refusal.value.needs == firkin.audit(file).needs
    with pytest.raises(firkin.UnsupportedError):
        firkin.Predictor(file)
    assert firkin_command("predict", "--python", file, input=b"1\n")[0] == 2
    assert (heard, marker.exists()) == ([], False)


@pytest.mark.parametrize("form", FORMATS)
def test_a_files_name_changes_nothing(form, tmp_path):
    found = set()
    for name in ("m.firkin", "m.pkl", "m.pt", "m.safetensors", "m.gz", "m"):
        (tmp_path / name).write_bytes(FORMATS[form]("model"))
        found.add(repr(firkin.load(tmp_path / name)))
    assert len(found) == 1


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("StackingClassifier", "stack_method_", ["fit", "fit"]),
        ("StackingClassifier", "stack_method", "fit"),
        ("FixedThresholdClassifier", "response_method", "set_params"),
        ("RandomForestClassifier", "estimator_params", ("__class__",)),
        ("SelectFromModel", "importance_getter", "__class__.__init__.__globals__"),
        ("RFE", "importance_getter", "fit.__func__"),
    ],
)
def test_text_that_reaches_getattr_is_limited(name, field, value):
    model = fitted(name)[0]
    assert firkin.audit(pickle.dumps(model)).safe
    setattr(model, field, value)
    assert not firkin.audit(pickle.dumps(model)).safe


def test_state_never_reaches_a_class_or_hides_a_method():
    cls = ESTIMATORS["Ridge"]
    before = dict(vars(cls))
    name = pickle.dumps(cls, 0).removesuffix(b".")
    attempts = [name + b"(N}Vpredict\nI1\nstb.", name + b"Vpredict\nI1\ns."]
    for key in ("predict", "__class__", "__dict__"):
        model = cls()
        vars(model)[key] = 1
        attempts.append(pickle.dumps(model))
    for data in attempts:
        with pytest.raises((firkin.UntrustedError, firkin.CorruptFileError)):
            firkin.loads(data)
    assert dict(vars(cls)) == before


@pytest.mark.filterwarnings("ignore")
def test_every_estimator_loads_and_is_freed_quietly():
    data = (FOLDER / "estimators.firkin").read_bytes()
    assert len(repr(firkin.loads(data))) > 5000
    with quiet():
        firkin.loads(data)
        gc.collect()


def test_a_path_in_a_model_is_never_reached(tmp_path):
    place = str(tmp_path / "cache")
    cached = make("Pipeline").fit(X, LABELS).set_params(memory=place)
    reader = (
        make_pipeline(CountVectorizer()).fit(TEXTS).set_params(countvectorizer__input="filename")
    )
    others = [make(name, memory=place) for name in ("OPTICS", "AgglomerativeClustering")]
    for model in (cached, reader, *others):
        with pytest.raises(firkin.UntrustedError):
            firkin.loads(pickle.dumps(model))

    # A path that is only a note is kept, and nothing acts on it.
    model = fitted("Pipeline")[0]
    model.trained_on = place
    data = pickle.dumps(model)
    outputs(firkin.loads(data).fit(X, LABELS), X)
    with quiet():
        outputs(firkin.loads(data).fit(X, LABELS), X)
    assert not list(tmp_path.iterdir())


def array_of(shape, dtype, content):
    maker, arguments, _ = np.zeros(1).__reduce__()
    return Reduces(maker, arguments, (1, shape, dtype, False, content))


def dtype_of(code, *state):
    return Reduces(np.dtype, (code, False, True), (3, "|", *state))


@pytest.mark.parametrize(
    "array",
    [
        array_of((3,), np.dtype("f8"), bytes(16)),
        array_of((2**62, 4), np.dtype("f8"), b""),
        array_of((-1,), np.dtype("f8"), bytes(8)),
        array_of((1,), np.dtype("O"), bytes(8)),
        array_of((3,), np.dtype("O"), [1]),
        # Its flags deny that it holds an object, and its field lies outside its item.
        array_of((1,), dtype_of("V8", None, ("a",), {"a": (np.dtype("O"), 0)}, 8, 1, 0), bytes(8)),
        array_of(
            (1,), dtype_of("V8", None, ("a",), {"a": (np.dtype("f8"), 4)}, 8, 1, 16), bytes(8)
        ),
    ],
    ids=range(7),
)
def test_an_array_that_does_not_fit_its_bytes_is_refused(array):
    assert firkin.loads(pickle.dumps(array_of((2,), np.dtype("f8"), bytes(16)))).tolist() == [0, 0]
    with pytest.raises(firkin.CorruptFileError):
        firkin.loads(pickle.dumps(array))


@pytest.mark.parametrize("write", [firkin.dumps, pickle.dumps])
def test_memory_grows_with_the_file_and_not_with_its_sharing(write):
    def peak(levels):
        model = user_classes.Point
        for _ in range(levels):
            model = [model, model]
        data = write(model)
        tracemalloc.start()
        firkin.loads(data, trust=[user_classes.Point])
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(300) < 12 * peak(30)
