"""What `audit` and `inspect` return."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Need:
    """One name or digest that must be trusted: where the model first uses it, why, and how often."""

    name: str
    path: str
    reason: str
    uses: int


@dataclass(frozen=True, repr=False)
class Audit:
    """What a file needs before it loads."""

    findings: tuple[Need, ...]
    code: str
    """The stored code, as `firkin code` prints it."""
    _text: str

    @property
    def needs(self) -> tuple[str, ...]:
        """Exactly the names and digests that `load(trust=...)` lacks."""
        return tuple(finding.name for finding in self.findings)

    @property
    def safe(self) -> bool:
        """Whether the file loads with no further trust."""
        return not self.findings

    def __bool__(self) -> bool:
        # `if firkin.audit(file):` must not pass a file that is not safe.
        return self.safe

    def __repr__(self) -> str:
        if self.safe:
            return "Safe: it loads with no further trust."
        return f"Not safe to load without trust. {self._text}"


@dataclass(frozen=True, repr=False)
class Inspection:
    """What a file says about itself."""

    metadata: dict[str, Any]
    """What was given to `dump`."""
    environment: dict[str, Any]
    """The versions of "python" and "firkin", the "platform", and the versions of "packages"."""
    tree: str
    """The model's structure, as indented text."""
    names: tuple[str, ...]
    """The classes and functions in the model."""
    format_version: int
    file_bytes: int
    array_bytes: int
    _text: str

    def __repr__(self) -> str:
        return self._text
