"""The handles of hooks, and data loaders without the passes over them."""

from typing import Any

from torch.utils.data import dataloader
from torch.utils.hooks import RemovableHandle

from firkin._notes import Note, Noted
from firkin.adapters import Reducer, inherits_pickling
from firkin.adapters._runtime import Refusal
from firkin.adapters._torch_hooks import NEW

_PROTOCOL = 4
_WORKERS = Note(
    "recreated",
    "its persistent workers start again with the next pass, from new seeds",
    step="._iterator",
    type=dataloader._MultiProcessingDataLoaderIter,
)


class HandleReducer(Reducer):
    """Once its module is freed, a handle gives a state that its own `__setstate__` refuses."""

    name = "torch_utils.handle"

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, RemovableHandle)

    def reduce(self, value: Any) -> tuple[Any, ...]:
        others = tuple(table for ref in value.extra_dict_ref or () if (table := ref()) is not None)
        return NEW, (type(value),), (value.hooks_dict_ref(), value.id, others)


class LoaderReducer(Reducer):
    name = "torch_utils.loader"

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, dataloader.DataLoader)

    def reduce(self, value: Any) -> tuple[Any, ...]:
        reduced: tuple[Any, ...] = value.__reduce_ex__(_PROTOCOL)
        if vars(value).get("_iterator") is None or type(reduced[2]) is not dict:
            return reduced
        return Noted((*reduced[:2], reduced[2] | {"_iterator": None}, *reduced[3:]), (_WORKERS,))


ADAPTERS = (
    HandleReducer(),
    LoaderReducer(),
    Refusal(
        "torch_utils.pass",
        "it is a pass over a DataLoader, whose place cannot be saved. Save the DataLoader between "
        "epochs, and call iter() on it after the load; with a generator= of its own, it goes on "
        "to shuffle as it would have",
        dataloader._BaseDataLoaderIter,
    ),
)
