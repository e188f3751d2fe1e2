"""The sparse formats whose own pickles will not do. The others are plain attributes."""

from typing import Any

from scipy import sparse

from firkin._errors import IncompatibleError
from firkin.adapters.scipy_common import AttributeAdapter

# At first the entries of such a matrix were its own items.
_HAS_DICT = hasattr(sparse.dok_matrix((1, 1)), "_dict")
_HAS_COORDS = hasattr(sparse.coo_matrix, "row")  # As a property, over `coords`.


class DictionaryMatrixAdapter(AttributeAdapter):
    """Its own pickle calls a helper, and holds every entry twice."""

    name = "scipy_sparse.dok"
    types = (sparse.dok_array, sparse.dok_matrix)
    saved, derived = "_shape dtype", "_dict"

    def more(self, value: Any) -> dict[str, object]:
        return {"_dict": value._dict if _HAS_DICT else dict(dict.items(value))}

    def make(self, cls: Any, **fields: Any) -> Any:
        made = dict.__new__(cls)
        if not _HAS_DICT:
            dict.update(made, fields.pop("_dict"))
        vars(made).update(fields)
        return made


class CoordinateMatrixAdapter(AttributeAdapter):
    """scipy 1.13 made one attribute of `row` and `col`."""

    name = "scipy_sparse.coo"
    types = (sparse.coo_array, sparse.coo_matrix)
    saved, derived = "_shape data has_canonical_format", "coords row col"

    def more(self, value: Any) -> dict[str, object]:
        return {"coords": value.coords if _HAS_COORDS else (value.row, value.col)}

    def make(self, cls: Any, coords: Any, **fields: Any) -> Any:
        if not _HAS_COORDS and len(coords) != 2:
            raise IncompatibleError(
                f"it has {len(coords)} dimensions, and this scipy knows only two. Upgrade scipy."
            )
        made = object.__new__(cls)
        axes = {"coords": coords} if _HAS_COORDS else {"row": coords[0], "col": coords[1]}
        vars(made).update(fields, **axes)
        return made


ADAPTERS = (DictionaryMatrixAdapter(), CoordinateMatrixAdapter())
