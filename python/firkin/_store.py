"""Named, versioned models that share their equal parts. docs/store.md is the manual."""

import builtins
import contextlib
import functools
import io
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from firkin import _core, _description, _files, _metrics, _options, _reading, _trust
from firkin import _store_queries as queries
from firkin._core import Limits
from firkin._errors import Error
from firkin._files import PathLike, Readable, StorageOptions, Writable
from firkin._options import Compress
from firkin._preparing import prepare
from firkin._provenance.training import Provenance
from firkin._reading import Verify
from firkin._rename import Rename
from firkin._reports import Audit, Inspection
from firkin._saving import Exclude, MayHoldSecrets
from firkin._signing import Sign
from firkin._store_reports import Collection, Damage, StoreCheck, StoredVersion, version_from
from firkin._trust import Trust
from firkin._verification import Sandbox, Verification

_Address: TypeAlias = tuple[str, StorageOptions]
_MODEL_SUFFIXES = (".firkin", ".pkl", ".pickle", ".joblib", ".pt", ".pth")


class Store(MayHoldSecrets):
    """Models in a folder or at an fsspec URL, which any number of processes may use at once.

    A store can be shared by threads, used after a fork, and sent to a worker, which gets its
    credentials too. `dump` refuses a store that may have any.

    Args:
        path_or_url: A folder, or a URL such as "s3://bucket/models".
        create: Make the store if there is none. Otherwise that is a `NotFoundError`.
        storage_options: For a URL, the options of its fsspec file system.
    """

    __module__ = "firkin"

    def __init__(
        self, path_or_url: PathLike, *, create: bool = True, storage_options: StorageOptions = None
    ) -> None:
        self._native = open_native(path_or_url, storage_options, create)
        url = _files.url_of(path_or_url, storage_options)
        self._address: _Address = url or self._native.location, dict(storage_options or {})

    def put(
        self,
        name: str,
        obj: object,
        metadata: Mapping[str, Any] | None = None,
        *,
        metrics: Mapping[str, Any] | None = None,
        sample: object = None,
        provenance: Provenance | None = None,
        compress: Compress = "auto",
        exclude: Exclude = (),
        sign: Sign = None,
    ) -> int:
        """Store `obj` durably as the next version of `name`, and return its number, from 1.

        `metrics` are numbers, which are kept as `metadata["metrics"]`. The rest is as for `dump`.
        A `Path` or an open binary file stands for the model in it, as for `put_file`.
        """
        if isinstance(obj, os.PathLike | io.BufferedReader):
            if sample is not None or provenance or exclude or sign is not None:
                raise ValueError(
                    "sample, provenance, exclude and sign are for an object, not a file"
                )
            return self.put_file(name, obj, metadata, metrics=metrics, compress=compress)
        name, metadata = queries.text("name", name), _with_metrics(metadata, metrics)
        with self._naming("save"):
            saved = prepare(obj, sample, metadata, compress, exclude, sign, provenance)
            version = self._native.put(
                name, saved.capture, saved.compression, saved.description, saved.rows, saved.key
            )
        saved.warn(stacklevel=2)
        if isinstance(obj, str) and obj.endswith(_MODEL_SUFFIXES):
            message = "this stored a file's name as text; to store the file, use put_file"
            warnings.warn(message, stacklevel=2)
        return version

    def put_file(
        self,
        name: str,
        file: Readable,
        metadata: Mapping[str, Any] | None = None,
        *,
        metrics: Mapping[str, Any] | None = None,
        compress: Compress = "auto",
        limits: Limits | None = None,
        storage_options: StorageOptions = None,
    ) -> int:
        """Store a firkin, pickle, joblib or torch file, without running any of it.

        `metadata` is added to the file's own. The version needs the trust that the file needs.
        """
        name, compression = queries.text("name", name), _options.compression(compress)
        added, key = _description.metadata_text(_with_metrics(metadata, metrics)), None
        # The key only renews a signature that it made, and without it that one is kept.
        with contextlib.suppress(Error, OSError):
            key = _core.PrivateKey.own()
        store, limits = self._native, _files.checked_limits(limits)
        with _files.naming(file, "load"):
            source = _files.open_source(file, storage_options)
            _core.File.open(source, limits, False)
        # From here on, a fault may be the file's or the store's.
        with _files.naming(store.location, "load", f"putting {_files.shown(file) or 'a file'}"):
            return store.put_file(name, source, added, compression, key, limits)

    def get(
        self,
        name: str,
        version: int | None = None,
        trust: Trust = (),
        *,
        verify: Verify = "auto",
        only: str | None = None,
        rename: Rename = None,
        limits: Limits | None = None,
    ) -> Any:
        """Load a version, by default the newest, just as `load` does a file.

        Raises:
            NotFoundError: There is no such name or version.
        """
        _options.check_reading(verify, only)
        grants = _trust.parse(trust, rename)
        with self._naming("load", name, version):
            return _reading.load(self._open(name, version, limits), grants, verify, only, False)

    def inspect(
        self, name: str, version: int | None = None, *, limits: Limits | None = None
    ) -> Inspection:
        """As `firkin.inspect`."""
        with self._naming("inspect", name, version):
            opened = self._open(name, version, limits)
            return _reading.inspect(opened, name, opened.reopened)

    def audit(
        self,
        name: str,
        version: int | None = None,
        trust: Trust = (),
        *,
        rename: Rename = None,
        ignore_signature: bool = False,
        limits: Limits | None = None,
    ) -> Audit:
        """As `firkin.audit`."""
        grants = _trust.parse(trust, rename)
        with self._naming("audit", name, version):
            return _reading.audit(self._open(name, version, limits), grants, ignore_signature)

    def verify(
        self,
        name: str,
        version: int | None = None,
        trust: Trust = (),
        *,
        sandbox: bool | Sandbox = False,
        rename: Rename = None,
        limits: Limits | None = None,
    ) -> Verification:
        """As `firkin.verify`."""
        grants = _trust.parse(trust, rename)
        with self._naming("verify", name, version):
            return _reading.verify(self._open(name, version, limits), grants, sandbox)

    def info(self, name: str, version: int | None = None) -> StoredVersion:
        """What `list` says of one version, by default the newest."""
        with self._naming("list"):
            row = self._native.info(queries.text("name", name), queries.version(version))
        return version_from(row)

    def list(
        self,
        name: str | None = None,
        *,
        where: queries.Where = None,
        order_by: str | None = None,
        descending: bool = False,
        limit: int | None = None,
    ) -> builtins.list[StoredVersion]:
        """The versions of one name or of all, by default in the order in which they were put.

        Args:
            name: Only the versions of this name.
            where: Tests of the metadata, which must all hold: text such as "metrics.auc>=0.9", a
                tuple such as ("owner", "!=", "ann"), a list of those, or a dict of equal values.
            order_by: A key such as "metrics.auc". Versions that lack it come last.
            descending: Start with the greatest.
            limit: Return no more than this many.
        """
        with self._naming("list"):
            rows = self._native.list(
                None if name is None else queries.text("name", name),
                queries.conditions(where),
                "" if order_by is None else queries.text("order_by", order_by),
                bool(descending),
                None if limit is None else _metrics.whole("limit", limit, 0),
            )
            if self._native.lost_records():
                message = "some of its records are damaged, so versions may be missing; see check()"
                warnings.warn(f"{self._native.location}: {message}", stacklevel=2)
        return [version_from(row) for row in rows]

    def export(
        self,
        name: str,
        file: Writable,
        version: int | None = None,
        *,
        compress: Compress = "auto",
        limits: Limits | None = None,
        storage_options: StorageOptions = None,
    ) -> None:
        """Write a version as an ordinary firkin file, to whatever `dump` can write to."""
        chosen = queries.text("name", name), queries.version(version)
        how = _options.compression(compress), _files.checked_limits(limits)
        with self._naming("export", *chosen), _files.writing(file, storage_options) as target:
            self._native.export(*chosen, target, *how)

    def remove(self, name: str, version: int | Iterable[int] | None = None) -> builtins.list[int]:
        """Remove one version, several, or by default all of them. Returns those that existed.

        Their numbers are never used again, and `gc` frees their space.
        """
        with self._naming("remove"):
            return self._native.remove(queries.text("name", name), queries.versions(version))

    def gc(self, *, drop_damaged: bool = False) -> Collection:
        """Free the space that no version needs. Others may read and write meanwhile.

        Damage can hide what a version needs, and then this raises `CorruptFileError`, in case the
        files can be restored. `drop_damaged` removes such versions for good instead.
        """
        with self._naming("collect"):
            return Collection(*self._native.gc(bool(drop_damaged)))

    def check(self, *, limits: Limits | None = None) -> StoreCheck:
        """Read every version, and hold each chunk to its SHA-256. Builds and changes nothing."""
        with self._naming("check"):
            versions, damaged, problems = self._native.check(_files.checked_limits(limits))
        return StoreCheck(versions, tuple(Damage(*each) for each in damaged), tuple(problems))

    def __repr__(self) -> str:
        return f"firkin.Store({_files.shown(self._address[0])!r})"

    def __getstate__(self) -> _Address:
        return self._address

    def __setstate__(self, address: _Address) -> None:
        self._address = address

    @functools.cached_property
    def _native(self) -> _core.Store:
        """A copy opens on first use, since a scheduler that passes it on may have no access."""
        # A worker that cannot see the store must say so, and not start one of its own.
        return open_native(*self._address, create=False)

    def _has_secrets(self) -> bool:
        place, options = self._address
        return bool(options) or _files.shown(place) != place

    def _open(self, name: str, version: int | None, limits: Limits | None) -> _core.File:
        chosen = queries.text("name", name), queries.version(version)
        return self._native.get(*chosen, _files.checked_limits(limits))

    def _naming(self, action: str, name: object = None, version: object = None) -> _files.naming:
        part = "" if name is None else f"{name!r} " + (f"version {version}" if version else "")
        return _files.naming(self._native.location, action, part.rstrip())


def open_native(place: PathLike, options: StorageOptions, create: bool = True) -> _core.Store:
    if not isinstance(place, str | bytes | os.PathLike):
        raise TypeError(f"a store is at a folder or a URL, not at {type(place).__name__}")
    if not (url := _files.url_of(place, options)):
        return _core.Store.open(_files.encoded(place), bool(create))
    from firkin._remote.storage import Objects

    with _files.naming(url, "open"):
        objects = Objects(url, options)
    with _files.naming(objects.location, "open"):
        return _core.Store.open(objects, bool(create))


def _with_metrics(
    metadata: Mapping[str, Any] | None, metrics: Mapping[str, Any] | None
) -> Mapping[str, Any] | None:
    if metrics is None or not isinstance(metadata, Mapping | None):
        return metadata
    if metadata and "metrics" in metadata:
        raise ValueError('metrics are kept as metadata["metrics"], so give only one of the two')
    return {**(metadata or {}), "metrics": _metrics.stored(metrics)}
