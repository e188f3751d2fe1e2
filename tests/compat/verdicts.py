"""Loads one recorded model with firkin and no trust, and says how it fared."""

import enum
import re
import traceback
import warnings
from pathlib import Path
from typing import NamedTuple

import sklearn
from sklearn.base import clone

import firkin
import outputs
from datasets import dataset
from environments import numbers

NATIVE_METHODS = ("predict", "predict_proba", "decision_function", "score_samples", "transform")


class Status(enum.StrEnum):
    AGREES = "agree"
    # It agrees on the rest, but this scikit-learn lacks a method: a deprecated one, or a newer one.
    LOST_METHOD = "lost-method"
    REFUSED = "refused"
    WRONG = "wrong"
    BROKEN = "broken"


class Verdict(NamedTuple):
    status: Status
    detail: str = ""
    kept: tuple = ()  # The classes from firkin.compat that the load said it used.


def _broken(step, error):
    place = traceback.extract_tb(error.__traceback__)[-1]
    message = " ".join(str(error).split())[:400]
    where = f"{Path(place.filename).name}:{place.lineno}"
    return Verdict(Status.BROKEN, f"{step}: {type(error).__name__}: {message} ({where})")


def _goes_down(entry):
    return numbers(entry["release"])[:2] > numbers(sklearn.__version__)[:2]


def _in_order(result, method, data):
    """The terms that come back for a text are in whatever order a sparse row holds them."""
    if method != "inverse_transform" or not data.words & {"text", "tags"}:
        return result
    if not isinstance(result, list):
        return result
    return [
        sorted(row, key=str) if isinstance(row, list) else {**row, "values": sorted(row["values"])}
        for row in result
    ]


def _misnames_columns(recorded, entry):
    """Some releases gave more names than there were columns."""
    results = {each["method"]: each["result"] for each in entry["outputs"]}
    return (
        recorded["method"] == "get_feature_names_out"
        and isinstance(results.get("transform"), dict)
        and recorded["result"]["shape"] != results["transform"]["shape"][1:]
    )


def _compare(model, entry):
    data, verdict = dataset(entry["data"]), Verdict(Status.AGREES)
    for recorded in entry["outputs"]:
        method = recorded["method"]
        name = method.partition(":")[0]
        if _misnames_columns(recorded, entry):
            continue
        if (recorded.get("deprecated") or _goes_down(entry)) and not hasattr(model, name):
            if verdict.status == Status.AGREES:
                verdict = Verdict(Status.LOST_METHOD, method)
            continue
        try:
            result = outputs.ask(model, method, data.unseen(recorded["rows"]))
        except Exception as error:
            if verdict.status != Status.BROKEN:
                verdict = _broken(method, error)
            continue
        got, want = (_in_order(each, method, data) for each in (result, recorded["result"]))
        if found := outputs.difference(got, want, "float32" in data.words):
            return Verdict(Status.WRONG, f"{method}: {found}")
    return verdict


def _for_resuming(model, data):
    """SGD now goes on only with rows as precise as its weights, which were always doubles."""
    if getattr(getattr(model, "coef_", None), "dtype", None) == "float64":
        return dataset(" ".join(data.words - {"float32"}))
    return data


def _refit(model, data, entry):
    """Returns the data used, since an older release may not train on all that a newer one did."""
    try:
        data.fit(clone(model) if "partial" in data.words else model)
    except (TypeError, ValueError):
        plainer = data.words - {"sparse", "weights", "nan"}
        if not _goes_down(entry) or plainer == data.words:
            raise
        return _refit(model, dataset(" ".join(plainer)), entry)
    return data


def _prove_whole(model, saved, entry):
    """Returns what stops the model from printing, cloning, loading again or training."""
    data, step = dataset(entry["data"]), "repr"
    try:
        repr(model)
        step = "clone"
        clone(model)
        step = "load again"
        again = firkin.loads(saved)
        verdict = _compare(again, entry)
        if verdict.status in (Status.WRONG, Status.BROKEN):
            return Verdict(verdict.status, f"after saving again, {verdict.detail}")
        if entry["resumes"]:
            step = "partial_fit"
            again.partial_fit(*_for_resuming(again, data).arguments())
        step = "refit"
        data = _refit(model, data, entry)
        step = "use after refit"
        for recorded in entry["outputs"][:1]:
            if not recorded.get("deprecated"):
                outputs.ask(model, recorded["method"], data.unseen(min(outputs.ROW_COUNTS)))
        step = "save after refit"
        firkin.loads(firkin.dumps(model, sample=False))
    except Exception as error:
        return _broken(step, error)
    return None


def _judge_loaded(model, entry, whole):
    try:
        # Before any call, since some advance the model's random state.
        saved = firkin.dumps(model, sample=False) if whole else None
    except Exception as error:
        return _broken("save again", error)
    verdict = _compare(model, entry)
    if whole and verdict.status in (Status.AGREES, Status.LOST_METHOD):
        return _prove_whole(model, saved, entry) or verdict
    return verdict


def _is_native(recorded):
    """A result is a table, or for the probabilities of several outputs a list of them."""
    method, result = recorded["method"], recorded["result"]
    is_table = isinstance(result, dict) and len(result["shape"]) <= 2
    return method in NATIVE_METHODS and (is_table or method == "predict_proba")


def judge_natively(path, entry):
    """The same for a Predictor, which has only the usual methods and gives no frames."""
    try:
        predictor = firkin.Predictor(path)
    except firkin.IncompatibleError as error:
        return Verdict(Status.REFUSED, " ".join(str(error).removeprefix(f"{path}: ").split()))
    except Exception as error:
        return _broken("lower", error)
    usual = [each for each in entry["outputs"] if _is_native(each)]
    for each in usual:
        if isinstance(each["result"], dict):
            each["result"].pop("columns", None)
    return _compare(predictor, {**entry, "outputs": usual})


def judge(path, entry, whole=True):
    """Without `whole`, only the outputs are checked."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model = firkin.load(path)
        except firkin.IncompatibleError as error:
            return Verdict(Status.REFUSED, " ".join(str(error).removeprefix(f"{path}: ").split()))
        except Exception as error:
            return _broken("load", error)
    said = " ".join(str(warning.message) for warning in caught)
    kept = sorted(set(re.findall(r"firkin\.compat\.\w+\.(\w+)", said)))
    return _judge_loaded(model, entry, whole)._replace(kept=kept)
