"""The list of runs that a sweep's folder holds."""

from __future__ import annotations

from pathlib import Path

import msgspec

from semgraft.errors import InputError
from semgraft.io.files import write_json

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
    try:
        sweep = msgspec.json.decode((folder / SWEEP_FILE).read_bytes(), type=_Sweep)
    except msgspec.DecodeError as error:
        cause, fix = f"is damaged ({error})", "Run the sweep again; finished runs are kept."
        raise InputError(cause, fix, path=folder / SWEEP_FILE) from None
    if sweep.format_version > FORMAT_VERSION:
        cause = f"has the newer format version {sweep.format_version}"
        raise InputError(cause, "Upgrade semgraft.", path=folder / SWEEP_FILE)
    return sweep.runs
