"""What a file records beside the model: where it came from, and the caller's metadata."""

import functools
import json
import math
import os
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from firkin import _core
from firkin._errors import Error, StorageError, UnsavableError
from firkin._homes import is_installed

# Looking a distribution up takes longer than saving a small model, so the usual ones are listed.
_DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    **{name: name for name in ("numpy", "scipy", "pandas", "pyarrow", "xgboost", "lightgbm")},
}
_MODULES = {distribution: module for module, distribution in _DISTRIBUTIONS.items()}
RUNNING = {
    "python": sys.version.split()[0],
    "platform": f"{sys.platform}-{os.uname().machine}",
    "firkin": _core.version,
}
_MAX_DEPTH = 100


def metadata_text(metadata: Mapping[str, Any] | None) -> bytes:
    if metadata is not None and not isinstance(metadata, Mapping):
        raise TypeError(f"metadata must be a dict, not {type(metadata).__name__}")
    return _to_json(_plain(metadata, "metadata", 0)) if metadata else b"{}"


def writer(
    metadata: Mapping[str, Any] | None, provenance: Mapping[str, Any]
) -> Callable[[set[str], set[str]], bytes]:
    """Check `metadata`, and return what describes a model.

    That takes the top-level modules that the model uses, and those that its sample rows do.
    """
    text = metadata_text(metadata)
    more = b',"provenance":' + _to_json(provenance) if provenance else b""

    def describe(modules: set[str], for_rows: set[str]) -> bytes:
        versions = frozenset((module, _declared(module)) for module in _with_backend(modules))
        members = _environment(versions, frozenset(for_rows))
        return b'{"environment":{%b%b},"metadata":%b}' % (members, more, text)

    return describe


def _with_backend(modules: set[str]) -> set[str]:
    """A Keras model names no backend, but its answers depend on one."""
    keras = sys.modules.get("keras") if "keras" in modules else None
    return modules | {keras.backend.backend()} if keras else modules


def changes(file: _core.File) -> list[str]:
    """A phrase for Python, firkin and each package whose version is not the recorded one."""
    return [
        f"{name} was {version} and is {now or 'not installed'}"
        for name, version in _recorded(file).items()
        if (now := _version_of(name)) != version
    ]


def differences(file: _core.File) -> str:
    """A sentence on what is not as it was when the file was saved, if anything."""
    found = changes(file)
    return f" Since it was saved: {'; '.join(found)}." if found else ""


def installation(file: _core.File, error: BaseException | None) -> str:
    """A sentence on how to install what `error` could not import, as it was when it was saved."""
    if not isinstance(error, ModuleNotFoundError) or not error.name:
        return ""
    # The file's other names are not suggested, since nothing vouches for them.
    module = error.name.partition(".")[0]
    wanted = _DISTRIBUTIONS.get(module, module).replace("_", "-")
    for name, version in _recorded(file).items():
        public = version.partition("+")[0]
        if name.replace("_", "-") in (wanted, f"{wanted}-cpu") and re.fullmatch(r"[\w.!]+", public):
            return f" To install it: pip install {name}=={public}"
    return ""


def _recorded(file: _core.File) -> Mapping[str, str]:
    try:
        return _core.recorded_versions(file)
    except StorageError:
        raise
    except Error:
        return {}


def _version_of(name: str) -> str | None:
    if name in ("python", "firkin"):
        return RUNNING[name]
    # What is running counts, even if another version has been installed since it was imported.
    declared = _declared(_MODULES.get(name, name))
    if declared and name in _MODULES:
        return declared
    return next(iter(_provided(name).values()), declared)


def _declared(module: str) -> str | None:
    version = getattr(sys.modules.get(module), "__dict__", {}).get("__version__")
    return version if isinstance(version, str) else None


@functools.lru_cache(maxsize=256)
def _environment(modules: frozenset[tuple[str, str | None]], for_rows: frozenset[str]) -> bytes:
    """Its members, without their braces."""
    from firkin._provenance import installed

    packages = {}
    for module, declared in modules:
        if _is_package(module):
            packages.update(_versions_behind(module, declared))
    used = {module for module, _ in modules} | for_rows
    needed = installed.needed_by(
        it for it in used - {"firkin"} if _is_package(it) and is_installed(it)
    )
    return _to_json({**RUNNING, "packages": dict(sorted(packages.items())), **needed})[1:-1]


def _is_package(module: str) -> bool:
    return module not in sys.stdlib_module_names and module != "__main__"


@functools.cache
def _versions_behind(module: str, declared: str | None) -> dict[str, str]:
    if module in _DISTRIBUTIONS and declared:
        return {_DISTRIBUTIONS[module]: declared}
    found = _provided(module) if module != "firkin" and is_installed(module) else {}
    return found or ({module: declared} if declared else {})


@functools.lru_cache(maxsize=256)
def _provided(module: str) -> dict[str, str]:
    """The versions of the distributions behind a module, or of the one with that name."""
    from firkin._provenance import installed

    return {
        name: found.version
        for name in installed.behind(module)
        if (found := installed.distribution(name))
    }


def _to_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def _plain(value: Any, path: str, depth: int) -> object:
    """`value` as JSON types. What JSON would silently change is refused instead."""
    if hasattr(value, "tolist") and getattr(getattr(value, "dtype", None), "kind", "V") in "biufUO":
        value = value.tolist()
    if depth > _MAX_DEPTH:
        raise _refusal(f"{path[:60]}...", "it is nested too deeply, or contains itself")
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str):
                raise _refusal(path, f"its key {key!r} is not a string")
            _plain(key, path, depth)
        return {key: _plain(item, f"{path}[{key!r}]", depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, f"{path}[{i}]", depth + 1) for i, item in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        raise _refusal(path, f"JSON has no {value}; use None or a string")
    if isinstance(value, int) and value.bit_length() > 1000:
        raise _refusal(path, "the number is too large for JSON; use a string")
    if isinstance(value, str) and value.encode(errors="ignore").decode() != value:
        raise _refusal(path, "its text is not valid Unicode")
    if value is not None and not isinstance(value, str | int | float):
        raise _refusal(path, f"a {type(value).__name__} is not a JSON value; convert it with str()")
    return value


def _refusal(path: str, why: str) -> UnsavableError:
    return UnsavableError(f"cannot save {path}: {why}. Nothing was written.")
