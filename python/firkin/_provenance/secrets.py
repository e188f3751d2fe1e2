"""Takes credentials, index URLs and home folders out of text that is to be recorded."""

import os
import re

REMOVED = "<removed>"

_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|pwd|secret|credentials?|authorization|dsn"
    r"|(?:api|access|account|auth|private|secret|client|license)[_-]?key(?:[_-]?id)?)"
)
# After such a name: `= "`, `: "`, `": "`, `"] = "`, `: str = "`, or `", "` as in getenv's default.
_ASSIGNED = r"""(?:["']\]?\s*[=:,]|\s*(?::\s*\w+\s*)?[=:])\s*[rbf]?"""
_URL = r"""\b[a-z][a-z0-9+.-]{0,30}://[^\s"'<>]+"""

# Each keeps its first group, and loses the rest.
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)",
        r"((?:index[-_]url|find[-_]links|default[-_]index|--index|--channel|trusted[-_]host)"
        r"""["'\]]*[\s=:,]+["']?)[^\s"']+""",
        rf"""([\s"']-[ifc]["',\s]+){_URL}""",
        r"""()\bhttps?://[^\s"'<>]*/\+?simple\b[^\s"'<>]*""",
        r"""(://)(?:[^\s/"':]*:[^\s"']*|[^\s/"']*)(?=@)""",
        r"""(://[^\s"'?<>]*\?)[^\s"'<>]*(?:key|token|sig|secret|passw|auth|credential)[^\s"'<>]*""",
        rf"""({_SECRET_NAME}{_ASSIGNED}(["']))(?:(?!\2)[^\\\n]|\\.)+(?=\2)""",
        rf"""((?:token|key){_ASSIGNED}["'])(?=[^"']*\d)[\w.+/=-]{{16,}}(?=["'])""",
        r"""(\bauth\s*=\s*\w*\(\s*["'][^"'\n]*["']\s*,\s*["'])[^"'\n]+""",
        r"""([;"' ](?:password|pwd|accountkey)=)[^\s;"'(),]+(?=[;"' ])""",
        r"(\bBearer )[\w.+/=-]{16,}",
        r"()(?-i:\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|eyJ[\w-]{10,}\.[\w.-]{20,}"
        r"|(?:gh[pousr]_|github_pat_|glpat-|hf_|pypi-|sk-|xox[a-z]-|dapi)[\w-]{20,}))",
    )
]
_HOMES = re.compile(r"""(?<![\w.])(?:/home/|/Users/|[A-Z]:[\\/]+Users[\\/]+)[^\s"'\\/]+""")


def _values_in_the_environment() -> list[str]:
    named = re.compile(rf"{_SECRET_NAME}|token|index_url", re.IGNORECASE)
    values = [
        value for name, value in os.environ.items() if named.search(name) and name[-3:] != "PWD"
    ]
    return sorted((value for value in values if len(value) >= 8), key=len, reverse=True)


def without_secrets(text: str) -> str:
    for value in _values_in_the_environment():
        text = text.replace(value, REMOVED)
    for pattern in _SECRETS:
        text = pattern.sub(lambda found: found[1] + REMOVED, text)
    home = os.path.expanduser("~").rstrip("/")
    if home.startswith("/"):
        text = re.sub(rf"(?<![\w.]){re.escape(home)}(?![\w.-])", "~", text)
    return _HOMES.sub("~", text)
