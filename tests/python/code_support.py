"""Runs scripts, each as `__main__` of a new process, and checks the code samples."""

import json
import os
import sys
import textwrap
from pathlib import Path

from support import run_command

HERE = Path(__file__).parent


def run_file(path, *args, python=sys.executable):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    return run_command(python, path, *map(str, args), cwd=Path(path).parent, env=environment)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def run_script(path, text, *args, **options):
    return run_file(write(path, "import sys, firkin\n" + textwrap.dedent(text)), *args, **options)


def sample_names():
    lines = (HERE / "code_samples.py").read_text(encoding="utf-8").split("@sample\ndef ")
    return [each.partition("(")[0] for each in lines[1:]]


def carry_samples(folder, saver=sys.executable, loader=sys.executable):
    run_file(HERE / "code_samples.py", folder, python=saver)
    return json.loads(run_file(HERE / "code_samples_loader.py", folder, python=loader))
