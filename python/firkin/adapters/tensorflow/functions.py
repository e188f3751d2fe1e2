"""A tf.function keeps its Python function and its options, and leaves its graphs behind."""

import inspect
import types
from typing import Any

import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import autograph_util
from tensorflow.python.eager.polymorphic_function.polymorphic_function import (
    Function,
    class_method_to_instance_method,
)
from tensorflow.python.eager.polymorphic_function.tf_method_target import TfMethodTarget
from tensorflow.python.ops.custom_gradient import Bind

from firkin._code.flavour import home_of
from firkin._errors import IncompatibleError, UnsavableError
from firkin._names import Name, installed_name
from firkin._notes import Note, Noted
from firkin._recipe import How, Recipe
from firkin.adapters import Adapter, FunctionAdapter, Reducer
from firkin.adapters._runtime import assigned_by
from firkin.adapters.tensorflow.tracking import own_attributes

_RETRACED = Note("recreated", "it keeps its Python function, and is traced again when it is called")
_OWNER = "_firkin_owner"


def added_to(wrapper: object, wrapped: object, *derived: str) -> dict[str, Any]:
    """The attributes of a decorator's result that the decorator did not give it."""
    copied = getattr(wrapped, "__dict__", {})
    return {
        name: item
        for name, item in own_attributes(wrapper, ("_tf_decorator", *derived)).items()
        if not (name in copied and copied[name] is item)
        and (not name.startswith("__") or name == "__isabstractmethod__")
    }


def undecorated(wrapper: object) -> Any:
    """What a decorator was given. Each tracing puts Autograph's own wrapper in its place."""
    inner = getattr(wrapper, "__wrapped__", None)
    while home_of(inner) == autograph_util.__name__:
        inner = inner.__wrapped__  # type: ignore[union-attr]
    return inner


def method_target(function: Any) -> Any:
    """For what `instance.method` gives under @tf.function, TensorFlow's record of the instance."""
    target = getattr(undecorated(function.python_function), "__self__", None)
    return target if isinstance(target, TfMethodTarget) else None


class FunctionSaver(Reducer):
    """Chooses among a library's name and the two adapters below."""

    name = "tensorflow.any_function"

    def accepts(self, cls: type) -> bool:
        return cls is Function

    def reduce(self, value: Any) -> tuple[Any, ...]:
        adapter = _FUNCTION if method_target(value) is None else _METHOD
        if adapter is _FUNCTION and (name := installed_name(value)):
            return name
        fields, state = adapter.fields(value), adapter.state(value)
        recipe = Recipe(How.ADAPTED, adapter.saved_name, adapter.name, None, fields, state)
        return Noted(recipe, (_RETRACED,))


class TracedFunctionAdapter(Adapter[Any]):
    name = "tensorflow.function"
    saved_name = Name("tensorflow", "function")

    def fields(self, value: Any) -> dict[str, object]:
        features = tf.nest.flatten(value._experimental_autograph_options or ())
        if not all(isinstance(each, str | int | float) for each in value._attributes.values()):
            raise UnsavableError(
                "its experimental_implements is a protocol buffer. Keep its python_function, and "
                "wrap that again after loading"
            )
        return {
            "python_function": value.python_function,
            # For a function with no parameters, () is reported whether it was given or not.
            "input_signature": value.input_signature or None,
            "autograph": bool(value._autograph),
            "jit_compile": value._jit_compile,
            "reduce_retracing": bool(value._reduce_retracing),
            "autograph_features": tuple(feature.name for feature in features),
            "attributes": dict(value._attributes) or None,
        }

    def make(
        self,
        cls: Any,
        /,
        python_function: Any,
        autograph_features: tuple[str, ...],
        attributes: Any,
        **options: Any,
    ) -> Any:
        features = tuple(tf.autograph.experimental.Feature[name] for name in autograph_features)
        return tf.function(
            experimental_autograph_options=features or None,
            experimental_attributes=attributes,
            **options,
        )(python_function)

    def state(self, value: Any) -> object:
        added = added_to(value, value.python_function, *assigned_by(Function))
        return (added, {}) if added else None

    def fill(self, value: Any, state: Any) -> None:
        vars(value).update(state[0] or {})


class TracedMethodAdapter(Adapter[Any]):
    """Goes by the class and the name, so that an installed class gives its own method."""

    name = "tensorflow.method"
    saved_name = Name(class_method_to_instance_method.__module__, "class_method_to_instance_method")

    def fields(self, value: Any) -> dict[str, object]:
        owner = method_target(value).target
        if owner is None:
            raise UnsavableError("the object whose method it was no longer exists. Leave it out")
        function = inspect.getclosurevars(value.python_function).nonlocals["original_function"]
        for holder in type(owner).__mro__:
            for name, member in vars(holder).items():
                if member is function:
                    return {"owner": owner, "holder": holder, "method": name}
        return {"owner": owner, "holder": None, "method": function}

    def make(self, cls: Any, /, owner: object, holder: Any, method: Any) -> Any:
        function = method if holder is None else inspect.getattr_static(holder, method, None)
        if not isinstance(function, Function):
            raise IncompatibleError(
                f"{method!a} is no longer a tf.function of its class. Load it with the version of "
                "the class that saved it."
            )
        made = class_method_to_instance_method(function, owner)
        # TensorFlow refers to it weakly, and the model may have held it only through this.
        setattr(made, _OWNER, owner)
        return made


class DecoratorAdapter(FunctionAdapter):
    """For what a library's decorator makes of the user's function."""

    wrapper_names: tuple[str, ...]
    derived: tuple[str, ...] = ()

    def recognizes(self, function: types.FunctionType) -> bool:
        return function.__code__.co_name in self.wrapper_names and "__wrapped__" in vars(function)

    def fields(self, value: Any) -> dict[str, object]:
        return {"__wrapped__": undecorated(value)}

    def state(self, value: Any) -> object:
        return added_to(value, undecorated(value), *self.derived) or None

    def fill(self, value: Any, state: Any) -> None:
        vars(value).update(state)


class ScopedMethodAdapter(DecoratorAdapter):
    name = "tensorflow.with_name_scope"
    saved_name = Name("tensorflow", "Module")
    wrapper_names = ("method_with_name_scope",)

    def make(self, cls: Any, /, __wrapped__: Any) -> Any:
        return tf.Module.with_name_scope(__wrapped__)


class CustomGradientAdapter(Adapter[Any]):
    name = "tensorflow.custom_gradient"
    types = (Bind,)
    saved_name = Name("tensorflow", "custom_gradient")

    def fields(self, value: Any) -> dict[str, object] | None:
        return {"function": value._f} if home_of(value._d) == Bind.__module__ else None

    def make(self, cls: Any, /, function: Any) -> Any:
        return tf.custom_gradient(function)


_FUNCTION: Adapter[Any] = TracedFunctionAdapter()
_METHOD: Adapter[Any] = TracedMethodAdapter()
ADAPTERS = (FunctionSaver(), _FUNCTION, _METHOD, ScopedMethodAdapter(), CustomGradientAdapter())
