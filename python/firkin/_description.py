"""What a file records beside the model: where it came from, and the caller's metadata."""

import functools
import json
import math
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from firkin import _core
from firkin._errors import Error, UnsavableError

# Looking a distribution up takes longer than saving a small model, so the usual ones are listed.
_DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    **{name: name for name in ("numpy", "scipy", "pandas", "pyarrow", "xgboost", "lightgbm")},
}
_MAX_DEPTH = 100


def writer(metadata: Mapping[str, Any] | None) -> Callable[[set[str]], bytes]:
    """Check `metadata`, and return what describes a model that uses the given top-level modules."""
    if metadata is not None and not isinstance(metadata, Mapping):
        raise TypeError(f"metadata must be a dict, not {type(metadata).__name__}")
    text = _to_json(_plain(metadata, "metadata", 0)) if metadata else b"{}"
    return lambda modules: (
        b'{"environment":%b,"metadata":%b}'
        % (
            _environment(frozenset(modules)),
            text,
        )
    )


def differences(file: _core.File) -> str:
    """A sentence on the packages that are not as they were when the file was saved, if any."""
    try:
        recorded = json.loads(file.inspect().description)["environment"].get("packages")
    except Error:
        return ""
    changes = [
        f"{name!a} was {version!a} and is {_installed(name) or 'not installed'}".replace("'", "")
        for name, version in (recorded.items() if isinstance(recorded, dict) else ())
        if _installed(name) != version
    ]
    return f" Since it was saved: {'; '.join(changes)}." if changes else ""


@functools.lru_cache(maxsize=256)
def _environment(modules: frozenset[str]) -> bytes:
    packages = {}
    for module in modules - sys.stdlib_module_names - {"__main__"}:
        packages.update(_versions_behind(module))
    return _to_json(
        {
            "python": sys.version.split()[0],
            "platform": f"{sys.platform}-{os.uname().machine}",
            "firkin": _core.version,
            "packages": dict(sorted(packages.items())),
        }
    )


@functools.cache
def _versions_behind(module: str) -> dict[str, str]:
    declared = getattr(sys.modules.get(module), "__version__", None)
    if module in _DISTRIBUTIONS and isinstance(declared, str):
        return {_DISTRIBUTIONS[module]: declared}
    found = {
        name: version for name in _providers().get(module, ()) if (version := _installed(name))
    }
    if not found and (version := declared if isinstance(declared, str) else _installed(module)):
        return {module: version}
    return found


@functools.cache
def _providers() -> Mapping[str, list[str]]:
    import importlib.metadata

    return importlib.metadata.packages_distributions()


def _installed(distribution: str) -> str | None:
    import importlib.metadata

    # A CPU build such as xgboost-cpu provides the module of its full namesake.
    for name in (distribution, *_providers().get(distribution, ())):
        try:
            return importlib.metadata.version(name)
        except (importlib.metadata.PackageNotFoundError, ValueError):
            continue
    return None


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
