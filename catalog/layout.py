"""Lays a catalog file out for review: short things on one line, long things one member a line."""

import json

_WIDTH = 120


def to_text(catalog: dict[str, object]) -> str:
    return _lay_out(catalog, "", 0) + "\n"


def _lay_out(value: object, indent: str, taken: int) -> str:
    flat = json.dumps(value)
    if not isinstance(value, dict) or (len(indent) > 2 and taken + len(flat) <= _WIDTH):
        return flat
    inner = indent + "  "
    lines = [
        f"{inner}{json.dumps(key)}: {_lay_out(item, inner, len(inner) + len(key) + 5)}"
        for key, item in value.items()
    ]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
