"""values, assign, clone, freeze and sample rows, for modules of the user's."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tensorflow_support import X, assert_equal, nudge

import firkin


class Net(tf.Module):
    def __init__(self):
        super().__init__()
        self.layers = [{"w": tf.Variable(tf.random.normal([2, 2]))}]
        self.tied = (self.layers[0]["w"], tf.random.normal([2]))
        self.label = tf.Variable("net", trainable=False)
        self.random = tf.random.Generator.from_non_deterministic_state()

    @tf.function(autograph=False)
    def __call__(self, x, extra=0.0):
        return {"out": x @ self.layers[0]["w"] + self.tied[1] + extra}


class Unsteady(tf.Module):
    def __call__(self, x):
        return x + tf.random.normal([1]) + tf.random.get_global_generator().normal([1])


ROWS = X.astype(np.float32)


def test_values_go_into_a_module_that_the_same_code_built():
    net, other = Net(), Net()
    values = firkin.values(net)
    assert set(values) == {".tied[0]", ".tied[1]", ".label", ".random"}
    variable = other.tied[0]
    firkin.assign(other, values)
    assert other.tied[0] is other.layers[0]["w"] is variable
    assert_equal([other(ROWS), other.random.normal([2])], [net(ROWS), net.random.normal([2])])


def test_values_are_copies():
    variable = tf.Variable(tf.ones(5000))
    values = firkin.values([variable])
    values["[0]"] += 1
    assert variable[0] == 1
    firkin.assign([variable], values)
    values["[0]"] += 1
    assert variable[0] == 2


def test_values_reach_the_layers_of_keras_2():
    def build():
        return tf_keras.Sequential([tf_keras.layers.Dense(1, input_shape=(2,))])

    net = build()
    assert_equal(firkin.assign(build(), firkin.values(net))(ROWS), net(ROWS))


def test_a_clone_and_a_frozen_copy_do_not_follow_a_traced_source():
    net = Net()
    before = net(ROWS)
    clone, frozen = firkin.clone(net), firkin.freeze(net)
    nudge(net.variables)
    assert frozen.variables == ()
    assert len(clone.trainable_variables) == 1
    assert_equal([clone(ROWS), frozen(ROWS)], [before, before])


@pytest.mark.parametrize(
    "rows",
    [X, tf.constant(ROWS), (ROWS, ROWS), {"x": X, "extra": X}],
    ids=lambda it: type(it).__name__,
)
def test_sample_rows_are_one_input_or_several(rows):
    data = firkin.dumps(Net(), sample=rows)
    assert firkin.verify(data, trust=[Net]).status == "identical"


def test_sample_rows_leave_the_random_streams_alone():
    def draws(between):
        tf.random.set_seed(3)
        tf.random.get_global_generator().reset_from_seed(3)
        between()
        return Unsteady()(0.0)

    def refused():
        with pytest.raises(firkin.UnsavableError, match="other answers each time"):
            firkin.dumps(Unsteady(), sample=ROWS)

    assert_equal(draws(refused), draws(lambda: None))
