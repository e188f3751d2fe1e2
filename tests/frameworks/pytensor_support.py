"""Import this before PyTensor, which chooses the folder for what it compiles as it is imported."""

import atexit
import os
import shutil
import tempfile

if "firkin-pytensor" not in os.environ.get("PYTENSOR_FLAGS", ""):
    FOLDER = tempfile.mkdtemp(prefix="firkin-pytensor")
    atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)
    # With no flags for BLAS it would spend seconds on looking for one.
    os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={FOLDER},blas__ldflags="

import pytensor
import pytensor.tensor as pt

__all__ = ["pt", "pytensor"]

# All the rewrites, those in place too, with no compiler to wait for.
REWRITTEN = pytensor.Mode("py", "fast_run")


def compiled(*args, **options):
    return pytensor.function(*args, **{"mode": REWRITTEN, **options})
