"""A script's own modules, kernels and distributions, saved in the middle of their training."""

import collections

import gpflow
import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
import tf_keras
from check_shapes import check_shapes, inherit_check_shapes
from scripted import cases_in, save_cases
from tensorflow_support import X, Y, plain

tfb, tfd = tfp.bijectors, tfp.distributions
Pair = collections.namedtuple("Pair", "w b")


class Noisy(tf.Module):
    def __init__(self):
        super().__init__(name="noisy")
        self.random = tf.random.Generator.from_seed(1)
        self.pair = None
        self.optimizer = tf_keras.optimizers.Adam(0.1, jit_compile=False)

    @tf.Module.with_name_scope
    def __call__(self, x):
        if self.pair is None:
            self.pair = Pair(tf.Variable(np.ones((2, 1))), tf.Variable(np.zeros(1)))
        return x @ self.pair.w + self.pair.b + self.random.normal([1], dtype=tf.float64)

    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.float64)])
    def step(self, x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum((self(x) - Y) ** 2)
            if loss > 5:  # Autograph reads the stored source to convert this.
                loss = loss / 2
        self.optimizer.minimize(loss, self.trainable_variables, tape=tape)
        return loss


def case_module_with_a_traced_step():
    model = Noisy()
    model.step(X)

    def use(it):
        losses = [it["step"](X), it["model"].step(X)]
        return losses, it["model"].variables, [each.name for each in it["model"].pair]

    return {"model": model, "step": model.step}, use


def case_traced_closure_over_a_variable():
    total = tf.Variable(1.0)

    @tf.function(reduce_retracing=True)
    def add(x):
        for _ in tf.range(2):
            total.assign_add(x)

    add(1.0)
    return (add, total), lambda it: (it[0](2.0), it[1])


@tf.custom_gradient
def clipped(x):
    return x, lambda gradient: tf.clip_by_value(gradient, -0.5, 0.5)


def case_custom_gradient():
    def use(function):
        with tf.GradientTape() as tape:
            tape.watch(x := tf.constant(1.0))
            y = function(x)
        return tape.gradient(y, x)

    traced = tf.function(clipped)
    use(traced)
    return traced, use


def case_natural_gradients_and_adam():
    model = gpflow.models.SVGP(gpflow.kernels.Matern32(), gpflow.likelihoods.StudentT(), X[::2])
    gpflow.set_trainable([model.q_mu, model.q_sqrt], False)
    natural = gpflow.optimizers.NaturalGradient(0.1, gpflow.optimizers.natgrad.XiSqrtMeanVar())
    loss = model.training_loss_closure((X, Y), compile=False)

    def train(it):
        adam, natural, loss, model = it
        natural.minimize(loss, [(model.q_mu, model.q_sqrt)])
        adam.minimize(loss, model.trainable_variables)
        return model.variables

    parts = tf_keras.optimizers.legacy.Adam(0.1), natural, loss, model
    train(parts)
    return parts, train


def case_scipy_with_its_cache_filled():
    model = gpflow.models.GPR((X, Y), gpflow.kernels.RBF())

    def train(it):
        it[0].minimize(it[1].training_loss, it[1].trainable_variables, options={"maxiter": 2})
        return it[1].variables

    parts = gpflow.optimizers.Scipy(), model
    train(parts)
    return parts, train


class Brownian(gpflow.kernels.Kernel):
    def __init__(self):
        super().__init__(active_dims=[0])
        self.variance = gpflow.Parameter(1.5, transform=gpflow.utilities.positive())

    @inherit_check_shapes
    def K(self, X, X2=None):  # noqa: N802
        return self.variance * tf.minimum(self.shifted(X), tf.transpose(self.shifted(X2, X)))

    @inherit_check_shapes
    def K_diag(self, X):  # noqa: N802
        return self.variance * self.shifted(X)[:, 0]

    @check_shapes("X: [N, 1] if X is not None", "# A note.", "return: [N, 1]")
    def shifted(self, X, otherwise=None):
        return 2 + (otherwise if X is None else X)


def case_own_kernel_and_link():
    likelihood = gpflow.likelihoods.Bernoulli(invlink=lambda f: tf.sigmoid(2 * f))
    model = gpflow.models.VGP((X, 1.0 * (Y > 0)), Brownian() + gpflow.kernels.White(), likelihood)

    def use(it):
        try:
            it.kernel.kernels[0].shifted(X)
        except Exception as error:
            return it.predict_y(X), it.elbo(), type(error).__name__

    return model, use


class Cube(tfb.Bijector):
    def __init__(self):
        super().__init__(forward_min_event_ndims=0, name="cube")
        self.scale = tf.Variable(tf.random.uniform([], 1, 2))

    def _forward(self, x):
        return self.scale * x**3

    def _inverse(self, y):
        return (y / self.scale) ** (1 / 3)

    def _forward_log_det_jacobian(self, x):
        return tf.math.log(3 * self.scale * x**2)


class Twice(tfb.AutoCompositeTensorBijector):
    def __init__(self, by):
        parameters = dict(locals())
        super().__init__(
            forward_min_event_ndims=0, is_constant_jacobian=True, parameters=parameters
        )
        self.by = by

    def _forward(self, x):
        return 2 * self.by * x


class Wide(tfd.Normal):
    def __init__(self, width):
        super().__init__(0.0, width * 10)

    def _mean(self):
        """Has a docstring, so the public method is copied."""
        return tf.constant(7.0)


class Point(tfd.Distribution):
    def __init__(self, at):
        super().__init__(tf.float32, tfd.NOT_REPARAMETERIZED, False, True)
        self.at = at

    def _mean(self):
        return self.at


class Bounded(gpflow.Parameter):
    def __init__(self, value):
        super().__init__(value, transform=tfb.Sigmoid())
        self.unit = "share"


def case_own_bijectors_and_distributions():
    flow = tfd.TransformedDistribution(tfd.LogNormal(0.0, 1.0), Cube())
    flow.log_prob(flow.sample(seed=(1, 2)))

    def use(it):
        flow, twice, wide, point, bounded = it
        passed = tf.function(lambda b: b.forward(1.0), autograph=False)(twice)
        again = type(point)(3.0).copy()
        made = wide.stddev(), wide.mean(), point.copy().mean(), again.mean()
        return flow.log_prob(2.0), flow.variables, passed, made, bounded * 2, bounded.unit

    return (flow, Twice(tf.Variable(3.0)), Wide(2.0), Point(tf.constant(4.0)), Bounded(0.25)), use


def case_flow_with_layers():
    network = tfb.AutoregressiveNetwork(2, hidden_units=[3])
    steps = tfb.Chain([tfb.MaskedAutoregressiveFlow(network), tfb.BatchNormalization()])
    flow = tfd.TransformedDistribution(tfd.Sample(tfd.Normal(0.0, 1.0), 2), steps)

    def train(it):
        flow, optimizer = it
        with tf.GradientTape() as tape:
            loss = -tf.reduce_mean(flow.log_prob(X.astype(np.float32)))
        optimizer.minimize(loss, flow.trainable_variables, tape=tape)
        return loss, flow.variables

    parts = flow, tf_keras.optimizers.SGD(0.1, 0.9, jit_compile=False)
    train(parts)
    return parts, train


def case_functional_model_of_keras_2():
    inputs, twice = tf_keras.Input([2]), tf_keras.layers.Dense(2, "tanh")
    model = tf_keras.Model(inputs, twice(twice(inputs))[:, :1] * 2)
    model.compile(tf_keras.optimizers.legacy.Adam(), "mse", ["mae"], run_eagerly=True)
    model.train_on_batch(X, Y)
    return (model, twice), lambda it: (it[0].train_on_batch(X, Y), it[1].variables)


def case_joint_model_and_time_series():
    scale = tfp.util.TransformedVariable(2.0, tfb.Softplus())
    joint = tfd.JointDistributionNamed(
        {"a": tfd.Normal(0.0, scale), "b": lambda a: tfd.Normal(a, scale)}
    )
    joint.sample(seed=(1, 2))
    series = tfp.sts.LocalLevelStateSpaceModel(2, scale, tfd.MultivariateNormalDiag([0.0], [1.0]))

    def use(it):
        it["scale"].assign(0.5)
        return it["joint"].sample(seed=(3, 4)), it["series"].log_prob([[1.0], [2.0]])

    return {"joint": joint, "scale": scale, "series": series}, use


if __name__ == "__main__":
    save_cases(cases_in(globals()), plain)
