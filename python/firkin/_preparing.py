"""The part of a save that does not depend on where the model goes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from firkin import _core, _description, _findings, _options, _signing
from firkin._findings import Report
from firkin._options import Compress
from firkin._provenance import training
from firkin._saving import Exclude, Saving
from firkin._signing import Sign

_MODEL_LIBRARIES = frozenset(("sklearn", "xgboost", "lightgbm", "firkin"))


class Prepared(NamedTuple):
    """A captured model, whose arrays are still the caller's, and all that is written beside it."""

    capture: _core.Capture
    compression: _core.Compression
    description: bytes
    rows: bytes
    key: _core.PrivateKey | None
    report: Report
    why_unsigned: str

    def write(self, target: object) -> bytes | None:
        return self.capture.write(target, self.compression, self.description, self.rows, self.key)

    def warn(self, stacklevel: int) -> None:
        """Call this once the model is saved."""
        self.report.warn(stacklevel + 1)
        _signing.warn_unsigned(self.why_unsigned, stacklevel + 1)


def prepare(
    obj: object,
    sample: object,
    metadata: Mapping[str, Any] | None,
    compress: Compress,
    exclude: Exclude,
    sign: Sign,
    provenance: training.Provenance | None = None,
) -> Prepared:
    compression = _options.compression(compress)
    describe = _description.writer(metadata, training.recorded(provenance))
    key, why_unsigned = _signing.key_given(sign), ""
    saving = Saving(exclude)
    capture, report = _findings.capture_whole(obj, saving)
    packages, borrowed = capture.packages, saving.holds_borrowed_code
    rows, for_rows = b"", set[str]()
    if sample is not False and (sample is not None or packages & _MODEL_LIBRARIES):
        from firkin._proof.recording import record

        rows, for_rows = record(sample, capture, borrowed)
    if sign is None:
        key, why_unsigned = _signing.automatic_key(capture, borrowed)
    description = describe(packages, for_rows)
    return Prepared(capture, compression, description, rows, key, report, why_unsigned)
