"""Includes point one way, as docs/architecture.md gives it."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_no_folder_includes_one_of_a_later_layer():
    order = re.search(
        r"Includes point one way: ([^.]*)", (ROOT / "docs/architecture.md").read_text()
    )
    layers = {
        name: i for i, layer in enumerate(order[1].split(" ← ")) for name in layer.split(", ")
    }
    wrong = []
    for file in (ROOT / "src").rglob("*.*"):
        own = file.relative_to(ROOT / "src").parts[0]
        for other in re.findall(r'#include "(?!firkin/)(\w+)/', file.read_text()):
            if other != own and layers[other] >= layers[own]:
                wrong.append(f"{file.relative_to(ROOT)} includes {other}")
    assert wrong == []
