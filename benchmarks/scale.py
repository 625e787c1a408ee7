"""Commands on SLOG's training set and on ten copies of it: python -m benchmarks.scale"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import command

if __name__ == "__main__":
    convert = [sys.executable, "-m", "semgraft", "convert", "slog:train", "--to", "cogs"]
    rows = subprocess.check_output(convert)
    with tempfile.TemporaryDirectory() as temporary:
        costs = {}
        for copies in (1, 10):
            with (file := Path(temporary, f"{copies}.tsv")).open("wb") as stream:
                stream.writelines([rows] * copies)
            for name, arguments in {
                "convert": (file, "--to", "varfree"),
                "check": (file,),
                "evaluate": (file,),
                "score": (file, file),
                "train": ("grammar", "--train", file, "--out", file.with_suffix("")),
            }.items():
                costs.setdefault(name, []).append(command(name, *arguments))
    for name, (one, ten) in costs.items():
        print(f"{name}: {ten[0] / one[0]:.1f} times as long; {one[1]:.0f} MB, then {ten[1]:.0f} MB")
