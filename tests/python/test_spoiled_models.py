"""A model with one field changed is refused or answers, and never kills its process."""

import ast
import os

import pytest

from spoiler import NAMES
from support import run_python

FULL = os.environ.get("FIRKIN_FULL") == "1"


@pytest.mark.parametrize("share", range(2))
def test_no_change_crashes_the_library(share):
    code = "import spoiler, sys; spoiler.main(*sys.argv[1:])"
    *deaths, counts = run_python(code, 200 if FULL else 4, *NAMES[share::2]).splitlines()
    outcomes = ast.literal_eval(counts)
    assert deaths == []
    assert min(outcomes["refused"], outcomes["loaded"]) > 20
