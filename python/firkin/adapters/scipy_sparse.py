"""The one sparse format whose own pickle will not do. The others are plain attributes."""

from typing import Any

from scipy import sparse

from firkin.adapters.scipy_common import AttributeAdapter


class DictionaryMatrixAdapter(AttributeAdapter):
    """Its own pickle calls a helper, and holds every entry twice."""

    name = "scipy_sparse.dok"
    types = (sparse.dok_array, sparse.dok_matrix)
    saved = "_shape dtype _dict"

    def make(self, cls: Any, **fields: Any) -> Any:
        made = dict.__new__(cls)
        vars(made).update(fields)
        return made


ADAPTERS = (DictionaryMatrixAdapter(),)
