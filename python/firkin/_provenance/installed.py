"""The distributions that a model needs, with all that those need. No URL or path is taken."""

import contextlib
import functools
import importlib.metadata
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from firkin import _core

_REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*(?:\[([^\]]*)\])?[^;]*(?:;(.*))?")
_EXTRA = re.compile(r"""extra\s*==\s*["']([^"']+)""")
# By how their URLs end. Any other may be private.
_CHANNELS = {
    **{name: name for name in ("conda-forge", "bioconda", "nvidia", "pytorch", "defaults")},
    "pkgs/main": "defaults",
}


@functools.cache
def providers() -> Mapping[str, list[str]]:
    """This reads the file list of every package, which takes seconds, so it is the last resort."""
    return importlib.metadata.packages_distributions()


def distribution(name: str) -> importlib.metadata.Distribution | None:
    try:
        return importlib.metadata.distribution(name)
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return None


def behind(module: str) -> list[str]:
    """The distributions that provide a top-level module, such as xgboost-cpu for xgboost."""
    usual = ("scikit-learn",) if module == "sklearn" else (module, f"{module}-cpu")
    found = [name for name in usual if distribution(name)]
    return found[:1] or list(providers().get(module, ()))


class _Package:
    def __init__(self, found: importlib.metadata.Distribution) -> None:
        # The description that follows the fields is most of the file, and slow to parse.
        text = found.read_text("METADATA") or found.read_text("PKG-INFO") or ""
        fields = re.findall(r"^([\w-]+): *(.*)$", text.partition("\n\n")[0], re.MULTILINE)
        self.name = _core.normalized_name(dict(fields).get("Name", "").strip())
        self.version: str = dict(fields).get("Version", "").strip()
        self._requires = [value for key, value in fields if key == "Requires-Dist"]
        self.is_direct = found.read_text("direct_url.json") is not None
        self.may_be_conda = (found.read_text("INSTALLER") or "conda").strip() == "conda"

    def needs(self, extras: frozenset[str]) -> Iterator[tuple[str, frozenset[str]]]:
        """Other markers are not judged: what does not apply here is hardly ever installed."""
        for match in filter(None, map(_REQUIREMENT.match, self._requires)):
            wanted = set(map(_core.normalized_name, _EXTRA.findall(match[3] or "")))
            if not wanted or wanted & extras:
                asked = (
                    _core.normalized_name(each.strip()) for each in (match[2] or "").split(",")
                )
                yield match[1], frozenset(filter(None, asked))


@functools.cache
def _package(name: str) -> _Package | None:
    found = distribution(name)
    return _Package(found) if found else None


def _closure(names: Iterable[str]) -> list[_Package]:
    found, seen = {}, set()
    pending = [(name, frozenset[str]()) for name in names]
    while pending:
        name, extras = entry = pending.pop()
        if entry not in seen and (package := _package(name)):
            seen.add(entry)
            found[package.name] = package
            pending += package.needs(extras)
    return [found[name] for name in sorted(found) if name not in ("", "firkin")]


class _Conda:
    """The records that conda keeps of this environment, if it made it."""

    def __init__(self) -> None:
        paths = sorted(Path(sys.prefix, "conda-meta").glob("*-*-*.json"))
        self.paths = {path.name.rsplit("-", 2)[0]: path for path in paths}

    def owner(self, package: _Package) -> str | None:
        if not self.paths or not package.may_be_conda:
            return None
        # Its name there may be another: pytorch for torch, or py-xgboost for xgboost.
        folder = re.compile(
            rf"site-packages/{package.name.replace('-', '[-_.]')}-{re.escape(package.version)}[-.]",
            re.IGNORECASE,
        )
        likely_first = sorted(self.paths, key=lambda name: package.name not in name)
        return next((name for name in likely_first if folder.search(self._text(name))), None)

    def builds(self, names: Iterable[str]) -> dict[str, tuple[str, str]]:
        """Those and all that they need, each with its build and channel, if that is public."""
        found: dict[str, tuple[str, str]] = {}
        pending, seen = list(names), set()
        while pending:
            name = pending.pop()
            if name in seen or name not in self.paths:
                continue
            seen.add(name)
            with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
                record = json.loads(self._text(name))
                pending += [each.split()[0] for each in record.get("depends", ())]
                place = "/" + record["channel"].removesuffix(f"/{record.get('subdir')}")
                channel = next((_CHANNELS[it] for it in _CHANNELS if place.endswith(f"/{it}")), "")
                if channel and all(
                    map(_core.is_plain_word, (name, record["version"], record["build"]))
                ):
                    found[name] = f"{record['version']}={record['build']}", channel
        return dict(sorted(found.items()))

    def _text(self, name: str) -> str:
        try:
            return self.paths[name].read_text(encoding="utf-8", errors="replace")
        except OSError:
            return ""


def _blas(builds: Mapping[str, tuple[str, str]]) -> str:
    # conda chooses it when it installs, and numpy knows only what it was built against.
    for name in ("mkl", "libopenblas", "blis"):
        if name in builds:
            return f"{name.removeprefix('lib')} {builds[name][0].partition('=')[0]}"
    import numpy as np

    config = getattr(np.__config__, "CONFIG", {}).get("Build Dependencies", {}).get("blas", {})
    words = (str(config.get(key, "")) for key in ("name", "version"))
    return " ".join(word for word in words if _core.is_plain_word(word) and word != "unknown")


def _described(packages: list[_Package], conda: _Conda, more: Iterable[str]) -> dict[str, Any]:
    owners = {each.name: owner for each in packages if (owner := conda.owner(each))}
    builds = conda.builds([*owners.values(), *more])
    recorded: dict[str, Any] = {"requirements": {}}
    for each in packages:
        # conda's packages are built from folders, and say so.
        is_public = owners[each.name] in builds if each.name in owners else not each.is_direct
        if is_public and _core.is_version(each.version):
            recorded["requirements"][each.name] = each.version
        else:
            plain = each.version if _core.is_plain_word(each.version) else ""
            recorded.setdefault("unindexed", {})[each.name] = plain
    if builds:
        channels = {channel for _, channel in builds.values()}
        recorded["conda"] = {
            "channels": sorted(channels, key=lambda name: (name != "conda-forge", name)),
            "packages": {name: build for name, (build, _) in builds.items()},
            "provides": [name for name, owner in owners.items() if owner in builds],
        }
    if "numpy" in recorded["requirements"] and (blas := _blas(builds)):
        recorded["blas"] = blas
    return recorded


def needed_by(modules: Iterable[str]) -> dict[str, Any]:
    """The members of a file's environment, for a model that uses these installed modules."""
    names = [name for module in modules for name in behind(module)]
    return _described(_closure(names), _Conda(), ["python"])


def everything() -> dict[str, Any]:
    names = {_Package(each).name for each in importlib.metadata.distributions()}
    conda = _Conda()
    return _described(_closure(filter(None, names)), conda, conda.paths)
