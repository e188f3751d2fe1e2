"""What Keras's preprocessing layers learn outside variables."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras.src.layers.preprocessing.index_lookup import IndexLookup

from firkin._frameworks import Array, Variable
from firkin.adapters.keras import lookups


class _Adapted(Variable):
    def __init__(self, read: Callable[[], Array], write: Callable[[Array], object]) -> None:
        self._read, self._write = read, write

    def read(self) -> Array:
        return self._read()

    def write(self, array: Array) -> None:
        self._write(array)


class _Vocabulary(Variable):
    """The tokens in the order of their indexes, without those for masks and unknown words."""

    def __init__(self, layer: Any) -> None:
        self._layer = layer
        self._dtype = object if layer.vocabulary_dtype == "string" else np.int64

    def read(self) -> Array:
        return np.array(self._layer.get_vocabulary(include_special_tokens=False), self._dtype)

    def check(self, array: Array) -> None:
        tokens, layer = array.tolist(), self._layer
        kind = str if self._dtype is object else int
        if array.ndim != 1 or not all(isinstance(token, kind) for token in tokens):
            raise ValueError(f"a vocabulary is a list of {kind.__name__}")
        if len(set(tokens)) != len(tokens) or layer.mask_token in tokens:
            raise ValueError("it repeats a token, or holds the one for masks")
        if layer.max_tokens and layer._token_start_index() + len(tokens) > layer.max_tokens:
            raise ValueError(f"it does not fit in max_tokens={layer.max_tokens}")

    def write(self, array: Array) -> None:
        layer = self._layer
        indexes = np.arange(len(array), dtype=np.int64) + layer._token_start_index()
        entries = (indexes, array) if layer.invert else (array, indexes)
        layer.lookup_table = lookups.table_of(layer, *entries)
        layer._frozen_vocab_size = layer.vocabulary_size()
        if layer.input_vocabulary is not None:
            layer.input_vocabulary = array.tolist()


def adapted_in(layer: Any) -> dict[str, tuple[Variable, bool]]:
    """Each by its step, with whether it has been learned yet."""
    found: dict[str, tuple[Variable, bool]] = {}
    if isinstance(layer, IndexLookup):
        found[".vocabulary"] = _Vocabulary(layer), bool(layer.lookup_table.size())
        if layer.output_mode == "tf_idf":
            weights = _Adapted(
                lambda: layer.idf_weights.numpy(), lambda new: lookups.set_idf_weights(layer, new)
            )
            found[".idf_weights"] = weights, hasattr(layer, "idf_weights")
    elif isinstance(layer, keras.layers.Discretization) and layer.num_bins is not None:
        boundaries = _Adapted(
            lambda: np.array(layer.bin_boundaries, np.float64),
            lambda new: setattr(layer, "bin_boundaries", new.tolist()),
        )
        found[".bin_boundaries"] = boundaries, bool(layer.bin_boundaries)
    return found
