"""What `audit` and `inspect` return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from firkin import _core, _files
from firkin._errors import Error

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


class Page:
    """Makes an inspection's page on demand. A copy that is sent elsewhere has no file."""

    def __init__(self, title: str = "", reopen: Callable[[], _core.File] | None = None) -> None:
        self._title, self._reopen = title, reopen

    def __call__(self) -> str:
        if self._reopen is None:
            raise Error(
                "this inspection is a copy, with no file behind it. Inspect the file again."
            )
        with _files.naming(self._title, "inspect"):
            return _core.model_page(self._reopen(), self._title)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Page, ()


@dataclass(frozen=True, repr=False)
class Inspection:
    """What a file says about itself."""

    metadata: dict[str, Any]
    """What was given to `dump`."""
    environment: dict[str, Any]
    """The versions of "python", "firkin" and "packages", and all "requirements" of those."""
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
    provenance: dict[str, Any] = field(default_factory=dict)
    """Any of "script", "git", "data" and "scores", as `Provenance` asked for them."""
    _page: Page = field(default_factory=Page, compare=False)

    def html(self) -> str:
        """One self-contained page on the model. This reads the whole file, and runs none of it."""
        return self._page()

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        from html import escape

        # A frame keeps its styles apart from the notebook's, and its sandbox lets nothing run.
        style = "width:100%;height:42rem;border:1px solid #8884;resize:vertical"
        return f'<iframe sandbox="" style="{style}" srcdoc="{escape(self.html())}"></iframe>'
