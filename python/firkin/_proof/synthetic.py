"""Makes up rows for a fitted model from what it has learned, by following its input inwards."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from firkin._proof import booster_scales, sklearn_scales
from firkin._proof.calling import is_a
from firkin._proof.rows import Rows
from firkin._proof.table import Dice, Table

_MOST_ROWS = 8
_WIDEST = 1 << 21
_WORDS = "the a Model gives one same answer 42 times don't naïve café".split()  # noqa: SIM905
# Where a meta-estimator keeps the fitted estimators that see its input.
_INNER = (
    "best_estimator_",
    "regressor_",
    "estimators_",
    "estimator_",
    "base_estimator_",
    "calibrated_classifiers_",
    "transformer_list",
    "estimator",
)
_ENOUGH_MEMBERS = 4


def candidates(model: Any, most: int = _MOST_ROWS) -> Iterator[Rows]:
    """Rows that the model may accept, the likeliest first."""
    if (items := _items(model, Dice(1, most))) is not None:
        yield Rows("value", items)
        return
    width = _width(model)
    if 0 < width <= _WIDEST:
        table = Table(Dice(width, most), width)
        # Rows that know less of the model still prove something.
        with contextlib.suppress(AttributeError, LookupError, TypeError, ValueError):
            _fill(table, model)
        yield from table.candidates(getattr(model, "feature_names_in_", None))


def _steps(pipeline: Any) -> list[Any]:
    def does_nothing(step: Any) -> bool:
        identity = is_a(step, "sklearn", "FunctionTransformer") and step.func is None
        return identity or step is None or isinstance(step, str)

    return [step for _, step in pipeline.steps if not does_nothing(step)]


def _inner(model: Any) -> list[Any]:
    if is_a(model, "sklearn", "Pipeline"):
        return _steps(model)[:1]
    for name in _INNER:
        held = vars(model).get(name)
        if held is not None:
            members = held.ravel() if isinstance(held, np.ndarray) else held
            members = members[:_ENOUGH_MEMBERS] if name.endswith(("s_", "list")) else [members]
            members = [each[1] if isinstance(each, tuple) else each for each in members]
            return [each for each in members if hasattr(each, "__dict__")]
    return []


def _width(model: Any) -> int:
    if is_a(model, "xgboost", "Booster"):
        return int(model.num_features())
    if is_a(model, "lightgbm", "Booster"):
        return int(model.num_feature())
    # A support vector machine whose kernel is a function does not count its features.
    own = getattr(model, "n_features_in_", None) or getattr(model, "shape_fit_", [0])[-1]
    return int(own) if own else max(map(_width, _inner(model)), default=0)


def _items(model: Any, dice: Dice) -> Any:
    """The input of a model that takes something other than a table, or else None."""
    if is_a(model, "sklearn", "_VectorizerMixin"):
        terms = list(getattr(model, "vocabulary_", _WORDS))
        picks = dice.random.randint(len(terms), size=(dice.rows, 6))
        return [" ".join(str(terms[i]) for i in row).capitalize() + "." for row in picks]
    if is_a(model, "sklearn", "DictVectorizer"):
        picks = dice.random.randint(len(model.feature_names_), size=(dice.rows, 6))
        return [{model.feature_names_[i]: 1.0 + i % 3 for i in row} for row in picks]
    if is_a(model, "sklearn", "FeatureHasher"):
        rows = [dict.fromkeys(_WORDS[i : i + 3], i + 1.0) for i in range(dice.rows)]
        shape: Any = {"dict": dict, "pair": lambda row: list(row.items()), "string": list}
        return [shape[model.input_type](row) for row in rows]
    if is_a(model, "sklearn", "LabelEncoder", "LabelBinarizer"):
        return dice.pick(model.classes_)
    if is_a(model, "sklearn", "MultiLabelBinarizer"):
        return np.c_[dice.pick(model.classes_), dice.pick(model.classes_)].tolist()
    if is_a(model, "sklearn", "IsotonicRegression"):
        return dice.between(model.X_min_, model.X_max_)[:, 0].astype(model.X_thresholds_.dtype)
    if is_a(model, "sklearn", "PatchExtractor"):
        height, width = model.patch_size or (10, 10)
        return dice.random.randint(9, size=(2, height + 1, width + 1)).astype(float)
    inner = _inner(model)
    return _items(inner[0], dice) if inner else None


def _fill(table: Table, model: Any) -> None:
    if is_a(model, "sklearn", "Pipeline"):
        _fill_from_steps(table, _steps(model))
    elif is_a(model, "sklearn", "ColumnTransformer"):
        _fill_from_columns(table, model)
    elif is_a(model, "sklearn", "BaseHistGradientBoosting"):
        sklearn_scales.fill_from_bins(table, model)
    elif not booster_scales.fill(table, model) and not sklearn_scales.fill(table, model):
        _fill_from_members(table, model)


def _fill_from_steps(table: Table, steps: list[Any]) -> None:
    # An imputer passes values through, so the step after it knows more about them.
    imputes = len(steps) > 1 and is_a(steps[0], "sklearn", "_BaseImputer")
    if imputes and _width(steps[1]) == table.width:
        _fill_from_steps(table, steps[1:])
    if steps:
        _fill(table, steps[0])


def _fill_part(table: Table, model: Any, columns: list[int]) -> None:
    if _width(model) == len(columns):
        part = Table(table.dice, len(columns))
        _fill(part, model)
        table.merge(part, columns)
        table.by_name |= part.by_name


def _fill_from_columns(table: Table, model: Any) -> None:
    table.by_name = True
    for name, transformer, _ in model.transformers_:
        columns = [int(i) for i in model._transformer_to_input_indices[name]]
        if isinstance(transformer, str) or not columns:
            continue
        if len(columns) == 1 and (items := _items(transformer, table.dice)) is not None:
            table.exact.setdefault(columns[0], np.fromiter(items, object))
        else:
            _fill_part(table, transformer, columns)


def _fill_from_members(table: Table, model: Any) -> None:
    members = _inner(model)
    subsets = vars(model).get("estimators_features_")
    if "support_" in vars(model):
        subsets = [np.flatnonzero(model.support_)]
    for number, member in enumerate(members):
        if _width(member) == table.width:
            _fill(table, member)
        elif subsets is not None:
            _fill_part(table, member, subsets[number].tolist())
        if np.isfinite(table.numbers).all():
            return
