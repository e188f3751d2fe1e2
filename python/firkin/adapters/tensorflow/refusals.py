"""What belongs to a graph or to a running process, and what to save instead."""

import tensorflow as tf
from tensorflow.python.distribute.distribute_lib import StrategyBase
from tensorflow.python.framework.ops import SymbolicTensor
from tensorflow.python.trackable.resource import CapturableResource

from firkin.adapters._runtime import Refusal
from firkin.adapters.tensorflow.tracking import is_keras_3

ITERATOR_ADVICE = (
    "Leave it out, save the number of batches that it gave, and after loading make it again with "
    "iter(dataset.skip(number))"
)


class Unsavable(Refusal):
    """Holds even where the class has a pickling of its own, which could not work either."""

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, self._bases) and not is_keras_3(cls)


ADAPTERS = (
    Unsavable(
        "tensorflow.iterator",
        f"a tf.data iterator is a running pipeline. {ITERATOR_ADVICE}",
        tf.data.Iterator,
        tf.data.NumpyIterator,
        tf.compat.v1.data.Iterator,
    ),
    Unsavable(
        "tensorflow.dataset",
        "a tf.data dataset is a compiled pipeline. Leave it out, and save its arrays or the "
        "function that makes it",
        tf.data.Dataset,
    ),
    Unsavable(
        "tensorflow.concrete_function",
        "a concrete function is a compiled graph. Save the tf.function instead, and call "
        "get_concrete_function after loading",
        tf.types.experimental.ConcreteFunction,
    ),
    Unsavable(
        "tensorflow.graph",
        "it is part of a graph and has no value, as when a tf.function sets an attribute while it "
        "is traced. Leave it out, or have the function return it or assign it to a tf.Variable",
        SymbolicTensor,
        tf.Operation,
        tf.Graph,
    ),
    Unsavable(
        "tensorflow.tape",
        "a gradient tape records the operations of this process. Leave it out",
        tf.GradientTape,
    ),
    Unsavable(
        "tensorflow.other_variable",
        "it is a distributed variable, or one of a class of its own. Save firkin.values(model), "
        "and firkin.assign them to a model that your code builds",
        tf.Variable,
    ),
    Unsavable(
        "tensorflow.resource",
        "it stands for a file, a device or other state of this process. Leave it out, and make it "
        "again after loading",
        CapturableResource,
        StrategyBase,
        tf.summary.SummaryWriter,
    ),
)
