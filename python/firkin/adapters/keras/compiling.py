"""What `compile` was given, and how far its metrics have counted."""

from typing import Any

import keras

from firkin.adapters.keras import backends
from firkin.adapters.keras.constructed import Fields, undisturbed
from firkin.adapters.keras.tensors import BACKEND

ATTRIBUTES = (
    *("compiled", "_compile_loss", "_compile_metrics", "_loss_tracker", "_compile_config"),
    *("_compiled_trainable_state", "_jit_compile", "_run_eagerly"),
)
_GIVEN = ("loss", "loss_weights", "metrics", "weighted_metrics")
# What the first batch adds to these is laid out by one release, and any other works it out anew.
_COUNTERS = ("_compile_loss", "_compile_metrics")
_FROM_COMPILE = ("_user_", "_tracker", "_dtype", "_variables", "dtype")


def describe(model: Any) -> Fields:
    found: Fields = {"run_eagerly": True} if model.run_eagerly else {}
    if model._jit_compile is not None:
        found["jit_compile"] = (BACKEND, model._jit_compile)
    if not model.compiled:
        return found
    loss, metrics = (getattr(model, name, None) for name in _COUNTERS)
    given = {
        "loss": loss and loss._user_loss,
        "loss_weights": loss and loss._user_loss_weights,
        "metrics": metrics and metrics._user_metrics,
        "weighted_metrics": metrics and metrics._user_weighted_metrics,
    }
    found["compile"] = backends.neutral(backends.untracked(given))
    found["loss_tracker"] = model._loss_tracker
    pairs = (("loss", loss), ("metrics", metrics))
    if counted := {name: _progress(each) for name, each in pairs if each and each.built}:
        found["counted"] = (keras.__version__, counted)
    return found


def _progress(counter: Any) -> Fields:
    found = {name: it for name, it in vars(counter).items() if not name.startswith(_FROM_COMPILE)}
    if hasattr(counter, "Loss") and found.get("_flat_losses"):
        found["_flat_losses"] = list(map(tuple, found["_flat_losses"]))
    return dict(backends.neutral(backends.untracked(found)))


def restore(model: Any, extras: Fields) -> None:
    backend, jit_compile = extras.get("jit_compile", (BACKEND, None))
    run_eagerly = extras.get("run_eagerly", False)
    if "compile" in extras:
        given = {name: extras["compile"][name] for name in extras["compile"].keys() & _GIVEN}
        optimizer = vars(model).get("optimizer")
        with undisturbed():
            # Not the user's own `compile`, which may take anything.
            keras.Model.compile(
                model,
                optimizer=optimizer,
                run_eagerly=run_eagerly,
                steps_per_execution=model.steps_per_execution,
                jit_compile=False,
                auto_scale_loss=False,
                **given,
            )
        backends.write_attributes(model, {"_loss_tracker": extras["loss_tracker"]})
        release, counted = extras.get("counted", (None, {}))
        for name in ("loss", "metrics") if release == keras.__version__ else ():
            if name in counted:
                _resume(getattr(model, f"_compile_{name}"), counted[name])
    # Each backend makes its own choice.
    own = jit_compile if backend == BACKEND else False if run_eagerly else None
    vars(model).update(_jit_compile=own, _run_eagerly=run_eagerly)
    if "compile" in extras:
        model._compile_config.config["jit_compile"] = "auto" if own is None else own


def _resume(counter: Any, progress: Fields) -> None:
    own = vars(counter)
    for name, item in progress.items():
        if name == "_metrics":
            for metric in item:
                counter._tracker.add_to_store("metrics", metric)
        elif name == "_flat_losses" and hasattr(counter, "Loss"):
            own[name] = list(map(counter.Loss._make, item))
        elif not hasattr(type(counter), name) and not name.startswith((*_FROM_COMPILE, "__")):
            own[name] = item
