"""Tells `firkin run` where this firkin is and where it came from, to install it elsewhere."""

import json
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from firkin import _core
from firkin._commands.loading import answer
from firkin._provenance.installed import distribution

_PACKAGE = Path(__file__).resolve().parents[1]


def _source() -> str:
    """A checkout, an archive, a folder of wheels or a repository; or nothing."""
    if (_PACKAGE.parents[1] / "cmake" / "firkin-config.cmake").exists():
        return str(_PACKAGE.parents[1])
    found = distribution("firkin")
    origin = json.loads((found and found.read_text("direct_url.json")) or "{}")
    url: str = origin.get("url", "")
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if not url.startswith("file:"):
        return "" if url.endswith(".whl") else url
    path = Path(unquote(urlsplit(url).path))
    # A wheel suits one Python, and those for the others may lie beside it.
    return "" if not path.exists() else str(path.parent if path.suffix == ".whl" else path)


def main() -> None:
    answer(
        {
            "python": f"{sys.version_info.major}.{sys.version_info.minor}",
            "package": str(_PACKAGE),
            "source": _source(),
            "stamp": f"{_core.version} {Path(_core.__file__).stat().st_mtime_ns}",
        }
    )
