import enum
from collections.abc import Sequence, Set
from typing import Any, final

version: str

class Compression(enum.Enum):
    NONE = 0
    AUTO = 1
    MAX = 2

@final
class Limits:
    """The budget of one load. docs/security.md explains each limit."""

    def __init__(
        self,
        *,
        max_bytes: int = ...,
        max_nodes: int = ...,
        max_depth: int = ...,
        max_nesting: int = ...,
        max_int_bytes: int = ...,
        max_key_size: int = ...,
        max_equal_hashes: int = ...,
    ) -> None: ...
    @property
    def max_bytes(self) -> int: ...
    @property
    def max_nodes(self) -> int: ...
    @property
    def max_depth(self) -> int: ...
    @property
    def max_nesting(self) -> int: ...
    @property
    def max_int_bytes(self) -> int: ...
    @property
    def max_key_size(self) -> int: ...
    @property
    def max_equal_hashes(self) -> int: ...

class Need:
    name: str
    path: str
    reason: str
    uses: int

class Inspection:
    format_version: int
    file_bytes: int
    array_bytes: int
    description: str
    names: list[str]
    tree: str
    def text(self) -> str: ...

class Migration:
    happened: bool
    has_notes: bool
    summary: str

class File:
    @staticmethod
    def from_path(path: bytes, limits: Limits, mapped: bool, /) -> File: ...
    @staticmethod
    def from_descriptor(descriptor: int, offset: int, limits: Limits, mapped: bool, /) -> File: ...
    @staticmethod
    def from_buffer(data: object, limits: Limits, /) -> File: ...
    def load(
        self, trust: Set[str], loading: object, only: str, /
    ) -> tuple[Any, bool, Migration]: ...
    def audit(self, trust: Set[str], /) -> tuple[list[Need], str]: ...
    def inspect(self) -> Inspection: ...

class Capture:
    packages: set[str]
    def __init__(self, model: object, saving: object) -> None: ...
    def findings(self) -> tuple[list[Any], list[Any], list[tuple[str, str]], list[str]]: ...
    def write(
        self, target: object, compression: Compression, description: bytes
    ) -> bytes | None: ...

def unpack(data: object, loading: object, /) -> Any: ...
def describe_needs(needs: Sequence[Need], /) -> str: ...
def parse_trust_file(text: bytes, /) -> set[str]: ...
