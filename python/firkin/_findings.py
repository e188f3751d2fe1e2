"""What a save would do to each part of a model that is not simply copied."""

import warnings
from dataclasses import dataclass, field
from typing import Literal

from firkin import _core
from firkin._errors import DroppedWarning, UnsavableError
from firkin._saving import Saving

_SHOWN = 50


@dataclass(frozen=True)
class Finding:
    path: str
    """Where it is, such as "model.callbacks[1].batches"."""
    type: str
    action: Literal["recreated", "dropped", "code", "unsavable"]
    reason: str
    remedy: str = ""
    """For what is unsavable, usually an argument to paste into `dump`."""

    def __str__(self) -> str:
        remedy = f"\n    Remedy: {self.remedy}" if self.remedy else ""
        return f"{self.path} ({self.type}): {self.reason.removesuffix('.')}.{remedy}"


@dataclass(frozen=True, repr=False)
class Report:
    """What `dump` and `explain` return."""

    findings: tuple[Finding, ...] = ()
    _advice: str = ""
    _warnings: tuple[str, ...] = ()
    _cause: BaseException | None = field(default=None, compare=False)

    @property
    def ok(self) -> bool:
        """Whether the model can be saved."""
        return all(finding.action != "unsavable" for finding in self.findings)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        failures = [each for each in self.findings if each.action == "unsavable"]
        if len(failures) == 1:
            return f"cannot save {failures[0]}\n{self._advice}"
        if failures:
            heading = f"cannot save {len(failures)} parts of the model:"
            return f"{heading}{_listed(failures)}\n{self._advice}"
        headings = {"dropped": "Dropped", "recreated": "Made anew on load", "code": "Code"}
        groups = {
            heading: [each for each in self.findings if each.action == action]
            for action, heading in headings.items()
        }
        parts = [f"{heading}:{_listed(group)}" for heading, group in groups.items() if group]
        return "\n".join(parts) or "Every part is saved as it is."

    def warn(self, stacklevel: int) -> None:
        for text in self._warnings:
            warnings.warn(text, DroppedWarning, stacklevel + 1)


_NOTHING = Report()


def capture_whole(obj: object, saving: Saving) -> tuple[_core.Capture, Report]:
    """Raises UnsavableError if any part cannot be saved."""
    capture = _core.Capture(obj, saving)
    found = report(capture)
    if not found.ok:
        error = UnsavableError(f"{found}\nNothing was written.")
        error.findings = found.findings
        raise error from found._cause
    return capture, found


def report(capture: _core.Capture) -> Report:
    failures, remarks, left_out, unmatched = capture.findings()
    if not (failures or remarks or left_out or unmatched):
        return _NOTHING
    findings = [
        Finding(path, subject, "unsavable", reason, _remedy(subject, patterns))
        for path, subject, reason, patterns, _ in failures
    ]
    losses = [
        Finding(*each, "dropped", "it is excluded, and comes back as None") for each in left_out
    ]
    findings += losses
    for path, subject, notes, exposed in remarks:
        for note in notes:
            name = subject if note.type is None else _name_of(note.type)
            finding = Finding(path + note.step, name, note.action, note.reason, note.remedy)
            # A class stands for all its methods, unless there is more to say about one.
            if exposed or note.action != "code" or note.remedy:
                findings.append(finding)
            if note.action == "dropped" and not note.cache:
                losses.append(finding)

    texts = [f"exclude={pattern!r} matches no part of the model" for pattern in unmatched]
    if losses:
        texts.append(f"the saved model lacks some of the original:{_listed(losses)}")
    causes = (error for *_, error in failures if error is not None)
    return Report(tuple(findings), _advice(failures), tuple(texts), next(causes, None))


def _remedy(subject: str, patterns: list[str]) -> str:
    if patterns:
        return f"exclude={patterns!r}"
    return f"firkin.register({subject}, save=..., restore=...)"


def _advice(failures: list[tuple[str, str, str, list[str], object]]) -> str:
    patterns = list(dict.fromkeys(pattern for each in failures for pattern in each[3]))
    together = f" All together: exclude={patterns!r}" if 1 < len(failures) <= _SHOWN else ""
    return (
        "What dump excludes comes back as None. A class can leave attributes out for good with "
        "__firkin_transient__, and firkin.register(cls, save=..., restore=...) says how to save a "
        f"type.{together if patterns else ''}"
    )


def _listed(findings: list[Finding]) -> str:
    more = f"\n  and {len(findings) - _SHOWN} more, in .findings" if len(findings) > _SHOWN else ""
    return "".join(f"\n  {each}" for each in findings[:_SHOWN]) + more


def _name_of(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}".removeprefix("builtins.")
