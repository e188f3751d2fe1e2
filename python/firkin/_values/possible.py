"""Keeps values that native code would index with out of bounds from reaching a live model."""

from firkin import _api
from firkin._errors import CorruptFileError, Error


def require_possible(obj: object) -> None:
    """Raises ValueError if the audit would refuse `obj` whatever the trust."""
    try:
        _api.audit(_api.dumps(obj, sample=False, compress="none", sign=False))
    except CorruptFileError as error:
        raise ValueError(str(error).partition(". ")[0]) from error
    except Error:
        return
