"""The public functions that save, load and look at a model."""

import os
from collections.abc import Mapping
from typing import Any, Literal

from firkin import _files, _options, _reading, _trust
from firkin._core import Limits
from firkin._files import Readable, StorageOptions, Writable
from firkin._findings import Report
from firkin._options import Compress
from firkin._preparing import prepare
from firkin._provenance.training import Provenance
from firkin._reading import Verify
from firkin._rename import Rename
from firkin._reports import Audit, Inspection
from firkin._saving import Exclude
from firkin._signing import Sign
from firkin._trust import Trust
from firkin._verification import Sandbox, Verification


def dump(
    obj: object,
    file: Writable,
    *,
    sample: object = None,
    metadata: Mapping[str, Any] | None = None,
    provenance: Provenance | None = None,
    compress: Compress = "auto",
    exclude: Exclude = (),
    sign: Sign = None,
    storage_options: StorageOptions = None,
) -> Report:
    """Save `obj` to a path, a URL or a file object, and report what was recreated or dropped.

    A path or URL is replaced in one step, so a save that fails leaves the previous file whole.

    Args:
        obj: A model, or anything else that follows Python's pickling protocols.
        file: A path, an fsspec URL, or a file object that is open for writing bytes.
        sample: Rows that the model accepts. A few are stored with its outputs, for `load` and
            `verify` to check. None makes rows up where that is possible, and False stores none.
        metadata: JSON values to keep with the model, such as its purpose or its owner.
        provenance: What to record of its training: the script, the commit, the data and scores.
        compress: "auto", "none" or "max". All are lossless. joblib's spellings work too.
        exclude: What to save as None: paths such as "callbacks[*].batches", and classes.
        sign: None signs with your key, if you have one and the model is yours. False never signs.
            True, or a private key as a path or PEM text, signs whatever the model holds.
        storage_options: For a URL, the options of its fsspec file system.

    Raises:
        UnsavableError: Something in `obj` cannot be saved. The message lists all of it.
    """
    with _files.naming(file, "save"), _files.writing(file, storage_options) as target:
        prepared = prepare(obj, sample, metadata, compress, exclude, sign, provenance)
        prepared.write(target)
    prepared.warn(stacklevel=2)
    return prepared.report


def dumps(
    obj: object,
    *,
    sample: object = None,
    metadata: Mapping[str, Any] | None = None,
    provenance: Provenance | None = None,
    compress: Compress = "auto",
    exclude: Exclude = (),
    sign: Sign = None,
) -> bytes:
    """Return the bytes that `dump` would write."""
    prepared = prepare(obj, sample, metadata, compress, exclude, sign, provenance)
    data = prepared.write(None)
    prepared.warn(stacklevel=2)
    assert data is not None
    return data


def load(
    file: Readable,
    *,
    trust: Trust = (),
    verify: Verify = "auto",
    mmap: bool = False,
    mmap_mode: Literal["r", "c"] | None = None,
    only: str | None = None,
    rename: Rename = None,
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> Any:
    """Load a model from a path, a URL or a binary file object.

    Nothing is imported or built until the whole file has passed its checksums and the audit.

    Args:
        file: A path, an fsspec URL, or a file object, which is read from its position to its end.
        trust: What may be imported and called beyond firkin's catalog: dotted names, digests of
            stored code, public keys, live classes or functions, or the `Path` of a trust file.
            `audit` says what a file needs. The keys of `firkin trust list` always count.
        verify: Whether to replay the file's sample rows. "auto" does if a version has changed
            since the save. Checksums are always verified.
        mmap: Return uncompressed arrays as shared, read-only views of the file. Their checksums are
            verified now; a later change to the file is not noticed.
        mmap_mode: joblib's spelling: "r" is `mmap=True`, and "c" loads writable copies.
        only: A path into the model, such as "['encoder']" or ".steps[0][1]". Just that part is
            read, checked, audited and returned.
        rename: From the old dotted names of classes, functions or modules to their new names, or
            to the live objects. `trust` is then needed for the new names.
        limits: The budget for this load.
        storage_options: For a URL, the options of its fsspec file system.

    Raises:
        UntrustedError: The model needs names that `trust` lacks. The message lists all of them.
        CorruptFileError: The file is damaged or foreign, or holds an impossible model.
        IncompatibleError: The installed libraries, or this firkin, cannot rebuild the model.
        PredictionMismatchError: The model no longer gives the outputs that were stored with it.
        LimitError: The model exceeds `limits`.
    """
    _options.check_reading(verify, only)
    mapped = _options.wants_mapping(mmap, mmap_mode)
    grants = _trust.parse(trust, rename)
    with _files.naming(file, "load"):
        opened = _files.open_file(file, limits, storage_options, mapped)
        return _reading.load(opened, grants, verify, only, mapped)


def loads(
    data: bytes | bytearray | memoryview,
    *,
    trust: Trust = (),
    verify: Verify = "auto",
    only: str | None = None,
    rename: Rename = None,
    limits: Limits | None = None,
) -> Any:
    """Load a model from the bytes that `dumps` returned. See `load`."""
    _options.check_reading(verify, only)
    grants = _trust.parse(trust, rename)
    with _files.naming(None, "load"):
        return _reading.load(_files.open_bytes(data, limits), grants, verify, only, False)


def verify(
    file: Readable,
    trust: Trust = (),
    *,
    sandbox: bool | Sandbox = False,
    rename: Rename = None,
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> Verification:
    """Check every byte of a file, and say whether its model gives the outputs stored with it.

    If there are sample rows, the model is loaded, and this raises what `load` would. With
    `sandbox`, it is loaded with all that it needs, but in a process that bubblewrap confines; then
    a model that fails there is "unchecked", and a sandbox that fails raises `SandboxError`.
    """
    grants = _trust.parse(trust, rename)
    with _files.naming(file, "verify"):
        return _reading.verify(_files.open_file(file, limits, storage_options), grants, sandbox)


def audit(
    file: Readable,
    *,
    trust: Trust = (),
    rename: Rename = None,
    ignore_signature: bool = False,
    limits: Limits | None = None,
    storage_options: StorageOptions = None,
) -> Audit:
    """Say what `load` would need to be trusted with, beyond `trust`. Imports and runs nothing.

    A file with a trusted signature needs nothing. `ignore_signature` lists what it would otherwise.
    """
    grants = _trust.parse(trust, rename)
    with _files.naming(file, "audit"):
        opened = _files.open_file(file, limits, storage_options)
        return _reading.audit(opened, grants, ignore_signature)


def inspect(
    file: Readable, *, limits: Limits | None = None, storage_options: StorageOptions = None
) -> Inspection:
    """Read a model's metadata, environment and structure. Imports nothing and reads no arrays."""
    with _files.naming(file, "inspect"):
        opened = _files.open_file(file, limits, storage_options)
        reopen = _files.reopener(file, opened, storage_options)
        return _reading.inspect(opened, os.path.basename(_files.shown(file)), reopen)
