"""Pipelines, as older releases ran them."""

from sklearn.pipeline import Pipeline

from firkin.compat import Kept


class UncheckedPipeline(Kept, Pipeline):  # type: ignore[misc]
    """Before 1.8, a pipeline ran even if nothing showed that its last step was fitted."""

    def __sklearn_is_fitted__(self) -> bool:
        return True
