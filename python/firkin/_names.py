"""The names under which classes, functions and constants are saved and found again."""

import importlib
import sys
import types
from collections import OrderedDict
from typing import NamedTuple

from firkin._errors import UnsavableError
from firkin._homes import is_installed


class Name(NamedTuple):
    module: str
    qualname: str

    def dotted(self) -> str:
        return f"{self.module}.{self.qualname}"


# These say that they are in `builtins`, which does not hold them.
_UNEXPORTED_TYPES: tuple[type, ...] = (
    *(each for each in vars(types).values() if getattr(each, "__module__", "") == "builtins"),
    *(
        type(getattr(mapping(), view)())
        for mapping in (dict, OrderedDict)
        for view in ("keys", "values", "items")
    ),
)
_UNEXPORTED = {cls.__name__: cls for cls in _UNEXPORTED_TYPES}
# Only some releases of Python have the names that these give themselves.
_PORTABLE_NAMES = {
    Name("enum", "EnumType"): Name("enum", "EnumMeta"),
    Name("annotationlib", "ForwardRef"): Name("typing", "ForwardRef"),
}
_PORTABLE_HOMES = {"pathlib._local": "pathlib"}
_METHODS = (types.MethodType, types.BuiltinMethodType)
# Where to look first for an object that does not say which module it is from.
_LIKELY_HOMES = ("builtins", "numpy", "scipy.special")


def resolve(module: str, qualname: str) -> object:
    """Import one name. A dot may only reach into a class, never into a module or an instance."""
    first, *rest = qualname.split(".")
    unexported = module == "builtins" and first in _UNEXPORTED
    found = _UNEXPORTED[first] if unexported else getattr(_import(module), first)
    for part in rest:
        if not isinstance(found, type):
            raise AttributeError(f"{qualname} is not inside a class")
        found = getattr(found, part)
    return found


def _import(module: str) -> object:
    if module in ("numpy.char", "numpy.rec"):  # In numpy 1, these are only attributes.
        return getattr(importlib.import_module("numpy"), module.removeprefix("numpy."))
    return importlib.import_module(module)


def declared_name(obj: object) -> Name | None:
    """What a class or function says that it is called."""
    qualname = getattr(obj, "__qualname__", None) or getattr(obj, "__name__", None)
    if not callable(obj) or not isinstance(qualname, str):
        return None
    owner = getattr(obj, "__self__", None)
    if isinstance(obj, _METHODS) and isinstance(owner, type):
        return Name(owner.__module__, f"{owner.__qualname__}.{obj.__name__}")
    return Name(_module_of(obj, qualname), qualname)


def name_of(obj: object, qualname: str | None = None) -> Name:
    """The name that leads back to this very object. Raises UnsavableError if none does."""
    name = declared_name(obj) if qualname is None else Name(_module_of(obj, qualname), qualname)
    if name is None:
        raise UnsavableError("it has no name")
    if "<" in name.qualname:
        what = "a lambda" if name.qualname.endswith("<lambda>") else "defined inside a function"
        raise UnsavableError(
            f"{name.qualname} is {what}, so it cannot be imported by name; define it at the top "
            "level of a module"
        )
    if not leads_to(name, obj):
        # A compiled function may claim a class that its module does not export, as torch.relu does.
        short = name._replace(qualname=name.qualname.rpartition(".")[2])
        if isinstance(obj, types.BuiltinFunctionType) and leads_to(short, obj):
            return short
        raise UnsavableError(
            f"importing {name.dotted()} does not give this object. If it was defined again, as "
            "when a notebook cell is run twice, make the object anew from the current definition"
        )
    return name


def leads_to(name: Name, obj: object) -> bool:
    try:
        found = resolve(*name)
    except (ImportError, AttributeError, ValueError):
        return False
    # A class method is bound anew on each look-up.
    is_method = isinstance(obj, _METHODS)
    return found is obj or (is_method and found == obj)


def _module_of(obj: object, qualname: str) -> str:
    holder = obj if isinstance(obj, type) else getattr(obj, "__objclass__", obj)
    module = getattr(holder, "__module__", None)
    if isinstance(module, str):
        return module
    for home in (*_LIKELY_HOMES, *sorted(sys.modules)):
        if (
            home != "__main__"
            and getattr(sys.modules.get(home), "__dict__", {}).get(qualname) is obj
        ):
            return home
    return "__main__"


def installed_name(obj: object) -> Name | None:
    """The name under which a library's module holds this very class or function, if one does."""
    name = declared_name(obj)
    if name is None or not is_installed(name.module):
        return None
    if leads_to(name, obj):
        return _PORTABLE_NAMES.get(name) or Name(_PORTABLE_HOMES.get(name[0], name[0]), name[1])
    # A lambda, or a function from a factory, may still have been assigned to a global.
    held = dict(getattr(sys.modules.get(name.module), "__dict__", {}))
    return next((Name(name.module, key) for key, value in held.items() if value is obj), None)


def is_installed_name(obj: object) -> bool:
    return installed_name(obj) is not None
