"""A run's folder, from the first step of training to the finished model.

`run.json` says what is being trained. `model.json` repeats that, lists the model's files with
their checksums, and is renamed into place last: a folder without it is not a model.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.files import DRAFTS, sha256, write_file, write_json
from semgraft.store import migrations

FORMAT_VERSION = 3
"""`migrations` says how the versions differ."""

RUN_FILE = "run.json"
MODEL_FILE = "model.json"
CHECKPOINT_FILE = "checkpoint.safetensors"
METRICS_FILE = "metrics.jsonl"
_LOCK_FILE = ".lock"
_RETRAIN = "Restore the folder from a copy, or train again into a new folder."

Stored = TypeVar("Stored")


class Recipe(msgspec.Struct, frozen=True):
    """Everything that decides what a run produces."""

    kind: str
    settings: dict[str, Any]
    seed: int
    data: dict[str, str]
    """A fingerprint for each of the run's data sets."""


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    recipe: Recipe
    packages: dict[str, str] = {}
    files: dict[str, str] = {}
    summary: dict[str, Any] = {}
    """What training found: dev scores, time taken, counts."""


class _Version(msgspec.Struct):
    format_version: int


def fingerprint(graphs: Iterable[Graph]) -> str:
    """Hash what graphs say, so that the same data saved another way hashes the same."""
    digest = hashlib.sha256()
    for graph in graphs:
        digest.update(msgspec.json.encode((graph.text, graph.nodes, graph.edges, graph.tops)))
    return digest.hexdigest()


def read_versioned(path: Path, schema: type[Stored], newest: int, fix: str) -> Stored:
    """JSON with a `format_version` of at most `newest`. `fix` says what to do if it is damaged."""
    try:
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_Version).format_version) > newest:
            cause = f"has format version {version}, and this semgraft reads up to {newest}"
            raise InputError(cause, "Upgrade semgraft.", path=path)
        return msgspec.json.decode(content, type=schema)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"is damaged ({error})", fix, path=path) from None


def read_manifest(path: Path) -> Manifest:
    manifest = read_versioned(path, Manifest, FORMAT_VERSION, _RETRAIN)
    recipe = manifest.recipe
    settings = migrations.recipe_settings(recipe.kind, recipe.settings, manifest.format_version)
    return replace(manifest, recipe=replace(recipe, settings=settings))


class StoredModel:
    """A finished model's folder. Files are checked against their checksums as they are read."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not (self.path / MODEL_FILE).is_file():
            if (self.path / RUN_FILE).is_file():
                fix = "Run the same training command again to resume it."
                raise InputError("training here has not finished", fix, path=path)
            cause = f"holds no {MODEL_FILE}" if self.path.is_dir() else "no such model folder"
            raise InputError(cause, "Give the folder that training had as --out.", path=path)
        self.manifest = read_manifest(self.path / MODEL_FILE)
        self.recipe = self.manifest.recipe

    def file(self, name: str) -> Path:
        path = self.path / name
        if not path.is_file():
            raise InputError("is missing from the model", _RETRAIN, path=path)
        if sha256(path) != self.manifest.files.get(name):
            raise InputError("is damaged: its checksum has changed", _RETRAIN, path=path)
        return path

    def json(self, name: str, schema: type[Stored]) -> Stored:
        try:
            return msgspec.json.decode(self.file(name).read_bytes(), type=schema)
        except msgspec.DecodeError as error:
            raise InputError(f"is damaged ({error})", _RETRAIN, path=self.path / name) from None

    def settings(self, schema: type[Stored]) -> Stored:
        try:
            return msgspec.convert(self.recipe.settings, schema)
        except msgspec.ValidationError as error:
            path = self.path / MODEL_FILE
            raise InputError(f"is damaged ({error})", _RETRAIN, path=path) from None

    def metrics(self) -> list[dict[str, float]]:
        """The training curves: one record for each logged stretch of training."""
        if METRICS_FILE not in self.manifest.files:
            return []
        decoder = msgspec.json.Decoder(dict[str, Any])
        return decoder.decode_lines(self.file(METRICS_FILE).read_bytes())


class Run:
    """A folder that this process holds for training. See `open_run`."""

    def __init__(self, path: Path, recipe: Recipe) -> None:
        self.path, self.recipe = path, recipe
        self.checkpoint = path / CHECKPOINT_FILE

    @property
    def finished(self) -> bool:
        return (self.path / MODEL_FILE).exists()

    def write_metrics(self, records: list[dict[str, float]]) -> None:
        # Counts come back from a checkpoint as floats; a resumed run must write the same bytes.
        plain = [{k: int(v) if v % 1 == 0 else v for k, v in each.items()} for each in records]
        write_file(self.path / METRICS_FILE, msgspec.json.Encoder().encode_lines(plain))

    def finish(self, files: Mapping[str, bytes], summary: Mapping[str, Any]) -> None:
        """Store the model's files, and only then mark the folder as a model."""
        for name, content in files.items():
            write_file(self.path / name, content)
        names = [*files, *([METRICS_FILE] if (self.path / METRICS_FILE).exists() else [])]
        checksums = {name: sha256(self.path / name) for name in names}
        manifest = Manifest(FORMAT_VERSION, self.recipe, _packages(), checksums, dict(summary))
        write_json(self.path / MODEL_FILE, manifest)
        self.checkpoint.unlink(missing_ok=True)
        (self.path / RUN_FILE).unlink(missing_ok=True)


@contextmanager
def open_run(out: str | Path, recipe: Recipe) -> Iterator[Run]:
    """Hold `out` for one recipe: a new run, one to resume, or one that is already `finished`."""
    from filelock import FileLock, Timeout

    path = Path(out)
    recipe = msgspec.json.decode(msgspec.json.encode(recipe), type=Recipe)
    _refuse_other_use(path, recipe)
    run = Run(path, recipe)
    if run.finished:
        yield run
        return
    lock = FileLock(path / _LOCK_FILE, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        fix = "Wait for it to end, or choose another --out."
        raise InputError("another run is using this folder", fix, path=path) from None
    except OSError as error:
        cause = f"cannot be written: {(error.strerror or str(error)).lower()}"
        raise InputError(cause, "Choose another --out.", path=path) from None
    try:
        _refuse_other_use(path, recipe)
    except InputError:
        lock.release()
        raise
    try:
        for leftover in path.glob(DRAFTS):
            leftover.unlink()
        if not run.finished:
            write_json(path / RUN_FILE, Manifest(FORMAT_VERSION, recipe))
        yield run
    except InputError:
        # Nothing was learned, so the folder is free for the mended command.
        if not run.checkpoint.exists():
            (path / RUN_FILE).unlink(missing_ok=True)
        raise
    finally:
        lock.release()
        if run.finished:
            (path / _LOCK_FILE).unlink(missing_ok=True)


def stored_recipe(folder: str | Path) -> Recipe | None:
    """That of the run in a folder, finished or not, if there is one."""
    for name in (MODEL_FILE, RUN_FILE):
        if (path := Path(folder, name)).is_file():
            return read_manifest(path).recipe
    return None


def holds(out: str | Path, recipe: Recipe) -> bool:
    """Whether a folder holds a run of this recipe, finished or not."""
    stored = stored_recipe(out)
    return stored is not None and not _differences(stored, recipe)


def _refuse_other_use(path: Path, recipe: Recipe) -> None:
    if stored := stored_recipe(path):
        if changes := _differences(stored, recipe):
            cause = f"holds a run with other settings ({'; '.join(changes)})"
            raise InputError(cause, "Choose another --out, or repeat its settings.", path=path)
        return
    if path.is_file() or any(not entry.name.startswith(".") for entry in path.glob("*")):
        fix = "Choose a new or empty folder for --out."
        raise InputError("already exists and is not a semgraft run", fix, path=path)


def _differences(stored: Recipe, asked: Recipe) -> list[str]:
    if stored.kind != asked.kind:
        return [f"it is {stored.kind}, not {asked.kind}"]
    there, here = ({"seed": side.seed, **side.settings} for side in (stored, asked))
    # A setting that a later release added has no stored value to disagree with.
    changes = [
        f"{key} is {value}, not {here.get(key)}"
        for key, value in there.items()
        if here.get(key) != value
    ]
    splits = sorted(stored.data.keys() | asked.data.keys())
    return changes + [
        f"other {split} data" for split in splits if stored.data.get(split) != asked.data.get(split)
    ]


def _packages() -> dict[str, str]:
    from importlib.metadata import distributions

    names = "semgraft", "torch", "transformers", "numpy"
    return {name: found.version for name in names for found in [*distributions(name=name)][:1]}
