"""What `verify` returns."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Status: TypeAlias = Literal["identical", "rounding", "different", "unchecked"]


@dataclass(frozen=True)
class Comparison:
    """What one method gives for the stored rows, beside what it gave when they were stored."""

    path: str
    method: str
    status: Status
    difference: float
    """The largest absolute difference. Infinite for other labels, another shape or an error."""
    detail: str

    def __str__(self) -> str:
        return f"{self.path}.{self.method} {self.detail}"


@dataclass(frozen=True, repr=False)
class Verification:
    """Whether a model still gives the outputs that were stored with it."""

    comparisons: tuple[Comparison, ...]
    reason: str = ""
    """Why it is unchecked, if it is."""

    @property
    def status(self) -> Status:
        """The worst of the comparisons, or "unchecked" if there are none."""
        found = {each.status for each in self.comparisons}
        worst_first: tuple[Status, ...] = ("different", "rounding", "identical")
        return next((status for status in worst_first if status in found), "unchecked")

    @property
    def difference(self) -> float:
        """The largest difference among the comparisons that decided the status."""
        return max((each.difference for each in self._deciding()), default=0.0)

    def __bool__(self) -> bool:
        # `if firkin.verify(file):` must not pass a model that was not shown to agree.
        return self.status in ("identical", "rounding")

    def __repr__(self) -> str:
        return f"{self.status}: {self.reason or '; '.join(map(str, self._deciding()))}"

    def _deciding(self) -> list[Comparison]:
        return [each for each in self.comparisons if each.status == self.status]


@dataclass(frozen=True)
class Sandbox:
    """The limits of `verify(file, sandbox=...)`."""

    __module__ = "firkin"

    seconds: float = 120
    memory_bytes: int = 8 << 30
    """Of address space, which libraries reserve well beyond what they use."""

    def __post_init__(self) -> None:
        if not (0 < self.seconds < 1e9 and 64 << 20 <= self.memory_bytes < 1 << 63):
            raise ValueError("a sandbox needs some seconds, and at least 64 MiB of memory")


class UncheckedWarning(UserWarning):
    """A model's predictions were to be checked as it was loaded, and could not be."""

    __module__ = "firkin"
