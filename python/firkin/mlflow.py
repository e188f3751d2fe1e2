"""An MLflow flavor, whose models load with no more trust than the caller gives.

firkin.mlflow.log_model(model, name="model", input_example=X[:5])
model = firkin.mlflow.load_model("models:/churn/1")
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import mlflow
import yaml
from mlflow.models import Model

import firkin
from firkin import _core, _files
from firkin._proof import calling
from firkin._trust import Trust

__all__ = ["FLAVOR_NAME", "load_model", "load_pyfunc", "log_model", "save_model"]

FLAVOR_NAME = "firkin"
TRUST_VARIABLE = "FIRKIN_MLFLOW_TRUST"

_FILE = "model.firkin"
_METHODS = ("predict", "predict_proba", "decision_function", "score_samples", "transform")


class _Served:
    """What pyfunc calls. The logged model chooses the method, so it is one of a few."""

    def __init__(self, model: Any, method: str) -> None:
        if method not in _METHODS:
            raise ValueError(f"the method must be one of {', '.join(_METHODS)}, not {method!a}")
        is_called = method == "predict" and callable(model)
        if is_called and (calling.is_of_a_framework(model) or not hasattr(model, method)):
            method = "__call__"
        self._model, self._method = model, method

    def can_answer(self) -> bool:
        return hasattr(self._model, self._method)

    def get_raw_model(self) -> Any:
        return self._model

    def predict(self, data: Any, params: Mapping[str, Any] | None = None) -> Any:
        if isinstance(data, str | bytes):
            raise firkin.InputError("pass a list of documents or of rows, and not one text.")
        if calling.is_of_a_framework(self._model) and hasattr(data, "to_numpy"):
            data = data.to_numpy()
        return calling.call(self._model, self._method, data)


def save_model(
    model: object,
    path: str | os.PathLike[str],
    *,
    input_example: Any = None,
    signature: Any = None,
    predict_fn: str = "predict",
    pip_requirements: Iterable[str] | None = None,
    extra_pip_requirements: Iterable[str] = (),
    metadata: dict[str, Any] | None = None,
    mlflow_model: Model | None = None,
    **options: Any,
) -> None:
    """Write `model` as an MLflow model, into a folder that is new or empty.

    Args:
        input_example: Rows, which give the signature. They are also the `sample`, if none is given.
        signature: As in MLflow's own flavors; False for none.
        predict_fn: The method that pyfunc calls.
        pip_requirements: In place of those that the file records.
        extra_pip_requirements: Beside them. Name firkin's wheel here, if MLflow is to build the
            environment.
        options: For `firkin.dump`, such as `sample`, `provenance` or `sign`.
    """
    folder = Path(path)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} exists and is not an empty folder. Give a new name.")
    served = _Served(model, predict_fn)
    options.pop("validate_serving_input", None)
    if served.can_answer() and input_example is not None and not isinstance(input_example, tuple):
        options.setdefault("sample", input_example)
    described = mlflow_model or Model()
    described.metadata = metadata or described.metadata
    folder.parent.mkdir(parents=True, exist_ok=True)
    # A save that fails leaves no folder that looks like a model.
    with tempfile.TemporaryDirectory(prefix=".firkin-", dir=folder.parent) as outer:
        draft = Path(outer, "model")
        draft.mkdir()
        firkin.dump(model, draft / _FILE, metadata=described.metadata, **options)
        _describe_calls(described, served, draft, input_example, signature)
        if pip_requirements is None:
            recorded = _core.requirements_of(_files.open_file(draft / _FILE, None, None))
            pip_requirements = [f"mlflow=={mlflow.__version__}", *recorded]
        _write_environment(draft, [*pip_requirements, *extra_pip_requirements])
        described.add_flavor(FLAVOR_NAME, firkin_version=firkin.__version__, method=predict_fn)
        described.model_size_bytes = sum(each.stat().st_size for each in draft.iterdir())
        described.save(str(draft / "MLmodel"))
        shutil.copytree(draft, folder, copy_function=shutil.move, dirs_exist_ok=True)


def _describe_calls(
    described: Model, served: _Served, folder: Path, example: Any, signature: Any
) -> None:
    if example is not None:
        from mlflow.models.signature import _infer_signature_from_input_example
        from mlflow.models.utils import _save_example

        saved = _save_example(described, example, str(folder))
        if signature is None and served.can_answer():
            # A copy, since calling a network puts it into its mode for inference.
            signature = _infer_signature_from_input_example(saved, firkin.clone(served))
    if signature:
        described.signature = signature
    if served.can_answer():
        mlflow.pyfunc.add_to_model(
            described, __name__, conda_env="conda.yaml", python_env="python_env.yaml"
        )


def _write_environment(folder: Path, requirements: list[str]) -> None:
    python = ".".join(map(str, sys.version_info[:3]))
    (folder / "requirements.txt").write_text("".join(f"{each}\n" for each in requirements))
    conda = {
        "name": "mlflow-env",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": requirements}],
    }
    (folder / "conda.yaml").write_text(yaml.safe_dump(conda))
    virtual = {
        "python": python,
        "build_dependencies": ["pip"],
        "dependencies": ["-r requirements.txt"],
    }
    (folder / "python_env.yaml").write_text(yaml.safe_dump(virtual))


def log_model(
    model: object, name: str | None = None, *, artifact_path: str | None = None, **options: Any
) -> Any:
    """Log `model` to the active run, and return MLflow's `ModelInfo`.

    It takes the options of `save_model`, and MLflow's usual ones such as `registered_model_name`.
    """
    # MLflow would try the example on the saved model with no trust, which stored code needs. The
    # save has already run it on a copy.
    return Model.log(
        artifact_path,
        sys.modules[__name__],
        name=name,
        model=model,
        validate_serving_input=False,
        **options,
    )


def _fetch(model_uri: str | os.PathLike[str], dst_path: str | None) -> tuple[Model, Path]:
    uri = os.fspath(model_uri)
    is_here = os.path.isdir(uri) and dst_path is None
    folder = Path(uri if is_here else mlflow.artifacts.download_artifacts(uri, dst_path=dst_path))
    described = Model.load(str(folder / "MLmodel"))
    if FLAVOR_NAME not in described.flavors:
        raise firkin.IncompatibleError(
            f"{_files.shown(uri)}: the model has the flavors {sorted(described.flavors)!a}, and "
            "not firkin's. If it holds a pickle, firkin.load reads that file without running it."
        )
    # The name is fixed, and a link is refused, so the model cannot point at another file.
    if (folder / _FILE).is_symlink():
        raise firkin.CorruptFileError(
            f"{_files.shown(uri)}: its {_FILE} is a link to another file."
        )
    return described, folder / _FILE


def load_model(
    model_uri: str | os.PathLike[str],
    *,
    trust: Trust = (),
    dst_path: str | None = None,
    **options: Any,
) -> Any:
    """Load the model itself. `trust` and the options are those of `firkin.load`.

    Nothing that was logged beside the file is imported, installed or trusted.
    """
    return firkin.load(_fetch(model_uri, dst_path)[1], trust=trust, **options)


def load_pyfunc(
    model_uri: str | os.PathLike[str],
    *,
    trust: Trust = (),
    dst_path: str | None = None,
    **options: Any,
) -> Any:
    """Like `mlflow.pyfunc.load_model`, which imports whatever module the logged model names."""
    described, file = _fetch(model_uri, dst_path)
    served = _Served(
        firkin.load(file, trust=trust, **options), described.flavors[FLAVOR_NAME].get("method")
    )
    return mlflow.pyfunc.PyFuncModel(described, served, model_id=described.model_id)


def _load_pyfunc(path: str, model_config: object = None) -> _Served:
    """MLflow calls this. `model_config` may come from the logged model, so it is not read."""
    trust_file = os.environ.get(TRUST_VARIABLE)
    if trust_file and not os.path.isabs(trust_file):
        raise ValueError(f"{TRUST_VARIABLE} must be the absolute path of a trust file")
    described, file = _fetch(path, None)
    try:
        model = firkin.load(file, trust=[Path(trust_file)] if trust_file else [])
    except firkin.UntrustedError as error:
        error.args = (f"{error}\nFor pyfunc, name a trust file in {TRUST_VARIABLE}.",)
        raise
    return _Served(model, described.flavors[FLAVOR_NAME].get("method"))
