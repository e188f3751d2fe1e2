"""Keeps a hook that is registered after a load from replacing one that was loaded.

torch files each hook under the next number of a counter, which starts at 0 in every process.
Loading a handle moves the counter past that handle's number, so an object with hooks carries one.
"""

import copyreg
from collections import OrderedDict
from typing import Any

from torch.utils.hooks import RemovableHandle

NEW = copyreg.__newobj__  # type: ignore[attr-defined]


def hook_tables(attributes: dict[str, Any]) -> dict[str, Any]:
    return {
        name: table
        for name, table in attributes.items()
        if type(table) is OrderedDict and str(name).startswith("_") and "_hooks" in name
    }


def last_handle(attributes: dict[str, Any]) -> object:
    """A handle of no hook, with the highest number that is in use; None if there is none."""
    numbers = [key for table in hook_tables(attributes).values() for key in table]
    if not (numbers := [number for number in numbers if type(number) is int]):
        return None
    handle = object.__new__(RemovableHandle)
    vars(handle).update(hooks_dict_ref=lambda: None, id=max(numbers), extra_dict_ref=())
    return handle


def with_state(reduced: tuple[Any, ...], state: dict[str, Any]) -> tuple[Any, ...]:
    """`reduced`, with these attributes and with their hooks' numbers reserved."""
    make, args, _, *rest = reduced
    if (handle := last_handle(state)) is not None:
        if make is NEW and args[0].__new__ is object.__new__:
            args = (*args, handle)  # object.__new__ ignores it.
        else:
            state["_last_hook_handle"] = handle
    return (make, args, state, *rest)
