"""Replays a file's rows in a confined process, and judges its answers in this one."""

import os
import sys
from pathlib import Path
from typing import Any

from firkin import _core, _files
from firkin._errors import Error
from firkin._loading import Loading
from firkin._proof import checks, replay
from firkin._proof.checks import Answer, Check
from firkin._saving import Saving
from firkin._verification import Sandbox, Verification

_PACKAGE = Path(__file__).resolve().parents[1]
_PROGRAM = """\
import sys
sys.path[:] = sys.argv[1:]
from firkin._proof.confined import main
main()
"""
_VARIABLES = [
    *(f"{name}_NUM_THREADS=1" for name in ("OMP", "OPENBLAS", "MKL")),
    "FIRKIN_THREADS=1",
    "MALLOC_ARENA_MAX=2",
    "JOBLIB_MULTIPROCESSING=0",
    "PYTHONDONTWRITEBYTECODE=1",
]
# These change a model's answers, and hold no secret.
_PASSED_ON = (
    "KERAS_BACKEND",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "MKL_CBWR",
    "JAX_ENABLE_X64",
)
_ANSWER_LIMITS = _core.Limits(max_bytes=256 << 20, max_nodes=100_000)
# The most that any framework calls rounding.
_LOOSEST = 1e-2


def verify(file: _core.File, sandbox: Sandbox) -> Verification:
    found = replay.checks_in(file)
    if isinstance(found, Verification):
        return found
    limits = {name: getattr(file.limits, name) for name in dir(file.limits) if name[:4] == "max_"}
    questions = [[it.path, it.rows.form, it.rows.data, list(it.outputs)] for it in found]
    library = _library()
    answer, failure = _core.confine(
        [os.fsencode(word) for word in (sys.executable, "-s", "-c", _PROGRAM, *library)],
        [os.fsencode(path) for path in _readable(library)],
        [os.fsencode(each) for each in _variables()],
        sandbox.seconds,
        sandbox.memory_bytes,
        file.reopened(),
        _core.encode_sample(_core.Capture([limits, questions], Saving())),
    )
    if failure:
        return Verification((), f"in the sandbox, {failure}")
    try:
        return _judged(found, answer)
    except (Error, ImportError, LookupError, TypeError, ValueError, AttributeError, MemoryError):
        return Verification((), "what came out of the sandbox is not the model's outputs")


def _library() -> list[str]:
    """Where Python's own and installed packages are. Folders of the caller's stay out of sight."""

    def holds_packages(folder: Path) -> bool:
        inside = any(folder.is_relative_to(prefix) for prefix in (sys.prefix, sys.base_prefix))
        return inside or folder.name in ("site-packages", "dist-packages")

    folders = [entry for entry in sys.path if os.path.isabs(entry) and holds_packages(Path(entry))]
    return [*dict.fromkeys([*folders, str(_PACKAGE.parent)])]


def _readable(library: list[str]) -> list[str]:
    # Not the prefixes themselves, which may be a project's folder or a home.
    prefixes = (sys.prefix, sys.base_prefix)
    parts = ("bin", "lib", "lib64", "pyvenv.cfg")
    paths = [os.path.join(prefix, part) for prefix in prefixes for part in parts]
    paths += [
        folder for folder in library if folder != str(_PACKAGE.parent) or "-packages" in folder
    ]
    # A wheel has its shared libraries beside the package.
    paths += map(str, (_PACKAGE, *_PACKAGE.parent.glob("firkin.libs")))
    program = sys.executable
    while os.path.islink(program):
        program = os.path.join(os.path.dirname(program), os.readlink(program))
        paths.append(os.path.normpath(program))
    system = [Path(it) for it in ("/usr", "/bin", "/lib", "/lib64")]
    outermost: list[Path] = []
    for path in sorted(map(Path, {*paths, *map(os.path.realpath, paths)})):
        if not any(path.is_relative_to(it) for it in outermost + system):
            outermost.append(path)
    return [str(path) for path in outermost]


def _variables() -> list[str]:
    return [*_VARIABLES, *(f"{it}={os.environ[it]}" for it in _PASSED_ON if it in os.environ)]


def _printable(text: Any) -> str:
    return ascii(str.__str__(text)[:500])[1:-1]


def _judged(found: list[Check], data: bytes) -> Verification:
    opened = _files.open_bytes(data, _ANSWER_LIMITS)
    (said,) = _core.read_plain(opened, Loading({}, borrowed=True))
    if isinstance(said, str):
        return Verification((), f"in the sandbox, {_printable(said)}")
    comparisons = []
    for check, answers in zip(found, said, strict=True):
        for method, (parts, failure, tolerance) in zip(check.outputs, answers, strict=True):
            if parts is not None and not all(map(replay.is_output, parts)):
                raise TypeError
            least = min(_LOOSEST, tolerance) if type(tolerance) is float else 0.0
            answer = Answer(parts, _printable(failure), least)
            comparisons.append(checks.judge(check, method, answer))
    return Verification(tuple(comparisons))
