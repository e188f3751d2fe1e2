"""Runs the fuzz targets. `./dev fuzz` builds them, and then calls this."""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAM = Path(os.environ.get("FIRKIN_FUZZER", ROOT / "build/sanitize/fuzz/firkin_fuzz"))
WORK = ROOT / "build/fuzz"
FINDINGS = Path(__file__).with_name("findings")
QUICK_SEEDS = 100
# The targets allow a file 4 MiB, so one allocation of this much was not asked for honestly.
LIMITS = ["-timeout=20", "-malloc_limit_mb=256", "-rss_limit_mb=3000", "-max_len=48000"]


def fuzzer(target: str, *words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [PROGRAM, *map(str, words)],
        env={**os.environ, "FIRKIN_FUZZ_TARGET": target, "UBSAN_OPTIONS": "print_stacktrace=1"},
        capture_output=True,
        text=True,
        errors="replace",
    )


def seed_files() -> list[Path]:
    folder = WORK / "files"
    if not folder.exists():
        sys.path.append(str(ROOT / "tests/python"))
        import seeds

        seeds.write(draft := WORK / "draft")
        draft.rename(folder)
    return sorted(folder.iterdir())


def run(target: str, files: list[Path], seconds: int) -> bool:
    """With no `seconds`, it is a short run that is the same each time."""
    corpus = WORK / ("corpus" if seconds else "quick") / target
    if not seconds:
        shutil.rmtree(corpus, ignore_errors=True)
    if not corpus.exists():
        corpus.mkdir(parents=True)
        # Seeding a store takes two puts of each file.
        made = fuzzer(target, "--seed", corpus, *(files[::20] if target == "store" else files))
        seeds = sorted(corpus.iterdir())
        if made.returncode != 0 or not seeds:
            corpus.rename(corpus.with_suffix(f".failed-{os.getpid()}"))
            print(f"{target}: it could not be seeded\n{made.stderr[-6000:]}")
            return False
        for seed in [] if seconds else random.Random(0).sample(seeds, len(seeds))[QUICK_SEEDS:]:
            seed.unlink()
    for finding in FINDINGS.glob(f"{target}-*"):
        shutil.copy(finding, corpus)
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=2000"]
    done = fuzzer(target, corpus, *length, *LIMITS, f"-artifact_prefix={WORK}/{target}-")
    last = re.findall(r"^#(\d+)\s+DONE\s+cov: (\d+)", done.stderr, re.MULTILINE)
    if done.returncode == 0 and last:
        print(f"{target}: {last[0][0]} inputs, {last[0][1]} edges, nothing found", flush=True)
        return True
    report = [line for line in done.stderr.splitlines() if not re.match(r"#\d+\t", line)]
    print(f"{target}: a finding", *report[-120:], sep="\n", flush=True)
    return False


def main() -> int:
    targets = subprocess.check_output([PROGRAM], text=True).split()
    parser = argparse.ArgumentParser(prog="./dev fuzz", description="Fuzzes firkin's parsers.")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(targets))
    parser.add_argument("--seconds", type=int, default=0, help="for each; else a short seeded run")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="targets to run at once")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(targets):
        parser.error(f"there is no target {', '.join(sorted(unknown))}")
    files = seed_files()
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(
            pool.map(lambda it: run(it, files, options.seconds), options.targets or targets)
        )
    print(f"fuzz: {sum(results)} passed, {results.count(False)} failed")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
