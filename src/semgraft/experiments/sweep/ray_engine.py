"""Runs as Ray tasks. On a cluster, every machine must see `--out` and the data at the same path."""

from __future__ import annotations

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from semgraft.errors import InputError, SemgraftError, require_extra
from semgraft.experiments.sweep.jobs import Job, run_job
from semgraft.experiments.sweep.local_engine import TRIES

_REAL_HOME = "SEMGRAFT_REAL_HOME"


def run(
    jobs: Sequence[Job], out: Path, workers: int, address: str | None
) -> Iterator[tuple[Job, str]]:
    """Each job as it ends, with the cause of its failure or nothing."""
    cores = workers * max(job.threads for job in jobs)
    with _cluster(address) if address else local_instance(cores, jobs) as ray:
        task = ray.remote(max_retries=TRIES - 1, max_calls=1)(_task)
        pending = {
            task.options(num_cpus=job.threads, num_gpus=int(job.device.startswith("cuda"))).remote(
                msgspec.json.encode(job), str(out)
            ): job
            for job in jobs
        }
        while pending:
            (ended,), _ = ray.wait(list(pending))
            try:
                failure = ray.get(ended)
            except ray.exceptions.RayError as error:
                failure = f"Ray could not run it: {' '.join(str(error).split())[-200:]}"
            yield pending.pop(ended), failure


def _task(job: bytes, out: str) -> str:
    if home := os.environ.get(_REAL_HOME):
        os.environ["HOME"] = home
    return run_job(msgspec.json.decode(job, type=Job), Path(out))


@contextmanager
def local_instance(cores: int, jobs: Sequence[Job] = ()) -> Iterator[Any]:
    """A Ray on this machine that listens on loopback and contacts no other host.

    Even with usage statistics off, Ray asks cloud metadata addresses where it runs, unless it
    finds a cluster file in the home folder. So it starts in a home of its own that has one.
    """
    require_extra("ray", "ray")
    with tempfile.TemporaryDirectory() as home:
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
        gpus = None if any(job.device.startswith("cuda") for job in jobs) else 0
        with _environment(private):
            import ray

            # Ray reads this switch once, and the caller may have imported it already.
            ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
            try:
                ray.init(
                    "local",
                    num_cpus=cores,
                    num_gpus=gpus,
                    include_dashboard=False,
                    object_store_memory=100 << 20,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
            except Exception as error:  # Ray raises a bare Exception when its start times out.
                fix = "Try again when the machine is less busy, or use --engine local."
                raise SemgraftError(f"Ray did not start: {error}", fix) from None
        try:
            yield ray
        finally:
            ray.shutdown()


@contextmanager
def _cluster(address: str) -> Iterator[Any]:
    require_extra("ray", "ray")
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        fix = "Check the address, or leave it out to start Ray on this machine."
        raise InputError(f"no Ray answers here ({error})", fix, path=address) from None
    try:
        yield ray
    finally:
        ray.shutdown()


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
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
