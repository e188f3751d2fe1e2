"""What a caller may ask to have recorded of a model's training."""

import math
import os
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from firkin._errors import UnsavableError
from firkin._provenance.fingerprint import fingerprint


class RedactedWarning(UserWarning):
    """Something that looks like a credential or an index URL was left out of the provenance."""

    __module__ = "firkin"


@dataclass(frozen=True, kw_only=True, eq=False)
class Provenance:
    """What `dump` is to record of how a model was made. None of it is recorded unasked."""

    __module__ = "firkin"

    script: bool | str | os.PathLike[str] = False
    """True for the running script, or a notebook's cells so far; or the path of a file."""
    git: bool | str | os.PathLike[str] = False
    """True for the commit of the repository that holds the script; or a folder in one."""
    data: object = None
    """The training data, such as `(X, y)`. Only its `fingerprint` and shapes are kept."""
    reference: str | None = None
    """Where the data can be found, such as a URL, a table or a DOI."""
    scores: object = None
    """What `cross_val_score` or `cross_validate` returned, a dict of scores, or a fitted search."""


def recorded(asked: Provenance | None) -> dict[str, Any]:
    """The "provenance" of a file's environment."""
    if asked is None:
        return {}
    if not isinstance(asked, Provenance):
        raise TypeError(f"provenance must be a firkin.Provenance, not {type(asked).__name__}")
    found: dict[str, Any] = {}
    if asked.script is not False:
        name, text = _running_script() if asked.script is True else _script_at(asked.script)
        found["script"] = {
            "name": _fit(name, "the script's name"),
            "text": _fit(text, "the script"),
        }
    if asked.git is not False:
        found["git"] = _commit(_folder_of(asked.script) if asked.git is True else asked.git)
    if asked.data is not None:
        parts = asked.data if isinstance(asked.data, tuple) else (asked.data,)
        shapes = [_shape(part) for part in parts if not isinstance(part, os.PathLike | Mapping)]
        found["data"] = {"fingerprint": fingerprint(*parts), "shapes": shapes}
    if asked.reference is not None:
        found.setdefault("data", {})["reference"] = _fit(str(asked.reference), "the reference")
    if asked.scores is not None:
        found["scores"] = _scores(asked.scores)
    return found


def _refusal(what: str, why: str) -> UnsavableError:
    return UnsavableError(f"cannot record {what}: {why}. Nothing was written.")


def _fit(text: str, what: str) -> str:
    from firkin._provenance.secrets import REMOVED, without_secrets

    clean = without_secrets(text.encode(errors="backslashreplace").decode())
    if clean.count(REMOVED) > text.count(REMOVED):
        warnings.warn(
            f"{what} has what look like credentials or index URLs. They are recorded as {REMOVED}.",
            RedactedWarning,
            stacklevel=5,
        )
    return clean


def _main_file() -> str | None:
    file = getattr(sys.modules.get("__main__"), "__file__", None)
    return file if isinstance(file, str) and os.path.isfile(file) else None


def _running_script() -> tuple[str, str]:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if file := _main_file():
        return _script_at(file)
    if shell is None:
        raise _refusal("the script", "this program has no file; give script= a path")
    cells = filter(None, shell.history_manager.input_hist_raw)
    return "notebook", "".join(f"# %%\n{cell}\n\n" for cell in cells)


def _script_at(path: str | os.PathLike[str]) -> tuple[str, str]:
    import importlib.util
    import json

    content = Path(path).read_bytes()
    try:
        if Path(path).suffix != ".ipynb":
            return Path(path).name, importlib.util.decode_source(content)
        # A notebook's outputs may show its data.
        cells = (cell for cell in json.loads(content)["cells"] if cell["cell_type"] == "code")
        return Path(path).name, "".join(f"# %%\n{''.join(it['source'])}\n\n" for it in cells)
    except (SyntaxError, ValueError, KeyError, TypeError) as error:
        raise _refusal(f"the script {Path(path).name}", f"it cannot be read ({error})") from error


def _folder_of(script: bool | str | os.PathLike[str]) -> Path:
    file = _main_file() if isinstance(script, bool) else script
    return Path(file).absolute().parent if file else Path.cwd()


def _commit(folder: str | os.PathLike[str]) -> dict[str, object]:
    """Neither the remote nor the branch, which may say more than was meant."""
    import subprocess

    def git(*words: str) -> str:
        command = ["git", "-C", os.fspath(folder), "--no-optional-locks", *words]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise _refusal("the git commit", f"git cannot be run ({error})") from error
        if done.returncode != 0:
            said = done.stderr.strip().partition("\n")[0]
            raise _refusal("the git commit", f"git says {said!a}; give git= a repository's folder")
        return done.stdout.strip()

    commit = git("rev-parse", "--verify", "HEAD")
    changed = git("status", "--porcelain", "--untracked-files=no")
    # A script that git does not know is not in that commit either.
    new = (
        _main_file()
        and Path(folder) == _folder_of(True)
        and git("status", "-s", "--", _main_name())
    )
    return {"commit": commit, "dirty": bool(changed or new)}


def _main_name() -> str:
    return Path(_main_file() or "").name


def _shape(part: Any) -> list[int]:
    return [int(extent) for extent in getattr(part, "shape", None) or (len(part),)]


def _scores(given: Any) -> dict[str, list[float | None]]:
    import numpy as np

    if hasattr(given, "cv_results_") and hasattr(given, "best_index_"):
        results, folds = given.cv_results_, range(given.n_splits_)
        names = [key.removeprefix("split0_") for key in results if key.startswith("split0_")]
        given = {it: [results[f"split{i}_{it}"][given.best_index_] for i in folds] for it in names}
    if not isinstance(given, Mapping):
        given = {"score": given}
    scores = {}
    # Times would make each save differ, and the other two are not scores.
    for name in sorted(given.keys() - {"fit_time", "score_time", "estimator", "indices"}, key=str):
        try:
            values = np.asarray(given[name], float).ravel().tolist()
        except (TypeError, ValueError) as error:
            raise _refusal(f"the scores {name!a}", "they are not numbers") from error
        scores[str(name)] = [value if math.isfinite(value) else None for value in values]
    return scores
