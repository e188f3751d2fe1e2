"""Drafts entries for the stock classes of the installed PyTorch, for review.

    python catalog/draft_torch.py

Like draft.py, it adds what catalog/torch.*.json lack and keeps every decision that is there. An
entry names only the attributes that are more than plain data, or that the class has too; any other
is an extra key, so that releases may add and drop them. Read what is printed, and the diff.
"""

import importlib
import inspect
import json
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from draft import add_words, hook_digests, source_of
from layout import to_text

# For each file, the packages that it covers and the classes whose subclasses there it lists.
FILES = {
    "torch.nn": (
        "torch.nn.modules torch.nn.parallel torch.nn.utils torch.optim.swa_utils torch.utils.hooks",
        "torch.nn:Module torch.nn.utils.prune:BasePruningMethod "
        "torch.nn.modules.module:_WrappedHook torch.nn.utils.weight_norm:WeightNorm "
        "torch.nn.utils.spectral_norm:SpectralNorm torch.utils.hooks:RemovableHandle",
    ),
    "torch.optim": (
        "torch.optim torch.amp.grad_scaler torch.cpu.amp.grad_scaler torch.cuda.amp.grad_scaler",
        "torch.optim:Optimizer torch.optim.lr_scheduler:LRScheduler torch.amp:GradScaler",
    ),
    "torch.distributions": (
        "torch.distributions",
        "torch.distributions:Distribution torch.distributions:Transform "
        "torch.distributions.constraints:Constraint",
    ),
    "torch.data": (
        "torch.utils.data.dataset torch.utils.data.sampler torch.utils.data.dataloader "
        "torch.utils.data.distributed",
        "torch.utils.data:Dataset torch.utils.data:Sampler torch.utils.data:DataLoader",
    ),
}
EXCLUDED = {
    "torch.nn.parallel.distributed:DistributedDataParallel": "a load joins a process group",
    "torch.distributions.constraints:_DependentProperty": "it is a property, with a function",
}
_ASSIGNMENT = re.compile(r"self\.(\w+)(?:: [^=\n]+)? = ")
_LAZY_HOOKS = ("_infer_parameters", "_lazy_load_hook")


def main() -> None:
    for file in FILES:
        catalog = json.loads(path_of(file).read_text())
        for cls in stock_classes(file):
            if not is_excluded(cls):
                for remark in draft(cls, catalog):
                    print(remark)
        path_of(file).write_text(to_text(catalog))


def path_of(file: str) -> Path:
    return Path(__file__).with_name(f"{file}.json")


def key_of(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def is_excluded(cls: type) -> bool:
    return any(key_of(base) in EXCLUDED for base in cls.__mro__)


def stock_classes(file: str) -> list[type]:
    packages, roots = (words.split() for words in FILES[file])
    bases = tuple(_resolve(root) for root in roots)
    found = {
        key_of(cls): cls
        for module in (module for package in packages for module in _modules(package))
        for cls in vars(module).values()
        if isinstance(cls, type) and issubclass(cls, bases)
        if cls.__module__.startswith(tuple(packages))
    }
    return [found[key] for key in sorted(found)]


def draft(cls: type, catalog: dict[str, Any]) -> Iterator[str]:
    types, bases = catalog["types"], catalog.setdefault("bases", {})
    if key_of(cls) not in types:
        types[key_of(cls)] = bases.pop(key_of(cls), {})
        yield f"{key_of(cls)} is new: find what it calls, looks up or hands to native code"
    for each in filter(_is_torch, cls.__mro__):
        entry = types.get(key_of(each))
        yield from _describe(each, bases.setdefault(key_of(each), {}) if entry is None else entry)
    for hook in _LAZY_HOOKS:
        if hasattr(cls, hook) and not cls.__name__.startswith("_"):
            entry = {"how": "method", "args": f"(@torch.{cls.__name__})", "groups": hook.strip("_")}
            types.setdefault(f"{key_of(cls)}.{hook}", entry)


def _describe(cls: type, entry: dict[str, Any]) -> Iterator[str]:
    # The last base overrules the others.
    add_words(entry, "like", [key_of(base) for base in reversed(cls.__bases__) if _is_torch(base)])
    add_words(entry, "members", sorted(name for name in vars(cls) if not name.startswith("__")))
    cached = {name for name, it in vars(cls).items() if type(it).__name__ == "lazy_property"}
    assigned = {name for name in _assigned(cls) if _is_replaceable(cls, name)}
    known = {*entry.get("data", "").split(), *entry.get("fields", {})}
    new = sorted((cached | assigned) - known)
    add_words(entry, "data", new)
    for name in new:
        yield f"{key_of(cls)}: an instance may hide the class's {name}"
    if (digests := hook_digests(cls)) != entry.get("hooks", {}):
        entry["hooks"] = digests
        yield f"{key_of(cls)}: review {', '.join(digests) or 'the hooks that it lost'}"


def _assigned(cls: type) -> set[str]:
    methods = (each for each in vars(cls).values() if inspect.isfunction(each))
    return {name for method in methods for name in _ASSIGNMENT.findall(source_of(method))}


def _is_replaceable(cls: type, name: str) -> bool:
    member = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), property())
    return not name.startswith("__") and not isinstance(member, property)


def _is_torch(cls: type) -> bool:
    return cls.__module__.startswith("torch.")


def _modules(package: str) -> Iterator[Any]:
    yield (module := importlib.import_module(package))
    for found in pkgutil.iter_modules(getattr(module, "__path__", ()), f"{package}."):
        if not found.ispkg:
            yield importlib.import_module(found.name)


def _resolve(key: str) -> Any:
    module, _, name = key.partition(":")
    return getattr(importlib.import_module(module), name)


if __name__ == "__main__":
    main()
