"""TensorFlow's adapters, of which the first that accepts a class saves it."""

import tensorflow as tf

from firkin.adapters.tensorflow import functions, refusals, tables, tensors, tracking
from firkin.adapters.tensorflow.parameters import ParametersAdapter

_OPERATORS = {tf.linalg.LinearOperator: "tensorflow.python.ops.linalg."}

ADAPTERS = (
    *tensors.ADAPTERS,
    *functions.ADAPTERS,
    *tables.ADAPTERS,
    *refusals.ADAPTERS,
    ParametersAdapter("tensorflow.operator", _OPERATORS, tracking.MODULE),
    *tracking.ADAPTERS,
)
