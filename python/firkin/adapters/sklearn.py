"""scikit-learn's estimators keep their own state. These only take helpers out of its pickles."""

import copyreg
import sys
from typing import Any

from firkin._names import Name
from firkin._recipe import How, Recipe
from firkin.adapters import Reducer
from firkin.adapters.builtins import AddressOf

_NEW = copyreg.__newobj__  # type: ignore[attr-defined]


def _inherits(cls: type, module: str, *names: str) -> bool:
    """Goes by name, so that saving one estimator does not import the modules of others."""
    return any(base.__module__ == module and base.__name__ in names for base in cls.__mro__)


class CompiledReducer(Reducer):
    """These classes are made by a helper that takes a class, and means only `cls.__new__`."""

    name = "sklearn.compiled"

    def accepts(self, cls: type) -> bool:
        return (
            _inherits(
                cls, "sklearn.neighbors._kd_tree", "BinaryTree", "BinaryTree32", "BinaryTree64"
            )
            or _inherits(
                cls, "sklearn.neighbors._ball_tree", "BinaryTree", "BinaryTree32", "BinaryTree64"
            )
            or _inherits(cls, "sklearn.metrics._dist_metrics", "DistanceMetric")
        )

    def reduce(self, value: Any) -> tuple[Any, ...]:
        helper, *rest = value.__reduce__()
        return (_NEW if helper.__name__ == "newObj" else helper, *rest)


class LossReducer(Reducer):
    """A compiled loss may be made by Cython's helper, where a call would do."""

    name = "sklearn.loss"
    _MODULE = "sklearn._loss._loss"

    def accepts(self, cls: type) -> bool:
        # Some releases call the module just `_loss`, under which nothing could import it.
        return getattr(sys.modules.get(self._MODULE), cls.__name__, None) is cls

    def reduce(self, value: Any) -> tuple[Any, ...]:
        reduced: tuple[Any, ...] = value.__reduce__()
        helper, args, *state = reduced
        if helper.__name__.startswith("__pyx_unpickle"):
            # A loss has one field at most, which is also its constructor's argument.
            args = state[0] if args[2] is None else args[2]
        elif helper is not type(value) or state:
            return reduced
        return Recipe(How.CALL, Name(self._MODULE, type(value).__name__), args=args)


class VectorizerReducer(Reducer):
    """A vectorizer notes the address of its stop words, which differs in each process."""

    name = "sklearn.vectorizer"

    def accepts(self, cls: type) -> bool:
        return _inherits(cls, "sklearn.feature_extraction.text", "_VectorizerMixin")

    def reduce(self, value: Any) -> tuple[Any, ...]:
        reduced: tuple[Any, ...] = value.__reduce_ex__(4)
        state = reduced[2] if len(reduced) > 2 else None
        if not isinstance(state, dict) or "_stop_words_id" not in state:
            return reduced
        stop_words = state.get("stop_words")
        current = state["_stop_words_id"] == id(stop_words)
        state = {**state, "_stop_words_id": AddressOf(stop_words) if current else None}
        return (*reduced[:2], state, *reduced[3:])


ADAPTERS = (CompiledReducer(), LossReducer(), VectorizerReducer())
