"""Builds real environments for old scikit-learn releases, each with the libraries of its time.

    python tests/compat/environments.py FOLDER [RELEASE...]

A release is a minor one, such as 0.22, which stands for its last patch; or a patch, such as 0.22.1.
Each gets FOLDER/RELEASE/bin/python. Interpreters come from PATH or pyenv, or else from conda-forge.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Environment(NamedTuple):
    sklearn: str
    python: str
    numpy: str
    scipy: str
    pandas: str
    joblib: str  # Empty while scikit-learn carried its own.
    threadpoolctl: str = ""

    def requirements(self):
        names = ("numpy", "scipy", "pandas", "joblib", "threadpoolctl")
        pinned = [f"{name}=={getattr(self, name)}" for name in names if getattr(self, name)]
        helpers = ["six==1.16.0", "python-dateutil==2.8.2", "pytz==2023.3"]
        if numbers(self.python) >= (3, 11):
            helpers += ["tzdata", "narwhals"]
        if numbers(self.joblib) >= (1, 6):
            helpers += ["cloudpickle"]
        return [f"scikit-learn=={self.sklearn}", *pinned, *helpers]


# From 1.3 on, firkin itself runs in these too, so those that can share the Python of the tests.
RELEASES = {
    "0.18": Environment("0.18.2", "2.7", "1.12.1", "0.19.1", "0.20.3", ""),
    "0.19": Environment("0.19.2", "3.6", "1.14.6", "1.1.0", "0.23.4", ""),
    "0.20": Environment("0.20.4", "2.7", "1.16.6", "1.2.3", "0.24.2", ""),
    "0.21": Environment("0.21.3", "3.7", "1.17.5", "1.3.3", "0.25.3", "0.13.2"),
    "0.22": Environment("0.22.2.post1", "3.7", "1.18.5", "1.4.1", "1.0.5", "0.14.1"),
    "0.23": Environment("0.23.2", "3.8", "1.19.5", "1.5.4", "1.1.5", "0.16.0", "2.1.0"),
    "0.24": Environment("0.24.2", "3.8", "1.20.3", "1.6.3", "1.2.5", "1.0.1", "2.1.0"),
    "1.0": Environment("1.0.2", "3.9", "1.21.6", "1.7.3", "1.3.5", "1.1.0", "3.1.0"),
    "1.1": Environment("1.1.3", "3.10", "1.23.5", "1.9.3", "1.5.3", "1.2.0", "3.1.0"),
    "1.2": Environment("1.2.2", "3.10", "1.24.4", "1.10.1", "2.0.3", "1.2.0", "3.1.0"),
    "1.3": Environment("1.3.2", "3.11", "1.26.4", "1.11.4", "2.1.4", "1.3.2", "3.2.0"),
    "1.4": Environment("1.4.2", "3.11", "1.26.4", "1.13.1", "2.2.3", "1.4.2", "3.5.0"),
    "1.5": Environment("1.5.2", "3.11", "2.0.2", "1.14.1", "2.2.3", "1.4.2", "3.5.0"),
    "1.6": Environment("1.6.1", "3.11", "2.2.6", "1.15.3", "2.2.3", "1.4.2", "3.6.0"),
    "1.7": Environment("1.7.2", "3.11", "2.3.5", "1.16.3", "2.3.3", "1.5.2", "3.6.0"),
    "1.8": Environment("1.8.0", "3.11", "2.4.1", "1.17.1", "3.0.0", "1.5.3", "3.6.0"),
    "1.9": Environment("1.9.1", "3.11", "2.4.6", "1.17.1", "3.1.2", "1.6.0", "3.6.0"),
    "1.10": Environment("1.10.0", "3.15", "2.6.0", "1.18.1", "3.1.2", "1.6.0", "3.8.0"),
}


def numbers(release):
    return tuple(int(part) for part in release.split(".") if part.isdigit())


def described(release):
    if release in RELEASES:
        return RELEASES[release]
    minor = ".".join(release.split(".")[:2])
    if minor not in RELEASES:
        raise SystemExit(
            f"no environment for scikit-learn {release}; there are {', '.join(RELEASES)}"
        )
    return RELEASES[minor]._replace(sklearn=release)


def _runs(python):
    return subprocess.run([python, "-c", "import bz2, ctypes"], capture_output=True).returncode == 0


def interpreter(version, folder):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    fetched = folder / f"python-{version}"
    candidates = [
        *sorted(pyenv.glob(f"versions/{version}.*/bin/python")),
        shutil.which(f"python{version}"),
        fetched / "bin/python",
    ]
    for python in candidates:
        if python and os.path.exists(python) and _runs(python):
            return Path(python)
    if not shutil.which("micromamba"):
        raise SystemExit(f"install Python {version}, or micromamba so that it can be fetched")
    command = ["micromamba", "create", "-qy", "-p", fetched, "--override-channels"]
    subprocess.run([*command, "-c", "conda-forge", f"python={version}"], check=True)
    return fetched / "bin/python"


def _make_empty(python, version, root):
    """Returns the folder that the new environment imports from."""
    site = root / f"lib/python{version}/site-packages"
    if version != "2.7":
        subprocess.run([python, "-m", "venv", "--without-pip", root], check=True)
        return site
    launcher = root / "bin/python"
    launcher.parent.mkdir(parents=True)
    site_word, python_word = shlex.quote(str(site)), shlex.quote(str(python))
    launcher.write_text(f'#!/bin/sh\nPYTHONPATH={site_word} exec {python_word} "$@"\n')
    launcher.chmod(0o755)
    return site


def _abi(python, version):
    tag = "cp" + version.replace(".", "")
    if version == "2.7":
        narrow = subprocess.run([python, "-c", "import sys; sys.exit(sys.maxunicode >> 16 > 0)"])
        return tag + ("mu" if narrow.returncode else "m")
    return tag + "m" if numbers(version) < (3, 8) else tag


def _install(site, *arguments, pip=None):
    command = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
    command += ["--only-binary=:all:", "--root-user-action=ignore", "--target", site, *arguments]
    subprocess.run(command, check=True, env={**os.environ, "PYTHONPATH": str(pip or "")})


def _lenient_pip(folder):
    """Later releases of pip reject the metadata of pandas before 0.25."""
    if not (folder / "pip/pip").exists():
        _install(folder / "pip", "pip==24.0")
    return folder / "pip"


def build(release, folder):
    """Returns the release's interpreter, after building its environment if that is not there."""
    folder = Path(folder).resolve()
    wanted, root = described(release), folder / release
    stamp, contents = root / "requirements.txt", "\n".join(wanted.requirements()) + "\n"
    if not stamp.exists() or stamp.read_text() != contents:
        shutil.rmtree(root, ignore_errors=True)
        python = interpreter(wanted.python, folder)
        site = _make_empty(python, wanted.python, root)
        pip = _lenient_pip(folder) if numbers(wanted.pandas) < (0, 25) else None
        # This Python installs for the old one, whose own pip may no longer reach an index.
        target = ["--python-version", wanted.python, "--abi", _abi(python, wanted.python)]
        _install(site, *target, *wanted.requirements(), pip=pip)
        stamp.write_text(contents)
    return root / "bin/python"


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        raise SystemExit(__doc__)
    for each in sys.argv[2:] or RELEASES:
        print(build(each, sys.argv[1]), flush=True)
