"""A sweep's TOML file, checked whole before any run starts."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from semgraft import datasets
from semgraft.errors import InputError, log, unknown_name
from semgraft.experiments.sweep.jobs import Job
from semgraft.io.text import ENCODING, open_text, using_encoding
from semgraft.lm.bench import tasks
from semgraft.lm.texts import read_texts
from semgraft.lm.training import settings_for
from semgraft.parsers import KINDS
from semgraft.parsers.training import parser_settings
from semgraft.scoring.pairing import grouped
from semgraft.store.settings import with_epochs

MAX_RUNS = 10_000

_KEYS = [key for key in Job.__struct_encode_fields__ if key not in ("variant", "aliases")]
_LM_KEYS = ("lm", "slices", "finetune")
_NOT_IN_NAMES = ("kind", "name", "seed", "evaluate", "evaluate_limit", "set", "variant")
_HARDWARE = ("device", "threads")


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
        if not points:
            raise InputError("the list for 'run' is empty", "Write at least one [[run]] table.")
        jobs = _named(_by_hardware([_job(point, path.parent) for point in points]))
        check(jobs)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"is not valid TOML: {error}", "Mend that line.", path=path) from None
    except RecursionError:
        raise InputError("nests its lists too deeply", "Use flat lists.", path=path) from None
    except InputError as error:
        if error.path is None:
            error.at(path, _line_of(error.cause, text))
        raise
    distinct = list({msgspec.json.encode(job, order="sorted"): job for job in jobs}.values())
    if len(distinct) < len(jobs):
        log.warning("%s repeats %d of its runs; each runs once", path, len(jobs) - len(distinct))
    return distinct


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
    if merged.get("evaluate") == []:
        log.warning("the list for 'evaluate' is empty, so runs are scored on dev")
    evaluate = _listed(merged.pop("evaluate", []))
    axes = {key: _listed(value) for key, value in merged.items()}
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
        fix = f"Keys: {', '.join(_KEYS)}."
        raise InputError(f"a run is not well formed: {error}", fix) from None
    if job.kind in KINDS and (misplaced := [key for key in _LM_KEYS if key in point]):
        fix = "Move it to a [[run]] of the kind lm. The llm parser takes set.lm."
        raise InputError(f"only language models take '{misplaced[0]}'", fix)

    def located(data: str) -> str:
        command, name = tasks.split(data)
        path = str((beside / name).resolve()) if (beside / name).exists() else name
        return f"{command}:{path}" if command else path

    return replace(
        job,
        encoding=job.encoding or ENCODING.get(),
        train=located(job.train),
        dev=job.dev and located(job.dev),
        evaluate=tuple(map(located, job.evaluate)),
    )


def _by_hardware(jobs: list[Job]) -> list[Job]:
    """A model that is asked for on several devices or thread counts is trained on each."""
    asked = [(job, job.folder, f"{job.device} {job.threads}") for job in jobs]
    last = {folder: hardware for _, folder, hardware in asked}
    return [replace(job, variant="" if own == last[folder] else own) for job, folder, own in asked]


def _named(jobs: list[Job]) -> list[Job]:
    """Add to each job's name, or its kind, whatever sets it apart from others of that name."""
    groups = grouped(jobs, lambda job: job.name or job.kind)
    varying = {name: _varying(group) for name, group in groups.items()}
    named = []
    for job in jobs:
        base, traits = job.name or job.kind, _traits(job).items()
        parts = [f"{key}={value}" for key, value in traits if key in varying[base]]
        named.append(replace(job, name=" ".join([base, *parts])))
    return named


def _traits(job: Job) -> dict[str, Any]:
    keys = {key: v for key, v in msgspec.to_builtins(job).items() if key not in _NOT_IN_NAMES}
    traits = job.settings | keys | job.overrides | {"kind": job.kind}
    return {key: value for key, value in traits.items() if value is not None}


def _varying(jobs: list[Job]) -> set[str]:
    first, *others = map(_traits, jobs)
    keys = {key for other in others for key in first | other if first.get(key) != other.get(key)}
    return keys if any(job.variant for job in jobs) else keys.difference(_HARDWARE)


def check(jobs: list[Job]) -> None:
    """Try every setting and open every data set, which also downloads each one just once."""
    for job in jobs:
        if not 0 <= job.seed < 2**63:
            raise InputError(f"'{job.seed}' is no seed", "Give a whole number, 0 or more.")
    for job in {(job.name, replace(job, seed=0).folder): job for job in jobs}.values():
        if job.kind == "lm":
            if job.dev is None or job.preset is not None:
                cause = "a run of the kind 'lm' needs dev, and takes no preset"
                raise InputError(cause, "Mend its table.")
            settings_for(job.lm, job.slices, job.finetune, job.settings, job.epochs)
        elif job.kind in KINDS:
            parser_settings(job.kind, job.preset, with_epochs(job.settings, job.epochs))
        else:
            raise unknown_name("kind", job.kind, [*KINDS, "lm"])
        for data in filter(tasks.command_of, (job.train, job.dev or "", *job.evaluate)):
            if job.kind != "lm" or data in (job.train, job.dev):
                fix = "List it in an lm run's evaluate."
                raise InputError(f"'{data}' only scores a language model", fix)
        if not job.evaluate and not job.dev:
            log.warning("%s has neither evaluate nor dev, so it is in no table", job.name)
    uses = ((job, data) for job in jobs for data in (job.train, job.dev, *job.evaluate) if data)
    for data, encoding, kind in dict.fromkeys((d, job.encoding, job.kind) for job, d in uses):
        with using_encoding(encoding):
            if tasks.command_of(data):
                tasks.check(data)
            else:
                next(read_texts(data) if kind == "lm" else datasets.stream(data), None)
