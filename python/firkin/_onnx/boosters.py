"""Exports XGBoost's and LightGBM's models through onnxmltools, alone or inside a pipeline."""

import functools
import sys
from typing import Any

from skl2onnx import update_registered_converter
from skl2onnx.common import shape_calculator

from firkin._onnx import required
from firkin._proof import calling

_OPTIONS = {"nocl": [True, False], "zipmap": [True, False, "columns"]}


def is_booster(model: object) -> bool:
    return any(calling.is_a(model, package, "Booster") for package in ("xgboost", "lightgbm"))


def _unnamed(booster: Any) -> Any:
    """onnxmltools reads XGBoost's features by position only."""
    copy = booster.copy()
    copy.feature_names = None
    return copy


def _convert_xgboost(scope: Any, operator: Any, container: Any) -> None:
    model = operator.raw_operator
    own, model._Booster = model._Booster, _unnamed(model._Booster)
    try:
        converters = required(
            "onnxmltools.convert.xgboost.operator_converters.XGBoost", "onnxmltools"
        )
        converters.convert_xgboost(scope, operator, container)
    finally:
        model._Booster = own


def _convert_lightgbm(scope: Any, operator: Any, container: Any) -> None:
    converters = required(
        "onnxmltools.convert.lightgbm.operator_converters.LightGbm", "onnxmltools"
    )
    converters.convert_lightgbm(scope, operator, container)


@functools.cache
def _register(package: str) -> None:
    prefix, converter = (
        ("XGB", _convert_xgboost) if package == "xgboost" else ("LGBM", _convert_lightgbm)
    )
    for task, shapes, options in (
        ("Classifier", shape_calculator.calculate_linear_classifier_output_shapes, _OPTIONS),
        ("Regressor", shape_calculator.calculate_linear_regressor_output_shapes, {"split": None}),
    ):
        cls = getattr(sys.modules[package], f"{prefix}{task}")
        update_registered_converter(
            cls, f"Firkin{cls.__name__}", shapes, converter, options=options
        )


def register() -> None:
    """Lets skl2onnx convert the estimators of whichever of the two libraries are in use."""
    for package in ("xgboost", "lightgbm"):
        if package in sys.modules:
            _register(package)


def convert(booster: Any, width: int) -> Any:
    tools = required("onnxmltools")
    inputs = [("X", tools.convert.common.data_types.FloatTensorType([None, width]))]
    if calling.is_a(booster, "xgboost", "Booster"):
        return tools.convert_xgboost(_unnamed(booster), "model", inputs)
    return tools.convert_lightgbm(booster, "model", inputs, zipmap=False)
