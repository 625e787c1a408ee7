"""Makes idle threads sleep. By default they spin, and starve each other beside a busy core.

The libraries read these variables once, as they load, so `semgraft` imports this module first.
"""

import os

# A user who has chosen how OpenMP waits, by any of its three switches, keeps that choice.
if not {"GOMP_SPINCOUNT", "KMP_BLOCKTIME"} & os.environ.keys():
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# NumPy's and SciPy's OpenBLAS has threads of its own, which spin for 2**28 cycles unless told.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
