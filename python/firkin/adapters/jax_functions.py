"""JAX's functions go by their public names, and what its transformations return is made again."""

import inspect
import sys
import types
from typing import Any

import jax
from jax.extend.core import ClosedJaxpr, Jaxpr

from firkin._names import Name, installed_name, resolve
from firkin._notes import Note
from firkin.adapters import Adapter, FunctionAdapter, Reducer
from firkin.adapters._runtime import Refusal

_PUBLIC = ("numpy", "nn", "nn.initializers", "lax", "random", "numpy.linalg", "scipy.special")
JITTED = type(jax.jit(abs))
_ABSENT = object()


def public_name(value: Any) -> Name | None:
    """Most say that they are in `jax._src`, whose layout changes with each release."""
    name = getattr(value, "__name__", "")
    for module in (*(f"jax.{each}" for each in _PUBLIC), "jax"):
        if getattr(sys.modules.get(module), "__dict__", {}).get(name) is value:
            return Name(module, name)
    return installed_name(value)


def _added_attributes(wrapper: Any, *own: str) -> dict[str, object] | None:
    """Those that someone has set on it since it was made."""
    copied = getattr(getattr(wrapper, "__wrapped__", None), "__dict__", {})
    return {
        name: value
        for name, value in vars(wrapper).items()
        if not name.startswith("__") and name not in own and copied.get(name, _ABSENT) is not value
    } or None


class _Wrapper(Adapter[Any]):
    def global_name(self, value: Any) -> Name | None:
        return public_name(value)

    def state(self, value: Any) -> Any:
        return _added_attributes(value, "_fun", "_jit_info")

    def fill(self, value: Any, state: Any) -> None:
        vars(value).update(state)


class JitAdapter(_Wrapper):
    """`options` holds the keywords of `jax.jit` that are not at their defaults."""

    name = "jax.jit"
    types = (JITTED,)
    saved_name = Name("jax", "jit")

    def fields(self, value: Any) -> dict[str, object]:
        info = value._jit_info
        options = {
            name: given
            for name in ("keep_unused", "inline", "device", "backend")
            if (given := getattr(info, name))
        }
        for kind in ("static", "donate"):
            numbers, names = getattr(info, f"{kind}_argnums"), getattr(info, f"{kind}_argnames")
            if numbers or names:
                options[f"{kind}_argnums"] = numbers
                # With no signature to check them against, JAX refuses even an empty tuple.
                if names or info.fun_signature is not None:
                    options[f"{kind}_argnames"] = names
        for side in ("in", "out"):
            if (shardings := _shardings(info, side)) is not _ABSENT:
                options[f"{side}_shardings"] = shardings
        if info.compiler_options_kvs:
            options["compiler_options"] = dict(info.compiler_options_kvs)
        return {"function": value._fun, "options": options}

    def make(self, cls: Any, function: Any, options: dict[str, Any]) -> Any:
        return jax.jit(function, **options)

    def note(self, value: Any) -> Note:
        return Note("recreated", "it is traced and compiled again when it is first called")


def _shardings(info: Any, side: str) -> object:
    leaves = getattr(info, f"{side}_shardings_leaves")
    layouts = getattr(info, f"{side}_layouts_leaves")
    structure = getattr(info, f"{side}_shardings_treedef")
    if any(layout is not None for layout in layouts):
        from jax.experimental.layout import Format

        pairs = zip(layouts, leaves, strict=True)
        leaves = [it if layout is None else Format(layout, it) for layout, it in pairs]
    given = structure.unflatten(leaves)
    return _ABSENT if type(given).__name__ == "UnspecifiedValue" else given


class CustomDerivativeAdapter(_Wrapper):
    """Its rules usually call the function itself, so they are its state."""

    def __init__(self, cls: Any, *rules: str) -> None:
        self.name, self.types, self._rules = f"jax.{cls.__name__}", (cls,), rules
        self.saved_name = Name("jax", cls.__name__)

    def fields(self, value: Any) -> dict[str, object]:
        return {"function": value.fun, "nondiff_argnums": tuple(value.nondiff_argnums)}

    def make(self, cls: Any, function: Any, nondiff_argnums: tuple[int, ...]) -> Any:
        return cls(function, nondiff_argnums)

    def state(self, value: Any) -> object:
        added = _added_attributes(value, "fun", "nondiff_argnums", *self._rules)
        return {**{name: getattr(value, name) for name in self._rules}, **(added or {})}


class ProductAdapter(_Wrapper, FunctionAdapter):
    """For the closure that `jax.grad` or the like returns. It holds the arguments of that call."""

    def __init__(self, module: str, maker: str) -> None:
        self.name, self.saved_name = f"jax.{maker}", Name(module, maker)
        function: Any = resolve(module, maker)
        self._maker, self._parameters = function, inspect.signature(function).parameters
        constants = inspect.unwrap(function).__code__.co_consts
        self._codes = [each for each in constants if isinstance(each, types.CodeType)]

    def recognizes(self, function: types.FunctionType) -> bool:
        code = getattr(_inner(function), "__code__", None)
        return any(code is each for each in self._codes) and self.fields(function) is not None

    def fields(self, value: Any) -> dict[str, object] | None:
        held = _held_by(value)
        arguments = {
            name: held[name]
            for name, parameter in self._parameters.items()
            if name in held and not _is_same(held[name], parameter.default)
        }
        if type(arguments.get("axis_name")) is object:
            del arguments["axis_name"]
        # Another release may keep them in another way. Its closure is then stored as it is.
        try:
            again = _held_by(self._maker(**arguments))
        except (TypeError, ValueError):
            return None
        if again.keys() != held.keys() or not all(_is_same(again[it], held[it]) for it in held):
            return None
        function = {"function": arguments.pop("fun")} if "fun" in self._parameters else {}
        return {**function, "options": arguments}

    def make(self, cls: Any, options: dict[str, Any], **function: Any) -> Any:
        return self._maker(*function.values(), **options)


def _inner(function: Any) -> Any:
    """Past the wrapper that tidies tracebacks."""
    if function.__code__.co_name == "reraise_with_filtered_traceback":
        return _cells(function)["fun"]
    return function


def _cells(function: Any) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def _held_by(product: Any) -> dict[str, Any]:
    function = _inner(product)
    held = _cells(function)
    if "value_and_grad_f" in held:
        held = _held_by(held["value_and_grad_f"])
    defaults = function.__defaults__ or ()
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    return {**held, **dict(zip(reversed(names), reversed(defaults), strict=False))}


def _is_same(one: object, other: object) -> bool:
    if type(one) is tuple and type(other) is tuple:
        return len(one) == len(other) and all(map(_is_same, one, other))
    plain = type(one) is type(other) and type(one) in (int, float, str)
    return one is other or (plain and one == other)


_PRODUCTS = (
    *(
        ProductAdapter("jax", maker)
        for maker in ("grad", "value_and_grad", "jacfwd", "jacrev", "vmap", "checkpoint")
    ),
    *(
        ProductAdapter("jax.nn.initializers", maker)
        for maker in (
            *("constant", "uniform", "normal", "truncated_normal", "variance_scaling"),
            *("orthogonal", "delta_orthogonal"),
        )
    ),
)


class NamedFunctions(FunctionAdapter):
    """Gives names, and makes nothing."""

    name = "jax.function"
    types = (jax.numpy.ufunc,)

    def recognizes(self, function: Any) -> bool:
        return public_name(function) is not None

    def global_name(self, value: Any) -> Name | None:
        return public_name(value)

    def fields(self, value: Any) -> None:
        return None

    def make(self, cls: Any, /, **fields: Any) -> Any:
        raise TypeError("no function is saved in this way")


class CopiedSettings(Reducer):
    """`wraps` copies a jitted function's settings to a wrapper, where nothing reads them."""

    name = "jax.copied_settings"

    def accepts(self, cls: type) -> bool:
        return cls is type(jax.jit(abs)._jit_info)

    def reduce(self, value: Any) -> tuple[Any, ...]:
        return object().__reduce_ex__(4)  # type: ignore[return-value]


ADAPTERS: tuple[Adapter[Any] | Reducer, ...] = (
    JitAdapter(),
    CustomDerivativeAdapter(jax.custom_jvp, "jvp", "symbolic_zeros"),
    CustomDerivativeAdapter(jax.custom_vjp, "fwd", "bwd", "symbolic_zeros", "optimize_remat"),
    *_PRODUCTS,
    NamedFunctions(),
    CopiedSettings(),
    Refusal(
        "jax.stage",
        "it is a stage of compiling for this machine's devices. Save the jitted function, and "
        "lower and compile it after loading",
        jax.stages.Traced,
        jax.stages.Lowered,
        jax.stages.Compiled,
    ),
    Refusal(
        "jax.program",
        "it is a traced program, which belongs to this release of JAX. Save the function that it "
        "was traced from, or the bytes from jax.export's serialize()",
        Jaxpr,
        ClosedJaxpr,
        jax.export.Exported,
    ),
)
