"""The errors that firkin raises. Each says where, why, and what to do next."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from firkin._findings import Finding
    from firkin._verification import Verification


class Error(Exception):
    """The base of every firkin error."""

    __module__ = "firkin"


class UnsavableError(Error):
    """The model holds something that cannot be saved. Nothing was written."""

    __module__ = "firkin"
    findings: tuple["Finding", ...] = ()
    """As `explain` gives them."""


class UntrustedError(Error):
    """The model needs names that `trust` lacks. They are in `needs`."""

    __module__ = "firkin"

    def __init__(self, message: str, needs: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.needs = tuple(needs)


class CorruptFileError(Error):
    """The file is damaged, is not a firkin file, or describes a model that cannot exist."""

    __module__ = "firkin"


class LimitError(Error):
    """Loading would exceed one of the `Limits`, or the machine's memory."""

    __module__ = "firkin"


class IncompatibleError(Error):
    """The file is sound, but this firkin or the installed libraries cannot rebuild it."""

    __module__ = "firkin"


class UnsupportedError(IncompatibleError):
    """The model has a step that a `Predictor` cannot run, or that ONNX cannot express."""

    __module__ = "firkin"


class InputError(Error, ValueError):
    """The rows are not what a `Predictor` takes. `row` counts from 0, and is None if unknown."""

    __module__ = "firkin"

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


class PredictionMismatchError(Error):
    """A loaded or exported model does not give the answers that it gave before."""

    __module__ = "firkin"
    verification: "Verification | None" = None
    """As `verify` gives it. A `Predictor` gives none."""


class NotFoundError(Error, KeyError):
    """There is no such store, name, version or checkpoint."""

    __module__ = "firkin"

    def __str__(self) -> str:
        # A KeyError would put the message in quotes.
        return Exception.__str__(self)


class StorageError(Error, OSError):
    """The storage behind a URL failed again and again, or cannot do what is needed of it."""

    __module__ = "firkin"


class SandboxError(Error):
    """There is no working sandbox, so nothing was run."""

    __module__ = "firkin"


class AssignmentError(Error, ValueError):
    """The values do not fit the model. Nothing was changed."""

    __module__ = "firkin"


class DroppedWarning(UserWarning):
    """A save left something out that is not a cache."""

    __module__ = "firkin"


class DamagedCheckpointWarning(UserWarning):
    """A damaged checkpoint was passed over, and another was restored in its place."""

    __module__ = "firkin"


class CodeChangedWarning(UserWarning):
    """A class or function was imported, and differs from the one that the model was saved with."""

    __module__ = "firkin"
