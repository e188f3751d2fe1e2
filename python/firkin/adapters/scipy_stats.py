"""Distributions. A frozen one is mostly plain attributes around one of the generators here."""

import functools
import types
from typing import Any

import numpy as np
from scipy import stats
from scipy.stats import _multivariate
from scipy.stats._distn_infrastructure import rv_sample

from firkin._errors import CorruptFileError
from firkin.adapters.scipy_common import AttributeAdapter, is_from_scipy, skipping

_PARSERS = ("_parse_args", "_parse_args_stats", "_parse_args_rvs")


def _unless_global(source: object) -> object:
    """numpy's global generator belongs to the process, and None is scipy's word for it."""
    return None if source is np.random.mtrand._rand else source


@functools.cache
def _installed_generators() -> dict[type, Any]:
    examples = (stats.rv_histogram(([1], [0, 1])), stats.rv_discrete(values=([0], [1])))
    return {
        type(generator): generator
        for generator in (*vars(stats).values(), *examples)
        if isinstance(generator, stats.rv_continuous | stats.rv_discrete)
    }


class GeneratorAdapter(AttributeAdapter):
    """Its own pickle holds Python source, which its `__setstate__` runs."""

    derived = (
        "__doc__ _cdfvec _ctor_param _parse_arg_template _ppfvec _random_state _stats_has_moments "
        "generic_moment numargs shapes vecentropy qvals " + " ".join(_PARSERS)
    )

    def __init__(self, word: str, base: type, saved: str) -> None:
        self.name = f"scipy_stats.{word}"
        self.types = (base,)
        self.saved = f"name a b badvalue {saved}"

    def more(self, value: Any) -> dict[str, object]:
        installed = _installed_generators().get(type(value))
        return {
            "shapes": None if installed and value.shapes == installed.shapes else value.shapes,
            "longname": value._ctor_param.get("longname"),
            # Each distribution that is frozen from this one starts from the seed.
            "seed": _unless_global(value._ctor_param.get("seed")),
            "random_state": _unless_global(value.random_state),
        }

    def make(self, cls: Any, random_state: object, name: str, longname: Any, **options: Any) -> Any:
        installed = _installed_generators().get(cls) if options["shapes"] is None else None
        if installed:
            options["shapes"] = installed.shapes
        if "moment_type" in options:
            options["momtype"] = options.pop("moment_type")
        if "xk" in options:
            options["values"] = (options.pop("xk"), options.pop("pk"))
        # Both names end up in a format string for the docstring.
        options["name"] = name.replace("%", "") or None
        options["longname"] = longname and longname.replace("%", "")

        made = object.__new__(cls)
        base: Any = self.types[0]
        with skipping(made, "_attach_argparser_methods"):
            base.__init__(made, **options)
        if installed:
            for parser in _PARSERS:
                setattr(made, parser, types.MethodType(getattr(installed, parser).__func__, made))
        else:
            made._attach_argparser_methods()
        made.name, made.random_state = name, random_state
        return made

    def state(self, value: Any) -> dict[str, object] | None:
        state = super().state(value)
        if is_from_scipy(type(value)):
            return state
        # Subclasses add their own arguments to this, so that they can be frozen.
        seed = {"seed": None} if self.more(value)["seed"] is None else {}
        arguments = {key: seed.get(key, item) for key, item in value._ctor_param.items()}
        return (state or {}) | {"_ctor_param": arguments}


class MultivariateGeneratorAdapter(AttributeAdapter):
    """Its own pickle holds its docstring, and a copy of numpy's global generator."""

    name = "scipy_stats.multivariate"
    types = (_multivariate.multi_rv_generic,)
    derived = "__doc__ _random_state"

    def accepts(self, cls: type) -> bool:
        return is_from_scipy(cls) and super().accepts(cls)

    def more(self, value: Any) -> dict[str, object]:
        return {"random_state": _unless_global(value.random_state)}

    def make(self, cls: Any, random_state: object) -> Any:
        return cls(random_state)


class CountsAdapter(AttributeAdapter):
    """The frozen distributions of counts hold a closure, so they have no pickle of their own."""

    def accepts(self, cls: type) -> bool:
        return cls in self.types

    def more(self, value: Any) -> dict[str, object]:
        return {"seed": _unless_global(value.random_state)}


class MultinomialAdapter(CountsAdapter):
    name = "scipy_stats.multinomial"
    types = (_multivariate.multinomial_frozen,)
    saved, derived = "n p npcond", "_dist"

    def make(self, cls: Any, seed: object, **fields: Any) -> Any:
        # The constructor would adjust probabilities that were given in single precision.
        made = cls(1, [1.0], seed=seed)
        vars(made).update(fields)
        return made


class HypergeometricAdapter(CountsAdapter):
    name = "scipy_stats.hypergeometric"
    types = (_multivariate.multivariate_hypergeom_frozen,)
    saved, derived = "m n", "_dist M mcond ncond mncond"

    def make(self, cls: Any, **fields: Any) -> Any:
        return cls(**fields)


class RandomTableAdapter(CountsAdapter):
    name = "scipy_stats.random_table"
    types = (_multivariate.random_table_frozen,)
    derived = "_dist _params"

    def more(self, value: Any) -> dict[str, object]:
        return super().more(value) | {"row": value._params[0], "col": value._params[1]}

    def make(self, cls: Any, row: Any, col: Any, seed: object) -> Any:
        # scipy's sampler sizes a buffer by the total, which must not have wrapped.
        if max(row.sum(dtype=float), col.sum(dtype=float)) > 2**62:
            raise CorruptFileError("its margins add up to more than can be. Get a sound copy.")
        return cls(row, col, seed=seed)


class KernelDensityAdapter(AttributeAdapter):
    """Unless its bandwidth is a named rule, it holds a closure and has no pickle of its own."""

    name = "scipy_stats.kernel_density"
    types = (stats.gaussian_kde,)
    saved = "dataset d n _weights factor covariance cho_cov log_det _data_covariance _data_cho_cov"
    derived = "_bw_method"

    def more(self, value: Any) -> dict[str, object]:
        return {"bandwidth": self._bandwidth(value)}

    def make(self, cls: Any, bandwidth: object, **fields: Any) -> Any:
        made = object.__new__(cls)
        if fields["_weights"] is None:
            fields["_weights"] = np.full(fields["n"], 1 / fields["n"])
        if fields["cho_cov"] is None:  # From a pickle by scipy before 1.10.
            fields["_data_cho_cov"] = np.linalg.cholesky(fields["_data_covariance"])
            fields["cho_cov"] = factor = np.linalg.cholesky(fields["covariance"])
            fields["log_det"] = 2 * np.log(np.diag(factor) * np.sqrt(2 * np.pi)).sum()
        vars(made).update(fields)
        # scipy's kernel will not take these from a mapped file, which is read-only.
        for name in ("dataset", "_weights", "cho_cov"):
            setattr(made, name, np.require(fields[name], requirements="W"))
        with skipping(made, "_compute_covariance"):
            stats.gaussian_kde.set_bandwidth(made, bandwidth)
        return made

    def state(self, value: Any) -> dict[str, object] | None:
        state = super().state(value) or {}
        if self._bandwidth(value) is not None:
            del state["covariance_factor"]
        return state or None

    @staticmethod
    def _bandwidth(value: Any) -> object:
        """What was given to `set_bandwidth`, or None if that did not make the present rule."""
        rule: Any = vars(value).get("covariance_factor")
        if rule == value.scotts_factor:
            return "scott"
        if rule == value.silverman_factor:
            return "silverman"
        if getattr(rule, "__qualname__", "").startswith("gaussian_kde.set_bandwidth."):
            return value._bw_method if callable(value._bw_method) else rule()
        return None


class RandomVariableAdapter(AttributeAdapter):
    """`stats.Normal` and its kind, whose own pickles hold caches, closures and class internals."""

    name = "scipy_stats.random_variable"
    saved = "validation_policy cache_policy"
    derived = (
        "_any_invalid _cache_policy _constant_cache _dist _dtype _invalid _lmoment_cache "
        "_method_cache _moment_central_cache _moment_raw_cache _moment_standardized_cache _ndim "
        "_not_implemented _original_parameters _parameterization _parameterizations _parameters "
        "_shape _size _support_cache _tol _validation_policy _variable"
    )

    def accepts(self, cls: type) -> bool:
        transforms = (
            "FoldedDistribution",
            "OrderStatisticDistribution",
            "ShiftedScaledDistribution",
            "TruncatedDistribution",
        )
        # These are matched by name because they first appear in scipy 1.15.
        return cls.__module__ == "scipy.stats._new_distributions" or (
            is_from_scipy(cls) and cls.__name__ in transforms
        )

    def more(self, value: Any) -> dict[str, object]:
        return {
            "inner": (value._dist,) if "_dist" in vars(value) else (),
            "parameters": tuple(value._original_parameters.items()),
            "tol": value.tol if isinstance(value.tol, np.floating) else None,
        }

    def make(self, cls: Any, inner: Any, parameters: Any, tol: object, **policies: Any) -> Any:
        made = object.__new__(cls)
        made.__init__(*inner, **dict(parameters), **policies, tol=tol)
        return made


ADAPTERS = (
    GeneratorAdapter("continuous", stats.rv_continuous, "xtol moment_type"),
    GeneratorAdapter("sample", rv_sample, "moment_tol inc xk pk"),
    GeneratorAdapter("discrete", stats.rv_discrete, "moment_tol inc"),
    MultivariateGeneratorAdapter(),
    MultinomialAdapter(),
    HypergeometricAdapter(),
    RandomTableAdapter(),
    KernelDensityAdapter(),
    RandomVariableAdapter(),
)
