"""One run of a sweep: train a model, then evaluate it."""

from __future__ import annotations

import hashlib
import logging
import os
import traceback
from contextlib import redirect_stderr
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Struct

from semgraft import datasets
from semgraft.errors import SemgraftError, log
from semgraft.io.text import using_encoding
from semgraft.parsers.training import train_parser
from semgraft.results import evaluations
from semgraft.store.folder import MODEL_FILE
from semgraft.store.settings import Count


class Job(Struct, frozen=True, forbid_unknown_fields=True):
    kind: str
    """A kind of parser, or `lm`."""
    train: str
    dev: str | None = None
    evaluate: tuple[str, ...] = ()
    evaluate_limit: Count | None = None
    name: str = ""
    preset: str | None = None
    seed: int = 0
    epochs: Count | None = None
    limit: Count | None = None
    settings: dict[str, Any] = msgspec.field(default_factory=dict, name="set")
    lm: str = "gpt2"
    slices: str = "none"
    finetune: bool = False
    device: str = "cpu"
    threads: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 1
    encoding: str | None = None
    variant: str = ""
    """Sets apart runs that differ only in device or threads. It is no key of a grid."""

    @property
    def overrides(self) -> dict[str, Any]:
        return self.settings | ({"epochs": self.epochs} if self.epochs else {})

    @property
    def folder(self) -> Path:
        """Named by what is trained, so that it stays the same when the grid grows."""
        data = [datasets.identity(name) for name in (self.train, self.dev) if name]
        model = (self.lm, self.slices, self.finetune) if self.kind == "lm" else self.preset
        traits = [data, model, self.limit, self.overrides]
        traits += filter(None, [self.encoding, self.variant])
        described = msgspec.json.encode(traits, order="sorted")
        digest = hashlib.sha256(described).hexdigest()[:8]
        return Path("runs", f"{self.kind}-{digest}-seed{self.seed}")

    def result_paths(self, out: Path) -> dict[str, Path]:
        folder, names = out / self.folder, self.evaluate or ((self.dev,) if self.dev else ())
        return {data: evaluations.place(folder, data, self.evaluate_limit) for data in names}

    def finished(self, out: Path) -> bool:
        paths = [out / self.folder / MODEL_FILE, *self.result_paths(out).values()]
        return all(path.exists() for path in paths)

    def log_path(self, out: Path) -> Path:
        return out / "logs" / f"{self.folder.name}.log"

    def warnings(self, out: Path) -> list[str]:
        """What its log warns of."""
        path = self.log_path(out)
        lines = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
        return [line.removeprefix("WARNING ") for line in lines if line.startswith("WARNING ")]


def run_job(job: Job, out: Path) -> str:
    """Run a job with its messages in a log file. Returns why it failed, or nothing."""
    path = job.log_path(out)
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8", buffering=1) as stream, redirect_stderr(stream):
        log.addHandler(handler := logging.StreamHandler(stream))
        handler.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
        log.setLevel(logging.INFO)
        log.info("%s, seed %d: started as process %d", job.name, job.seed, os.getpid())
        try:
            with using_encoding(job.encoding):
                _train(job, out / job.folder)
                _evaluate(job, out)
        except SemgraftError as error:
            log.error("%s", error)
            return " ".join(str(error).split())
        except Exception as error:  # Whatever one run does wrong, the others go on.
            traceback.print_exc()
            return f"{type(error).__name__}: {error} (see {path})"
        finally:
            log.removeHandler(handler)
    return ""


def _evaluate(job: Job, out: Path) -> None:
    for data, result in job.result_paths(out).items():
        if not result.exists():
            found = evaluations.evaluate(out / job.folder, data, job.evaluate_limit, job.device)
            evaluations.store(result, found)


def _train(job: Job, folder: Path) -> None:
    if (folder / MODEL_FILE).exists():
        return
    shared = {key: getattr(job, key) for key in ("seed", "limit", "device", "threads")}
    if job.kind == "lm":
        from semgraft import lm

        shared |= {"lm": job.lm, "slices": job.slices, "finetune": job.finetune}
        lm.train(train=job.train, dev=job.dev or "", out=folder, settings=job.overrides, **shared)
    else:
        train_parser(job.kind, job.train, job.dev, folder, job.preset, job.overrides, **shared)
