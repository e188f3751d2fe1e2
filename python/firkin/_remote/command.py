"""Runs a command that was given a URL. The executable replaces itself with this."""

import os
import signal
import sys

from firkin import _core


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ["FIRKIN_PYTHON"] = sys.executable
    sys.exit(_core.run_command([b"firkin", *map(os.fsencode, sys.argv[1:])]))
