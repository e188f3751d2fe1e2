"""Builds an sdist, and a self-contained wheel for each Python. `./dev wheel` calls this."""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import tomllib

ROOT = Path(__file__).parents[1]
# Linked into the module itself, where auditwheel does not see them.
HEADERS_AND_ARCHIVES = (
    "libcli11-dev",
    "nlohmann-json3-dev",
    "libssl-dev",
    "libzstd-dev",
    "zlib1g-dev",
)


def run(*words: object, cwd: Path = ROOT) -> str:
    done = subprocess.run([*map(str, words)], cwd=cwd, text=True, capture_output=True)
    if done.returncode != 0:
        sys.exit(f"{words[0]} failed:\n{done.stdout[-6000:]}{done.stderr[-6000:]}")
    return done.stdout.strip()


def raw_wheel(python: str, release: str, into: Path) -> Path:
    """The build folder and its environment stay, so that the next build is short."""
    folder = ROOT / "build" / f"wheel-{release}"
    own = folder.with_name(f"{folder.name}-env") / "bin/python"
    if not own.exists():
        run(python, "-m", "venv", own.parents[1])
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    run(own, "-m", "pip", "install", *settings["build-system"]["requires"])
    options = "--no-deps", "--no-build-isolation", f"--config-settings=build-dir={folder}"
    run(own, "-m", "pip", "wheel", *options, "--wheel-dir", into, ROOT)
    return next(into.glob("*.whl"))


def keep_the_executable_native(tree: Path, release: str) -> None:
    """auditwheel puts a Python script in its place, which takes ten times as long to start."""
    (script,) = tree.glob("*.data/scripts/firkin")
    shutil.move(tree / "firkin.scripts/firkin", script)
    (tree / "firkin.scripts").rmdir()
    # Where installers put packages, seen from where they put programs. The last is for --target.
    layouts = [
        f"{lib}/python{release}/{kind}-packages"
        for lib in ("lib", "lib64")
        for kind in ("site", "dist")
    ]
    folders = ":".join(f"$ORIGIN/../{layout}/firkin.libs" for layout in (*layouts, "."))
    run("patchelf", "--force-rpath", "--set-rpath", folders, script)


def add_licences(tree: Path, python: str) -> None:
    """Those of the libraries that the wheel carries, as Debian gives them."""
    (info,) = tree.glob("*.dist-info")
    folder = info / "licenses/bundled"
    folder.mkdir(parents=True)
    (nanobind,) = Path(python).parents[1].glob("lib/*/site-packages/nanobind-*/licenses/LICENSE")
    shutil.copy(nanobind, folder / "nanobind")
    if not shutil.which("dpkg-query"):
        print(
            "This is not Debian, so add the bundled libraries' licences yourself.", file=sys.stderr
        )
        return
    packages = set(HEADERS_AND_ARCHIVES)
    for library in (tree / "firkin.libs").iterdir():
        stem = library.name.partition(".so")[0].rpartition("-")[0]
        owners = run(
            "dpkg-query", "--search", f"*/{sysconfig.get_config_var('MULTIARCH')}/{stem}.so.*"
        )
        packages.add(owners.partition(":")[0])
    for package in packages:
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / package)


def wheel(python: str, output: Path) -> None:
    release = run(python, "-c", "import sys; print(*sys.version_info[:2], sep='.')")
    print(f"building the wheel for Python {release}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        raw = raw_wheel(python, release, scratch / "raw")
        run(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", scratch / "whole", raw)
        run(
            sys.executable,
            "-m",
            "wheel",
            "unpack",
            *scratch.glob("whole/*"),
            "-d",
            scratch / "tree",
        )
        (tree,) = (scratch / "tree").iterdir()
        keep_the_executable_native(tree, release)
        add_licences(tree, str(ROOT / f"build/wheel-{release}-env/bin/python"))
        run(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", output)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev wheel", description=__doc__)
    parser.add_argument("pythons", nargs="*", metavar="PYTHON", help="by default, that of .venv")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", help="by default, dist")
    options = parser.parse_args()
    output = options.output.absolute()
    output.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", output, ROOT)
    for python in options.pythons or [sys.executable]:
        wheel(python, output)
    print(*sorted(output.iterdir()), sep="\n")


if __name__ == "__main__":
    main()
