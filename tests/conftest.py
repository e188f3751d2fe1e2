import atexit
import copyreg
import os
import shutil
import subprocess
import tempfile

import pytest

# The models here are tiny, and tests run side by side, so the libraries' own threads only contend.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")

# No library may report on a test, or look for anything beyond this machine.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    DO_NOT_TRACK="1",
    SE_AVOID_STATS="true",
    SE_OFFLINE="true",
    UV_PYTHON_DOWNLOADS="never",
    AWS_EC2_METADATA_DISABLED="true",
)

# The compiler's cache stays where it is, or each test that builds firkin would compile all of it.
if shutil.which("ccache"):
    os.environ["CCACHE_DIR"] = subprocess.check_output(
        ["ccache", "-k", "cache_dir"], text=True
    ).strip()

# A developer's own key would sign what the tests save, and then everything would be trusted.
os.environ["XDG_CONFIG_HOME"] = tempfile.mkdtemp(prefix="firkin-config-")
atexit.register(shutil.rmtree, os.environ["XDG_CONFIG_HOME"], ignore_errors=True)
# Large stores keep their indexes there.
os.environ["XDG_CACHE_HOME"] = os.path.join(os.environ["XDG_CONFIG_HOME"], "cache")


@pytest.fixture(autouse=True)
def _plain_pickling_of_exceptions():
    """Where Dask is installed, a library that imports it lets tblib take over their pickling."""
    for cls, reducer in list(copyreg.dispatch_table.items()):
        if getattr(reducer, "__module__", None) == "tblib.pickling_support":
            del copyreg.dispatch_table[cls]
