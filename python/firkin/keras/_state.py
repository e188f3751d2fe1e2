"""All that training changes in a model: its values, and those of its optimizers and metrics."""

import contextlib
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import keras

from firkin._errors import AssignmentError
from firkin._values import assign, values


def state_of(model: Any) -> Mapping[str, Any]:
    """`values(model)`, which `assign` takes as it is, with the rest in its attribute `training`."""
    state: Any = OrderedDict(values(model))
    positions = {id(variable): position for position, variable in enumerate(model.variables)}
    built = {name: each for name, each in _optimizers(model).items() if each.built}
    state.training = {
        "trained": {
            name: [positions.get(id(variable)) for variable in each._trainable_variables]
            for name, each in built.items()
        },
        "optimizers": values({name: each.variables for name, each in built.items()}),
        "metrics": values(model.metrics_variables),
    }
    return state  # type: ignore[no-any-return]


def set_state(model: Any, state: Any) -> None:
    """Raises AssignmentError, and changes no value, unless the model and its optimizers fit."""
    training = getattr(state, "training", None)
    parts = ("trained", "optimizers", "metrics")
    if not (isinstance(state, dict) and isinstance(training, dict)) or not all(
        isinstance(training.get(part), dict) for part in parts
    ):
        raise AssignmentError("It holds no state of training.")
    optimizers, variables = _optimizers(model), {}
    for name, positions in training["trained"].items():
        if name not in optimizers:
            raise AssignmentError(f"It has the optimizer {name!a}, and not {sorted(optimizers)}.")
        if not optimizers[name].built:
            optimizers[name].build(_variables_at(model, positions))
        variables[name] = optimizers[name].variables
    before = values(variables)
    assign(variables, training["optimizers"])
    try:
        assign(model, state)
    except AssignmentError:
        assign(variables, before)
        raise
    with contextlib.suppress(AssignmentError):  # Other metrics are no reason to train anew.
        assign(model.metrics_variables, training["metrics"])


def _optimizers(model: Any) -> dict[str, Any]:
    """A model with a training step of its own, such as a GAN, may have several."""
    found: dict[int, tuple[str, Any]] = {}
    for name, held in sorted(vars(model).items()):
        items = held.items() if isinstance(held, dict) else ()
        for key, each in (
            enumerate(held) if isinstance(held, list | tuple) else [("", held), *items]
        ):
            if isinstance(each, keras.Optimizer):
                found.setdefault(id(each), (f"{name}{key} ({type(each).__name__})", each))
    return dict(found.values())


def _variables_at(model: Any, positions: object) -> list[Any]:
    variables = model.variables
    if not isinstance(positions, list) or not all(
        type(each) is int and 0 <= each < len(variables) for each in positions
    ):
        raise AssignmentError("Its optimizer trains variables that this model does not have.")
    return [variables[each] for each in positions]
