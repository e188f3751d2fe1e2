"""A release that changes how a booster is restored or freed must be reviewed again."""

import importlib
import json
from pathlib import Path

import pytest

CATALOG = Path(__file__).parents[2] / "catalog"


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_the_catalog_has_reviewed_every_hook_of_the_installed_release(library, monkeypatch):
    monkeypatch.syspath_prepend(CATALOG)
    draft = importlib.import_module("draft")

    for key, entry in json.loads((CATALOG / f"{library}.json").read_text())["types"].items():
        module, name = key.split(":")
        cls = getattr(importlib.import_module(module), name)
        assert draft.is_reviewed(cls, entry), f"review {key}; see draft.py"
