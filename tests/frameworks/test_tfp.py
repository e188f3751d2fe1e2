"""TensorFlow Probability's objects are made again from their parameters, where that is right."""

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from tensorflow_support import assert_equal, nudge, reloaded

import firkin
from support import needs_of

tfb, tfd = tfp.bijectors, tfp.distributions


def test_a_warm_cache_is_neither_saved_nor_cleared():
    chain, x = tfb.Chain([tfb.Shift(1.0), tfb.Exp()]), tf.constant([-1.0, 0.5])
    cold = firkin.dumps(chain)
    y = chain.forward(x)
    assert firkin.dumps(chain) == cold
    assert chain.inverse(y) is x
    assert_equal(reloaded(chain).forward(x), y)


def test_deferred_tensors_follow_the_variables_that_they_share():
    raw = tf.Variable([0.5, 1.0])
    scale = tfp.util.TransformedVariable([1.0, 2.0], tfb.Softplus(), name="scale")
    deferred = tfp.util.DeferredTensor(raw, tf.exp, also_track=scale)
    parts = raw, scale, tfd.Normal(tfp.util.DeferredTensor(deferred, tfb.Shift(scale)), scale)
    loaded = reloaded(parts)
    for each in (parts, loaded):
        each[0].assign([2.0, 3.0])
        each[1].assign([0.25, 4.0])
    assert_equal(loaded[2].log_prob(1.0), parts[2].log_prob(1.0))
    assert loaded[1].name == scale.name
    assert len(loaded[2].trainable_variables) == 2


def test_an_array_that_the_caller_has_reused_does_not_change_the_distribution():
    buffer = np.zeros(2, np.float32)
    normal = tfd.Normal(buffer, 1.0)
    buffer += 5
    assert_equal(reloaded(normal).mean(), normal.mean())


def changed_list():
    steps = [tfb.Exp()]
    chain = tfb.Chain(steps)
    steps.append(tfb.Shift(1.0))
    return chain, lambda it: it.forward(2.0)


def variable_that_was_read_once():
    covariance = tf.Variable(tf.eye(2))
    normal = tfd.MultivariateNormalFullCovariance(covariance_matrix=covariance)
    covariance.assign(4 * tf.eye(2))
    return normal, lambda it: it.stddev()


@pytest.mark.parametrize("make", [changed_list, variable_that_was_read_once])
def test_parameters_that_have_changed_since_do_not_change_the_answers(make):
    original, use = make()
    assert_equal(use(reloaded(original, trusted=True)), use(original))


def test_a_regression_model_keeps_what_it_precomputed():
    kernel = tfp.math.psd_kernels.ExponentiatedQuadratic(tf.Variable(1.0))
    prior = tfd.GaussianProcess(kernel, [[0.0], [1.0]], observation_noise_variance=0.1)
    posterior = prior.posterior_predictive([1.0, 2.0], [[0.5]])
    nudge(kernel.variables)
    loaded = reloaded(posterior, trusted=True)
    assert_equal([loaded.mean(), loaded.stddev()], [posterior.mean(), posterior.stddev()])


def test_sums_and_products_and_the_users_attributes():
    kernels = tfp.math.psd_kernels
    kernel = kernels.Linear(tf.Variable(1.0)) * kernels.MaternOneHalf() + kernels.Constant(2.0)
    kernel.note = ["mine"]
    loaded = reloaded(kernel)
    assert loaded.note == ["mine"]
    assert_equal(loaded.matrix([[1.0]], [[2.0]]), kernel.matrix([[1.0]], [[2.0]]))
    assert needs_of(tfd.Normal(0.0, 1.0).reparameterization_type) == ()


def test_values_and_freeze():
    def build():
        scale = tfp.util.TransformedVariable(1.0, tfb.Exp())
        return tfd.TransformedDistribution(tfd.Normal(0.0, scale), tfb.Shift(tf.Variable(1.0)))

    model = build()
    nudge(model.variables)
    values, expected = firkin.values(model), model.log_prob(0.5)
    assert set(values) == {".bijector.shift", ".distribution.scale.pretransformed_input"}
    assert_equal(firkin.assign(build(), values).log_prob(0.5), expected)
    frozen = firkin.freeze(model)
    nudge(model.variables)
    assert frozen.variables == ()
    assert_equal(frozen.log_prob(0.5), expected)
