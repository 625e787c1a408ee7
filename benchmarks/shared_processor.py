"""Default threads against one, beside a busy core: python -m benchmarks.shared_processor

Waiting is what is measured, so these are times on the clock. Run it on a quiet machine.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import command

WORK = {
    "train dear": "train dear --train demo:train --epochs 1",
    "train transformer": "train transformer --train demo:train --epochs 1",
    "lm train": "lm train --train wescience:dev --dev wescience:dev --slices binary --limit 100"
    " --epochs 1",
}
SWITCHES = ("OMP_", "GOMP_", "KMP_", "MKL_", "OPENBLAS_")


def seconds(work, *flags):
    """In a new folder and with an empty cache, so that no run spares another its work."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SEMGRAFT_CACHE"] = str(Path(folder, "cache"))
        return command(*work.split(), "--out", Path(folder, "run"), *flags, threads=None).seconds


if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith(SWITCHES)]:
        del os.environ[name]
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            for name in sys.argv[1:] or WORK:
                one, default = seconds(WORK[name], "--threads", 1), seconds(WORK[name])
                print(f"{name}: {one:.1f} s on one thread, {default / one:.2f} times by default")
        finally:
            busy.kill()
