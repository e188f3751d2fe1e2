"""The public functions that save, load and look at a model."""

import json
import warnings
from collections.abc import Mapping
from typing import Any, Literal

from firkin import _core, _description, _files, _findings, _migration, _options, _trust
from firkin._core import Limits
from firkin._errors import IncompatibleError
from firkin._files import Readable, Writable
from firkin._findings import Report
from firkin._loading import Loading
from firkin._options import Compress
from firkin._reports import Audit, Inspection, Need
from firkin._saving import Exclude, Saving
from firkin._trust import Trust


def dump(
    obj: object,
    file: Writable,
    *,
    sample: Literal[False] | None = None,
    metadata: Mapping[str, Any] | None = None,
    compress: Compress = "auto",
    exclude: Exclude = (),
    sign: Literal[False] | None = None,
) -> Report:
    """Save `obj` to a path or a binary file object, and report what was recreated or dropped.

    A path is replaced in one step, so a save that fails leaves the previous file whole.

    Args:
        obj: A model, or anything else that follows Python's pickling protocols.
        file: A path, or a file object that is open for writing bytes.
        sample: False or None. No rows are stored with the model.
        metadata: JSON values to keep with the model, such as scores or a reference to its data.
        compress: "auto", "none" or "max". All are lossless. joblib's spellings work too.
        exclude: What to save as None: paths such as "callbacks[*].batches", and classes.
        sign: False or None. The file is not signed.

    Raises:
        UnsavableError: Something in `obj` cannot be saved. The message lists all of it.
    """
    _options.refuse_unsupported(sample=sample, sign=sign)
    with _files.naming(file, "save"):
        return _save(obj, _files.target_for(file), metadata, compress, exclude)[1]


def dumps(
    obj: object,
    *,
    sample: Literal[False] | None = None,
    metadata: Mapping[str, Any] | None = None,
    compress: Compress = "auto",
    exclude: Exclude = (),
    sign: Literal[False] | None = None,
) -> bytes:
    """Return the bytes that `dump` would write."""
    _options.refuse_unsupported(sample=sample, sign=sign)
    data, _ = _save(obj, None, metadata, compress, exclude)
    assert data is not None
    return data


def load(
    file: Readable,
    *,
    trust: Trust = (),
    verify: Literal["auto", False] = "auto",
    mmap: bool = False,
    mmap_mode: Literal["r", "c"] | None = None,
    only: str | None = None,
    limits: Limits | None = None,
) -> Any:
    """Load a model from a path or a binary file object.

    Nothing is imported or built until the whole file has passed its checksums and the audit.

    Args:
        file: A path, or a file object, which is read from its position to its end.
        trust: What may be imported and called beyond firkin's catalog: dotted names, digests of
            stored code, live classes or functions, or the `Path` of a trust file. `audit` says what a file needs.
        verify: "auto" or False. Files hold no predictions to replay, so the two are alike.
            Checksums are always verified.
        mmap: Return uncompressed arrays as shared, read-only views of the file. Their checksums are
            verified now; a later change to the file is not noticed.
        mmap_mode: joblib's spelling: "r" is `mmap=True`, and "c" loads writable copies.
        only: A path into the model, such as "['encoder']" or ".steps[0][1]". Just that part is
            read, checked, audited and returned.
        limits: The budget for this load.

    Raises:
        UntrustedError: The model needs names that `trust` lacks. The message lists all of them.
        CorruptFileError: The file is damaged or foreign, or holds an impossible model.
        IncompatibleError: The installed libraries, or this firkin, cannot rebuild the model.
        LimitError: The model exceeds `limits`.
    """
    _options.check_reading(verify, only)
    mapped = _options.wants_mapping(mmap, mmap_mode)
    grants = _trust.parse(trust)
    with _files.naming(file, "load"):
        return _load(_files.open_file(file, limits, mapped), grants, only, mapped)


def loads(
    data: bytes | bytearray | memoryview,
    *,
    trust: Trust = (),
    verify: Literal["auto", False] = "auto",
    only: str | None = None,
    limits: Limits | None = None,
) -> Any:
    """Load a model from the bytes that `dumps` returned. See `load`."""
    _options.check_reading(verify, only)
    grants = _trust.parse(trust)
    with _files.naming(None, "load"):
        return _load(_files.open_bytes(data, limits), grants, only, False)


def audit(file: Readable, *, trust: Trust = (), limits: Limits | None = None) -> Audit:
    """Say what `load` would need to be trusted with, beyond `trust`. Imports and runs nothing."""
    grants = _trust.parse(trust)
    with _files.naming(file, "audit"):
        needs, code = _files.open_file(file, limits).audit(grants.names)
    findings = tuple(Need(need.name, need.path, need.reason, need.uses) for need in needs)
    return Audit(findings, code, _core.describe_needs(needs) if needs else "")


def inspect(file: Readable, *, limits: Limits | None = None) -> Inspection:
    """Read a model's metadata, environment and structure. Imports nothing and reads no arrays."""
    with _files.naming(file, "inspect"):
        found = _files.open_file(file, limits).inspect()
    description = json.loads(found.description)
    return Inspection(
        metadata=description["metadata"],
        environment=description["environment"],
        tree=found.tree,
        names=tuple(found.names),
        format_version=found.format_version,
        file_bytes=found.file_bytes,
        array_bytes=found.array_bytes,
        _text=found.text(),
    )


def _save(
    obj: object,
    target: object,
    metadata: Mapping[str, Any] | None,
    compress: Compress,
    exclude: Exclude,
) -> tuple[bytes | None, Report]:
    compression, describe = _options.compression(compress), _description.writer(metadata)
    saving = Saving(exclude)
    capture, report = _findings.capture_whole(obj, saving)
    data = capture.write(target, compression, describe(capture.packages))
    report.warn(stacklevel=3)
    return data, report


def _load(file: _core.File, grants: _trust.Grants, only: str | None, mapped: bool) -> Any:
    loading = Loading(grants.stand_ins, borrowed=True)
    try:
        model, mapped_any, migration = file.load(grants.names, loading, only or "")
    except IncompatibleError as error:
        error.args = (f"{error}{_description.differences(file)}",)
        raise
    _migration.announce(migration, checked=False, stacklevel=3)
    loading.warn(stacklevel=3)
    if mapped and not mapped_any:
        warnings.warn(
            "nothing in this file could be mapped, so it was loaded into memory. To map its "
            'arrays, save it with compress="none" and load it from a path.',
            stacklevel=3,
        )
    return model
