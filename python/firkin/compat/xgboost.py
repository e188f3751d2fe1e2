"""XGBoost's classifiers as they were before 1.6, when their labels could be anything."""

from typing import Any

import numpy as np
import xgboost


class LabelledXGBClassifier(xgboost.XGBClassifier):
    """Takes and predicts labels, where XGBoost's own class now has only 0, 1, 2 and so on."""

    @property
    def classes_(self) -> Any:
        # XGBoost's `fit` compares this with the positions that it is given.
        labels = vars(self).get("_labels")
        return super().classes_ if labels is None else labels

    def fit(self, X: Any, y: Any, **options: Any) -> Any:
        labels, positions = np.unique(np.ravel(y), return_inverse=True)
        if options.get("eval_set"):
            if not all(np.isin(known, labels).all() for _, known in options["eval_set"]):
                raise ValueError("eval_set has a label that y does not")
            options["eval_set"] = [
                (rows, labels.searchsorted(np.ravel(known))) for rows, known in options["eval_set"]
            ]
        before = self.__dict__.pop("_labels", None)
        try:
            super().fit(X, positions, **options)
        except BaseException:
            self._labels = before
            raise
        self._labels = labels
        return self

    def predict(self, X: Any, *, output_margin: bool = False, **options: Any) -> Any:
        found = super().predict(X, output_margin=output_margin, **options)
        return found if output_margin else self.classes_[found]


class LabelledXGBRFClassifier(xgboost.XGBRFClassifier, LabelledXGBClassifier):
    """The same for a random forest."""
