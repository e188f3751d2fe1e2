"""An instance of each of TensorFlow Probability's classes, and of each linear operator."""

import inspect

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
from tensorflow_support import exported

tfb, tfd, tfk, la = tfp.bijectors, tfp.distributions, tfp.math.psd_kernels, tf.linalg

CLASSES = {
    f"{family}.{name}": cls
    for family, module, base in [
        ("tfd", tfd, tfd.Distribution),
        ("tfb", tfb, tfb.Bijector),
        ("tfk", tfk, tfk.PositiveSemidefiniteKernel),
        ("la", la, la.LinearOperator),
    ]
    for name, cls in exported(module, base).items()
}
BASES = """tfd.Distribution tfd.AutoCompositeTensorDistribution tfd.JointDistribution tfb.Bijector
tfb.AutoCompositeTensorBijector tfb.Composition tfk.PositiveSemidefiniteKernel la.LinearOperator
tfk.AutoCompositeTensorPsdKernel""".split()  # noqa: SIM905


def v(value):
    return tf.Variable(np.asarray(value, np.float32))


def vector():
    return v([0.2, 0.3, 0.5])


def lower():
    return v([[1, 0, 0], [0.5, 2, 0], [0.25, -1, 1.5]])


def points():
    return v([[0.1], [0.7], [1.5]])


def normal(loc=0.5):
    return tfd.Normal(v(loc), v(1.5))


def mvn():
    return tfd.MultivariateNormalDiag(vector(), vector())


def diagonal():
    return la.LinearOperatorDiag(vector(), is_positive_definite=True, is_self_adjoint=True)


def triangular():
    return la.LinearOperatorLowerTriangular(lower(), is_non_singular=True)


def kernel():
    return tfk.MaternOneHalf(v(1.5), v(0.7))


def low_rank():
    return la.LinearOperatorLowRankUpdate(diagonal(), points())


def coroutine():
    first = yield tfd.JointDistributionCoroutine.Root(tfd.Normal(0.0, 1.0))
    yield tfd.Normal(first, 2.0)


def shift_and_log_scale(x, *_):
    return x[..., :1] * 0.5, x[..., :1] * 0.25


def masked_shift(x):
    return tf.cumsum(x, -1, exclusive=True), None


# For a parameter of this name, in any class that needs or prefers it.
USUAL = {
    **dict.fromkeys(["logits", "outcomes", "cutpoints", "scores", "eigenvalues"], vector),
    **dict.fromkeys(["scale_diag", "diag", "reflection_axis", "col", "row", "samples"], vector),
    **dict.fromkeys(["scale_tril", "tril", "matrix", "lower_upper"], lower),
    **dict.fromkeys(["index_points", "inducing_index_points", "fixed_inputs", "u"], points),
    **dict.fromkeys(["scale_row", "scale_column", "operator"], triangular),
    **dict.fromkeys(["kernel", "base_kernel"], kernel),
    **dict.fromkeys(["dimension", "num_steps", "num_timesteps", "num_rows"], lambda: 3),
    **dict.fromkeys(["permutation", "perm"], lambda: [2, 0, 1]),
    **dict.fromkeys(["bijector", "diag_bijector"], lambda: tfb.Scale(v(2))),
    "bijectors": lambda: [tfb.Scale(v(2)), tfb.Softplus(), tfb.Shift(v(1))],
    "operators": lambda: [diagonal(), triangular()],
    "base_operator": diagonal,
    "distribution": normal,
    "df": lambda: v(5),
    "total_count": lambda: 4.0,
    "low": lambda: v(-1),
    "peak": lambda: v(0.25),
    "high": lambda: v(3),
    "mean_direction": lambda: tf.constant([0.6, 0.8, 0]),
}
_OPTIONAL = """logits probits rate rate1 rate2 scale scale_diag scale_tril loc amplitude
length_scale index_points bijectors hinge_softness concentration tailweight
skewness""".split()  # noqa: SIM905


def _processes():
    observed = {"observation_index_points": points(), "observations": vector()}
    return observed | {"observation_noise_variance": v(0.1), "index_points": points() + 1}


def _joint(model, **more):
    return lambda: {"model": model(), **more}


def _named():
    return {"a": normal(), "b": lambda a: tfd.Normal(a, 2.0)}


def _sequence():
    return [normal(), lambda a: tfd.Normal(a, 2.0)]


GIVEN = {
    "tfd.Autoregressive": lambda: {
        "distribution_fn": lambda x: tfd.Independent(tfd.Normal(masked_shift(x)[0], 1.0), 1),
        "sample0": tf.zeros(3),
    },
    "tfd.BatchBroadcast": lambda: {"with_shape": [2]},
    "tfd.BatchConcat": lambda: {"distributions": [normal([0]), normal([1, 2])], "axis": 0},
    "tfd.BatchReshape": lambda: {"distribution": normal([0, 1]), "batch_shape": [1, 2]},
    "tfd.Blockwise": lambda: {"distributions": [normal(), mvn()]},
    "tfd.DeterminantalPointProcess": lambda: {"eigenvectors": tf.eye(3)},
    "tfd.Dirichlet": lambda: {"concentration": vector()},
    "tfd.DirichletMultinomial": lambda: {"concentration": vector()},
    "tfd.FlatDirichlet": lambda: {"concentration_shape": [2, 3]},
    "tfd.GaussianProcessRegressionModel": _processes,
    "tfd.HiddenMarkovModel": lambda: {
        "initial_distribution": tfd.Categorical(vector()),
        "transition_distribution": tfd.Categorical(lower()),
        "observation_distribution": normal([0, 1, 2]),
    },
    "tfd.Independent": lambda: {"distribution": normal([0, 1]), "reinterpreted_batch_ndims": 1},
    "tfd.Inflated": lambda: {"inflated_loc_logits": v(0.5)},
    "tfd.JointDistributionCoroutine": _joint(lambda: coroutine),
    "tfd.JointDistributionCoroutineAutoBatched": _joint(lambda: coroutine),
    "tfd.JointDistributionNamed": _joint(_named),
    "tfd.JointDistributionNamedAutoBatched": _joint(_named),
    "tfd.JointDistributionSequential": _joint(_sequence),
    "tfd.JointDistributionSequentialAutoBatched": _joint(lambda: [normal(), mvn()]),
    "tfd.LinearGaussianStateSpaceModel": lambda: {
        **dict.fromkeys(["transition_matrix", "observation_matrix"], triangular()),
        **dict.fromkeys(["transition_noise", "observation_noise", "initial_state_prior"], mvn()),
    },
    "tfd.MarkovChain": lambda: {
        "initial_state_prior": normal(),
        "transition_fn": lambda _, x: tfd.Normal(x, 1.0),
    },
    "tfd.Masked": lambda: {"distribution": normal([0, 1]), "validity_mask": [True, False]},
    "tfd.MatrixNormalLinearOperator": lambda: {"loc": lower()},
    "tfd.MatrixTLinearOperator": lambda: {"loc": lower()},
    "tfd.Mixture": lambda: {
        "cat": tfd.Categorical(logits=v([1, 2])),
        "components": [normal(), normal(2)],
    },
    "tfd.ZeroInflatedNegativeBinomial": lambda: {
        "inflated_loc_logits": v(0.5),
        "logits": v(1),
        "total_count": 4.0,
    },
    "tfd.MixtureSameFamily": lambda: {
        "mixture_distribution": tfd.Categorical(vector()),
        "components_distribution": normal([0, 1, 2]),
    },
    "tfd.MultivariateNormalDiag": lambda: {"loc": vector()},
    "tfd.MultivariateNormalDiagPlusLowRank": lambda: {
        "loc": vector(),
        "scale_perturb_factor": points(),
    },
    "tfd.MultivariateNormalDiagPlusLowRankCovariance": lambda: {
        "loc": vector(),
        "cov_diag_factor": vector(),
        "cov_perturb_factor": points(),
    },
    "tfd.MultivariateNormalFullCovariance": lambda: {
        "loc": vector(),
        "covariance_matrix": v(np.eye(3) + 0.5),
    },
    "tfd.MultivariateNormalLinearOperator": lambda: {"loc": vector(), "scale": triangular()},
    "tfd.MultivariateNormalTriL": lambda: {"loc": vector()},
    "tfd.MultivariateStudentTLinearOperator": lambda: {"loc": vector(), "scale": triangular()},
    "tfd.QuantizedDistribution": lambda: {"low": -2.0},
    "tfd.Sample": lambda: {"sample_shape": 3},
    "tfd.StudentTProcessRegressionModel": _processes,
    "tfd.VariationalGaussianProcess": lambda: {
        "variational_inducing_observations_loc": vector(),
        "variational_inducing_observations_scale": lower(),
        "observation_noise_variance": v(0.1),
    },
    "tfd.VectorDeterministic": lambda: {"loc": vector()},
    "tfd.WishartLinearOperator": lambda: {"scale": triangular()},
    "tfb.FFJORD": lambda: {"state_time_derivative_fn": lambda t, x: -x},
    "tfb.Inline": lambda: {"forward_fn": tf.exp, "forward_min_event_ndims": 0},
    "tfb.JointMap": lambda: {"bijectors": {"a": tfb.Exp(), "b": tfb.Shift(v(1))}},
    "tfb.MaskedAutoregressiveFlow": lambda: {"shift_and_log_scale_fn": masked_shift},
    "tfb.RationalQuadraticSpline": lambda: {
        "bin_widths": tf.constant([0.5, 1.5]),
        "bin_heights": tf.constant([1.25, 0.75]),
        "knot_slopes": v([2]),
    },
    "tfb.RealNVP": lambda: {"num_masked": 2, "shift_and_log_scale_fn": shift_and_log_scale},
    "tfb.Reshape": lambda: {"event_shape_out": [1, 3]},
    "tfb.Restructure": lambda: {"output_structure": [1, 0], "input_structure": {"a": 0, "b": 1}},
    "tfb.ScaleMatvecLinearOperator": lambda: {"scale": triangular()},
    "tfb.ScaleMatvecLinearOperatorBlock": lambda: {
        "scale": la.LinearOperatorBlockDiag([diagonal()])
    },
    "tfb.Split": lambda: {"num_or_size_splits": [1, 2]},
    "tfb.Transpose": lambda: {"perm": [1, 0]},
    "tfk.ChangePoint": lambda: {
        "kernels": [kernel(), kernel()],
        "locs": v([0.5]),
        "slopes": v([2]),
    },
    "tfk.FeatureScaled": lambda: {"scale_diag": v([2])},
    "tfk.FeatureTransformed": lambda: {"transformation_fn": lambda x, *_: x * 2},
    "tfk.SpectralMixture": lambda: {"locs": points(), "scales": points()},
    "la.LinearOperatorBlockLowerTriangular": lambda: {
        "operators": [[diagonal()], [triangular(), diagonal()]]
    },
    "la.LinearOperatorCirculant": lambda: {"spectrum": vector()},
    "la.LinearOperatorCirculant2D": lambda: {"spectrum": lower()},
    "la.LinearOperatorCirculant3D": lambda: {"spectrum": v(np.ones((2, 2, 2)))},
    "la.LinearOperatorTridiag": lambda: {"diagonals": lower()},
}


def arguments_for(name):
    given = GIVEN.get(name, dict)()
    for parameter in list(inspect.signature(CLASSES[name].__init__).parameters.values())[1:]:
        is_needed = parameter.default is parameter.empty and parameter.kind.name[:3] != "VAR"
        if parameter.name not in given and (is_needed or parameter.name in _OPTIONAL):
            given[parameter.name] = USUAL.get(parameter.name, lambda: v(1.75))()
    return given


def make(name):
    return CLASSES[name](**arguments_for(name))


def use(obj):
    if isinstance(obj, tfd.Distribution):
        drawn = obj.sample(2, seed=(1, 2))
        return drawn, obj.log_prob(drawn)
    if isinstance(obj, la.LinearOperator):
        return obj.to_dense()
    if isinstance(obj, tfk.PositiveSemidefiniteKernel):
        return obj.matrix(points() / 2, points() / 2)
    inputs = tf.constant([[0.25, 0, 0], [0.125, 0.5, 0], [0.25, 0.125, 0.75]])
    return obj.forward(tf.nest.map_structure(lambda _: inputs, obj.forward_min_event_ndims))
