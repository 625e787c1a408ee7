"""Where work runs: in processes on this machine, or on Ray. Sweeps and parsing share this."""

from __future__ import annotations

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from semgraft.errors import InputError, SemgraftError, require_extra, unknown_name

TRIES = 3
"""A task whose process is killed starts again, this many times in all."""

MAX_THREADS = 1024

_REAL_HOME = "SEMGRAFT_REAL_HOME"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_threads(threads: int | None) -> None:
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        fix = f"Give --threads from 1 to {MAX_THREADS}."
        raise InputError(f"cannot run on {threads} threads", fix)


def check_engine(engine: str, address: str | None, workers: int | None) -> None:
    if engine not in ("local", "ray"):
        raise unknown_name("engine", engine, ["local", "ray"])
    if address and engine != "ray":
        raise InputError("--address names a Ray cluster", "Add --engine ray.")
    if workers is not None and workers < 1:
        raise InputError(f"cannot run on {workers} workers", "Give --workers 1 or more.")


@contextmanager
def open_ray(address: str | None, cpus: int, gpus: bool = False) -> Iterator[Any]:
    """The `ray` module, connected to the cluster at `address`, or else to one on this machine."""
    require_extra("ray")
    with tempfile.TemporaryDirectory() as home:
        ray = _join(address) if address else _start(home, cpus, gpus)
        try:
            yield ray
        finally:
            ray.shutdown()


def restore_home() -> None:
    """The first step of a Ray task, so that it finds the user's caches."""
    if home := os.environ.get(_REAL_HOME):
        os.environ["HOME"] = home


def _join(address: str) -> Any:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        fix = "Check the address, or leave it out to start Ray on this machine."
        raise InputError(f"no Ray answers here ({error})", fix, path=address) from None
    return ray


def _start(home: str, cpus: int, gpus: bool) -> Any:
    """A Ray that listens on loopback and contacts no other host.

    Even with usage statistics off, Ray asks cloud metadata addresses where it runs, unless it
    finds a cluster file in the home folder. So it starts in a home of its own that has one.
    """
    Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
    private = {
        "HOME": home,
        _REAL_HOME: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(),
        "RAY_worker_niceness": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with environment(private):
        import ray

        # Ray reads this switch once, and the caller may have imported it already.
        ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
        try:
            ray.init(
                "local",
                num_cpus=cpus,
                num_gpus=None if gpus else 0,
                include_dashboard=False,
                object_store_memory=100 << 20,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
        except Exception as error:  # Ray raises a bare Exception when its start times out.
            fix = "Try again when the machine is less busy, or use --engine local."
            raise SemgraftError(f"Ray did not start: {error}", fix) from None
    return ray


@contextmanager
def environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
