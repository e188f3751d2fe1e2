"""Save machine-learning models so that they come back.

firkin.dump(model, "model.firkin")
model = firkin.load("model.firkin")
"""

from firkin._api import audit, dump, dumps, inspect, load, loads
from firkin._core import Limits
from firkin._core import version as __version__
from firkin._errors import (
    CorruptFileError,
    Error,
    IncompatibleError,
    LimitError,
    PredictionMismatchError,
    UnsavableError,
    UntrustedError,
)
from firkin._registry import register
from firkin._reports import Audit, Finding, Inspection

__all__ = [
    "Audit",
    "CorruptFileError",
    "Error",
    "Finding",
    "IncompatibleError",
    "Inspection",
    "LimitError",
    "Limits",
    "PredictionMismatchError",
    "UnsavableError",
    "UntrustedError",
    "__version__",
    "audit",
    "dump",
    "dumps",
    "inspect",
    "load",
    "loads",
    "register",
]
