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


def check(folder, saver, loader):
    results = folder / "results" / f"{saver}-under-{loader}.json"
    results.unlink(missing_ok=True)
    command = [environments.build(loader, folder), HERE / "check.py", folder / "corpus"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    done = subprocess.run(
        [*command, "-r", saver, "--results", results], env=environment, stdout=subprocess.PIPE
    )
    print(done.stdout.decode(), end="", flush=True)
    return json.loads(results.read_text())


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
    (folder / "results").mkdir(parents=True, exist_ok=True)
    for release in releases:
        environments.build(release, folder)
    with ThreadPoolExecutor(options.jobs) as pool:
        if not options.no_generate:
            list(pool.map(lambda release: generate(folder, release), releases))
        going_up = pool.map(lambda saver: check(folder, saver, newest), releases)
        going_down = pool.map(lambda loader: check(folder, newest, loader), loaders)
        upward = [result for results in going_up for result in results]
        downward = dict(zip(loaders, going_down, strict=True))

    report.write(upward, downward)
    if options.fixtures:
        fixtures.pack(folder / "corpus", upward)
    everything = upward + [result for results in downward.values() for result in results]
    return any(result["status"] in ("wrong", "broken") for result in everything)


if __name__ == "__main__":
    sys.exit(main())
