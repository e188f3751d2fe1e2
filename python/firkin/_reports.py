"""What `audit` and `inspect` return."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

SignatureStatus: TypeAlias = Literal["unsigned", "broken", "stranger", "trusted", "own"]


@dataclass(frozen=True)
class Need:
    """A name or digest that must be trusted: where the model first uses it, why, and how often."""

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
    signer: str | None = None
    """The public key that signed the file, if one did and nothing has changed since."""
    signature: SignatureStatus = "unsigned"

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
            return f"Safe: it loads with no further trust. {self._text}".rstrip()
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
    has_sample: bool = False
    """Whether there are rows for `verify` to replay."""
    signer: str | None = None
    """The public key that signed the file. Only `audit` also holds the arrays to the signature."""
    signature: SignatureStatus = "unsigned"

    def __repr__(self) -> str:
        return self._text
