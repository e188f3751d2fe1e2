"""What `values`, `assign`, `freeze` and sample rows need to know of a library's live objects.

Each library has a file here with a `FRAMEWORK`, which is imported when one of its objects is met.
"""

import contextlib
import functools
import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")
Array: TypeAlias = "np.ndarray[Any, Any]"

# From a top-level module to the file here.
_FILES = {
    "torch": "torch",
    "keras": "keras",
    **dict.fromkeys(("tensorflow", "tensorflow_probability", "gpflow"), "tensorflow"),
    **dict.fromkeys(("jax", "jaxlib", "flax"), "jax"),
    "pytensor": "pytensor",
    "sklearn": "sklearn",
}


class Learned(NamedTuple):
    """A part in which Python's numbers and texts are values too, and whose arrays are replaced."""

    value: object


class Variable(ABC):
    """One entry of `values`."""

    @abstractmethod
    def read(self) -> Array:
        """The value, exactly. It may share memory with the model, since the caller copies it."""

    def check(self, array: Array) -> None:  # noqa: B027 - most variables take any value
        """Raises ValueError with the reason if `write` would fail. Shape and dtype are right."""

    @abstractmethod
    def write(self, array: Array) -> object:
        """Changes it in place and returns None; or, if it cannot change, returns a replacement."""


class Framework:
    """Is asked about instances of its library's classes, and of the user's subclasses of those."""

    def variable(self, obj: Any) -> Variable | None:
        """If `obj` is itself a tensor, a variable or a random generator."""
        return None

    def parts(self, obj: Any) -> Iterable[tuple[str, object]] | None:
        """What `obj` holds, each with the step to it, such as ".weight" or ".layers[0]".

        The steps must be the same for two models that the same code built, so none may hold a
        generated name. A part may be a `Variable` or `Learned`. None means the object's attributes
        or items.
        """
        return None

    def replaced(self, obj: Any, changes: Mapping[str, object]) -> object:
        """A new `obj` with these parts, by their steps; or None to set its attributes or items.

        It must leave `obj` as it is, since it is also called to find out whether it would fail.
        """
        return None

    def adopt(self, obj: Any, values: Mapping[str, Array]) -> Callable[[], None] | None:
        """Is offered the values under `obj` that it has no place for yet, by their paths from it.

        Returns what creates them, having changed nothing, or raises ValueError with the reason.
        """
        return None

    def refresh(self, objects: Sequence[object]) -> None:
        """Is given all the objects of a model after `assign`, to drop what it compiled for them."""

    def constant(self, obj: Any) -> object:
        """What stands in place of `obj` in a frozen copy, or None to copy it as usual."""
        return None

    def freeze(self, obj: Any) -> None:
        """Is called for each object of a frozen copy, to stop training from changing it."""

    def sealed(self, obj: Any) -> object:
        """What to wrap a model of a frozen copy in, unless it is inside one that is wrapped."""
        return None

    def methods(self, model: Any) -> tuple[str, ...] | None:
        """Which of "predict", "predict_f", "predict_y" and "__call__" take sample rows.

        None if it is not a model. A file chooses the rows and the object, with no trust.
        """
        return None

    def call(self, model: Any, method: str, rows: Any) -> Any:
        """Calls a private copy for inference. Rows and outputs are numpy's, perhaps nested."""
        raise NotImplementedError

    def tolerance(self, model: Any) -> float:
        """The share of an output that is rounding, if the model computes in half precision."""
        return 0.0

    def steady(self) -> contextlib.AbstractContextManager[object]:
        """Around such calls: keeps the process's random state and settings as they were."""
        return contextlib.nullcontext()


@functools.lru_cache(maxsize=1024)
def frameworks_of(cls: type) -> tuple[Framework, ...]:
    """Nearest first: a Keras layer is also a torch or TensorFlow module. The first answer holds."""
    files = (_FILES.get(str(base.__module__).partition(".")[0]) for base in cls.__mro__)
    return tuple(
        importlib.import_module(f"{__name__}.{file}").FRAMEWORK
        for file in dict.fromkeys(files)
        if file
    )


def ask(obj: object, question: Callable[[Framework], T | None]) -> T | None:
    """The first answer from the frameworks of `obj`."""
    answers = map(question, frameworks_of(type(obj)))  # type: ignore[arg-type]
    return next((answer for answer in answers if answer is not None), None)


def as_numpy(value: object) -> Any:
    """The content of a framework's tensor or variable. Anything else is returned as it is."""
    variable = ask(value, lambda framework: framework.variable(value))
    return value if variable is None else variable.read()
