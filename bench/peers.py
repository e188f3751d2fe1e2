"""firkin and the serializers that it is measured beside, each called as its users would call it."""

import importlib
import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import firkin
from workloads import Kind, Workload

TORCH = "torch==2.13.0"
Tensors = dict[str, Any]


@dataclass(frozen=True)
class Peer:
    name: str
    save: Callable[[Any, Path], object]
    # Returns the load to time. What it does first, such as deciding what to trust, is not timed.
    loader: Callable[[Path], Callable[[], Any]]
    modules: tuple[str, ...] = ()  # Imported before any timing.
    requirements: tuple[str, ...] = ()  # What pip must install for those.
    kinds: tuple[Kind, ...] | None = None  # All that it can save, if that is not everything.
    limitation: str = ""  # Why it cannot save the rest.
    wants_torch: bool = False
    on_disk: bool = True

    @property
    def is_firkin(self) -> bool:
        return self.name.startswith("firkin")


def threads() -> int:
    return int(os.environ["FIRKIN_THREADS"])


def as_torch(arrays: Tensors) -> Tensors:
    """Copies, because ZipNN overwrites what it compresses."""
    import torch

    return {
        name: torch.from_numpy(array.view(f"i{array.itemsize}").copy()).view(
            getattr(torch, str(array.dtype))
        )
        for name, array in arrays.items()
    }


def _call(name: str, *args: Any, **keywords: Any) -> Any:
    """Call a function in a package that need not be installed until now."""
    module, _, function = name.rpartition(".")
    return getattr(importlib.import_module(module), function)(*args, **keywords)


def _loading(name: str, **keywords: Any) -> Callable[[Path], Callable[[], Any]]:
    return lambda path: partial(_call, name, path, **keywords)


def _firkin(name: str, mmap: bool = False, **options: Any) -> Peer:
    # Figures must not depend on whether whoever runs this has a key.
    return Peer(
        name,
        partial(firkin.dump, sign=False, **options),
        lambda path: partial(firkin.load, path, mmap=mmap),
    )


def _on_file(
    name: str, dump: Callable[[Any, BinaryIO], None], load: Callable[[BinaryIO], Any], **rest: Any
) -> Peer:
    def save(model: Any, path: Path) -> None:
        with path.open("wb") as file:
            dump(model, file)

    def read(path: Path) -> Any:
        with path.open("rb") as file:
            return load(file)

    return Peer(name, save, lambda path: partial(read, path), **rest)


def _in_memory(name: str, dumps: Callable[[Any], bytes], loads: Callable[[bytes], Any]) -> Peer:
    return Peer(
        name,
        lambda model, _: dumps(model),
        lambda path: partial(loads, path.read_bytes()),
        on_disk=False,
    )


def _joblib(name: str, compress: object) -> Peer:
    save = partial(_call, "joblib.dump", compress=compress)
    return Peer(name, save, _loading("joblib.load"), ("joblib",), ("joblib",))


def _dump_zstd(model: Any, file: BinaryIO) -> None:
    compressor = _call("zstandard.ZstdCompressor", level=3, threads=threads())
    with compressor.stream_writer(file, closefd=False) as stream:
        pickle.dump(model, stream, protocol=5)


def _load_zstd(file: BinaryIO) -> Any:
    stream = _call("zstandard.ZstdDecompressor").stream_reader(file)
    return pickle.load(_call("io.BufferedReader", stream))


def _skops_loader(path: Path) -> Callable[[], Any]:
    trusted = _call("skops.io.get_untrusted_types", file=path)
    return partial(_call, "skops.io.load", path, trusted=trusted)


def _save_slim(model: Any, path: Path) -> None:
    library = "lgbm" if type(model).__module__.startswith("lightgbm") else "sklearn"
    _call(f"slim_trees.dump_{library}_compressed", model, path, "lzma")


def _zipnn() -> Any:
    return _call("zipnn.ZipNN", input_format="torch", threads=threads())


def _dump_zipnn(tensors: Tensors, file: BinaryIO) -> None:
    # ZipNN compresses one tensor at a time, and leaves the container to its caller.
    pickle.dump(list(tensors), file)
    for tensor in tensors.values():
        packed = _zipnn().compress(tensor)
        file.write(len(packed).to_bytes(8, "little"))
        file.write(packed)


def _load_zipnn(file: BinaryIO) -> Tensors:
    return {
        name: _zipnn().decompress(file.read(int.from_bytes(file.read(8), "little")))
        for name in pickle.load(file)
    }


_FIRKIN = _firkin("firkin", sample=False)
_FIRKIN_RAW = _firkin("firkin, none", sample=False, compress="none")
_FIRKIN_MAPPED = _firkin("firkin, none, mmap", mmap=True, sample=False, compress="none")
_FIRKIN_MAX = _firkin("firkin, max", sample=False, compress="max")
_FIRKIN_SAMPLED = _firkin("firkin, defaults")
_IN_MEMORY = (
    _in_memory("firkin, in memory", partial(firkin.dumps, sample=False, sign=False), firkin.loads),
    _in_memory("pickle, in memory", partial(pickle.dumps, protocol=5), pickle.loads),
)

OTHERS = (
    _on_file("pickle", partial(pickle.dump, protocol=5), pickle.load),
    _on_file(
        "pickle + zstd", _dump_zstd, _load_zstd, modules=("zstandard",), requirements=("zstandard",)
    ),
    _joblib("joblib", 0),
    _joblib("joblib 3", 3),
    _joblib("joblib xz", "xz"),
    Peer("skops", partial(_call, "skops.io.dump"), _skops_loader, ("skops.io",), ("skops",)),
    Peer(
        "slim-trees",
        _save_slim,
        _loading("slim_trees.load_compressed", compression="lzma"),
        ("slim_trees.sklearn_tree",),
        ("slim-trees",),
        kinds=("forest", "lightgbm"),
        limitation="for scikit-learn's `Tree` and LightGBM only",
    ),
    Peer(
        "safetensors, torch",
        partial(_call, "safetensors.torch.save_file"),
        _loading("safetensors.torch.load_file"),
        ("safetensors.torch",),
        (TORCH, "safetensors"),
        kinds=("tensors",),
        limitation="for tensors only",
        wants_torch=True,
    ),
    Peer(
        "safetensors, numpy",
        partial(_call, "safetensors.numpy.save_file"),
        _loading("safetensors.numpy.load_file"),
        ("safetensors.numpy",),
        ("safetensors",),
        kinds=("tensors",),
        limitation="for tensors only",
    ),
    Peer(
        "torch.save",
        partial(_call, "torch.save", pickle_protocol=5),
        _loading("torch.load", weights_only=False),
        ("torch",),
        (TORCH,),
        wants_torch=True,
    ),
    _on_file(
        "ZipNN",
        _dump_zipnn,
        _load_zipnn,
        modules=("zipnn",),
        requirements=(TORCH, "zipnn"),
        kinds=("tensors",),
        limitation="for tensors only",
        wants_torch=True,
    ),
)


def peers_for(workload: Workload) -> tuple[Peer, ...]:
    if workload.firkin_only:
        return (_FIRKIN, _FIRKIN_RAW) if workload.kind == "tensors" else (_FIRKIN,)
    if workload.kind == "tensors":
        return (_FIRKIN, _FIRKIN_MAX, _FIRKIN_RAW, _FIRKIN_MAPPED, *OTHERS)
    in_memory = _IN_MEMORY if workload.kind == "small" else ()
    return (_FIRKIN, _FIRKIN_SAMPLED, _FIRKIN_MAX, *OTHERS, *in_memory)
