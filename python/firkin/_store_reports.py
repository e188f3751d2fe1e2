"""What a store says about its versions, its space and its health."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from firkin import _metrics

_EPOCH = datetime.fromtimestamp(0, timezone.utc)


@dataclass(frozen=True)
class StoredVersion:
    """One version of a model, as `Store.list` and `Store.info` give it."""

    name: str
    version: int
    created: datetime
    """By the writer's clock."""
    size: int
    """The model's bytes, uncompressed."""
    added: int
    """The bytes of chunks that its put wrote."""
    metadata: dict[str, Any]

    @property
    def metrics(self) -> dict[str, float]:
        return _metrics.read(self.metadata.get("metrics"))


def version_from(row: tuple[str, int, int, int, int, str]) -> StoredVersion:
    name, version, milliseconds, size, added, metadata = row
    # One writer with a wild clock must not make the whole list fail.
    created = _EPOCH + timedelta(milliseconds=min(max(milliseconds, 0), 2**47))
    return StoredVersion(name, version, created, size, added, json.loads(metadata))


@dataclass(frozen=True)
class Collection:
    """What `Store.gc` did. It writes packs to keep the used parts of those that it removes."""

    packs_removed: int
    packs_written: int
    bytes_removed: int
    bytes_written: int

    @property
    def freed(self) -> int:
        return self.bytes_removed - self.bytes_written


class Damage(NamedTuple):
    name: str
    version: int
    reason: str


@dataclass(frozen=True)
class StoreCheck:
    """What `Store.check` found. It is true if all is well."""

    versions: int
    """How many were read."""
    damaged: tuple[Damage, ...]
    problems: tuple[str, ...]
    """Damage to the store's own records."""

    @property
    def ok(self) -> bool:
        return not self.damaged and not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [f"{name!r} version {version}: {why}" for name, version, why in self.damaged]
        summary = f"{self.versions} checked, {len(self.damaged)} damaged"
        return "\n".join([summary, *lines, *self.problems])
