"""One of each of scipy's interpolators, with arguments to evaluate it at."""

import numpy as np
from scipy import interpolate as ip

RNG = np.random.default_rng(0)
X = np.linspace(0.1, 2, 12)
Y = np.sin(3 * X) + RNG.normal(0, 0.1, 12)
TABLE = np.outer(Y, X)
POINTS = RNG.uniform(0, 2, (40, 2))
HEIGHTS = np.sin(POINTS).sum(axis=1)
KNOTS = np.r_[0, 0, np.linspace(0, 2, 11), 2, 2]


def curves():
    cubic = ip.CubicSpline(X, TABLE, axis=1)
    spline = ip.make_interp_spline(X, Y)
    smooth = ip.UnivariateSpline(X, Y, s=0.2)
    barycentric = ip.BarycentricInterpolator(X, TABLE, axis=1)
    barycentric.derivative(1.0)
    yield from (cubic, cubic.antiderivative(), ip.BPoly.from_power_basis(cubic), barycentric)
    yield from (spline, spline.derivative(3), ip.PPoly.from_spline(spline))
    yield from (smooth, smooth.derivative(3), smooth.antiderivative())
    yield ip.CubicSpline(X, np.r_[Y[:-1], Y[0]], bc_type="periodic")
    yield ip.PPoly(TABLE[:3, 1:] * 1j, X[::-1], extrapolate=False)
    yield ip.PchipInterpolator(X, Y)
    yield ip.Akima1DInterpolator(X, Y, method="makima")
    yield ip.CubicHermiteSpline(X, Y, X)
    yield ip.BSpline(KNOTS, TABLE * 1j, 2, extrapolate="periodic", axis=1)
    yield ip.BSpline.basis_element([0, 1, 2, 3])
    yield ip.BSpline.construct_fast(np.ones(8), np.eye(4), 3)
    yield ip.make_smoothing_spline(X, Y, lam=0.1)
    for kind in ("linear", "nearest", "nearest-up", "previous", "next", "zero", "slinear", "cubic"):
        yield ip.interp1d(X, Y, kind)
        yield ip.interp1d(X[::-1], TABLE, kind, axis=0, fill_value="extrapolate")
    yield ip.interp1d(X, np.r_[np.nan, Y[1:]], 2, bounds_error=False, fill_value=(0, 1))
    yield ip.KroghInterpolator(X, Y)
    yield ip.UnivariateSpline(X, Y, k=1, s=100, ext="const")
    yield ip.InterpolatedUnivariateSpline(X, Y, k=5)
    yield ip.LSQUnivariateSpline(X, Y, [0.8, 1.2])
    yield from (ip.Rbf(X, Y, function=name) for name in ("multiquadric", "thin-plate", "inverse"))
    if hasattr(ip, "AAA"):
        yield from (ip.AAA(X, np.exp(X)), ip.FloaterHormannInterpolator(X, Y))


def surfaces():
    yield ip.NdPPoly(np.ones((2, 3, 11, 11)) * TABLE[1:, 1:], (X, X))
    yield ip.NdBSpline((KNOTS, KNOTS), TABLE, 2)
    for method in ("linear", "nearest", "slinear", "cubic", "quintic", "pchip", "cubic_legacy"):
        yield ip.RegularGridInterpolator((X, X[::-1]), TABLE, method)
    yield ip.RegularGridInterpolator(([1], X), [range(12)], bounds_error=False, fill_value=None)
    for cls in (ip.LinearNDInterpolator, ip.CloughTocher2DInterpolator, ip.NearestNDInterpolator):
        yield cls(POINTS, HEIGHTS)
        yield cls(POINTS, POINTS * 1j, rescale=True)
    yield ip.RBFInterpolator(POINTS, HEIGHTS)
    yield ip.RBFInterpolator(POINTS, POINTS * 1j, kernel="gaussian", epsilon=2, degree=-1)
    yield ip.RBFInterpolator(POINTS, HEIGHTS, neighbors=9, smoothing=0.1)


def fitpack_surfaces():
    grid = ip.RectBivariateSpline(X, X, TABLE, kx=2)
    yield from (grid, grid.partial_derivative(1, 1))
    yield ip.SmoothBivariateSpline(*POINTS.T, HEIGHTS)
    yield ip.LSQBivariateSpline(*POINTS.T, HEIGHTS, [1], [1])
    yield ip.RectSphereBivariateSpline(X, X, TABLE)
    yield ip.SmoothSphereBivariateSpline(*POINTS.T, HEIGHTS, s=5)
    yield ip.LSQSphereBivariateSpline(*POINTS.T, HEIGHTS, [1], [1])


def interpolators():
    at = np.array([[0.4, 0.9], [1.1, 1.3]])
    return [
        *((curve, (at[0],)) for curve in curves()),
        *((surface, (at,)) for surface in surfaces()),
        *((surface, tuple(at)) for surface in fitpack_surfaces()),
    ]
