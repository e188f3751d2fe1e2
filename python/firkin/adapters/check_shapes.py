"""The decorator on most methods of GPflow's classes, and so on those of their subclasses."""

import inspect
from typing import Any

from firkin._names import Name
from firkin.adapters.tensorflow.functions import DecoratorAdapter


class CheckedFunctionAdapter(DecoratorAdapter):
    """What @inherit_check_shapes took from a base is stored as if it had been written out."""

    name = "check_shapes.function"
    saved_name = Name("check_shapes", "check_shapes")
    wrapper_names = ("wrapped_function", "wrapped_method")

    def fields(self, value: Any) -> dict[str, object]:
        given = inspect.getclosurevars(value.__check_shapes__).nonlocals
        parsed = given["func_spec"]
        return super().fields(value) | {
            "specs": tuple(map(repr, (*parsed.arguments, *parsed.notes))),
            "tf_decorator": given.get("tf_decorator", False),
        }

    def make(self, cls: Any, /, __wrapped__: Any, specs: Any, tf_decorator: bool) -> Any:
        return cls(*specs, tf_decorator=tf_decorator)(__wrapped__)


ADAPTERS = (CheckedFunctionAdapter(),)
