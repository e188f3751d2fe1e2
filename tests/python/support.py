"""What the tests share: round trips, a strict comparison, and watching for side effects."""

import contextlib
import copyreg
import os
import pathlib
import shutil
import subprocess
import sys
import textwrap
import types

import numpy as np

import firkin
from firkin._recipe import How, Recipe

HERE = os.path.dirname(__file__)


def round_trip(obj, trust=(), **options):
    return firkin.loads(firkin.dumps(obj, **options), trust=trust)


def load_trusted(file):
    return firkin.load(file, trust=firkin.audit(file).needs)


def needs_of(obj):
    """The names that it needs, and then only those digests that the names do not make needless."""
    data = firkin.dumps(obj)
    names = names_in(firkin.audit(data).needs)
    return (*names, *firkin.audit(data, trust=names).needs)


def names_in(needs):
    return tuple(need for need in needs if not need.startswith("sha256:"))


def run_python(code, *args, env=None, **options):
    """Run code in a new interpreter that can import the tests' modules, and return its output."""
    environment = {**os.environ, **(env or {})}
    environment["PYTHONPATH"] = os.pathsep.join([HERE, *sys.path])
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, args)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Reduces:
    """Saves as whatever it is given, to make files that no honest object would."""

    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce_ex__(self, protocol):
        return self.reduced


def forged(saved):
    """Saves as a Name, Recipe or Definition."""
    obj = Reduces()
    obj.reduced = saved
    return obj


def adapted(cls, via, state=None, /, **fields):
    """Saves as an adapter's object with any fields at all."""
    return forged(Recipe(How.ADAPTED, cls, via, None, fields, state))


def assert_same(actual, expected):
    """Equal types, bits and structure all the way down, by way of the pickling protocols."""
    pending, seen = [(actual, expected, "model")], {}
    while pending:
        a, b, path = pending.pop()
        assert type(a) is type(b), f"{path}: {type(a)} is not {type(b)}"
        if a is b or (id(a), id(b)) in seen:
            continue
        seen[id(a), id(b)] = (a, b)
        pending.extend(_compare(a, b, path))


def _compare(a, b, path):
    if isinstance(a, np.ndarray | np.generic) and not isinstance(a, np.ma.MaskedArray):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), path
        if a.dtype.names:
            return [(a[name], b[name], f"{path}[{name!r}]") for name in a.dtype.names]
        if a.dtype.hasobject:
            return [(list(a.flat), list(b.flat), path)]
        if a.dtype.type in (np.longdouble, np.clongdouble):
            np.testing.assert_array_equal(a, b, err_msg=path)
        else:
            assert a.tobytes() == b.tobytes(), path
    elif type(a) in (float, complex):
        assert np.array(a).tobytes() == np.array(b).tobytes(), path
    elif type(a) in (list, tuple):
        assert len(a) == len(b), path
        return [(x, y, f"{path}[{i}]") for i, (x, y) in enumerate(zip(a, b, strict=True))]
    elif type(a) is dict:
        assert len(a) == len(b), f"{path}: {list(a)} is not {list(b)}"
        values = zip(a, a.values(), b.values(), strict=True)
        return [(list(a), list(b), path), *((x, y, f"{path}[{k!r}]") for k, x, y in values)]
    elif type(a) in (int, str, bytes, bytearray, set, frozenset) or isinstance(a, _EQUATED):
        assert a == b, path
    else:
        return [(_reduced(a), _reduced(b), f"{path}<{type(a).__name__}>")]
    return []


_EQUATED = (type, types.FunctionType, np.ufunc, np.dtype, pathlib.PurePath)


def _reduced(obj):
    reducer = copyreg.dispatch_table.get(type(obj))
    reduced = reducer(obj) if reducer else obj.__reduce_ex__(4)
    if isinstance(reduced, str):
        return reduced
    if type(obj).__name__ == "Bunch":  # It discards the state that it gives.
        return dict(obj)
    return [list(part) if i in (3, 4) and part else part for i, part in enumerate(reduced)]


_LOUD = ("exec", "compile", "open", "import", "os.", "socket.", "subprocess.", "pickle.", "ctypes.")
_listeners = []


@contextlib.contextmanager
def quiet():
    """Fails if the block imports, compiles, opens or starts anything. Warm the imports up first."""
    if not hasattr(quiet, "hooked"):
        quiet.hooked = True
        sys.addaudithook(lambda *event: [heard.append(event) for heard in _listeners])
    heard = []
    _listeners.append(heard)
    try:
        yield
    finally:
        _listeners.pop()
    assert [event for event in heard if event[0].startswith(_LOUD)] == []


def command(*args, **options):
    executable = shutil.which("firkin", path=os.path.dirname(sys.executable))
    done = subprocess.run([executable, *args], capture_output=True, **options)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def run_command(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout


def cached_options():
    """The core has been compiled already, and with the same flags it need not be again."""
    cache = (pathlib.Path(HERE).parents[1] / "build/dev/CMakeCache.txt").read_text().splitlines()
    kept = ("FIRKIN_WERROR:", "CMAKE_CXX_COMPILER:", "CMAKE_CXX_COMPILER_LAUNCHER:")
    return [f"-D{line}" for line in cache if line.startswith(kept)]


def run_example(name, *args, **options):
    """With the executable on the PATH, as in an active environment."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    example = pathlib.Path(HERE).parents[1] / "examples" / f"{name}.py"
    environment = {**os.environ, "PATH": path}
    return run_command(sys.executable, example, *map(str, args), env=environment, **options)


def commit_all(folder):
    """Makes it a repository."""
    settings = "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=no"
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        run_command("git", *settings, *words, cwd=folder)
