"""The one sparse format whose own pickle will not do. The others are plain attributes."""

from typing import Any

from scipy import sparse

from firkin.adapters import Adapter, inherits_pickling

_FIELDS = ("_shape", "dtype", "_dict")


class DictionaryMatrixAdapter(Adapter[Any]):
    """Its own pickle calls a helper, and holds every entry twice."""

    name = "scipy_sparse.dok"

    def accepts(self, cls: type) -> bool:
        return any(inherits_pickling(cls, base) for base in (sparse.dok_array, sparse.dok_matrix))

    def fields(self, value: Any) -> dict[str, object]:
        return {name: getattr(value, name) for name in _FIELDS}

    def make(self, cls: Any, **fields: Any) -> Any:
        made = dict.__new__(cls)
        vars(made).update(fields)
        return made

    def state(self, value: Any) -> object:
        return {name: item for name, item in vars(value).items() if name not in _FIELDS}

    def fill(self, value: Any, state: dict[str, object]) -> None:
        vars(value).update(state)


ADAPTERS = (DictionaryMatrixAdapter(),)
