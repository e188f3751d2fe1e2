"""Writes pickles.json.xz with real releases of the libraries.

usage: python generate.py FOLDER [all]

Each set of releases is installed in FOLDER, unless it is there. The interpreters that
releases.txt names must be on the PATH or in pyenv. Without "all", each set keeps a fifth of its
pickles, and those that show a name which no earlier one did.
"""

import json
import lzma
import os
import pickletools
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

HERE = Path(__file__).parent
NAME = re.compile(r"[A-Za-z_][A-Za-z_.]{3,}")


def interpreter(version):
    root = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [*root.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    return found[0] or sys.exit(f"Python {version} is not installed")


def pickles_of(folder, name, python, *packages):
    target, written = folder / name, folder / f"{name}.json"
    if not target.exists():
        install = "-m", "pip", "install", "--only-binary", ":all:", "--target", target
        subprocess.run([interpreter(python), *install, *packages], check=True)
    if not written.exists():
        environment = {"PYTHONPATH": str(target), "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
        command = [interpreter(python), "-B", "-W", "ignore", HERE / "write.py", written]
        subprocess.run(command, env=environment, check=True)
    return json.loads(written.read_text())


def names_in(data):
    """The names of the classes, functions and attributes in a pickle."""
    try:
        texts = [str(argument) for _, argument, _ in pickletools.genops(data.encode("latin-1"))]
    except UnicodeDecodeError:  # Python 2's bytes in protocol 0.
        return set()
    return {
        word for text in texts if len(text) < 80 for word in text.split() if NAME.fullmatch(word)
    }


def main(folder, share):
    kept, seen = [], set()
    for turn, line in enumerate((HERE / "releases.txt").read_text().splitlines()):
        release, *needs = line.split()
        for group, expression, data, expected in pickles_of(folder, release, *needs):
            names = names_in(data)
            if (zlib.crc32(expression.encode()) + turn) % share == 0 or not names <= seen:
                kept.append([release, group, expression, data, expected])
            seen |= names
    # Like pickles side by side compress far better.
    text = json.dumps(sorted(kept, key=lambda sample: sample[1:3]), ensure_ascii=False)
    (HERE / "pickles.json.xz").write_bytes(
        lzma.compress(text.encode(), preset=9 | lzma.PRESET_EXTREME)
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), 1 if sys.argv[2:] == ["all"] else 5)
