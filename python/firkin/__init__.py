"""Save machine-learning models so that they come back.

firkin.dump(model, "model.firkin")
model = firkin.load("model.firkin")
"""

from importlib import import_module
from types import ModuleType

from firkin._api import audit, dump, dumps, inspect, load, loads, verify
from firkin._checkpoints import Checkpoints
from firkin._core import Limits
from firkin._core import version as __version__
from firkin._diff import Change, Diff, diff
from firkin._errors import (
    AssignmentError,
    CodeChangedWarning,
    CorruptFileError,
    DamagedCheckpointWarning,
    DroppedWarning,
    Error,
    IncompatibleError,
    InputError,
    LimitError,
    NotFoundError,
    PredictionMismatchError,
    SandboxError,
    StorageError,
    UnsavableError,
    UnsupportedError,
    UntrustedError,
)
from firkin._explain import explain
from firkin._findings import Finding, Report
from firkin._migration import MigrationWarning
from firkin._onnx import OnnxExport, to_onnx
from firkin._predictor import Predictor
from firkin._provenance.fingerprint import fingerprint
from firkin._provenance.training import Provenance, RedactedWarning
from firkin._registry import register
from firkin._reports import Audit, Inspection, Need
from firkin._signing import UnsignedWarning
from firkin._store import Store
from firkin._store_reports import Collection, Damage, StoreCheck, StoredVersion
from firkin._transport import clone
from firkin._values import assign, freeze, values
from firkin._verification import Comparison, Sandbox, UncheckedWarning, Verification

__all__ = [
    "AssignmentError",
    "Audit",
    "Change",
    "Checkpoints",
    "CodeChangedWarning",
    "Collection",
    "Comparison",
    "CorruptFileError",
    "Damage",
    "DamagedCheckpointWarning",
    "Diff",
    "DroppedWarning",
    "Error",
    "Finding",
    "IncompatibleError",
    "InputError",
    "Inspection",
    "LimitError",
    "Limits",
    "MigrationWarning",
    "Need",
    "NotFoundError",
    "OnnxExport",
    "PredictionMismatchError",
    "Predictor",
    "Provenance",
    "RedactedWarning",
    "Report",
    "Sandbox",
    "SandboxError",
    "StorageError",
    "Store",
    "StoreCheck",
    "StoredVersion",
    "UncheckedWarning",
    "UnsavableError",
    "UnsignedWarning",
    "UnsupportedError",
    "UntrustedError",
    "Verification",
    "__version__",
    "assign",
    "audit",
    "clone",
    "diff",
    "dump",
    "dumps",
    "explain",
    "fingerprint",
    "freeze",
    "inspect",
    "load",
    "loads",
    "register",
    "to_onnx",
    "values",
    "verify",
]


def __getattr__(name: str) -> ModuleType:
    """These need no import of their own, and cost nothing until they are used."""
    if name not in ("keras", "mlflow", "openml", "parallel"):
        raise AttributeError(f"module 'firkin' has no attribute {name!r}")
    return import_module(f"firkin.{name}")
