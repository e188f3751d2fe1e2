"""Subclasses of scikit-learn's estimators that keep a behaviour which newer releases have lost.

`firkin.load` uses one where an old model would otherwise give other answers, and says so. There is
a module for each family of estimators; docs/migrations.md lists the classes.
"""

from typing import Any


class Kept:
    """The first base of each class here.

    scikit-learn records its release only in its own classes. These need it just as much, to be
    migrated when they are loaded again.
    """

    def __getstate__(self) -> dict[str, Any]:
        import sklearn

        state = super().__getstate__()  # type: ignore[misc,unused-ignore]
        return {**state, "_sklearn_version": sklearn.__version__}  # type: ignore[dict-item,unused-ignore]

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {key: value for key, value in state.items() if key != "_sklearn_version"}
        super().__setstate__(state)  # type: ignore[misc]


def validated(estimator: Any, rows: Any, **checks: Any) -> Any:
    """scikit-learn's `validate_data`, which was a method before 1.6."""
    from sklearn.utils import validation

    if hasattr(validation, "validate_data"):
        return validation.validate_data(estimator, rows, **checks)
    return estimator._validate_data(rows, **checks)
