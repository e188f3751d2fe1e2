"""The few models from a full run that the core suite checks: picking, packing and checking."""

import io
import json
import random
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path

ARCHIVE = Path(__file__).with_name("fixtures.tar.xz")
SAMPLED_FROM_EACH_RELEASE = 16


def unpack(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


def checked(corpus, *arguments, python=sys.executable, env=None):
    """Runs check.py, and returns its verdicts and the finished process."""
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results.json")
        command = [python, ARCHIVE.with_name("check.py"), corpus, "--results", results, *arguments]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert results.exists(), done.stderr
        return json.loads(results.read_text()), done


def statuses(results):
    return {(each["release"], each["case"]): each["status"] for each in results}


def _listed(results):
    lines = Path(__file__).with_name("meanings.txt").read_text().splitlines()
    for release, case in (line.split(" ", 1) for line in lines if line and line[0] != "#"):
        found = [each for each in results if (each["release"], each["case"]) == (release, case)]
        if not found:
            raise SystemExit(f"meanings.txt lists a case that {release} did not save: {case}")
        yield from found


def choose(results):
    """A seeded sample, the oldest and newest use of each compat class, and meanings.txt."""
    by_release, by_compat_class = defaultdict(list), defaultdict(list)
    for result in results:
        if result["outputs"]:
            by_release[result["release"]].append(result)
            for name in result["kept"]:
                by_compat_class[name, name.endswith(result["class"])].append(result)
    chosen = list(_listed(results))
    for release, candidates in by_release.items():
        chosen += random.Random(release).sample(candidates, SAMPLED_FROM_EACH_RELEASE)
    for users in by_compat_class.values():
        chosen += [users[0], users[-1]]
    return list({(each["release"], each["file"]): each for each in chosen}.values())


def pack(corpus, results):
    """Each entry also records its verdict under this Python's scikit-learn, which is that of the
    core suite, so that a change either way is noticed."""
    chosen = choose(results)
    _write(corpus, chosen, statuses(chosen))
    with tempfile.TemporaryDirectory() as folder:
        _write(corpus, chosen, statuses(checked(unpack(Path(folder)))[0]))


def _write(corpus, chosen, expected):
    files, listings = {}, defaultdict(list)
    for result in chosen:
        listing = f"{result['release']}/{result['module']}.{result['class']}.json"
        entries = json.loads((corpus / listing).read_text())
        entry = next(each for each in entries if each["case"] == result["case"])
        listings[listing].append({**entry, "expected": expected[result["release"], result["case"]]})
        model = f"{result['release']}/{result['file']}"
        files[model] = (corpus / model).read_bytes()
    files.update((name, json.dumps(entries).encode()) for name, entries in listings.items())
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        # Like files side by side compress better.
        for name in sorted(files, key=lambda name: name.split("/")[::-1]):
            member = tarfile.TarInfo(name)
            member.size = len(files[name])
            archive.addfile(member, io.BytesIO(files[name]))
