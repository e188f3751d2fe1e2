import os

# The models here are tiny, and tests run side by side, so the libraries' own threads only contend.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")
