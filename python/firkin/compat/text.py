"""Feature extraction, as older releases computed it."""

import unicodedata
from typing import Any

from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import HashingVectorizer, strip_accents_unicode

from firkin.compat import Kept


def strip_composed_accents(text: str) -> str:
    """`strip_accents="unicode"` before 0.22, which left a text that was already decomposed."""
    if unicodedata.is_normalized("NFKD", text):
        return text
    stripped: str = strip_accents_unicode(text)
    return stripped


class AbsoluteFeatureHasher(Kept, FeatureHasher):  # type: ignore[misc]
    """`non_negative=True`, which 0.21 removed: the signed sums lose their signs."""

    def transform(self, raw_X: Any) -> Any:
        return abs(super().transform(raw_X))


class AbsoluteHashingVectorizer(Kept, HashingVectorizer, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """`non_negative=True`, which 0.21 removed: the signed sums lose their signs."""

    def transform(self, X: Any) -> Any:
        return abs(super().transform(X))
