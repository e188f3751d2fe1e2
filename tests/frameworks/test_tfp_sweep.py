"""Every distribution, bijector, kernel and linear operator that the libraries export."""

import pytest
import tensorflow as tf
from tensorflow_support import assert_equal, listed_in_docs, nudge, reloaded, some_of
from tfp_samples import BASES, CLASSES, arguments_for, make, use

import firkin

WITH_LAYERS = ["tfb.BatchNormalization", "tfb.Glow", "tfd.PixelCNN"]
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


@pytest.mark.parametrize("name", WITH_LAYERS)
def test_the_docs_list_the_others(name):
    assert listed_in_docs(name.partition(".")[2])
