"""What a saver says about an object that does not come back as a plain copy."""

import builtins
from typing import Literal, NamedTuple


class Note(NamedTuple):
    action: Literal["recreated", "dropped", "code"]
    reason: str
    """What happens to it, such as "it comes back free"."""
    remedy: str = ""
    cache: bool = False
    """Whether what is dropped can be worked out again, so that `dump` need not warn."""
    step: str = ""
    """From the object to the part that this is about, such as ".cache"."""
    type: builtins.type | None = None
    """The class of that part."""


class Noted(NamedTuple):
    """What a saver returns, with notes for the report."""

    saved: object
    notes: tuple[Note, ...]
