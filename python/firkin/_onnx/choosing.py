"""Finds the exporter for a model, and turns its many ways of failing into one."""

import contextlib
import io
import logging
from collections.abc import Iterator
from typing import Any

from firkin._errors import Error, UnsupportedError
from firkin._onnx import OnnxExport
from firkin._proof import calling


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with calling.silent(), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(before)


def export(
    model: Any, samples: list[Any], dtype: str | None, missing_values: bool
) -> tuple[bytes, OnnxExport]:
    is_tabular = calling.is_a(model, "sklearn", "BaseEstimator") or any(
        calling.is_a(model, package, "Booster") for package in ("xgboost", "lightgbm")
    )
    try:
        with _hushed():
            if is_tabular:
                from firkin._onnx import tabular

                return tabular.export(model, samples, dtype, missing_values)
            from firkin._onnx import networks

            return networks.export(model, samples)
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise UnsupportedError(
            f"the {type(model).__name__} cannot be exported to ONNX: {calling.describe(error)}. "
            "Nothing was written. Serve it with firkin.Predictor or firkin.load instead."
        ) from error
