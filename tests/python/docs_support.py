"""Runs the manual's examples, in the present folder, with the names that a test gives them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import firkin

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in (*ROOT.glob("docs/*.md"), ROOT / "README.md")}


def blocks(page):
    """Pairs of a language and a text."""
    return re.findall(r"(?ms)^```(python|sh|console|cpp)\n(.*?)^```", PAGES[page].read_text())


def example(page, number):
    return blocks(page)[number][1]


def run_examples(page, *numbers, **names):
    """Returns the names as the examples left them, and under "printed" what commands printed."""
    names = {"firkin": firkin, "Path": Path, "__name__": "example", "printed": "", **names}
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    for number in numbers:
        language, text = blocks(page)[number]
        if language == "python":
            exec(compile(text, f"{page}.md, example {number}", "exec"), names)
            continue
        done = subprocess.run(
            ["bash", "-ec", re.sub(r"(?m)^\$ ", "", text)],
            env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        names["printed"] += done.stdout
    return names
