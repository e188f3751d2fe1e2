import builtins
import enum
from collections.abc import Callable, Sequence, Set
from typing import Any, Literal, TypeAlias, final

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

class Signature:
    status: Literal["unsigned", "broken", "stranger", "trusted", "own"]
    signer: str
    text: str

class PrivateKey:
    @staticmethod
    def from_pem(text: bytes, /) -> PrivateKey: ...
    @staticmethod
    def read(path: bytes, /) -> PrivateKey: ...
    @staticmethod
    def own() -> PrivateKey | None: ...

class Inspection:
    has_sample: bool
    signature: Signature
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

class Source:
    @staticmethod
    def from_path(path: bytes, /) -> Source: ...
    @staticmethod
    def from_descriptor(descriptor: int, offset: int, /) -> Source: ...
    @staticmethod
    def from_buffer(data: object, /) -> Source: ...
    @staticmethod
    def from_download(download: object, /) -> Source: ...

class File:
    has_sample: bool
    limits: Limits
    @staticmethod
    def open(source: Source, limits: Limits, mapped: bool, /) -> File: ...
    def check(self) -> None: ...
    def reopened(self) -> File: ...
    def audit(
        self, trust: Set[str], renames: dict[str, str], may_vouch: bool, /
    ) -> tuple[list[Need], str, Signature]: ...
    def inspect(self) -> Inspection: ...

class Load:
    is_own: bool
    is_vouched: bool
    mapped_any: bool
    migration: Migration
    signature: Signature
    def __init__(
        self,
        file: File,
        trust: Set[str],
        stand_ins: dict[str, object],
        renames: dict[str, str],
        only: str,
        will_replay: bool,
        as_copy: bool,
        /,
    ) -> None: ...
    def build(self, loading: object, /) -> Any: ...
    def try_signature(self) -> bool: ...
    def reopened(self) -> File: ...

class Capture:
    packages: set[str]
    def __init__(self, model: object, saving: object) -> None: ...
    def findings(self) -> tuple[list[Any], list[Any], list[tuple[str, str]], list[str]]: ...
    def write(
        self,
        target: object,
        compression: Compression,
        description: bytes,
        sample: bytes = b"",
        signer: PrivateKey | None = None,
    ) -> bytes | None: ...

_Row: TypeAlias = tuple[str, int, int, int, int, str]

class Store:
    location: str
    @staticmethod
    def open(place: object, create: bool, /) -> Store: ...
    def put(
        self,
        name: str,
        capture: Capture,
        compression: Compression,
        description: bytes,
        sample: bytes,
        signer: PrivateKey | None,
        /,
    ) -> int: ...
    def put_file(
        self,
        name: str,
        source: Source,
        metadata: bytes,
        compression: Compression,
        signer: PrivateKey | None,
        limits: Limits,
        /,
    ) -> int: ...
    def get(self, name: str, version: int | None, limits: Limits, /) -> File: ...
    def info(self, name: str, version: int | None, /) -> _Row: ...
    def list(
        self,
        name: str | None,
        where: Sequence[object],
        order_by: str,
        descending: bool,
        limit: int | None,
        /,
    ) -> builtins.list[_Row]: ...
    def lost_records(self) -> int: ...
    def export(
        self,
        name: str,
        version: int | None,
        target: object,
        compression: Compression,
        limits: Limits,
        /,
    ) -> None: ...
    def remove(self, name: str, versions: Sequence[int] | None, /) -> builtins.list[int]: ...
    def gc(self, drop_damaged: bool, /) -> tuple[int, int, int, int]: ...
    def check(
        self, limits: Limits, /
    ) -> tuple[int, Sequence[tuple[str, int, str]], Sequence[str]]: ...

class Retention:
    def __init__(self, last: int | None, best: int | None, higher_is_better: bool, /) -> None: ...
    def expired(self, scores: Sequence[float], /) -> list[int]: ...

class Snapshot: ...

class Snapshots:
    def take(self, capture: Capture, /) -> Snapshot: ...

class Checkpoint:
    step: int
    version: int
    metadata: str

class Checkpoints:
    def __init__(self, store: Store, monitor: str, retention: Retention, /) -> None: ...
    def put(
        self,
        snapshot: Snapshot,
        compression: Compression,
        description: bytes,
        sample: bytes,
        signer: PrivateKey | None,
    ) -> None: ...
    def list(self) -> builtins.list[Checkpoint]: ...
    def ranked(self) -> builtins.list[Checkpoint]: ...
    def prune(self, step: int, damaged: set[int], /) -> None: ...
    def get(self, version: int, limits: Limits, /) -> File: ...

def fail_at_exit() -> None: ...
def unpack(data: object, loading: object, /) -> Any: ...
def run_command(words: Sequence[bytes], /) -> int: ...
def local_path(place: bytes, /) -> bytes | None: ...
def without_credentials(text: str, /) -> str: ...
def describe_needs(needs: Sequence[Need], /) -> str: ...
def parse_trust_file(text: bytes, /) -> set[str]: ...
def find_loan(capture: Capture, /) -> str: ...
def needs_trust(capture: Capture, /) -> bool: ...
def find_models(capture: Capture, is_model: Callable[[object], bool] | None) -> list[str]: ...
def copy_part(
    capture: Capture, path: str, with_trust: bool, loading: object, /
) -> tuple[Any, bool, list[Any]]: ...
def rounding_tolerance(float_bytes: int, /) -> float: ...
def rounding_scales(largest: list[float], /) -> list[float]: ...
def encode_sample(capture: Capture, /) -> bytes: ...
def read_sample(file: File, loading: object, /) -> list[Any]: ...
def read_plain(file: File, loading: object, /) -> Any: ...
def model_page(file: File, title: str, /) -> str: ...
def requirements_of(file: File, /) -> list[str]: ...
def normalized_name(name: str, /) -> str: ...
def is_version(text: str, /) -> bool: ...
def is_plain_word(text: str, /) -> bool: ...
def write_bytes(target: object, data: bytes, /) -> None: ...
def confine(
    words: list[bytes],
    readable: list[bytes],
    variables: list[bytes],
    seconds: float,
    memory_bytes: int,
    file: File,
    questions: bytes,
    /,
) -> tuple[bytes, str]: ...
def recorded_versions(file: File, /) -> dict[str, str]: ...

class NumberType(enum.Enum):
    BOOL = 0
    SMALL_INTEGER = 1
    INTEGER = 2
    FLOAT32 = 3
    FLOAT64 = 4

class Predictor:
    @staticmethod
    def open(file: File, only: str, verify: bool, /) -> Predictor: ...
    def has(self, method: int, /) -> bool: ...
    def run(
        self,
        method: int,
        threads: int,
        data: object,
        names: Sequence[str] | None = None,
        types: Sequence[NumberType] | None = None,
    ) -> Any: ...
    def match(self, names: Sequence[str], /) -> list[int | None]: ...
    @property
    def features(self) -> int | None: ...
    @property
    def takes_documents(self) -> bool: ...
    @property
    def feature_names(self) -> list[str]: ...
    @property
    def classes(self) -> list[list[Any]]: ...

def diff(a: File, b: File, all: bool, a_name: str, b_name: str, /) -> tuple[str, str]: ...
