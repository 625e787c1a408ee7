"""What other libraries read from the environment, once, as they load. `semgraft` sets it first."""

import os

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
