"""Ops and random streams are saved as their attributes, without what they have compiled or read."""

import copyreg
from typing import Any

from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import FromFunctionOp
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.tensor.random.utils import RandomStream

from firkin.adapters import Reducer, inherits_pickling

_NEW = copyreg.__newobj__  # type: ignore[attr-defined]
# By the stock base class, the attributes that it works out again when they are missing.
_DROPPED = {
    "Scan": ("_fn", "t_call", "t_fn"),
    "OpFromGraph": ("_fn",),
    "DimShuffle": ("func_files", "func_name", "func_codes", "code_sections"),
    "CAReduce": ("_ufunc",),
    "Elemwise": ("__doc__",),
}
# And those that it works out again when they are None.
_EMPTIED = {
    "OpFromGraph": ("_rop_op_cache", "_frozen_lop", "_frozen_rop"),
    "ScipyWrapperOp": ("_fn", "_fn_wrapped"),
    "Composite": ("_name",),
}


class OpReducer(Reducer):
    name = "pytensor.op"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, Op)

    def reduce(self, value: Any) -> tuple[Any, ...]:
        # Its own way is by name, which a script's function does not have.
        if isinstance(value, FromFunctionOp):
            return _NEW, (type(value),), dict(vars(value))
        reduced: tuple[Any, ...] = value.__reduce_ex__(4)
        if isinstance(reduced, str) or len(reduced) < 3 or type(reduced[2]) is not dict:
            return reduced
        state = dict(reduced[2])
        for base in type(value).__mro__:
            if base.__module__.startswith("pytensor."):
                for name in _DROPPED.get(base.__name__, ()):
                    state.pop(name, None)
                state |= dict.fromkeys(filter(state.__contains__, _EMPTIED.get(base.__name__, ())))
        if isinstance(value, OpFromGraph) and "_lop_op_cache" in state:
            state["_lop_op_cache"] = {}
        if "_frozen_fgraph" in state and len(value.fgraph._features) > 1:
            state["fgraph"] = _as_it_was_made(value._frozen_fgraph)
        return (*reduced[:2], state, *reduced[3:])


def _as_it_was_made(frozen: Any) -> Any:
    """Compiling rewrote the inner graph in place. To rewrite that again might change its sums."""
    return FunctionGraph(frozen.inputs, frozen.bind(frozen.inputs), clone=False)


class StreamReducer(Reducer):
    name = "pytensor.random_stream"

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, RandomStream)

    def reduce(self, value: Any) -> tuple[Any, ...]:
        reduced: tuple[Any, ...] = value.__reduce_ex__(4)
        if type(reduced[2]) is not dict:
            return reduced
        # It keeps a closure for each distribution that it has been asked for.
        state = {
            name: item
            for name, item in reduced[2].items()
            if getattr(getattr(item, "__code__", None), "co_name", "") != "meta_obj"
        }
        return (*reduced[:2], state)


ADAPTERS = (OpReducer(), StreamReducer())
