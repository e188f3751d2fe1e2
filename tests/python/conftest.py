import atexit
import os
import shutil
import tempfile

# The models here are tiny, and tests run side by side, so the libraries' own threads only contend.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")

# A developer's own key would sign what the tests save, and then everything would be trusted.
os.environ["XDG_CONFIG_HOME"] = tempfile.mkdtemp(prefix="firkin-config-")
atexit.register(shutil.rmtree, os.environ["XDG_CONFIG_HOME"], ignore_errors=True)
