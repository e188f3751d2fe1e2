"""The project's own distributions, built once for a run of the tests, and clean places for them."""

import fcntl
import functools
import os
import shutil
import sys
import uuid
from pathlib import Path

from environments import interpreter

from support import cached_options
from support import run_command as run

ROOT = Path(__file__).parents[2]
OLDEST, NEWEST = "3.10", "3.15"


def building(base=ROOT):
    """Variables with which a build under `base` finds the core in the compiler's cache."""
    return {**os.environ, "CMAKE_ARGS": " ".join(cached_options()), "CCACHE_BASEDIR": str(base)}


def python_of(release):
    with open(ROOT / "build/interpreters.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return interpreter(release, ROOT / "build/environments")


@functools.cache
def distributions():
    folder, this_run = (
        ROOT / "build/dist",
        os.environ.get("PYTEST_XDIST_TESTRUNUID", uuid.uuid4().hex),
    )
    with open(ROOT / "build/dist.lock", "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if Path(lock.name).read_text() != this_run:
            shutil.rmtree(folder, ignore_errors=True)
            pythons = map(python_of, (OLDEST, NEWEST))
            run(
                sys.executable,
                ROOT / "tools/distributions.py",
                "-o",
                folder,
                *pythons,
                env=building(),
            )
            Path(lock.name).write_text(this_run)
    return folder


def wheel_for(release):
    return next(distributions().glob(f"*-cp{release.replace('.', '')}-*.whl"))


def install(python, *words, **options):
    """With this environment's pip, so that the new one needs none."""
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "-q",
        "--no-compile",
        *words,
        **options,
    )


def environment_with(release, folder, *packages):
    """Returns its bin folder."""
    run(python_of(release), "-m", "venv", "--without-pip", folder)
    install(folder / "bin/python", wheel_for(release), *packages)
    return folder / "bin"
