"""Runs a whole command that needs a URL or a library. The executable becomes this."""

import os
import signal
import sys

from firkin import _core


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ["FIRKIN_PYTHON"] = sys.executable
    sys.exit(_core.run_command([b"firkin", *map(os.fsencode, sys.argv[1:])]))
