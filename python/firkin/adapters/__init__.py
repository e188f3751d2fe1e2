"""Adapters save an object as named fields, and make it again through its library's public API.

They are for types whose own pickling is unsafe to replay, loses something, or changes between
releases. Each library's module is imported only when one of its objects is met.
"""

import functools
import importlib
import sys
import weakref
from abc import ABC, abstractmethod
from types import (
    AsyncGeneratorType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    TracebackType,
)
from typing import Any, Generic, NamedTuple, TypeVar

from firkin._errors import IncompatibleError
from firkin._names import Name, resolve
from firkin._notes import Note

T = TypeVar("T")

# From a top-level module, or a large library's subpackage, to the file here with its `ADAPTERS`.
_LIBRARIES = {
    "builtins": "builtins",
    "array": "stdlib",
    "collections": "stdlib",
    "fractions": "stdlib",
    "pathlib": "stdlib",
    "pickle": "pickles",
    "re": "stdlib",
    "typing": "stdlib",
    "zoneinfo": "stdlib",
    **dict.fromkeys(("_thread", "threading", "_queue", "queue", "_contextvars"), "threads"),
    **dict.fromkeys(("asyncio", "_asyncio"), "asyncio"),
    "concurrent": "futures",
    "multiprocessing": "processes",
    "multiprocessing.managers": "managers",
    "multiprocessing.pool": "pools",
    **dict.fromkeys(("joblib.parallel", "joblib.externals"), "joblib"),
    "logging": "logging",
    "tqdm": "tqdm",
    "ipykernel.iostream": "streams",
    "_io": "files",
    **dict.fromkeys(("gzip", "bz2", "lzma", "zipfile", "tarfile"), "compressed"),
    "numpy.lib": "compressed",
    "firkin": "checkpoints",
    "firkin.parallel": "aliases",
    "tempfile": "temporary",
    "sqlite3": "sqlite",
    **dict.fromkeys(("weakref", "_weakrefset"), "weak"),
    **dict.fromkeys(("functools", "_struct", "itertools", "mmap", "_csv"), "helpers"),
    **dict.fromkeys(("_hashlib", "_blake2", "random"), "helpers"),
    **dict.fromkeys(("socket", "_socket", "ssl", "selectors", "subprocess"), "handles"),
    **dict.fromkeys(("zlib", "_bz2", "_lzma", "codecs", "filelock"), "handles"),
    "numpy": "numpy",
    **dict.fromkeys(("jax", "jaxlib"), "jax"),
    "flax": "flax",
    "pytensor": "pytensor",
    "pandas": "pandas",
    "pyarrow": "pyarrow",
    "dateutil": "dateutil",
    "pytz": "pytz",
    "gpflow": "gpflow",
    "tensorflow": "tensorflow",
    "tensorflow_probability": "tfp",
    "tf_keras": "tf_keras",
    "sklearn": "sklearn",
    "_loss": "sklearn",
    "scipy.interpolate": "scipy_interpolate",
    "scipy.sparse": "scipy_sparse",
    "scipy.spatial": "scipy_spatial",
    "scipy.stats": "scipy_stats",
    "torch": "torch_tensors",
    "xgboost": "xgboost",
    **dict.fromkeys(("torch.nn", "torch.ao"), "torch_nn"),
    "torch.optim": "torch_optim",
    "torch.utils": "torch_utils",
    "torch.distributions": "torch_distributions",
    "keras": "keras",
    "torch._dynamo": "torch_compiled",
    **dict.fromkeys(("torch.fx", "torch.jit", "torch._ops", "torch._library"), "torch_graphs"),
    "transformers.modeling_utils": "transformers",
}
# Classes that say they are in `builtins`, on some releases of Python or on all.
_BUILT_IN: dict[object, str] = {
    **dict.fromkeys((weakref.ref, *weakref.ProxyTypes), "weak"),
    **dict.fromkeys((GeneratorType, CoroutineType, AsyncGeneratorType), "execution"),
    **dict.fromkeys((FrameType, TracebackType, memoryview), "execution"),
}
# From a module whose functions return closures to the file here with their `FunctionAdapter`.
_FUNCTION_MAKERS = {
    **dict.fromkeys(("check_shapes.decorator", "check_shapes.integration.tf"), "check_shapes"),
    "gpflow.models.training_mixins": "gpflow",
    "tensorflow.python.module.module": "tensorflow",
    "torch._dynamo.eval_frame": "torch_compiled",
    "torch.nn.utils.parametrizations": "torch_nn",
    **dict.fromkeys(("torch.optim.lr_scheduler", "torch.utils._contextlib"), "torch_optim"),
    "firkin.adapters.torch_optim": "torch_optim",
    "jax": "jax",
}
_FILES = {*_LIBRARIES.values(), *_BUILT_IN.values(), *_FUNCTION_MAKERS.values()}
STANDARD_STREAMS = ("stdin", "stdout", "stderr", "__stdin__", "__stdout__", "__stderr__")
RUNTIME_METHODS = ("acquire", "release", "locked", "__enter__", "__exit__", "write", "flush")
_PICKLING_HOOKS = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__")


class Adapter(ABC, Generic[T]):
    """Its name and fields are stored in files, so to change their meaning, add a new adapter."""

    name: str
    """The adapter's file, a dot, and a word. The catalog's "via" gives the same."""
    types: tuple[type, ...] = ()
    saved_as: type | None = None
    """The class that `make` returns, where that is not the class of what was saved."""
    saved_name: Name | None = None
    """What to store as the class, where that cannot be imported under its own name."""

    def accepts(self, cls: type) -> bool:
        """Whether this saves and makes instances of exactly `cls`."""
        return cls in self.types

    def for_value(self, value: T) -> "Adapter[Any] | None":
        """The adapter for this one object, or None to leave it to its own pickling."""
        return self

    def global_name(self, value: T) -> Name | None:
        """If this very object belongs to its library, the name to save in its place."""
        return None

    @abstractmethod
    def fields(self, value: T) -> dict[str, object] | None:
        """The keywords for `make`, or None to leave this one object to its own pickling."""

    @abstractmethod
    def make(self, cls: Any, /, *args: Any, **fields: Any) -> T:
        """Make the object. Only the audit's patterns and checks have vetted the fields."""

    def state(self, value: T) -> object:
        """What is set once the object exists, and so may refer back to it."""
        return None

    def fill(self, value: T, state: Any) -> None:
        """Set what `state` returned, unless that was None."""
        raise TypeError(f"{self.name} takes no state")

    def note(self, value: T) -> Note | None:
        """For the report, if the object is made anew or loses something."""
        return None


class Kept(NamedTuple):
    fields: dict[str, object]
    state: object = None
    note: Note | None = None


class WeakAdapter(Adapter[T]):
    """For an object that refers to others without keeping them alive."""

    @abstractmethod
    def targets(self, value: T) -> list[object]:
        """What it refers to weakly."""

    @abstractmethod
    def keeping(self, value: T, kept: list[object]) -> Kept:
        """How to save it when just these targets are saved too. May be asked again with more."""

    def fields(self, value: T) -> dict[str, object]:
        return self.keeping(value, []).fields


class FunctionAdapter(Adapter[Any]):
    """For a closure that a library made, so that the library's source is not stored as the user's.

    Its `saved_name` is the function that makes it.
    """

    @abstractmethod
    def recognizes(self, function: FunctionType) -> bool:
        """Whether `make` can give one that does the same."""


class Reducer(ABC):
    """Stands in for a class's `__reduce_ex__` when it is saved. A load does not involve it."""

    name: str

    @abstractmethod
    def accepts(self, cls: type) -> bool:
        """Whether this saves instances of exactly `cls`."""

    @abstractmethod
    def reduce(self, value: Any) -> tuple[Any, ...]:
        """What `__reduce_ex__` would return."""


def inherits_pickling(cls: type, base: type) -> bool:
    """Whether `cls` is `base`, or a subclass that has no ideas of its own about being pickled."""
    return issubclass(cls, base) and all(
        getattr(cls, hook, None) is getattr(base, hook, None) for hook in _PICKLING_HOOKS
    )


def for_saving(cls: type) -> Adapter[Any] | Reducer | None:
    adapter = _for_class(cls)
    # Anything at all may have been put in the place of a standard stream.
    if adapter is None and any(type(getattr(sys, name, None)) is cls for name in STANDARD_STREAMS):
        return _adapters_in("streams")["streams.standard"]
    return adapter


@functools.lru_cache(maxsize=1024)
def _for_class(cls: type) -> Adapter[Any] | Reducer | None:
    for base in cls.__mro__[:-1]:
        packages = str(base.__module__).split(".")
        library = _LIBRARIES.get(".".join(packages[:2])) or _LIBRARIES.get(packages[0])
        if library == "builtins":
            library = _BUILT_IN.get(base, library)
        for adapter in _adapters_in(library).values() if library else ():
            if adapter.accepts(cls):
                return adapter
    return None


def for_function(function: FunctionType) -> FunctionAdapter | None:
    home = str(function.__globals__.get("__name__"))
    library = _FUNCTION_MAKERS.get(home) or _FUNCTION_MAKERS.get(home.partition(".")[0])
    for adapter in _adapters_in(library).values() if library else ():
        if isinstance(adapter, FunctionAdapter) and adapter.recognizes(function):
            return adapter
    return None


def for_loading(name: str, cls: type) -> Adapter[Any]:
    library = name.partition(".")[0]
    adapter = _adapters_in(library).get(name) if library in _FILES else None
    if not isinstance(adapter, Adapter):
        raise IncompatibleError(f"this firkin has no adapter named {name!a}. Upgrade firkin.")
    named = adapter.saved_name is not None and cls is resolve(*adapter.saved_name)
    if not (named or cls is adapter.saved_as or (isinstance(cls, type) and adapter.accepts(cls))):
        raise IncompatibleError(
            f"it was saved as a {name}, which the installed class is not. Load it with the "
            "version of the class that saved it."
        )
    return adapter


@functools.cache
def _adapters_in(library: str) -> dict[str, Adapter[Any] | Reducer]:
    module = importlib.import_module(f"{__name__}.{library}")
    return {adapter.name: adapter for adapter in module.ADAPTERS}
