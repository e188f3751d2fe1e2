"""The arguments that make an object again."""

from typing import Any

from keras.src.backend import Variable

from firkin.adapters.keras import backends, classes

_ABSENT = object()


def config_of(value: Any, base: Any) -> dict[str, Any]:
    """What `base.get_config` gives, but with the very objects where that describes them.

    So an inner layer keeps its identity, and the user's code needs no registration.
    """
    try:
        described = dict(base.get_config(value))
    except Exception:  # There is none, or it could not describe what the object holds.
        described = {}
    if not classes.is_stock(type(value)) and getattr(base.get_config, "_is_default", False):
        described = {}  # These would be the arguments of the subclass.
    own = classes.own_parameters(base)
    # A data format that is left out would be taken from the settings of whoever loads it.
    missing = [name for name in own if name == "data_format" or described.keys() <= {"name"}]
    config = {}
    for name, given in (dict.fromkeys(missing, _ABSENT) | described).items():
        held = _held_as(value, name)
        if given is _ABSENT or _describes_an_object(given) or _is_users_code(held):
            given = held
        if given is not _ABSENT:
            config[name] = backends.untracked(given)
    return config


def _held_as(value: Any, name: str) -> Any:
    attributes = vars(value)
    for key in (name, f"_{name}"):
        if key in attributes:
            return attributes[key]
    try:
        return getattr(value, name)
    except Exception:
        return getattr(value, f"_{name}", _ABSENT)


def _describes_an_object(given: Any) -> bool:
    return any(isinstance(it, dict) and "class_name" in it for it in backends.contents(given))


def _is_users_code(held: Any) -> bool:
    """A config gives a registered function as just its name."""
    return callable(held) and not classes.is_stock(held) and not isinstance(held, Variable)


def split(config: dict[str, Any], base: type) -> dict[str, object]:
    """Sets apart what was left at its default, which a release that lacks it can do without."""
    usual = classes.parameters(base)
    defaults = {
        name: given
        for name, given in config.items()
        if name in usual
        and type(given) in backends.SCALARS
        and type(usual[name]) is type(given)
        and usual[name] == given
    }
    chosen = {name: given for name, given in config.items() if name not in defaults}
    return {"config": chosen, "defaults": defaults}


def joined(config: dict[str, Any], defaults: dict[str, Any], base: type) -> dict[str, Any]:
    known = classes.parameters(base)
    return {name: given for name, given in defaults.items() if name in known} | config
