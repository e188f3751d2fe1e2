"""With no trust, a file cannot make Keras run code, import, or open a path."""

import os

import keras
import numpy as np
import pytest
from keras import layers
from keras_support import BACKEND, X, Y, altered, small_model

import firkin
from firkin._names import Name
from support import forged, needs_of, quiet, round_trip, run_python

TFSM = {"class_name": "TFSMLayer", "module": "keras.layers", "config": {"filepath": "saved"}}


def built(layer, shape=(None, 3)):
    layer.build(shape)
    return layer


def test_a_stock_model_loads_and_is_replayed_quietly():
    model = small_model(layers.Lambda(keras.ops.tanh), layers.Dense(2, "relu"), metrics=["mae"])
    model.fit(X, Y, verbose=0)
    data = firkin.dumps(model, sample=X)
    firkin.loads(data, verify=True)
    with quiet():
        firkin.loads(data, verify=True)


def test_the_users_code_needs_trust():
    assert needs_of(layers.Lambda(os.getcwd, output_shape=(1,))) == ("posix.getcwd",)
    assert needs_of(layers.Lambda(lambda x: x))[0].startswith("sha256:")


@pytest.mark.parametrize(
    "change",
    [
        {"config": {"activation": TFSM}},
        {"config": {"kernel_initializer": [{np.str_("class_name"): "x", "config": {}}]}},
        {"config": {"activation": layers.Dense}},
        {"attributes": {"activation": TFSM}},
        {"attributes": {"call": keras.ops.tanh}},
        {"attributes": {"__class__": 1}},
        {"attributes": {"_call_context_args": {"__class__"}}},
        {"extras": {"tracked": TFSM}},
        {"parts": {"kernel": dict}},
        {"filepath": "saved"},
    ],
)
def test_a_layer_that_would_make_keras_call_something_else(change):
    assert needs_of(altered(layers.Dense(2), **change)) == ("keras.layers.Dense",)


def test_a_loss_cannot_be_a_config():
    compiled = {"compile": {"loss": TFSM}}
    assert needs_of(altered(small_model(), extras=compiled)) == ("keras.Sequential",)


@pytest.mark.parametrize(
    "name",
    [
        "keras.layers:TFSMLayer",
        "keras.layers:JaxLayer",
        "keras.utils:get_file",
        "keras.src.utils.file_utils:get_file",
        "keras.src.saving.serialization_lib:deserialize_keras_object",
        "keras.src.activations:get",
        "keras.callbacks:ModelCheckpoint",
    ],
)
def test_what_opens_paths_or_looks_names_up_is_not_listed(name):
    held = altered(
        layers.Lambda(keras.ops.tanh), config={"function": forged(Name(*name.split(":")))}
    )
    assert needs_of(held) == (name.replace(":", "."),)


def test_a_saved_model_layer_is_refused_with_a_remedy():
    with pytest.raises(firkin.UnsavableError, match="Keep that folder"):
        firkin.dumps(object.__new__(layers.TFSMLayer))


def test_sizes_in_a_config_allocate_nothing():
    with pytest.raises(firkin.IncompatibleError, match="needs 'kernel'"):
        round_trip(altered(built(layers.Dense(2)), config={"units": 10**12}))
    for huge in (
        altered(keras.metrics.AUC(), config={"num_thresholds": 10**12}),
        altered(built(layers.Normalization()), shapes={"input_shape": (None, 10**12)}),
    ):
        with pytest.raises(firkin.LimitError):
            round_trip(huge)


def test_a_renamed_part_is_found_and_a_renamed_setting_is_refused():
    layer = built(layers.Dense(2))
    renamed = {"weight_matrix": layer.kernel, "bias": layer.bias}
    assert np.array_equal(
        round_trip(altered(layer, parts=renamed)).get_weights()[0], layer.get_weights()[0]
    )

    for change, why in (
        ({"parts": {**renamed, "scale": keras.Variable([1.0])}}, "no place for 'scale'"),
        ({"attributes": {"_old": 1}, "extras": {"changed": ("_old",)}}, "'_old' was changed"),
        ({"config": {"new_option": 1}}, "new_option"),
        ({"release": "3.0.0"}, "private attributes of Keras '3.0.0'"),
    ):
        with pytest.raises(firkin.IncompatibleError, match=why):
            round_trip(altered(layer, **change))
    assert round_trip(altered(layer, defaults={"new_option": None})).units == 2


@pytest.mark.parametrize("missing", ["keras", BACKEND])
def test_a_missing_package_is_named_with_its_version(tmp_path, missing):
    firkin.dump(layers.Dense(1), tmp_path / "layer")
    code = """
        import sys, firkin
        from firkin._provenance import installed
        missing, find = sys.argv[2], installed.distribution
        sys.modules[missing] = None
        installed.distribution = lambda name: None if missing in name else find(name)
        try:
            firkin.load(sys.argv[1])
        except firkin.IncompatibleError as error:
            print(error)
    """
    version = __import__(missing).__version__.partition("+")[0]
    said = run_python(code, tmp_path / "layer", missing)
    assert f"{missing} was {version}" in said.replace("tensorflow-cpu", "tensorflow")
    assert "is not installed" in said
