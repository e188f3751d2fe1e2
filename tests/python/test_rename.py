"""`rename=` says where a caller's classes and functions are now."""

import importlib
import io
import pickle
import sys

import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer

import firkin

SOURCE = """
class {name}:
    def __init__(self, factor):
        self.factor = factor

    def apply(self, x):
        return x * self.factor

    class Options:
        pass

def double(x):
    return 2 * x
"""


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(module, name="Scaler"):
        path = tmp_path.joinpath(*module.split(".")).with_suffix(".py")
        path.parent.mkdir(exist_ok=True)
        path.write_text(SOURCE.format(name=name))
        importlib.invalidate_caches()
        return importlib.import_module(module)

    yield write
    for name in [name for name in sys.modules if name.startswith(("was_", "now_"))]:
        del sys.modules[name]


@pytest.fixture(params=[pickle.dumps, firkin.dumps], ids=["pickle", "firkin"])
def saved(request, write_module, tmp_path):
    """A model whose module, was_pkg.models, is then removed."""
    old = write_module("was_pkg.models")
    scaler = old.Scaler(3)
    model = [scaler, old.Scaler.Options(), old.double, scaler.apply]
    data = request.param(model, **({"sign": False} if request.param is firkin.dumps else {}))
    (tmp_path / "was_pkg" / "models.py").unlink()
    del sys.modules["was_pkg.models"], sys.modules["was_pkg"]
    return data


def load_trusting_new_names(data, rename):
    needs = firkin.audit(io.BytesIO(data), rename=rename).needs
    assert needs
    assert all(name.startswith("now_") for name in needs)
    return firkin.loads(data, rename=rename, trust=needs)


@pytest.mark.parametrize(
    ("module", "rename"),
    [
        ("now_pkg.models", {"was_pkg": "now_pkg"}),
        ("now_flat", {"was_pkg.models": "now_flat"}),
        ("now_flat", {"was_pkg": "now_pkg", "was_pkg.models": "now_flat", "now_flat": "other"}),
    ],
)
def test_a_moved_module_takes_all_of_its_names_along(saved, write_module, module, rename):
    new = write_module(module)
    scaler, options, function, method = load_trusting_new_names(saved, rename)
    assert (type(scaler), type(options), function) == (new.Scaler, new.Scaler.Options, new.double)
    assert method.__self__ is scaler
    assert method(2) == 6


@pytest.mark.parametrize("live", [False, True])
def test_a_renamed_class_takes_its_nested_classes_and_methods_along(saved, write_module, live):
    new = write_module("now_flat", name="Gain")
    targets = (new, new.Gain) if live else ("now_flat", "now_flat.Gain")
    rename = dict(zip(["was_pkg.models", "was_pkg.models.Scaler"], targets, strict=True))
    scaler, options, _, method = load_trusting_new_names(saved, rename)
    assert (type(scaler), type(options), method(2)) == (new.Gain, new.Gain.Options, 6)


def test_trust_is_needed_for_the_new_name_and_the_old_one_does_not_count(saved, write_module):
    new = write_module("now_flat")
    for target in ("now_flat.Scaler", new.Scaler):
        options = {"rename": {"was_pkg.models.Scaler": target}, "only": "[0]"}
        with pytest.raises(firkin.UntrustedError, match=r"now_flat\.Scaler"):
            firkin.loads(saved, trust=["was_pkg.models.Scaler"], **options)
        assert firkin.loads(saved, trust=[target], **options).factor == 3


def test_a_class_that_cannot_be_imported_can_be_the_new_one(saved):
    class Local:
        pass

    loaded = firkin.loads(saved, rename={"was_pkg.models.Scaler": Local}, trust=[Local], only="[0]")
    assert (type(loaded), loaded.factor) == (Local, 3)


def test_only_whole_parts_of_a_name_match(saved):
    rename = {"was": "now", "was_pkg.model": "now_flat", "was_pkg.models.Scale": "now_flat.Gain"}
    assert firkin.audit(io.BytesIO(saved), rename=rename) == firkin.audit(io.BytesIO(saved))


def test_a_listed_function_in_place_of_the_callers_needs_no_trust(write_module):
    data = pickle.dumps(FunctionTransformer(write_module("was_flat").double))
    assert firkin.loads(data, rename={"was_flat.double": np.log1p}).func is np.log1p


def test_a_listed_class_in_place_of_the_callers_is_held_to_its_entry(write_module):
    scaler = write_module("was_flat").Scaler(3)
    scaler._get_args = 1
    with pytest.raises(firkin.UntrustedError, match="would hide something"):
        firkin.loads(pickle.dumps(scaler), rename={"was_flat.Scaler": "argparse.Namespace"})


@pytest.mark.parametrize(
    ("rename", "error", "message"),
    [
        (["was_pkg"], TypeError, "takes a dict"),
        ({int: "now"}, TypeError, "old dotted names"),
        ({"was_pkg.": "now"}, ValueError, "not a dotted name"),
        ({"was_pkg": 3}, TypeError, "maps to names"),
        ({"was_pkg": "now pkg"}, firkin.IncompatibleError, "cannot rename"),
        ({"was_pkg": int}, firkin.IncompatibleError, "Map a module to a module"),
        ({"was_pkg.models.Scaler": "Gain"}, firkin.IncompatibleError, "with its module"),
    ],
)
def test_a_mistaken_mapping_is_explained(saved, rename, error, message):
    with pytest.raises(error, match=message):
        firkin.loads(saved, rename=rename)
