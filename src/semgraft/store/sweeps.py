"""The list of runs that a sweep's folder holds."""

from __future__ import annotations

from pathlib import Path

import msgspec

from semgraft.io.files import write_json
from semgraft.store.folder import read_versioned

FORMAT_VERSION = 1
SWEEP_FILE = "sweep.json"


class Listed(msgspec.Struct, frozen=True):
    name: str
    seed: int
    folder: str
    """Relative to the sweep's folder."""


class _Sweep(msgspec.Struct):
    format_version: int
    runs: list[Listed]


def write_sweep(folder: Path, runs: list[Listed]) -> None:
    write_json(folder / SWEEP_FILE, _Sweep(FORMAT_VERSION, runs))


def read_sweep(folder: Path) -> list[Listed]:
    fix = "Run the sweep again; finished runs are kept."
    return read_versioned(folder / SWEEP_FILE, _Sweep, FORMAT_VERSION, fix).runs
