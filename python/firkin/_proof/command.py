"""The part of `firkin verify` that needs Python. src/cli/verify.cpp runs it."""

import json
import math
import sys
from pathlib import Path

import firkin

_RESULT_DESCRIPTOR = 3


def _verdict(path: str, limits: str, trust_file: str, *names: str) -> dict[str, object]:
    trust: list[str | Path] = [*names, Path(trust_file)] if trust_file else [*names]
    try:
        found = firkin.verify(
            sys.stdin.buffer if path == "-" else path,
            trust=trust,
            limits=firkin.Limits(**json.loads(limits)),
        )
    except (firkin.UntrustedError, firkin.IncompatibleError) as error:
        advice = " Here, pass --trust NAME." if isinstance(error, firkin.UntrustedError) else ""
        detail = f"unchecked: {_message(error, path)}{advice}"
        return {"status": "unchecked", "detail": detail, "passed": False}
    except (firkin.Error, OSError, ValueError) as error:
        return {"error": _message(error, path)}
    return {
        "status": found.status,
        "detail": str(found),
        "difference": found.difference if math.isfinite(found.difference) else None,
        "passed": found.status != "different",
    }


def _message(error: Exception, path: str) -> str:
    """The command puts the file's name in front itself."""
    text = str(error).removeprefix(f"{'<stdin>' if path == '-' else path}: ")
    return text.encode(errors="backslashreplace").decode()


def main() -> None:
    with open(_RESULT_DESCRIPTOR, "w", encoding="ascii") as result:
        json.dump(_verdict(*sys.argv[1:]), result)
