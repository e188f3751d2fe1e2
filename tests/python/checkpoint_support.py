"""What the tests of checkpoints share."""

import os
import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return runpy.run_path(EXAMPLES / f"{name}.py")


def run_script(code, *args):
    """Unlike `support.run_python`, this lets the process end in any way."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, args)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
