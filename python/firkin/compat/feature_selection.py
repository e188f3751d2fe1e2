"""The importances that older selectors went by."""

from typing import Any

import numpy as np


def mean_tree_importances(ensemble: Any) -> Any:
    """The importances of gradient boosting before 0.20, and of forests before 0.21."""
    trees = np.asarray(ensemble.estimators_, dtype=object).ravel()
    return sum(tree.feature_importances_ for tree in trees) / len(trees)
