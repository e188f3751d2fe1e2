"""Where the first few trees of an XGBoost or LightGBM model split their input."""

import contextlib
import json
import re
from typing import Any

import numpy as np

from firkin._proof.calling import is_a
from firkin._proof.sklearn_scales import near_boundary
from firkin._proof.table import Array, Table

_ENOUGH_ROUNDS = 3


def fill(table: Table, model: Any) -> bool:
    """Returns whether the model is a booster, or the estimator around one."""
    if is_a(model, "xgboost", "XGBModel"):
        _fill_from_xgboost(table, model.get_booster(), model.missing)
    elif is_a(model, "xgboost", "Booster"):
        _fill_from_xgboost(table, model, np.nan)
    elif is_a(model, "lightgbm", "LGBMModel"):
        _fill_from_lightgbm(table, model.booster_)
    elif is_a(model, "lightgbm", "Booster"):
        _fill_from_lightgbm(table, model)
    else:
        return False
    return True


def _fill_from_xgboost(table: Table, booster: Any, missing: object) -> None:
    for position, kind in enumerate(booster.feature_types or ()):
        if kind == "c":
            table.exact.setdefault(position, table.dice.pick([0, 1]))
    # A linear booster cannot be sliced, and is small.
    with contextlib.suppress(ValueError, IndexError):
        booster = booster[: min(_ENOUGH_ROUNDS, booster.num_boosted_rounds())]
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    if model["name"] == "gblinear":
        weights = np.reshape(model["model"]["weights"], (table.width + 1, -1))
        if (numbers := near_boundary(table, weights[:-1].T, weights[-1])) is not None:
            table.offer(numbers)
        return
    trees = model.get("gbtree", model)["model"]["trees"]
    features, cuts, children = (
        np.concatenate([tree[name] for tree in trees])
        for name in ("split_indices", "split_conditions", "left_children")
    )
    _fill_from_splits(table, features[children >= 0], cuts[children >= 0], missing)


def _fill_from_lightgbm(table: Table, booster: Any) -> None:
    text = booster.model_to_string(num_iteration=_ENOUGH_ROUNDS)

    def words(name: str) -> list[str]:
        return " ".join(re.findall(f"\n{name}=(.*)", text)).split()

    for position, values in enumerate(words("feature_infos")):
        if values != "none" and not values.startswith("["):
            table.exact.setdefault(position, table.dice.pick(np.array(values.split(":"), int)))
    features, cuts = np.array(words("split_feature"), int), np.array(words("threshold"), float)
    _fill_from_splits(table, features, cuts, np.nan)


def _fill_from_splits(table: Table, features: Array, cuts: Array, missing: object) -> None:
    table.offer(table.dice.near_cuts(features, cuts, table.width))
    table.holes = dict.fromkeys(np.unique(features)[:64].tolist(), missing) | table.holes
