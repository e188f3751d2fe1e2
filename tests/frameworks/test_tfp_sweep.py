"""Every distribution, bijector, kernel and linear operator that the libraries export."""

import pytest
import tensorflow as tf
from tensorflow_support import assert_equal, listed_in_docs, nudge, reloaded, some_of
from tfp_samples import BASES, CLASSES, arguments_for, make, tfb, use

import firkin
from support import needs_of

WITH_LAYERS = {
    "tfb.BatchNormalization": {},
    "tfb.Glow": {
        "output_shape": (4, 4, 1),
        "num_glow_blocks": 1,
        "num_steps_per_block": 1,
        "coupling_bijector_fn": lambda shape: tfb.GlowDefaultNetwork(shape, num_hidden=2),
    },
    "tfd.PixelCNN": {
        "image_shape": (4, 4, 1),
        "num_resnet": 1,
        "num_hierarchies": 1,
        "num_filters": 2,
        "use_weight_norm": False,
        "dropout_p": 0.0,
    },
}
NAMES = sorted(CLASSES.keys() - {*BASES, *WITH_LAYERS})


def holds_test_code(arguments):
    parts = tf.nest.flatten(arguments)
    return any(getattr(part, "__module__", "") == "tfp_samples" for part in parts)


@pytest.mark.parametrize("name", NAMES)
def test_each_loads_with_no_trust_but_in_the_functions_it_was_given(name):
    arguments = arguments_for(name)
    original = CLASSES[name](**arguments)
    data = firkin.dumps(original)
    needs = firkin.audit(data).needs
    assert holds_test_code(arguments) or not needs
    loaded = firkin.loads(data, trust=[need for need in needs if need.startswith("sha256:")])
    assert type(loaded) is type(original)
    assert loaded.name == original.name
    assert_equal(loaded.variables, original.variables)


@pytest.mark.parametrize("name", some_of(NAMES, 24))
def test_each_answers_as_before_and_follows_its_variables(name):
    original = make(name)
    use(original)
    nudge(original.variables, 1 / 64)
    loaded = reloaded(original, trusted=True)
    for _ in range(2):
        assert_equal(use(loaded), use(original))
        nudge([*loaded.variables, *original.variables], 1 / 64)


@pytest.mark.parametrize("name", some_of(WITH_LAYERS, 1))
def test_those_with_layers_keep_their_weights_and_need_trust(name):
    original = CLASSES[name](**WITH_LAYERS[name])
    method = "log_prob" if name.startswith("tfd") else "inverse"
    images = tf.reshape(tf.range(32.0), [2, 4, 4, 1])
    getattr(original, method)(images)
    nudge(original.variables, 1 / 64)
    assert needs_of(original)
    assert listed_in_docs(name.partition(".")[2])
    loaded = reloaded(original, trusted=True)
    assert_equal(getattr(loaded, method)(images), getattr(original, method)(images))
