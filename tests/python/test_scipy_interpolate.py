"""Interpolators, trees and results load with no trust; impossible ones never reach native code."""

import copy
import hashlib
import pickle

import numpy as np
import pytest
from scipy import integrate, optimize, spatial
from scipy import interpolate as ip

import firkin
from firkin.adapters import for_saving
from scipy_samples import HEIGHTS, KNOTS, POINTS, TABLE, X, Y, interpolators
from support import adapted, assert_same, needs_of, quiet, round_trip, run_python

SAMPLES = interpolators()


class Calibration(ip.CubicSpline):
    def __init__(self, unit):
        super().__init__(X, Y)
        self.unit = unit


def reproducible():
    # Barycentric weights are computed in a random order.
    models = [model for model, _ in interpolators()]
    return [model for model in models if not isinstance(model, ip.BarycentricInterpolator)]


def altered(model, name, change):
    """The model as it would be saved, with one field put through `change`."""
    adapter = for_saving(type(model))
    if adapter is None:
        forged = copy.copy(model)
        setattr(forged, name, change(getattr(model, name)))
        return forged
    fields = adapter.fields(model)
    fields[name] = change(fields[name])
    return adapted(type(model), adapter.name, adapter.state(model), **fields)


def at(index, change):
    """Changes one item of a tuple or array, with a function or to a value."""

    def changed(whole):
        items = list(whole) if isinstance(whole, tuple) else whole.copy()
        items[index] = change(items[index]) if callable(change) else change
        return tuple(items) if isinstance(whole, tuple) else items

    return changed


def shorter(array):
    return array[:-1]


def narrower(array):
    return array[..., :-1]


@pytest.mark.parametrize(("model", "args"), SAMPLES, ids=[type(m).__name__ for m, _ in SAMPLES])
def test_every_interpolator_gives_the_same_bits(model, args):
    before = pickle.dumps(model)
    data = firkin.dumps(model)
    assert pickle.dumps(model) == before

    loaded = firkin.loads(data)
    assert type(loaded) is type(model)
    assert set(vars(loaded)) >= set(vars(model))
    assert_same(loaded(*args), model(*args))
    assert_same(round_trip(model)(*args), model(*args))


@pytest.mark.parametrize(("first", "second"), [(50, 2), (5, 1), (2, 5)])
def test_a_smoothing_spline_resumes_its_fit(first, second):
    x = np.linspace(0, 9, 200)
    spline = ip.UnivariateSpline(
        x, np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 200), s=first
    )
    loaded = round_trip(spline)
    spline.set_smoothing_factor(second)
    loaded.set_smoothing_factor(second)
    assert_same((loaded.get_knots(), loaded(x)), (spline.get_knots(), spline(x)))


@pytest.mark.parametrize("cls", [spatial.KDTree, spatial.cKDTree])
@pytest.mark.parametrize(
    "options", [{}, {"leafsize": 1, "balanced_tree": False, "compact_nodes": False}, {"boxsize": 2}]
)
def test_a_tree_finds_the_same_neighbours(cls, options):
    # Rounding makes ties, which only the very same tree breaks in the same way.
    tree = cls(np.floor(POINTS * 2) / 2, **options)
    assert tree.tree.children == 40
    loaded = round_trip(tree)
    assert_same(loaded.query(POINTS, 5), tree.query(POINTS, 5))
    assert loaded.query_pairs(0.6) == tree.query_pairs(0.6)
    assert round_trip(cls(np.zeros((0, 2)))).n == 0


@pytest.mark.parametrize("dimensions", [2, 4])
def test_a_triangulation_is_kept(dimensions):
    points = POINTS.reshape(-1, dimensions)
    mesh = spatial.Delaunay(np.vstack([points, points[:2]]))
    before = firkin.dumps(mesh)

    def outputs(each):
        return each.find_simplex(points * 0.9), each.vertex_to_simplex, each.convex_hull

    assert_same(outputs(firkin.loads(before)), outputs(mesh))
    assert_same(vars(firkin.loads(before))["min_bound"], mesh.min_bound)
    assert firkin.dumps(mesh) == before


def test_mapping_the_file_changes_no_bits(tmp_path):
    firkin.dump([model for model, _ in SAMPLES], tmp_path / "model", compress="none")
    for loaded, (model, args) in zip(
        firkin.load(tmp_path / "model", mmap=True), SAMPLES, strict=True
    ):
        assert_same(loaded(*args), model(*args))


def test_a_triangulation_stays_shared():
    first, second = round_trip([LINEAR, copy.copy(LINEAR)])
    assert first.tri is second.tri


def test_strided_arrays_are_packed_for_native_code():
    for model, name in ((spatial.Delaunay(POINTS), "simplices"), (spatial.KDTree(POINTS), "data")):
        loaded = round_trip(altered(model, name, np.asfortranarray))
        assert getattr(loaded, name).flags.c_contiguous


def test_an_open_triangulation_must_be_closed_first():
    mesh = spatial.Delaunay(POINTS, incremental=True)
    with pytest.raises(firkin.UnsavableError):
        firkin.dumps(mesh)
    mesh.close()
    assert_same(round_trip(mesh).simplices, mesh.simplices)


CUBIC = ip.CubicSpline(X, Y)
SPLINE = ip.BSpline(KNOTS, Y, 2)
TENSOR = ip.NdBSpline((KNOTS, KNOTS), TABLE, 2)
GRID = ip.RegularGridInterpolator((X, X), TABLE)
SMOOTH = ip.UnivariateSpline(X, Y, s=0.2)
SURFACE = ip.RectBivariateSpline(X, X, TABLE)
MESH = spatial.Delaunay(POINTS)
TREE = spatial.cKDTree(POINTS, leafsize=4, boxsize=2)
LINEAR = ip.LinearNDInterpolator(POINTS, HEIGHTS, rescale=True)
RADIAL = ip.RBFInterpolator(POINTS, HEIGHTS)
IMPOSSIBLE = [
    (CUBIC, "x", shorter),
    (CUBIC, "x", at(3, 9)),
    (CUBIC, "c", narrower),
    (CUBIC, "c", lambda c: c[:0]),
    (CUBIC, "axis", lambda _: 1),
    (ip.NdPPoly(np.ones((1, 1, 11, 11)), (X, X)), "c", narrower),
    (SPLINE, "c", shorter),
    (SPLINE, "k", lambda _: -1),
    (SPLINE, "k", lambda _: 7),
    (SPLINE, "t", np.flip),
    (SPLINE, "t", at(4, np.nan)),
    (TENSOR, "c", narrower),
    (TENSOR, "k", shorter),
    (GRID, "values", shorter),
    (GRID, "grid", at(1, lambda x: x[:0])),
    (SMOOTH, "_eval_args", at(1, lambda c: c[:-5])),
    (SMOOTH, "_data", at(1, shorter)),
    (SMOOTH, "_data", at(7, lambda _: len(SMOOTH._data[8]) + 1)),
    (SMOOTH, "_data", at(12, at(0, len(X) - 1))),
    (SMOOTH, "_data", at(12, at(0, -1))),
    (SURFACE, "tck", at(2, shorter)),
    (SURFACE, "degrees", at(0, 2)),
    (MESH, "simplices", at((0, 0), 40)),
    (MESH, "simplices", at((0, 0), -1)),
    (MESH, "neighbors", at((0, 0), MESH.nsimplex)),
    (MESH, "neighbors", at((0, 0), -2)),
    (MESH, "neighbors", shorter),
    (MESH, "equations", narrower),
    (MESH, "points", shorter),
    (TREE, "indices", at(0, 40)),
    (TREE, "data", shorter),
    (TREE, "mins", shorter),
    (TREE, "boxsize", shorter),
    (TREE, "nodes", shorter),
    (TREE, "nodes", at((0, 0), 2)),
    (TREE, "nodes", at((0, 7), 0)),
    (TREE, "nodes", at((0, 8), 1)),
    (TREE, "nodes", at((0, 8), TREE.size)),
    (TREE, "nodes", at((-1, 4), 41)),
    (LINEAR, "values", shorter),
    (LINEAR, "points", narrower),
    (LINEAR, "offset", shorter),
    (ip.CloughTocher2DInterpolator(POINTS, HEIGHTS), "grad", shorter),
    (RADIAL, "_coeffs", shorter),
    (RADIAL, "_scale", shorter),
    (RADIAL, "powers", narrower),
    (RADIAL, "smoothing", shorter),
    (ip.RBFInterpolator(POINTS, HEIGHTS, neighbors=9), "neighbors", lambda _: 41),
]


@pytest.mark.parametrize(
    ("model", "name", "change"),
    IMPOSSIBLE,
    ids=[f"{type(m).__name__}.{n}" for m, n, _ in IMPOSSIBLE],
)
def test_an_impossible_model_is_corrupt_whatever_the_trust(model, name, change):
    with pytest.raises(firkin.CorruptFileError, match="an impossible"):
        round_trip(altered(model, name, change), trust=[type(model)])


@pytest.mark.parametrize(
    "model",
    [
        altered(ip.interp1d(X, Y), "_call", lambda _: np.add),
        altered(ip.Rbf(X, Y), "function", lambda _: "other"),
        altered(ip.Rbf(X, Y), "norm", lambda _: ip.Rbf),
        ip.UnivariateSpline(X, Y, k=5).antiderivative(),
        optimize.OptimizeResult(__array_interface__={}),
        optimize.OptimizeResult(x=np.exp),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_doubtful_model_needs_its_own_class(model):
    assert needs_of(model) == (f"{type(model).__module__}.{type(model).__name__}",)


def test_a_subclass_needs_only_its_own_name():
    assert needs_of(Calibration("K")) == (f"{__name__}.Calibration",)
    loaded = round_trip(Calibration("K"), trust=[Calibration])
    assert (loaded.unit, loaded(0.5)) == ("K", CUBIC(0.5))


def test_results_are_kept():
    results = [
        *(optimize.minimize(optimize.rosen, [1, 2], method=m) for m in ("L-BFGS-B", "Nelder-Mead")),
        optimize.least_squares(np.sin, [1.0]),
        optimize.linprog([1], [[-1]], [-1]),
        integrate.solve_ivp(lambda t, y: -y, (0, 1), [1]),
    ]
    loaded = round_trip(results)
    assert_same(loaded[0].pop("hess_inv").todense(), results[0].pop("hess_inv").todense())
    assert_same(loaded, results)


def test_the_bytes_are_the_same_in_another_process():
    code = """
        import hashlib, firkin, test_scipy_interpolate
        print(hashlib.sha256(firkin.dumps(test_scipy_interpolate.reproducible())).hexdigest())
    """
    assert run_python(code).strip() == hashlib.sha256(firkin.dumps(reproducible())).hexdigest()


def test_a_load_is_quiet():
    data = firkin.dumps([model for model, _ in SAMPLES])
    firkin.loads(data)
    with quiet():
        repr(firkin.loads(data))
