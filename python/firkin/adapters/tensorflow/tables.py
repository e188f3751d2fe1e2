"""Lookup tables are saved as their contents, so none refers to the file that it was read from."""

from typing import Any

import numpy as np
import tensorflow as tf

from firkin.adapters import Adapter
from firkin.adapters.tensorflow.tensors import array_of, eagerly, tensor_from


def _contents(table: Any, unused_keys: tuple[Any, ...] = ()) -> dict[str, object]:
    """In the order of the keys, since a table's own order may differ in each process."""
    with eagerly():
        keys, values = map(array_of, table.export())
    # A dense table gives all its buckets, with each key and value as a row.
    rows = keys.reshape(len(keys), -1 if len(keys) else 1)
    used = np.ones(len(rows), bool)
    for unused in unused_keys:
        used &= (rows != array_of(unused).reshape(-1)).any(axis=1)
    (order,) = np.nonzero(used)
    for column in rows.T[::-1]:
        order = order[np.argsort(column[order], kind="stable")]
    key_shape = unused_keys[0].shape if unused_keys else ()
    keys = keys[order].reshape(len(order), *key_shape)
    values = values[order].reshape(len(order), *table._default_value.shape)
    return {
        "keys": tensor_from(keys, table.key_dtype),
        "values": tensor_from(values, table.value_dtype),
    }


class StaticTableAdapter(Adapter[Any]):
    name = "tensorflow.static_table"
    types = (tf.lookup.StaticHashTable,)

    def fields(self, value: Any) -> dict[str, object]:
        return _contents(value) | {"default_value": value.default_value, "name": value._name}

    def make(self, cls: Any, /, keys: Any, values: Any, **options: Any) -> Any:
        with eagerly():
            return cls(tf.lookup.KeyValueTensorInitializer(keys, values), **options)


class VocabularyAdapter(Adapter[Any]):
    name = "tensorflow.vocabulary"
    types = (tf.lookup.StaticVocabularyTable,)

    def fields(self, value: Any) -> dict[str, object]:
        known = {"keys": None, "values": None} if value._table is None else _contents(value._table)
        return known | {
            "num_oov_buckets": int(value._num_oov_buckets),
            "lookup_key_dtype": value.key_dtype,
            "name": value._table_name,
        }

    def make(self, cls: Any, /, keys: Any, values: Any, **options: Any) -> Any:
        with eagerly():
            known = None if keys is None else tf.lookup.KeyValueTensorInitializer(keys, values)
            return cls(known, **options)


class MutableTableAdapter(Adapter[Any]):
    name = "tensorflow.mutable_table"
    types = (tf.lookup.experimental.MutableHashTable,)

    def special_keys(self, value: Any) -> dict[str, Any]:
        return {}

    def fields(self, value: Any) -> dict[str, object]:
        with eagerly():
            special = {
                name: tf.convert_to_tensor(key, value.key_dtype)
                for name, key in self.special_keys(value).items()
            }
        return {
            **_contents(value, tuple(special.values())),
            **special,
            "default_value": value._default_value,
            "name": value._name,
            "checkpoint": bool(value._checkpoint),
        }

    def make(self, cls: Any, /, keys: Any, values: Any, **options: Any) -> Any:
        with eagerly():
            table = cls(keys.dtype, values.dtype, **options)
            table.insert(keys, values)
        return table


class DenseTableAdapter(MutableTableAdapter):
    name = "tensorflow.dense_table"
    types = (tf.lookup.experimental.DenseHashTable,)

    def special_keys(self, value: Any) -> dict[str, Any]:
        return {"empty_key": value._empty_key, "deleted_key": value._deleted_key}

    def make(self, cls: Any, /, keys: Any, values: Any, **options: Any) -> Any:
        # It grows as it is filled. The default would be 131,072 buckets for even an empty table.
        return super().make(cls, keys, values, initial_num_buckets=4, **options)


ADAPTERS = (StaticTableAdapter(), VocabularyAdapter(), MutableTableAdapter(), DenseTableAdapter())
