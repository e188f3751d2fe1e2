"""Runs the executable that is installed beside the interpreter."""

import json
import os
import shutil
import subprocess
import sys


def firkin_command(*args, env=None, program=None, **options):
    executable = program or shutil.which("firkin", path=os.path.dirname(sys.executable))
    environment = {**os.environ, **(env or {})}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    done = subprocess.run([executable, *args], env=environment, **options)
    return done.returncode, (done.stdout or b"").decode(), (done.stderr or b"").decode()


def json_lines(output):
    return [json.loads(line) for line in output.splitlines()]
