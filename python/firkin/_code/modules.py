"""The modules that stored functions live in, and those that they use."""

import builtins
import contextlib
import importlib
import importlib.util
import sys
import types
from dataclasses import dataclass
from typing import Any

from firkin import adapters
from firkin._code import origins
from firkin._code.usage import Usage
from firkin._definition import IMPORTABLE, Definition, Form
from firkin._homes import SCRIPTS, is_installed
from firkin._names import Name

IMPORT = "import "
"""Starts the name of a captured value that is a module which the function imports as it runs."""
_IMPORTS = "__firkin_imports__"


@dataclass(eq=False)
class Namespace:
    """Stands for the globals that some functions share. Each stores the ones that it uses."""

    name: str
    package: str


@dataclass(eq=False)
class ModuleUse:
    """Stands for one of the user's modules, of which only these names matter."""

    module: types.ModuleType
    names: frozenset[str]


@dataclass(eq=False)
class Imported:
    """Stands for an object that belongs to a library's module, such as `os.environ`."""

    name: Name


def library_name(value: object) -> Name | None:
    """A copy of such an object would be cut off from the library, and might hold secrets."""
    method = isinstance(value, types.MethodType | types.BuiltinMethodType)
    instance: Any = value.__self__ if method else value  # type: ignore[attr-defined]
    home = type(instance).__module__
    if home == "builtins" or not is_installed(home):
        return None
    # Without attributes it may be a sentinel that the model holds too, and must stay one object.
    if not method and (adapters.for_saving(type(value)) or not getattr(value, "__dict__", None)):
        return None
    held = dict(getattr(sys.modules.get(home), "__dict__", {}))
    return next((Name(home, name) for name, each in held.items() if each is value), None)


def is_own(value: object) -> bool:
    return isinstance(value, types.ModuleType) and not is_library(vars(value))


def is_library(namespace: dict[str, Any]) -> bool:
    name = namespace.get("__name__")
    return is_installed(name) and getattr(sys.modules.get(str(name)), "__dict__", 0) is namespace


class ModuleSaver:
    """Lasts for one save, in which each module has one node."""

    def __init__(self) -> None:
        self._namespaces: dict[int, tuple[object, Namespace]] = {}
        self._uses: dict[tuple[int, frozenset[str]], ModuleUse] = {}

    def namespace(self, namespace: dict[str, Any]) -> object:
        if is_library(namespace):
            return sys.modules[namespace["__name__"]]
        name, package = (namespace.get(key) for key in ("__name__", "__package__"))
        made = Namespace("__main__" if name in SCRIPTS else str(name or ""), str(package or ""))
        return self._namespaces.setdefault(id(namespace), (namespace, made))[1]

    def narrowed(self, value: Any, names: frozenset[str]) -> object:
        if not is_own(value):
            return Imported(name) if (name := library_name(value)) else value
        return self._uses.setdefault((id(value), names), ModuleUse(value, names))

    def imported_by(self, usage: Usage, namespace: dict[str, Any]) -> dict[str, object]:
        """The user's own modules that a function imports as it runs, if they are loaded."""
        found = {}
        for each in usage.imports:
            with contextlib.suppress(ImportError):
                name = _imported_name(each.module, namespace, each.takes_names, each.level)
                module = namespace.get(_IMPORTS, {}).get(name) or sys.modules.get(name)
                if is_own(module):
                    found[IMPORT + name] = self.narrowed(module, usage.names)
        return found

    def save(self, value: types.ModuleType | ModuleUse | Namespace) -> Definition:
        if isinstance(value, Namespace):
            return Definition(Form.MODULE, value.name, recipe={"package": value.package})
        module = value.module if isinstance(value, ModuleUse) else value
        contents = dict(vars(module))
        if not is_own(module):
            return by_name(module)
        names = value.names if isinstance(value, ModuleUse) else frozenset(contents)
        used = sorted(name for name in names & contents.keys() if not name.startswith("__"))
        name = module.__name__
        importable = origins.of(module).importable or sys.modules.get(name) is module
        values = {
            each: self.narrowed(contents[each], names)
            if isinstance(value, ModuleUse)
            else contents[each]
            for each in used
        }
        return Definition(
            Form.MODULE | (IMPORTABLE if importable and name not in SCRIPTS else 0),
            name,
            source=" ".join(sorted(names)) if isinstance(value, ModuleUse) else None,
            recipe={"namespace": self.namespace(vars(module))},
            values=values,
        )


def by_name(module: types.ModuleType) -> Definition:
    return Definition(Form.MODULE | IMPORTABLE, module.__name__)


def make(name: str, recipe: dict[str, Any]) -> types.ModuleType:
    """It is never put in `sys.modules`, so it cannot take the place of the real one."""
    module: types.ModuleType = recipe.get("namespace") or types.ModuleType(name)
    if "package" in recipe:
        vars(module).update(__package__=recipe["package"] or None, __builtins__=builtins)
    return module


def allow_stored_imports(namespace: dict[str, Any]) -> None:
    """Lets the import statements of functions that are made from now on find stored modules."""
    if _IMPORTS in namespace:
        return
    stored: dict[str, object] = {}

    def import_module(
        name: str, within: Any = None, _: Any = None, fromlist: Any = (), level: int = 0
    ) -> object:
        found = stored.get(_imported_name(name, namespace, bool(fromlist), level))
        return found or builtins.__import__(name, within, None, fromlist, level)

    namespace[_IMPORTS] = stored
    namespace["__builtins__"] = {**vars(builtins), "__import__": import_module}


def set_global(namespace: dict[str, Any], name: str, value: object) -> None:
    if is_library(namespace):
        raise TypeError("stored code may not set the globals of an installed module")
    if name.startswith(IMPORT):
        namespace[_IMPORTS][name.removeprefix(IMPORT)] = value
    else:
        namespace[name] = value


def import_submodules(value: object, attributes: tuple[str, ...]) -> None:
    """`import xml.etree.ElementTree` binds only `xml`, which does not import the rest itself."""
    for attribute in attributes:
        if not isinstance(value, types.ModuleType) or "__path__" not in vars(value):
            return
        name = f"{value.__name__}.{attribute}"
        if attribute not in vars(value) and importlib.util.find_spec(name) is not None:
            # The function may guard its use of a part that is optional.
            with contextlib.suppress(ImportError):
                importlib.import_module(name)
        value = vars(value).get(attribute)


def _imported_name(name: str, namespace: dict[str, Any], takes_names: bool, level: int) -> str:
    """The module that an import statement gets from `__import__`."""
    whole = importlib.util.resolve_name("." * level + name, namespace.get("__package__"))
    return whole if takes_names else whole.partition(".")[0]
