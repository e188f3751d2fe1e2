"""AdaBoost as it was before scikit-learn 1.6."""

from collections import deque
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from firkin.compat import Kept

Array = np.ndarray[Any, Any]


def _last(stages: Iterator[Array]) -> Array:
    return deque(stages, maxlen=1)[0]


def _log_probabilities(member: Any, rows: Any) -> Array:
    probabilities = member.predict_proba(rows)
    logarithms: Array = np.log(np.maximum(probabilities, np.finfo(probabilities.dtype).eps))
    return logarithms


class _ScoredByMembers(Kept, AdaBoostClassifier):  # type: ignore[misc]
    """Scores are the weighted mean of what `_scores_of` makes of each member."""

    def _scores_of(self, member: Any, weight: float, rows: Any) -> Array:
        raise NotImplementedError

    def _running_means(self, rows: Any, scores_of: Any) -> Iterator[Array]:
        check_is_fitted(self)
        rows = self._check_X(rows)
        total, weights = np.zeros(()), 0.0
        for member, weight in zip(self.estimators_, self.estimator_weights_, strict=False):
            total, weights = total + scores_of(member, weight, rows), weights + weight
            yield total / weights

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        for scores in self._running_means(X, self._scores_of):
            yield scores[:, 1] - scores[:, 0] if self.n_classes_ == 2 else scores

    def decision_function(self, X: Any) -> Array:
        return _last(self.staged_decision_function(X))

    def _validate_estimator(self) -> None:
        # The base's version depends on `algorithm`, which only some releases have.
        super(AdaBoostClassifier, self)._validate_estimator(DecisionTreeClassifier(max_depth=1))


class SammeRAdaBoostClassifier(_ScoredByMembers):
    """Real boosting: members contribute their probabilities, where SAMME counts their votes."""

    def _scores_of(self, member: Any, weight: float, rows: Any) -> Array:
        logarithms = _log_probabilities(member, rows)
        centre = 1.0 / self.n_classes_ * logarithms.sum(axis=1, keepdims=True)
        scores: Array = (self.n_classes_ - 1) * (logarithms - centre)
        return scores

    def _boost(
        self, iboost: int, X: Any, y: Array, sample_weight: Array, random_state: Any
    ) -> tuple[Array, float, float]:
        member = self._make_estimator(random_state=random_state)
        member.fit(X, y, sample_weight=sample_weight)
        if iboost == 0:
            self.classes_ = member.classes_
            self.n_classes_ = len(self.classes_)
        logarithms = _log_probabilities(member, X)
        missed = self.classes_[logarithms.argmax(axis=1)] != y
        error = float(np.average(missed, weights=sample_weight))
        if error > 0 and iboost < self.n_estimators - 1:
            others = self.n_classes_ - 1.0
            coding = np.where(self.classes_ == y[:, None], 1.0, -1.0 / others)
            step = -self.learning_rate * (others / self.n_classes_) * (coding * logarithms).sum(1)
            sample_weight = sample_weight * np.exp(step * ((sample_weight > 0) | (step < 0)))
        return sample_weight, 1.0, error


class OneSidedAdaBoostClassifier(_ScoredByMembers):
    """SAMME as before 1.3.1: a vote for one class takes nothing from the others.

    `probabilities` is "votes", or "members" for the members' own probabilities, as before 0.22.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **AdaBoostClassifier._parameter_constraints,
        "probabilities": [StrOptions({"votes", "members"})],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
        probabilities: str = "votes",
    ) -> None:
        super().__init__(
            estimator,
            n_estimators=n_estimators,
            learning_rate=learning_rate,
            random_state=random_state,
        )
        self.probabilities = probabilities

    def _scores_of(self, member: Any, weight: float, rows: Any) -> Array:
        votes: Array = (member.predict(rows)[:, None] == self.classes_) * weight
        return votes

    def _boost(self, *stage: Any) -> Any:
        boost = self._boost_discrete if hasattr(self, "_boost_discrete") else super()._boost
        return boost(*stage)

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        if self.probabilities == "votes":
            yield from super().staged_predict_proba(X)
            return
        for mean in self._running_means(X, lambda member, w, rows: member.predict_proba(rows) * w):
            yield softmax(mean / max(self.n_classes_ - 1, 1), axis=1)

    def predict_proba(self, X: Any) -> Array:
        if self.probabilities == "votes":
            probabilities: Array = super().predict_proba(X)
            return probabilities
        return _last(self.staged_predict_proba(X))
