"""A sweep's TOML file, checked whole before any run starts."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from semgraft import datasets
from semgraft.errors import InputError, unknown_name
from semgraft.experiments.sweep.jobs import Job
from semgraft.io.text import ENCODING, open_text
from semgraft.parsers import KINDS
from semgraft.parsers.training import parser_settings

MAX_RUNS = 10_000

_KEYS = list(Job.__struct_encode_fields__)
_LM_KEYS = ("lm", "slices", "finetune")
_NOT_IN_NAMES = ("kind", "name", "seed", "evaluate", "evaluate_limit", "device", "threads")


def read_grid(path: Path) -> list[Job]:
    """Each `[[run]]` table is a grid over its lists. Keys above the tables apply to all."""
    # Text pasted from a page brings its code fences and no-break spaces along.
    lines = ("" if line.startswith("```") else line for _, line in open_text(path))
    text = "\n".join(lines).replace("\u00a0", " ")
    try:
        shared = tomllib.loads(text)
        tables = shared.pop("run", [{}])
        tables = tables if isinstance(tables, list) else [tables]
        _check_keys(shared, [*_KEYS, "run"])
        points = [point for table in tables for point in _points(shared, table)]
        jobs = _named([_job(point, path.parent) for point in points])
        check(jobs)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"is not valid TOML: {error}", "Mend that line.", path=path) from None
    except RecursionError:
        raise InputError("nests its lists too deeply", "Use flat lists.", path=path) from None
    except InputError as error:
        if error.path is None:
            error.at(path, _line_of(error.cause, text))
        raise
    return list({job.folder: job for job in jobs}.values())


def _line_of(cause: str, text: str) -> int | None:
    quoted = re.findall(r"'([^']+)'", cause)
    word = re.compile(rf"(?<![\w-]){re.escape(quoted[-1])}(?![\w-])") if quoted else None
    lines = enumerate(text.split("\n"), 1)
    return next((at for at, line in lines if word and word.search(line.partition("#")[0])), None)


def _check_keys(table: Any, known: list[str]) -> None:
    if not isinstance(table, dict) or not isinstance(table.get("set", {}), dict):
        raise InputError("`run` and `set` are tables", "Write [[run]], and set.KEY = VALUE.")
    for key in table:
        if key not in known:
            raise unknown_name("key", key, known)


def _points(shared: dict[str, Any], table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    _check_keys(table, _KEYS)
    merged, settings = shared | table, shared.get("set", {}) | table.get("set", {})
    merged.pop("set", None)
    evaluate = _listed(merged.pop("evaluate", []))
    axes = {key: _listed(value) for key, value in [*merged.items()]}
    setting_axes = {key: _listed(value) for key, value in settings.items()}
    for key, axis in (axes | setting_axes).items():
        if not axis:
            raise InputError(f"the list for '{key}' is empty", "Give it at least one value.")
    for count, values in enumerate(product(*axes.values(), *setting_axes.values())):
        if count == MAX_RUNS:
            raise InputError(f"a grid has over {MAX_RUNS:,} runs", "Shorten its lists.")
        chosen = dict(zip(setting_axes, values[len(axes) :], strict=True))
        yield dict(zip(axes, values, strict=False)) | {"evaluate": evaluate, "set": chosen}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _job(point: dict[str, Any], beside: Path) -> Job:
    try:
        job = msgspec.convert(point, Job)
    except msgspec.ValidationError as error:
        raise InputError(
            f"a run is not well formed: {error}", f"Keys: {', '.join(_KEYS)}."
        ) from None
    if job.kind in KINDS and (misplaced := [key for key in _LM_KEYS if key in point]):
        fix = "Move it to a [[run]] of the kind lm. The llm parser takes set.lm."
        raise InputError(f"only language models take '{misplaced[0]}'", fix)

    def located(data: str) -> str:
        return str((beside / data).resolve()) if (beside / data).exists() else data

    return replace(
        job,
        encoding=job.encoding or ENCODING.get(),
        train=located(job.train),
        dev=job.dev and located(job.dev),
        evaluate=tuple(map(located, job.evaluate)),
    )


def _named(jobs: list[Job]) -> list[Job]:
    """Add to each job's name, or its kind, whatever sets it apart from others of that name."""

    def traits(job: Job) -> dict[str, Any]:
        found = {k: v for k, v in msgspec.to_builtins(job).items() if k not in _NOT_IN_NAMES}
        return {**found.pop("set"), **found}

    groups: dict[str, list[dict[str, Any]]] = {}
    for job in jobs:
        groups.setdefault(job.name or job.kind, []).append(traits(job) | {"kind": job.kind})
    named = []
    for job in jobs:
        base, own = job.name or job.kind, traits(job) | {"kind": job.kind}
        varying = [k for k, v in own.items() if any(other.get(k) != v for other in groups[base])]
        parts = [f"{key}={own[key]}" for key in varying if own[key] is not None]
        named.append(replace(job, name=" ".join([base, *parts])))
    return named


def check(jobs: list[Job]) -> None:
    """Try every setting and open every data set, which also downloads each one just once."""
    for job in jobs:
        if job.kind == "lm":
            _check_language_model(job)
        elif job.kind in KINDS:
            parser_settings(job.kind, job.preset, job.overrides)
        else:
            raise unknown_name("kind", job.kind, [*KINDS, "lm"])
        if job.seed < 0:
            raise InputError(f"'{job.seed}' is no seed", "Give a whole number, 0 or more.")
    for data in dict.fromkeys(d for job in jobs for d in (job.train, job.dev, *job.evaluate) if d):
        next(datasets.stream(data), None)


def _check_language_model(job: Job) -> None:
    from semgraft.lm.settings import Mode, choose_settings

    if job.slices not in get_args(Mode):
        raise unknown_name("kind of slices", job.slices, list(get_args(Mode)))
    if job.dev is None or job.preset is not None:
        raise InputError("a run of the kind 'lm' needs dev, and takes no preset", "Mend its table.")
    choose_settings(job.settings, job.epochs, job.finetune)
