"""Replays a file's rows for `firkin verify`."""

import math
import sys

import firkin
from firkin._commands.loading import Given, answer


def _sandbox(words: str) -> firkin.Sandbox | bool:
    if not words:
        return False
    usual, (seconds, memory) = firkin.Sandbox(), words.split()
    return firkin.Sandbox(float(seconds) or usual.seconds, int(memory) or usual.memory_bytes)


def _verdict(sandbox: str, given: Given) -> dict[str, object]:
    try:
        found = firkin.verify(
            given.file, trust=given.trust, limits=given.limits, sandbox=_sandbox(sandbox)
        )
    except (firkin.UntrustedError, firkin.IncompatibleError) as error:
        detail = f"unchecked: {given.explain(error)}"
        return {"status": "unchecked", "detail": detail, "passed": False}
    except (firkin.Error, OSError, ValueError) as error:
        return {"error": given.explain(error)}
    return {
        "status": found.status,
        "detail": str(found),
        "difference": found.difference if math.isfinite(found.difference) else None,
        "passed": found.status != "different",
    }


def main() -> None:
    answer(_verdict(sys.argv[1], Given(*sys.argv[2:])))
