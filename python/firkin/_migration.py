"""What a migration needs to know of this process, and what it tells the user."""

import functools
import sys
import warnings

from firkin import _core
from firkin._names import resolve


class MigrationWarning(UserWarning):
    """A model from another release of scikit-learn was changed to suit the installed one."""

    __module__ = "firkin"


def installed_version() -> str:
    """scikit-learn's version, or nothing. It is not imported, since the audit is still to come."""
    declared = getattr(sys.modules.get("sklearn"), "__version__", None)
    return declared if isinstance(declared, str) else _distribution_version()


@functools.cache
def _distribution_version() -> str:
    import importlib.metadata

    try:
        return importlib.metadata.version("scikit-learn") or ""
    except importlib.metadata.PackageNotFoundError:
        return ""


def imported(module: str, name: str) -> object:
    try:
        return resolve(module, name)
    except Exception:
        return None  # The builder meets the same fault, and reports it with the path.


def library_base(cls: object) -> str:
    """The scikit-learn class, other than a mere interface, that a trusted class derives from."""
    for base in cls.__mro__ if isinstance(cls, type) else ():
        is_interface = base.__name__.startswith(("Base", "_")) or base.__name__.endswith("Mixin")
        if base.__module__.startswith("sklearn.") and hasattr(base, "fit") and not is_interface:
            return base.__name__
    return ""


def announce(migration: _core.Migration, *, checked: bool, stacklevel: int) -> None:
    """Warn once, unless stored predictions were replayed and there is nothing else to say."""
    if not migration.happened or (checked and not migration.has_notes):
        return
    outcome = (
        "It gives the predictions that were stored with it."
        if checked
        else "Its predictions are unchecked, since none that were stored with it were replayed. "
        "Compare them on data that you know, then save it with firkin.dump."
    )
    separator = "\n" if migration.has_notes else " "
    warnings.warn(f"{migration.summary}{separator}{outcome}", MigrationWarning, stacklevel + 1)
