"""Multiclass and multi-output wrappers that combine their members as another release did."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import euclidean_distances
from sklearn.multiclass import (
    OneVsOneClassifier,
    OneVsRestClassifier,
    OutputCodeClassifier,
    _predict_binary,
)
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from firkin.compat._pinned import Array, Pinned, if_base_has, shares


class PinnedOneVsRestClassifier(Pinned, OneVsRestClassifier):  # type: ignore[misc]
    """A tie went to the last class before 1.8, and now goes to the first.

    A row that no class claims had NaN probabilities before 1.7, and now has zeros. In 0.18, a lone
    member's scores were a column.
    """

    def _picks_among_many(self) -> bool:
        check_is_fitted(self)
        return bool(self.label_binarizer_.y_type_ == "multiclass")

    def predict(self, X: Any) -> Any:
        if not self._picks_among_many():
            return super().predict(X)
        order = np.arange(len(self.estimators_))[:: -1 if self._answers_as < (1, 8) else 1]
        scores = np.array([_predict_binary(self.estimators_[index], X) for index in order])
        # Every release stops looking at the first NaN that it meets, from the other end.
        unseen = np.logical_or.accumulate(np.isnan(scores[::-1]))[::-1]
        best = order[np.where(unseen, -np.inf, scores).argmax(axis=0)]
        return self.classes_[np.where(unseen.all(axis=0), 0, best)]

    @if_base_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        if not self._picks_among_many():
            return super().predict_proba(X)
        positive = np.column_stack([member.predict_proba(X)[:, 1] for member in self.estimators_])
        return shares(positive, np.nan if self._answers_as < (1, 7) else 0)

    @if_base_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        scores = super().decision_function(X)
        return scores.reshape(len(scores), -1) if self._answers_as < (0, 19) else scores


class PinnedOneVsOneClassifier(Pinned, OneVsOneClassifier):  # type: ignore[misc]
    """Before 0.21, scores were scaled by the largest margin in the call.

    Two classes had two columns in 0.18, and until 1.1 any positive score chose the second.
    """

    def _batch_scaled(self, X: Any) -> Array:
        check_is_fitted(self)
        rows = check_array(X, accept_sparse="csr", dtype=None) if self.pairwise_indices_ else X
        winners, margins = [], []
        for index, member in enumerate(self.estimators_):
            own = rows[:, self.pairwise_indices_[index]] if self.pairwise_indices_ else rows
            winners.append(member.predict(own))
            margins.append(_predict_binary(member, own))
        count = len(self.classes_)
        first, second = (np.eye(count)[side] for side in np.triu_indices(count, 1))
        won = np.column_stack(winners)
        votes: Array = (won == 0) @ first + (won == 1) @ second
        totals = np.column_stack(margins) @ (second - first)
        if totals.max() == totals.min():
            return votes
        scores: Array = votes + totals * ((0.5 - np.finfo(float).eps) / np.abs(totals).max())
        return scores

    def decision_function(self, X: Any) -> Any:
        if self._answers_as >= (0, 21):
            return super().decision_function(X)
        scores = self._batch_scaled(X)
        return scores[:, 1] if len(self.classes_) == 2 and self._answers_as >= (0, 19) else scores

    def predict(self, X: Any) -> Any:
        if self._answers_as >= (1, 1):
            return super().predict(X)
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]


class PinnedOutputCodeClassifier(Pinned, OutputCodeClassifier):  # type: ignore[misc]
    """Before 1.3, the first of several equally near classes won."""

    def predict(self, X: Any) -> Any:
        if self._answers_as >= (1, 3):
            return super().predict(X)
        check_is_fitted(self)
        scores = np.array([_predict_binary(member, X) for member in self.estimators_]).T
        return self.classes_[euclidean_distances(scores, self.code_book_).argmin(axis=1)]


class PinnedMultiOutputClassifier(Pinned, MultiOutputClassifier):  # type: ignore[misc]
    """In 0.18, probabilities were one array of shape (rows, classes, outputs)."""

    @if_base_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        each = super().predict_proba(X)
        stacks = self._answers_as < (0, 19) and len({part.shape for part in each}) == 1
        return np.dstack(each) if stacks else each


class PinnedClassifierChain(Pinned, ClassifierChain):  # type: ignore[misc]
    """Before 1.5, an output with more than two classes had the probability of its second."""

    @if_base_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        if self._answers_as >= (1, 5):
            return super().predict_proba(X)
        labels = self.predict(X)[:, self.order_]
        rows = check_array(X, accept_sparse=True)
        join = sparse.hstack if sparse.issparse(rows) else np.hstack
        chances = np.empty(labels.shape)
        for link, member in enumerate(self.estimators_):
            chances[:, self.order_[link]] = member.predict_proba(join((rows, labels[:, :link])))[
                :, 1
            ]
        return chances
