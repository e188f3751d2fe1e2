"""Exports a model for `firkin convert --to onnx`."""

import os
import sys

import firkin
from firkin._commands.loading import Given, answer


def main() -> None:
    output, only, *rest = sys.argv[1:]
    given = Given(*rest)
    if isinstance(given.file, str) and os.path.isfile(given.file):
        # Those who may not read the input may not read the output either.
        os.umask(os.umask(0o077) | (~os.stat(given.file).st_mode & 0o077))
    try:
        made = firkin.to_onnx(
            given.file, output, trust=given.trust, only=only or None, limits=given.limits
        )
    except (firkin.Error, OSError) as error:
        return answer({"error": given.explain(error)})
    answer({**vars(made), "detail": str(made)})
