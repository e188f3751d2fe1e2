"""Reads annotations, which from Python 3.14 are worked out only when they are asked for."""

import importlib
from typing import Any

LAZY_PARTS = ("__annotate__", "__annotate_func__", "__annotations_cache__", "__classdictcell__")


def annotations_of(obj: Any) -> dict[str, object]:
    """Its own, as text if they use a name that only a type checker sees."""
    if isinstance(obj, type) and not any(name in vars(obj) for name in LAZY_PARTS):
        return dict(vars(obj).get("__annotations__", {}))
    try:
        return dict(obj.__annotations__)
    except NameError:
        library = importlib.import_module("annotationlib")
        return dict(library.get_annotations(obj, format=library.Format.STRING))
