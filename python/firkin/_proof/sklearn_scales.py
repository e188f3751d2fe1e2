"""Where in its input a scikit-learn estimator does something, as far as its attributes tell."""

from typing import Any

import numpy as np

from firkin._proof.calling import is_a
from firkin._proof.table import Array, Table

# Points in the space of the input. Some are training rows, so none is used as it is.
_POINTS = (
    "quantiles_",
    "cluster_centers_",
    "subcluster_centers_",
    "means_",
    "theta_",
    "centroids_",
    "support_vectors_",
    "_fit_X",
    "X_train_",
    "X_fit_",
    "X_",
)
_CENTERS = ("mean_", "center_", "location_", "_x_mean", "statistics_")
_ENOUGH_NODES = 4096


def fill(table: Table, model: Any) -> bool:
    """Returns whether the estimator itself said anything of its input."""
    known = {name: value for name, value in vars(model).items() if value is not None}
    if is_a(model, "sklearn", "_BaseImputer", "MissingIndicator"):
        # An indicator refuses a hole in a column that had none while it was fitted.
        indicator = known.get("indicator_", model)
        for position in getattr(indicator, "features_", range(min(table.width, 64))):
            table.holes.setdefault(int(position), model.missing_values)

    if "_categorical_encoder" in known:
        _pick_categories(table, model.is_categorical_, model._categorical_encoder.categories_)

    if "categories_" in known:
        for position, categories in enumerate(model.categories_):
            table.exact.setdefault(position, table.dice.pick(categories))
    elif "n_categories_" in known:
        for position, count in enumerate(model.n_categories_):
            table.exact.setdefault(position, table.dice.pick(np.arange(count)))
    elif "statistics_" in known and model.statistics_.dtype == object:
        for position, usual in enumerate(model.statistics_):
            table.exact.setdefault(position, np.full(table.dice.rows, usual, object))
    elif (numbers := _numbers(table, model, known)) is not None:
        table.offer(numbers)
    else:
        return False
    return True


def _pick_categories(table: Table, is_categorical: Array, choices: list[Array]) -> None:
    for position, categories in zip(np.flatnonzero(is_categorical), choices, strict=True):
        table.exact.setdefault(int(position), table.dice.pick(categories))


def fill_from_bins(table: Table, model: Any) -> None:
    """Histogram gradient boosting moves its categorical columns to the front before binning."""
    order = np.arange(table.width)
    if model.is_categorical_ is not None:
        if getattr(model, "_preprocessor", None) is not None:
            order = np.argsort(~model.is_categorical_, kind="stable")
            choices = model._preprocessor.named_transformers_["encoder"].categories_
        else:
            choices = [
                model._bin_mapper.bin_thresholds_[i] for i in np.flatnonzero(model.is_categorical_)
            ]
        _pick_categories(table, model.is_categorical_, choices)
    cuts = model._bin_mapper.bin_thresholds_
    features = np.repeat(order, [len(each) for each in cuts])
    table.offer(table.dice.near_cuts(features, np.concatenate(cuts), table.width))
    table.holes = dict.fromkeys(range(min(table.width, 64)), np.nan) | table.holes


def _numbers(table: Table, model: Any, known: dict[str, Any]) -> Array | None:
    dice = table.dice
    if hasattr(known.get("tree_"), "threshold"):
        tree = model.tree_
        inner = np.flatnonzero(tree.children_left[:_ENOUGH_NODES] >= 0)
        return dice.near_cuts(tree.feature[inner], tree.threshold[inner], table.width)
    if "data_min_" in known:
        return dice.between(model.data_min_, model.data_max_)
    if "max_abs_" in known:
        return dice.between(0, model.max_abs_)
    if "bin_edges_" in known:
        return dice.between(*np.transpose([edges[[0, -1]] for edges in model.bin_edges_]))
    if "bsplines_" in known:
        return dice.between(*np.transpose([b.t[[b.k, -b.k - 1]] for b in model.bsplines_]))
    for name in _POINTS:
        shape: tuple[int, ...] = getattr(known.get(name), "shape", ())
        if len(shape) == 2 and shape[0] and shape[1] == table.width:
            bounded = is_a(model, "sklearn", "RadiusNeighborsMixin") and "n_neighbors" not in known
            return _among(table, known[name], model.radius if bounded else np.inf)
    if is_a(model, "sklearn", "Binarizer"):
        return dice.around(np.full(table.width, model.threshold), 0)
    for name in _CENTERS:
        if np.shape(known.get(name, 0)) == (table.width,):
            return dice.around(known[name], 2 * _deviation(known))
    if is_a(model, "sklearn", "StandardScaler", "RobustScaler") and "scale_" in known:
        return dice.between(0, 2 * model.scale_)
    if is_a(model, "sklearn", "_BaseDiscreteNB"):
        return np.floor(dice.between(np.zeros(table.width), 1 + min(3, 20 / table.width)))
    if "coef_" in known and "intercept_" in known:
        return near_boundary(table, model.coef_, model.intercept_)
    return None


def _among(table: Table, points: Any, radius: float) -> Array:
    """Rows that lie on the way from one point to another, and off the line between them."""
    dice = table.dice
    points = points.tocsr() if hasattr(points, "tocsr") else points
    starts = dice.random.randint(points.shape[0], size=dice.rows)
    ends = (starts + dice.random.randint(1, max(2, points.shape[0]), dice.rows)) % points.shape[0]
    one, other = (
        np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, float)
        for rows in (points[starts], points[ends])
    )
    steps = (other - one) * dice.between(np.full(table.width, 0.1), 0.7)
    steps = np.where(steps.any(axis=1, keepdims=True), steps, np.abs(one) / 4 + 0.25)
    # Beyond its radius a model has no neighbours, and gives no answer.
    steps *= np.minimum(1, 0.9 * radius / np.abs(steps).sum(axis=1, keepdims=True))
    return np.asarray(one + steps)


def _deviation(known: dict[str, Any]) -> Any:
    for name in ("scale_", "_x_std"):
        if name in known:
            return known[name]
    if "explained_variance_" in known:
        return np.sqrt(known["explained_variance_"][:8] @ np.square(known["components_"][:8]))
    return 0


def near_boundary(table: Table, weights: Any, intercept: Any) -> Array | None:
    """Far from where a linear model's scores are small, its probabilities are all 0 or 1."""
    enough = min(32, max(1, (1 << 20) // table.width))
    if hasattr(weights, "tocsr"):
        weights = weights.tocsr()[:enough].toarray()
    weights = np.atleast_2d(weights)[:enough].astype(float)
    largest = np.abs(weights).max(axis=0)
    if len(largest) != table.width or not np.isfinite(largest).all() or not largest.any():
        return None
    largest = np.maximum(largest, np.median(largest[largest > 0]) / 100)
    scaled = weights / largest
    offsets = np.resize(np.asarray(intercept, float), len(weights))
    ridge = np.eye(len(weights)) * 1e-3
    center = -scaled.T @ np.linalg.solve(scaled @ scaled.T + ridge, offsets)
    return table.dice.around(center / largest, 4 / np.sqrt(min(table.width, 512)) / largest)
