"""Exports a model to ONNX, and writes the file only if ONNX Runtime gives the model's answers."""

import importlib
import io
import os
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

from firkin import _core, _files, _reading
from firkin._errors import IncompatibleError
from firkin._transport import clone
from firkin._trust import Trust


@dataclass(frozen=True, repr=False)
class OnnxExport:
    """What `to_onnx` wrote, and how it was checked."""

    __module__ = "firkin"

    inputs: dict[str, str]
    """The name and type of each input, in order."""
    outputs: tuple[str, ...]
    rows: int
    """How many rows were compared."""
    difference: float
    """The largest absolute difference among them, which is within rounding."""

    def __repr__(self) -> str:
        takes = ", ".join(f"{name!a} as {kind}" for name, kind in self.inputs.items())
        return (
            f"takes {takes}; gives {', '.join(self.outputs)}; agrees on {self.rows} rows, to "
            f"within {self.difference:.2g}"
        )


def required(module: str, package: str = "") -> ModuleType:
    if module == "onnxruntime" and module not in sys.modules:
        # firkin is the one who starts it, and firkin reports to nobody.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise IncompatibleError(
            f"this export needs {module}, which cannot be imported ({error}). To install it: pip "
            f"install {package or module}"
        ) from error


def to_onnx(
    model_or_file: Any,
    out: _files.Writable,
    *,
    sample: object = None,
    dtype: Literal["float32", "float64"] | None = None,
    missing_values: bool = True,
    trust: Trust = (),
    only: str | None = None,
    limits: _core.Limits | None = None,
    storage_options: _files.StorageOptions = None,
) -> OnnxExport:
    """Export a scikit-learn, XGBoost, LightGBM, PyTorch, Keras or TensorFlow model.

    Args:
        model_or_file: A model, or any file that `load` reads.
        out: A path, a URL or a binary file object. It is written only if the export agrees.
        sample: Rows that the model accepts, to shape the inputs and to check with. A file's own
            rows are used too, and more are made up where that is possible.
        dtype: What a scikit-learn model's numbers are given as. By default it is float32, unless
            only float64 keeps the answers.
        missing_values: Also check rows with NaN, if a scikit-learn model or a booster takes them.
        trust, only, limits: For a file, as for `load`.

    Raises:
        PredictionMismatchError: ONNX Runtime does not give the model's answers.
        UnsupportedError: The exporter cannot express the model.
    """
    from firkin._onnx import choosing

    if dtype not in (None, "float32", "float64"):
        raise ValueError(f'dtype must be "float32", "float64" or None, not {dtype!r}')
    is_file = isinstance(model_or_file, str | bytes | os.PathLike | io.IOBase)
    if is_file and _is_same_file(model_or_file, out):
        raise ValueError("out is the model's own file, which would be lost. Name another.")
    if only and not is_file:
        raise ValueError("only is for a file; of a live model, pass the part itself")

    def options(place: object) -> _files.StorageOptions:
        return storage_options if _files.url_of(place, None) else None

    required("onnx"), required("onnxruntime")
    if is_file:
        model, stored = _reading.load_with_rows(
            model_or_file, trust, only or "", limits, options(model_or_file)
        )
    else:
        # Exporters change what they are given.
        model, stored = clone(model_or_file), None
    with _files.naming(model_or_file if is_file else None, "export"):
        samples = [each for each in (sample, stored) if each is not None]
        data, report = choosing.export(model, samples, dtype, missing_values)
    with _files.naming(out, "save"), _files.writing(out, options(out)) as target:
        _core.write_bytes(target, data)
    return report


def _is_same_file(file: Any, out: Any) -> bool:
    try:
        return isinstance(out, str | os.PathLike) and os.path.samefile(file, out)
    except (OSError, TypeError, ValueError):
        return False
