"""Vocabularies. Under every backend Keras keeps them in TensorFlow's tables.

A table is saved as its keys and values, so one that was read from a file no longer needs it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from keras.src.layers.preprocessing.index_lookup import IndexLookup
from keras.src.utils.module_utils import tensorflow as tf

from firkin._errors import IncompatibleError
from firkin.adapters.keras import backends, parts
from firkin.adapters.keras.constructed import Fields
from firkin.adapters.keras.layers import LayerAdapter, without_vocabulary

_COUNTS = ("token_counts", "token_document_counts")
_OF_THE_VOCABULARY = (
    *("lookup_table", "idf_weights", "idf_weights_const", "num_documents", "_frozen_vocab_size"),
    *("input_vocabulary", "input_idf_weights", "_has_input_vocabulary", "_mask_key", "_mask_value"),
)


def entries_of(table: Any) -> tuple[Any, Any]:
    """In order of their keys, since a table has no order of its own."""
    if not table.size():
        return np.empty(0, table.key_dtype.as_numpy_dtype), np.empty(0, np.int64)
    keys, values = (part.numpy() for part in table.export())
    order = np.argsort(keys, kind="stable")
    return keys[order], values[order]


def table_of(layer: Any, keys: Any, values: Any) -> Any:
    if not len(keys):
        return layer._uninitialized_lookup_table()
    entries = tf.lookup.KeyValueTensorInitializer(
        keys, values, tf.as_dtype(layer._key_dtype), tf.as_dtype(layer._value_dtype)
    )
    return tf.lookup.StaticHashTable(entries, layer._default_value)


def set_idf_weights(layer: Any, weights: Any) -> None:
    layer.idf_weights = tf.Variable(np.array(weights), trainable=False)
    layer.idf_weights_const = layer.idf_weights.value()


class LookupAdapter(LayerAdapter):
    name = "keras.lookup"
    roots = (IndexLookup,)
    bookkeeping = LayerAdapter.bookkeeping.union(_COUNTS, _OF_THE_VOCABULARY)

    def config(self, value: Any, base: Any) -> Fields:
        return without_vocabulary(super().config(value, base))

    def ways(self, value: Any, base: Any) -> Iterator[Fields]:
        own = vars(value)
        table = {"entries": entries_of(value.lookup_table), "size": value._frozen_vocab_size}
        table |= {name: entries_of(own[name]) for name in _COUNTS if name in own}
        table |= {it: own[it].numpy() for it in ("idf_weights", "num_documents") if it in own}
        if value._has_input_vocabulary:
            given = (value.input_vocabulary, value.input_idf_weights)
            table["given"] = tuple(_as_list(value, each) for each in given)
        for way in super().ways(value, base):
            yield way | {"table": table}

    def construct(
        self, made: Any, base: Any, config: Fields, swaps: parts.Swaps, **way: Any
    ) -> None:
        if not tf.available:
            raise IncompatibleError(
                "Keras needs TensorFlow for a vocabulary, under any backend. Install tensorflow."
            )
        super().construct(made, base, without_vocabulary(config), swaps)
        table = way["table"]
        made.lookup_table = table_of(made, *map(np.array, table["entries"]))
        made._frozen_vocab_size = table["size"]
        for name in table.keys() & _COUNTS:
            counts = getattr(made, name)
            keys, values = table[name]
            counts.insert(tf.constant(keys, counts.key_dtype), tf.constant(values, "int64"))
        if "num_documents" in table:
            made.num_documents.assign(table["num_documents"])
        if "idf_weights" in table:
            set_idf_weights(made, table["idf_weights"])
        if "given" in table:
            vocabulary, weights = (each if each is None else list(each) for each in table["given"])
            vars(made).update(input_vocabulary=vocabulary, input_idf_weights=weights)
            made._has_input_vocabulary = True
            for name in vars(made).keys() & {*_COUNTS, "num_documents"}:
                delattr(made, name)


def _as_list(layer: Any, given: Any) -> Any:
    if isinstance(given, str):  # A path.
        return layer.get_vocabulary(include_special_tokens=False)
    if tf.is_tensor(given):
        given = layer._tensor_vocab_to_numpy(given)
    return given.tolist() if isinstance(given, np.ndarray) else backends.untracked(given)


def as_text_tensor(texts: Any) -> Any:
    """Only TensorFlow has these, whichever backend is in use."""
    return tf.constant(texts)
