"""How semgraft sets up its process. `semgraft` imports this first.

Other libraries read the variables below once, as they load.
"""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

# Idle threads spin by default, and starve each other beside a busy core. A user who has chosen
# how OpenMP waits, by any of its three switches, keeps that choice.
if not {"GOMP_SPINCOUNT", "KMP_BLOCKTIME"} & os.environ.keys():
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# NumPy's and SciPy's OpenBLAS has threads of its own, which spin for 2**28 cycles unless told.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# ONNX Runtime, the hub's client and Ray each report their use to their makers unless told not to.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that builds many small objects and no cycles; it saves about a quarter."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
