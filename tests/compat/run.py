"""Builds every release, saves its models, checks them all, and writes docs/compatibility.md."""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import environments
import fixtures
import report

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
OLDEST_LOADER = (1, 3)


def firkin_for(python, folder):
    """The folder from which that interpreter can import this checkout's firkin."""
    if (
        subprocess.check_output([python, "-V"])
        .split()[1]
        .startswith(b"%d.%d." % sys.version_info[:2])
    ):
        return ROOT / "python"
    print(f"building firkin for {python}", file=sys.stderr)
    command = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps"]
    # At this depth the build finds the core in the compiler's cache.
    command += [f"--config-settings=build-dir={ROOT / 'build/compat-firkin'}"]
    subprocess.run([*command, "--upgrade", "--target", folder / "firkin", ROOT], check=True)
    return folder / "firkin"


def check(folder, saver, python, package):
    environment = {**os.environ, "PYTHONPATH": str(package)}
    results, done = fixtures.checked(folder / "corpus", "-r", saver, python=python, env=environment)
    print(done.stdout, end="", flush=True)
    return results


def generate(folder, release):
    print(f"saving models with scikit-learn {release}", file=sys.stderr)
    python = environments.build(release, folder)
    subprocess.run([python, HERE / "generate.py", folder / "corpus" / release], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "compat", help="the cache")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--no-generate", action="store_true", help="use the models that are there")
    parser.add_argument("--fixtures", action="store_true", help="also renew fixtures.tar.xz")
    options = parser.parse_args()

    folder, releases = options.folder.resolve(), list(environments.RELEASES)
    *older, newest = releases
    loaders = [release for release in older if environments.numbers(release) >= OLDEST_LOADER]
    pythons = {release: environments.build(release, folder) for release in releases}
    under = {it: (pythons[it], firkin_for(pythons[it], folder)) for it in (*loaders, newest)}
    with ThreadPoolExecutor(options.jobs) as pool:
        if not options.no_generate:
            list(pool.map(lambda release: generate(folder, release), releases))
        going_up = pool.map(lambda saver: check(folder, saver, *under[newest]), releases)
        going_down = pool.map(lambda loader: check(folder, newest, *under[loader]), loaders)
        upward = [result for results in going_up for result in results]
        downward = dict(zip(loaders, going_down, strict=True))

    (folder / "results.json").write_text(json.dumps({"upward": upward, "downward": downward}))
    report.write(upward, downward)
    if options.fixtures:
        fixtures.pack(folder / "corpus", upward)
    everything = upward + [result for results in downward.values() for result in results]
    return any(map(report.is_unexplained, everything))


if __name__ == "__main__":
    sys.exit(main())
