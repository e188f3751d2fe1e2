"""Publishes an OpenML run together with a fitted model, and loads the model of a run.

run = firkin.openml.publish(openml.runs.run_model_on_task(model, task))
model = firkin.openml.load_model(run.run_id)
"""

import copy
import dataclasses
import io
from typing import Any

import openml
import requests

import firkin
from firkin import _files
from firkin._trust import Trust

__all__ = ["download", "load_model", "publish"]

# The server's name for a run's model.
_FIELD = "model_serialized"
_SECONDS = 60


def _is_fitted(model: object) -> bool:
    extension = openml.extensions.get_extension_by_model(model)
    return extension is None or bool(extension.check_if_model_fitted(model))


def _fold_scores(run: Any) -> dict[str, list[float]]:
    return {
        name: [score for folds in repeats.values() for score in folds.values()]
        for name, repeats in (run.fold_evaluations or {}).items()
        if "time" not in name
    }


def publish(run: Any, model: object = None, **options: Any) -> Any:
    """Publish `run` with a model attached, and return it with its `run_id` set.

    A run keeps none of the models of its folds. So without `model`, a copy of `run.model` is
    fitted on all of the task's data, some rows of which become the sample.

    Args:
        options: For `firkin.dumps`. The run's scores and its task are added to the provenance.
    """
    if run.run_id is not None:
        raise ValueError(
            f"this is run {run.run_id} already, and OpenML takes a model only with a new run. Call "
            "firkin.openml.publish in place of run.publish()."
        )
    data = None
    if model is None:
        if run.model is None:
            raise ValueError("the run has no model to fit; pass the fitted one as model=")
        task = run.task or openml.tasks.get_task(run.task_id)
        data = task.get_X_and_y(dataset_format="dataframe")
        model = firkin.clone(run.model)
        model.fit(*data)
        options.setdefault("sample", data[0])
    elif not _is_fitted(model):
        raise ValueError("the model is not fitted. Fit it, or leave it out to have that done.")
    asked = options.pop("provenance", None) or firkin.Provenance()
    known = {
        "data": data,
        "reference": f"OpenML task {run.task_id}, dataset {run.dataset_id}",
        "scores": _fold_scores(run) or None,
    }
    lacking = {name: value for name, value in known.items() if getattr(asked, name) is None}
    content = firkin.dumps(model, provenance=dataclasses.replace(asked, **lacking), **options)

    # The client has no way to add a file. The server wants an extension on each one's name.
    sent = copy.copy(run)
    sent._get_file_elements = lambda: {
        **run._get_file_elements(),
        _FIELD: ("model.firkin", content),
    }
    run.run_id = sent.publish().run_id
    return run


def download(run: Any) -> bytes:
    """The model file of a run or a run's id, for `firkin.audit`, `inspect` or `loads`."""
    number = int(getattr(run, "run_id", run) or 0)
    files = getattr(run, "output_files", None) or openml.runs.get_run(number).output_files
    if _FIELD not in files:
        raise firkin.NotFoundError(
            f"OpenML run {number} has no model attached. openml.runs.initialize_model_from_run "
            "gives an unfitted one with its parameters."
        )
    # The address is made from the configured server, so the key goes to no other.
    url = openml._api_calls._file_id_to_url(files[_FIELD], "model.firkin")
    key = {"api_key": openml.config.apikey} if openml.config.apikey else {}
    try:
        response = requests.get(url, params=key, timeout=_SECONDS)
    except requests.RequestException as error:
        # Its message would show the key.
        why = type(error).__name__
    else:
        if response.ok:
            return bytes(response.content)
        why = f"HTTP {response.status_code}"
    raise firkin.StorageError(
        f"the model of OpenML run {number} could not be fetched from {_files.shown(url)} ({why})."
    )


def load_model(run: Any, *, trust: Trust = (), **options: Any) -> Any:
    """Load the model of a run or a run's id. `trust` and the options are those of `firkin.load`."""
    file = io.BytesIO(download(run))
    file.name = f"OpenML run {getattr(run, 'run_id', run)}"
    return firkin.load(file, trust=trust, **options)
