"""Every kernel, likelihood, mean function, inducing variable, posterior and model of GPflow."""

import inspect
import warnings

import gpflow
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from gpflow import functions, inducing_variables, kernels, likelihoods, models, posteriors
from tensorflow_support import (
    X,
    Y,
    assert_equal,
    exported,
    listed_in_docs,
    nudge,
    reloaded,
    some_of,
)

import firkin

LABELS = np.array([[0.0], [1], [1], [0], [1], [0]])
LABELLED = np.c_[X[:, :1], LABELS]


def rbf():
    return kernels.RBF(lengthscales=0.7)


def points(cls=inducing_variables.InducingPoints):
    return cls(X[::2].copy())


def hierarchy():
    active = kernels.ActivityCondition({1: 1})
    return [kernels.HierarchyNode("node", [0], [[-1.0, 1.0]], active)]


USUAL = {
    **dict.fromkeys(["kernel", "base_kernel", "non_categorical_kernel"], rbf),
    "categorical_kernel": lambda: kernels.RBF(active_dims=[0]),
    **dict.fromkeys(["output_dim", "latent_dim", "num_classes", "degree"], lambda: 2),
    **dict.fromkeys(["first_part", "second_part"], lambda: functions.Constant(0.5)),
    **dict.fromkeys(
        ["function_list", "meanfunction_list"], lambda: [functions.Constant(1), functions.Zero()]
    ),
    **dict.fromkeys(["Z", "X_data_mean"], X.copy),
    **dict.fromkeys(["scales", "X_data_var"], lambda: np.ones_like(X)),
    "kernels": lambda: [rbf(), kernels.Linear()],
    "locations": lambda: [0.0],
    "image_shape": lambda: [1, 2],
    "patch_shape": lambda: [1, 1],
    "rank": lambda: 1,
    "W": lambda: np.array([[1.0, 0.5], [0.25, 2]]),
    "hierarchy": hierarchy,
    "active_dims": lambda: [0, 1],
    "likelihood_list": lambda: [likelihoods.Gaussian(), likelihoods.StudentT()],
    "bin_edges": lambda: np.array([0.0, 1.0]),
    "conditional_distribution": lambda: tfp.bijectors.Identity(),
    "data": lambda: (X, Y),
    "likelihood": likelihoods.Gaussian,
    "inducing_variable": points,
    "inducing_variable_list": lambda: [points(), points()],
}
GIVEN = {
    "models.GPLVM": lambda: {"data": X * 2},
    "models.BayesianGPLVM": lambda: {"data": X * 2, "num_inducing_variables": 3},
    "models.SGPMC": lambda: {"inducing_variable": points()},
    "models.CGLB": lambda: {"kernel": rbf(), "inducing_variable": points()},
    "functions.Linear": lambda: {"A": np.ones((2, 1))},
    "functions.Identity": lambda: {"input_dim": 2},
    "functions.Polynomial": lambda: {"input_dim": 2},
    "likelihoods.MultiLatentTFPConditional": lambda: {
        "conditional_distribution": lambda F: tfp.distributions.Laplace(F[..., :1], 2.0)
    },
}
CLASSES = {
    f"{module.__name__.partition('.')[2]}.{name}": cls
    for module in (kernels, likelihoods, functions, inducing_variables, models)
    for name, cls in exported(module, gpflow.Module).items()
    if not inspect.isabstract(cls)
}
# These can be made, but have nothing to compute.
BASES = {
    *("kernels.Stationary", "kernels.IsotropicStationary", "kernels.AnisotropicStationary"),
    *("kernels.Static", "functions.Function", "functions.MeanFunction", "functions.Module"),
}
NAMES = sorted(CLASSES.keys() - BASES)


def make(name):
    given = GIVEN.get(name, dict)()
    cls = CLASSES[name]
    for parameter in list(inspect.signature(cls.__init__).parameters.values())[1:]:
        if parameter.default is parameter.empty and parameter.kind.name[:3] != "VAR":
            given.setdefault(parameter.name, USUAL[parameter.name]())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some are experimental.
        made = cls(**given)
    nudge(made.trainable_variables)
    return made


def use(obj):
    tf.random.set_seed(0)
    if isinstance(obj, models.GPModel):
        external = isinstance(obj, models.ExternalDataTrainingLossMixin)
        return obj.predict_y(X / 2), obj.training_loss(*([(X, Y)] if external else []))
    if isinstance(obj, likelihoods.Likelihood):
        mean = X[:, : 2 if obj.latent_dim == 2 else 1]
        labels = LABELS.astype(int if isinstance(obj, likelihoods.Softmax) else float)
        is_switched = isinstance(obj, likelihoods.SwitchedLikelihood)
        return obj.variational_expectations(X, mean, mean**2, LABELLED if is_switched else labels)
    if isinstance(obj, inducing_variables.InducingVariables):
        return obj.num_inducing, obj.shape
    if isinstance(obj, kernels.Coregion | kernels.ChangePoints):
        return obj(LABELS)
    return obj(LABELLED)


def parameters_of(module):
    return {
        path: (each, each.unconstrained_variable, each.trainable, each.transform.name)
        for path, each in gpflow.utilities.parameter_dict(module).items()
        if isinstance(each, gpflow.Parameter)
    }


@pytest.mark.parametrize("name", NAMES)
def test_each_loads_with_no_trust_and_answers_as_before(name):
    original = make(name)
    loaded = reloaded(original, trusted=name == "likelihoods.MultiLatentTFPConditional")
    assert_equal(parameters_of(loaded), parameters_of(original))
    assert_equal(loaded.trainable_variables, original.trainable_variables)
    assert_equal(use(loaded), use(original))


@pytest.mark.parametrize("name", some_of(NAMES, 12))
def test_each_is_cloned_frozen_and_assigned_without_change_to_the_source(name):
    original, other = make(name), make(name)
    nudge(original.trainable_variables)
    before = firkin.dumps(original)
    frozen, clone = firkin.freeze(original), firkin.clone(original)
    firkin.assign(other, firkin.values(original))
    assert frozen.variables == ()
    assert_equal([use(each) for each in (clone, other)], [use(firkin.clone(original))] * 2)
    if name.endswith("GPMC"):  # A constant has no prior, so their loss changes.
        assert_equal(use(frozen), use(gpflow.utilities.freeze(original)))
    elif name != "models.CGLB":  # It writes to a variable as it predicts.
        assert_equal(use(frozen), use(firkin.clone(original)))
    nudge([*clone.trainable_variables, *other.trainable_variables])
    assert firkin.dumps(original) == before


def svgp(kernel, inducing, latents=2):
    return models.SVGP(kernel, likelihoods.Gaussian(), inducing, num_latent_gps=latents)


def shared(cls=inducing_variables.SharedIndependentInducingVariables):
    return cls(points())


def mixed():
    return make("kernels.LinearCoregionalization")


WITH_POSTERIOR = {
    "GPRPosterior": lambda: make("models.GPR"),
    "SGPRPosterior": lambda: make("models.SGPR"),
    "VGPPosterior": lambda: make("models.VGP"),
    "IndependentPosteriorSingleOutput": lambda: make("models.SVGP"),
    "IndependentPosteriorMultiOutput": lambda: svgp(kernels.SharedIndependent(rbf(), 2), shared()),
    "LinearCoregionalizationPosterior": lambda: svgp(mixed(), shared()),
    "FallbackIndependentLatentPosterior": lambda: svgp(
        mixed(), shared(inducing_variables.FallbackSharedIndependentInducingVariables)
    ),
    "FullyCorrelatedPosterior": lambda: models.SVGP(
        mixed(), likelihoods.Gaussian(), points(), q_mu=np.ones((6, 1)), q_sqrt=np.eye(6)[None]
    ),
}
POSTERIORS = exported(posteriors, posteriors.AbstractPosterior)


@pytest.mark.parametrize(
    "name", [n for n, cls in POSTERIORS.items() if not inspect.isabstract(cls)]
)
def test_each_posterior_keeps_its_cache_and_its_tie_to_the_model(name):
    model = WITH_POSTERIOR[name]()
    posterior = model.posterior(posteriors.PrecomputeCacheType.VARIABLE)
    assert type(posterior) is POSTERIORS[name]
    nudge(model.trainable_variables)
    loaded_model, loaded = reloaded([model, posterior])
    assert loaded.kernel is loaded_model.kernel
    # GPflow's fallback cannot predict from its own cache.
    method = "fused_predict_f" if name.startswith("Fallback") else "predict_f"
    for _ in range(2):
        assert_equal(*([each.cache, getattr(each, method)(X / 2)] for each in (loaded, posterior)))
        loaded.update_cache()
        posterior.update_cache()


def test_the_docs_name_what_differs():
    assert all(map(listed_in_docs, ["CGLB", "MultiLatentTFPConditional"]))
