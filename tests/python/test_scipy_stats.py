"""Distributions load with no trust, run no stored source, and carry on with the same draws."""

import hashlib

import numpy as np
import pytest
from scipy import special, stats
from scipy.stats._distr_params import distcont, distdiscrete

import firkin
from firkin.adapters import for_saving
from support import adapted, assert_same, needs_of, quiet, round_trip, run_python

COV = np.array([[2, 0.5], [0.5, 1]])
SAMPLE = np.random.default_rng(0).normal(size=(2, 30))
UNIVARIATE = {name: shapes for name, shapes in distcont + distdiscrete if isinstance(name, str)}
# These find each draw by inverting an integral.
SLOW_TO_DRAW = {"studentized_range", "kstwo", "ksone", "gausshyper", "dpareto_lognorm"}
MULTIVARIATE = {
    "dirichlet": ([1, 2],),
    "dirichlet_multinomial": ([1, 2], 3),
    "invwishart": (4, COV),
    "matrix_normal": (COV, COV, COV),
    "matrix_t": (COV, COV, COV, 3),
    "multinomial": (5, np.float32([0.1, 0.2, 0.7])),
    "multivariate_hypergeom": ([4, 5, 6], 7),
    "multivariate_normal": ([0, 1], COV),
    "multivariate_t": ([0, 1], COV, 3),
    "normal_inverse_gamma": (0, 1, 2, 3),
    "ortho_group": (3,),
    "random_correlation": ([0.5, 1.5],),
    "random_table": ([2, 3], [1, 4]),
    "special_ortho_group": (3,),
    "uniform_direction": (3,),
    "unitary_group": (3,),
    "vonmises_fisher": ([0, 1.0], 2),
    "wishart": (4, COV),
}
MULTIVARIATE = {name: args for name, args in MULTIVARIATE.items() if hasattr(stats, name)}


class Ramp(stats.rv_continuous):
    def __init__(self, power=1, **options):
        super().__init__(**options)
        self.power = power
        self._ctor_param["power"] = power

    def _cdf(self, x, bend):
        return x ** (self.power * bend)


class Coin(stats.rv_discrete):
    def _pmf(self, k, p):
        return np.where(k == 1, p, 1 - p)


def assortment():
    return [
        stats.norm,
        stats.gamma(2.0, scale=0.5),
        stats.randint(1, 9),
        stats.rv_histogram(np.histogram(SAMPLE)),
        stats.rv_discrete(values=([3, 1], [0.25, 0.75]))(loc=1),
        stats.multivariate_normal([0, 1], COV),
        stats.multinomial(3, [0.5, 0.5]),
        stats.gaussian_kde(SAMPLE, 0.3),
    ]


def with_fields(obj, **changes):
    adapter = for_saving(type(obj))
    return adapted(type(obj), adapter.name, adapter.state(obj), **adapter.fields(obj) | changes)


@pytest.mark.parametrize("name", UNIVARIATE)
def test_every_univariate_distribution_is_kept(name):
    generator, shapes = getattr(stats, name), UNIVARIATE[name]
    frozen = generator(*shapes, loc=1)
    frozen.random_state = 5
    loaded_generator, loaded = round_trip((generator, frozen))

    assert type(loaded_generator) is type(generator)
    assert set(vars(loaded.dist)) == set(vars(frozen.dist))
    density = "pdf" if isinstance(generator, stats.rv_continuous) else "pmf"
    expected = getattr(frozen, density)(2)
    assert_same(getattr(loaded, density)(2), expected)
    assert_same(getattr(loaded_generator(*shapes, loc=1), density)(2), expected)
    if name not in SLOW_TO_DRAW:
        assert_same(loaded.rvs(), frozen.rvs())


@pytest.mark.parametrize("name", MULTIVARIATE)
def test_every_multivariate_distribution_is_kept(name):
    frozen = getattr(stats, name)(*MULTIVARIATE[name], seed=5)
    generator, loaded = round_trip((getattr(stats, name), frozen))

    assert type(generator(*MULTIVARIATE[name])) is type(loaded) is type(frozen)
    point = [1, 2]
    if hasattr(frozen, "rvs"):
        point = frozen.rvs()
        assert_same(loaded.rvs(), point)
        point = {"dirichlet": point[0], "normal_inverse_gamma": 1}.get(name, point)
    for method in {"logpdf", "logpmf"} & set(dir(frozen)):
        args = (point, 2) if name == "normal_inverse_gamma" else (point,)
        assert_same(getattr(loaded, method)(*args), getattr(frozen, method)(*args))


def test_every_form_of_covariance_is_kept():
    for covariance in (
        stats.Covariance.from_cholesky(np.linalg.cholesky(COV)),
        stats.Covariance.from_diagonal([1, 2]),
        stats.Covariance.from_eigendecomposition(np.linalg.eigh(COV)),
        stats.Covariance.from_precision(COV),
    ):
        frozen = stats.multivariate_normal([0, 1], covariance)
        expected = frozen.cov, frozen.logpdf([1, 2])
        loaded = round_trip(frozen)
        assert_same((loaded.cov, loaded.logpdf([1, 2])), expected)


@pytest.mark.parametrize(
    "table",
    [
        stats.rv_histogram(([1, 3], [0, 1, 4]), density=False, seed=1),
        stats.rv_histogram(np.histogram(SAMPLE), seed=1)(scale=2),
        stats.rv_discrete(name="100% die", values=([3, 1, 2], [0.5, 0.2, 0.3]), seed=1),
        stats.rv_discrete(values=([0.5, 1], [0.5, 0.5]), seed=1)(loc=1),
    ],
)
def test_tabulated_distributions_are_kept(table):
    loaded = round_trip(table)
    assert_same((loaded.cdf(1.5), loaded.rvs(size=9)), (table.cdf(1.5), table.rvs(size=9)))


def test_a_generator_still_seeds_what_is_frozen_from_it():
    table = stats.rv_histogram(np.histogram(SAMPLE), seed=3)
    assert_same(round_trip(table)().rvs(size=3), table().rvs(size=3))


def test_levy_stable_keeps_its_parameterization():
    frozen = stats.levy_stable(1.5, 0.5)
    frozen.dist.parameterization = "S0"
    assert round_trip(frozen).pdf(1) == frozen.pdf(1) != stats.levy_stable(1.5, 0.5).pdf(1)


@pytest.mark.parametrize("bandwidth", [None, "scott", "silverman", 0.3])
@pytest.mark.parametrize("weights", [None, np.arange(30)])
def test_a_kernel_density_is_kept(bandwidth, weights):
    density = stats.gaussian_kde(SAMPLE, bandwidth, weights)
    before = dict(vars(density))
    loaded = round_trip(density)
    assert_same(list(vars(density)), list(before))

    def outputs(kde):
        return kde(COV), kde.logpdf(COV), kde.resample(3, seed=0), kde.inv_cov, kde.neff

    assert_same(outputs(loaded), outputs(density))


def test_a_kernel_density_works_from_a_mapped_file(tmp_path):
    density = stats.gaussian_kde(np.tile(SAMPLE, 500))
    firkin.dump(density, tmp_path / "model", compress="none")
    assert_same(firkin.load(tmp_path / "model", mmap=True)(COV), density(COV))


def test_a_kernel_density_with_too_few_weights_is_refused():
    forged = with_fields(stats.gaussian_kde(SAMPLE), _weights=np.ones(29))
    assert needs_of(forged) == ("scipy.stats._kde.gaussian_kde",)


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="these first appear in scipy 1.15")
def test_random_variables_are_kept():
    normal = stats.Normal(mu=1, sigma=2.0, tol=1e-9)
    for variable in (
        stats.Normal(),
        normal,
        stats.Uniform(a=[0, -1], b=2),
        3 * normal + 1,
        stats.truncate(normal + 1, lb=0),
        stats.order_statistic(normal, r=2, n=3),
        stats.Mixture([normal, stats.Normal()], weights=[0.25, 0.75]),
    ):
        expected = variable.cdf(0.5), variable.sample(2, rng=0)
        loaded = round_trip(variable)
        assert repr(loaded) == repr(variable)
        assert_same((loaded.cdf(0.5), loaded.sample(2, rng=0)), expected)

    assert needs_of(with_fields(normal, parameters=(("pdf", 1),)))
    assert needs_of(with_fields(normal, validation_policy="skip_all"))


@pytest.mark.parametrize("source", [np.random.default_rng, np.random.RandomState])
def test_a_shared_generator_stays_shared_and_in_step(source):
    shared = source(3)
    priors = [stats.norm(), stats.poisson(3), stats.dirichlet([1, 2]), stats.multinomial(9, [1])]
    for prior in priors:
        prior.random_state = shared
        prior.rvs()
    loaded_source, loaded = round_trip((shared, priors))

    assert all(prior.random_state is loaded_source for prior in loaded)
    assert_same([prior.rvs() for prior in loaded], [prior.rvs() for prior in priors])


def test_the_global_generator_is_used_again_and_left_alone():
    np.random.seed(4)
    loaded = round_trip(assortment()[:-1])
    assert all(each.random_state is np.random.mtrand._rand for each in loaded)
    assert np.random.rand() == np.random.RandomState(4).rand()


def test_the_bytes_are_the_same_in_another_process():
    code = """
        import hashlib, firkin, test_scipy_stats
        print(hashlib.sha256(firkin.dumps(test_scipy_stats.assortment())).hexdigest())
    """
    assert run_python(code).strip() == hashlib.sha256(firkin.dumps(assortment())).hexdigest()


def test_a_load_is_quiet():
    data = firkin.dumps(assortment())
    firkin.loads(data)
    with quiet():
        repr(firkin.loads(data))


def test_the_file_cannot_choose_the_source_that_scipy_runs():
    name = ("scipy.stats._continuous_distns.gamma_gen",)
    assert needs_of(with_fields(stats.gamma, shapes="mine")) == name
    fields = for_saving(type(stats.gamma)).fields(stats.gamma)
    state = {"_parse_arg_template": "pass"}
    assert needs_of(adapted(type(stats.gamma), "scipy_stats.continuous", state, **fields)) == name


def test_margins_that_overflow_are_corrupt():
    margins = np.array([2**62] * 4 + [1])
    forged = with_fields(stats.random_table([1], [1]), row=margins, col=margins)
    with pytest.raises(firkin.CorruptFileError, match="margins"):
        round_trip(forged)


def test_a_subclass_needs_only_its_own_name():
    ramp, coin = Ramp(power=2, a=0, b=1, name="ramp"), Coin(a=0, b=1, seed=2)
    models = [ramp, ramp(1.5), coin(0.3)]
    assert needs_of(models) == (f"{__name__}.Coin", f"{__name__}.Ramp")

    loaded = round_trip(models, trust=[Ramp, Coin])
    assert loaded[0](1.5).cdf(0.5) == loaded[1].cdf(0.5) == 0.125
    assert_same(loaded[2].rvs(size=9), models[2].rvs(size=9))


def test_pure_functions_and_methods_may_be_held():
    functions = [special.expit, special.logit, special.softmax, stats.zscore]
    assert round_trip(functions) == functions
    quantile, cdf = round_trip((stats.norm.ppf, stats.gamma(2).cdf))
    assert (quantile(0.3), cdf(1)) == (stats.norm.ppf(0.3), stats.gamma(2).cdf(1))
