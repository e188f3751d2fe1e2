"""Keeps the names of output features that are made from a class's name."""

from typing import Any

import numpy as np

from firkin.compat import Kept


class NamedAsBase(Kept):
    """In place of `Kept`, for a transformer whose features are named "pca0" and so on."""

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        names = super().get_feature_names_out(input_features)  # type: ignore[misc]
        base = next(cls for cls in type(self).__mro__ if cls.__module__.startswith("sklearn."))
        return np.array([f"{base.__name__.lower()}{i}" for i in range(len(names))], dtype=object)
