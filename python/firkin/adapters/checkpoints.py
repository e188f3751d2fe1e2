"""A trainer may hold the `Checkpoints` that saves it."""

from typing import Any

from firkin._checkpoints import Checkpoints, at_work
from firkin._notes import Note
from firkin.adapters import Adapter


class OwnAdapter(Adapter[Any]):
    """It names no folder, and so needs no trust. Any other `Checkpoints` does both."""

    name = "checkpoints.own"
    types = (Checkpoints,)

    def for_value(self, value: Any) -> Adapter[Any] | None:
        return self if value is at_work.get() else None

    def fields(self, value: Any) -> dict[str, object]:
        return {}

    def make(self, cls: Any) -> Any:
        return at_work.get()

    def note(self, value: Any) -> Note:
        return Note("recreated", "it comes back as the Checkpoints that restores it, or else None")


ADAPTERS = (OwnAdapter(),)
