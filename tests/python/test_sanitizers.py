"""Runs parts of this suite again, with the module that was built under a sanitizer."""

import os
import platform
import shutil
import sys
from pathlib import Path

import pytest

from support import run_command as run

ROOT = Path(__file__).parents[2]


def run_under(preset, sanitizer, names, chosen, folder):
    shutil.copytree(ROOT / "python/firkin", folder / "firkin")
    for module in (ROOT / "build" / preset / "bindings").glob("_core*.so"):
        shutil.copy(module, folder / "firkin")
    runtimes = [
        run("clang++-19", f"-print-file-name={name}").strip()
        for name in (f"libclang_rt.{sanitizer}-{platform.machine()}.so", "libstdc++.so")
    ]
    environment = {
        **os.environ,
        "PYTHONPATH": str(folder),
        "LD_PRELOAD": " ".join(runtimes),
        # Python leaves memory behind at exit, and its own allocator would hide small blocks.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "TSAN_OPTIONS": "halt_on_error=1:ignore_noninstrumented_modules=1:report_thread_leaks=0",
        "PYTHONMALLOC": "malloc",
    }
    where = run(
        sys.executable, "-c", "import firkin._core as c; print(c.__file__)", env=environment
    )
    assert f"__{sanitizer}".encode() in Path(where.strip()).read_bytes()
    files = [Path(__file__).with_name(f"test_{name}.py") for name in names]
    printed = run(sys.executable, "-m", "pytest", "-qxs", "-k", chosen, *files, env=environment)
    assert " passed" in printed


@pytest.mark.heavy
def test_the_bindings_keep_to_their_memory(tmp_path):
    names = ("numpy", "stdlib", "protocols", "damage", "trust", "graphs", "sklearn_refusals")
    names += ("code_trust", "explain", "clone", "signing", "rename", "migration", "old_models")
    names += ("pickles", "pickles_old", "pickles_refusals", "pickles_bytecode", "pickled_libraries")
    names += ("store", "store_list", "values", "predictor", "predictor_columns", "predictor_trees")
    names += ("diff", "page", "safetensors", "golden")
    run_under("sanitize", "asan", names, "not million and not process", tmp_path)


@pytest.mark.races
def test_threads_do_not_race(tmp_path):
    run_under("races", "tsan", ["threads"], "", tmp_path)
