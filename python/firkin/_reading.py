"""What is done with an open file. A load admits it, builds the model, and replays its sample."""

import functools
import json
import warnings
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from firkin import _core, _description, _files, _migration, _trust
from firkin._errors import IncompatibleError, PredictionMismatchError, UntrustedError
from firkin._loading import Loading
from firkin._reports import Audit, Inspection, Need, Page
from firkin._trust import Grants
from firkin._verification import Sandbox, UncheckedWarning, Verification

Verify: TypeAlias = Literal["auto"] | bool

_NO_ROWS = Verification((), "the file has no sample rows")
# The caller of `firkin.load`, seen from `load` here.
_CALLER = 3


class _Built(NamedTuple):
    model: Any
    load: _core.Load
    loading: Loading


def load(file: _core.File, grants: Grants, verify: Verify, only: str | None, mapped: bool) -> Any:
    may_replay = verify is not False and file.has_sample
    # A part may have no rows of its own, so they are no reason to take a risk with it.
    built = _build(file, grants, only or "", will_replay=may_replay and not only)
    migration = built.load.migration
    found = None
    if verify is True or (may_replay and (migration.happened or _description.changes(file))):
        found = _replay(built.load.reopened(), grants, only or "") if may_replay else _NO_ROWS
        if found.status == "different":
            raise _mismatch(file, found)
        if not found and may_replay and migration.happened:
            # The migration may have taken a risk only because a replay was to follow.
            _core.Load(file.reopened(), *grants, only or "", False, False)
        if not found and (verify is True or not (only or migration.happened)):
            message = f"the model's predictions are unchecked: {found.reason}."
            warnings.warn(message, UncheckedWarning, _CALLER)

    _migration.announce(migration, checked=bool(found), stacklevel=_CALLER)
    built.loading.warn(stacklevel=_CALLER)
    if mapped and not built.load.mapped_any:
        advice = (
            "A mapping could change after its signature was checked; to map the arrays, pass what "
            "the model needs in trust=. firkin.audit(file, ignore_signature=True) lists that."
            if built.load.is_vouched
            else 'To map its arrays, save it with compress="none" and load it from a path.'
        )
        warnings.warn(
            f"nothing in this file could be mapped, so it was loaded into memory. {advice}",
            stacklevel=_CALLER,
        )
    return built.model


def load_with_rows(
    file: _files.Readable,
    trust: _trust.Trust,
    only: str,
    limits: _core.Limits | None,
    options: _files.StorageOptions,
    verify: bool = True,
) -> tuple[Any, Any]:
    """A model, and the rows that are stored for it or None."""
    from firkin._proof.replay import rows_for

    with _files.naming(file, "load"):
        opened = _files.open_file(file, limits, options)
        model = load(opened, _trust.parse(trust), verify and "auto", only, False)
        return model, rows_for(opened, only) if opened.has_sample else None


def verify(file: _core.File, grants: Grants, sandbox: bool | Sandbox) -> Verification:
    if sandbox and grants.renames:
        raise ValueError("rename is not for a sandbox, which runs the file's own code")
    file.check()
    if not file.has_sample:
        return _NO_ROWS
    if sandbox:
        from firkin._proof.sandbox import verify as verify_confined

        return verify_confined(file, sandbox if isinstance(sandbox, Sandbox) else Sandbox())
    return _replay(_build(file, grants, "", will_replay=True).load.reopened(), grants, "")


def audit(file: _core.File, grants: Grants, ignore_signature: bool) -> Audit:
    needs, code, signature = file.audit(grants.names, grants.renames, not ignore_signature)
    findings = tuple(Need(need.name, need.path, need.reason, need.uses) for need in needs)
    text = "\n".join(filter(None, (_core.describe_needs(needs) if needs else "", signature.text)))
    return Audit(findings, code, text, signature.signer or None, signature.status)


def inspect(file: _core.File, title: str, reopen: Callable[[], _core.File]) -> Inspection:
    found = file.inspect()
    description = json.loads(found.description)
    provenance = description["environment"].pop("provenance", None)
    return Inspection(
        metadata=description["metadata"],
        environment=description["environment"],
        tree=found.tree,
        names=tuple(found.names),
        format_version=found.format_version,
        file_bytes=found.file_bytes,
        array_bytes=found.array_bytes,
        has_sample=found.has_sample,
        signer=found.signature.signer or None,
        signature=found.signature.status,
        provenance=provenance if isinstance(provenance, dict) else {},
        _text=found.text(),
        _page=Page(title, reopen),
    )


def _build(
    file: _core.File, grants: Grants, only: str, will_replay: bool, as_copy: bool = False
) -> _Built:
    try:
        load = _core.Load(file, *grants, only, will_replay, as_copy)
        while True:
            loading = Loading(grants.stand_ins, borrowed=not load.is_own)
            try:
                return _Built(load.build(loading), load, loading)
            except UntrustedError as error:
                # Some needs show only once the installed classes have been looked at.
                if load.try_signature():
                    continue
                if load.signature.text and not load.is_vouched:
                    error.args = (f"{error}\n{load.signature.text}",)
                raise
    except IncompatibleError as error:
        advice = _description.differences(file) + _description.installation(file, error.__cause__)
        error.args = (f"{error}{advice}",)
        raise


def copy_of(file: _core.File, grants: Grants, path: str) -> Any:
    """The part at `path`, made only to be called with the file's rows."""
    return _build(file.reopened(), grants, path, will_replay=True, as_copy=True).model


def _replay(file: _core.File, grants: Grants, only: str) -> Verification:
    from firkin._proof.replay import replay

    return replay(file, functools.partial(copy_of, file, grants), only)


def _mismatch(file: _core.File, found: Verification) -> PredictionMismatchError:
    wrong = "; ".join(str(each) for each in found.comparisons if each.status == "different")
    error = PredictionMismatchError(
        f"the model does not give the answers that it gave when it was saved: {wrong}."
        f"{_description.differences(file)} Load it with the versions and the code that saved it, "
        "or train it again. To use it as it now is, pass verify=False."
    )
    error.verification = found
    return error
