"""A frozen model's hidden states, computed once and kept on disk.

There is one SQLite file for each model and layer, and one row for each sentence, keyed by its
tokens. So samples of a corpus share their states, an interrupted pass loses little, and several
runs may fill one cache at once.
"""

from __future__ import annotations

import hashlib
import json
import sqlite3
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from semgraft.datasets.download import cache_folder
from semgraft.errors import InputError, SemgraftError, log
from semgraft.lm.backbones import BATCH_TOKENS, LAST, Backbone
from semgraft.lm.backbones.softmax import Negatives, draw_negatives
from semgraft.nn.batching import in_groups
from semgraft.store.progress import progress

FORMAT_VERSION = 1

_MAPPED_BYTES = 32 << 20
"""Only this much of a file is memory-mapped, so that memory does not grow with the corpus."""
_BESIDE_THE_POINT = ("transformers_version", "_name_or_path")
_NEGATIVE = np.dtype([("word", "<i4"), ("log_chance", "<f2")])

Ids = Sequence[int]


class _Cache:
    """Bytes for each sentence, in one table or several. What is missing or damaged is computed."""

    task: str
    batch_tokens: int

    def __init__(self, backbone: Backbone, tables: Sequence[str], token_bytes: int) -> None:
        config = backbone.network.config.to_diff_dict()
        config = {key: value for key, value in config.items() if key not in _BESIDE_THE_POINT}
        described = [backbone.fingerprint, backbone.start, backbone.window, config]
        model = hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode())
        self.backbone, self.token_bytes = backbone, token_bytes * len(tables)
        self._tables = [_Table(model.hexdigest(), name) for name in tables]

    def fill(self, sentences: Sequence[Ids]) -> None:
        missing = {_key(s): s for s in sentences if s and not all(t.has(s) for t in self._tables)}
        if not missing:
            return
        total, done = sum(map(len, missing.values())), 0
        size, folder = total * self.token_bytes / 1e6, self._tables[0].path.parent
        log.info("caching the %s of %d tokens (%.0f MB) in %s", self.task, total, size, folder)
        with progress(self.task, total) as advance:
            for group in in_groups(sorted(missing.values(), key=len), len, self.batch_tokens):
                self._store(group)
                done += sum(map(len, group))
                advance(done, f"{done:,} tokens")

    def _read(self, ids: Ids) -> bytearray:
        rows = [table.read(ids) for table in self._tables]
        return bytearray().join(filter(None, rows) if all(rows) else self._store([ids])[0])

    @torch.no_grad()
    def _store(self, sentences: Sequence[Ids]) -> list[list[bytes]]:
        rows = self._compute(sentences)
        for number, table in enumerate(self._tables):
            # Other batches round otherwise, and a run that resumes must find what it had read.
            for ids, row in zip(sentences, rows, strict=True):
                row[number] = table.read(ids, warn=False) or row[number]
            table.write(sentences, [row[number] for row in rows])
        return rows

    def _compute(self, sentences: Sequence[Ids]) -> list[list[bytes]]:
        raise NotImplementedError


class StateCache(_Cache):
    """Gives what `Backbone.states` gives, rounded to half precision."""

    task, batch_tokens = "hidden states", BATCH_TOKENS

    def __init__(self, backbone: Backbone, layers: Sequence[int] = (LAST,)) -> None:
        names = ["last" if layer == LAST else f"layer{layer}" for layer in layers]
        super().__init__(backbone, names, 2 * backbone.width)
        self.layers = list(layers)

    def states(self, ids: Ids) -> Tensor:
        """`[layers, tokens, width]`."""
        halves = torch.from_numpy(np.frombuffer(self._read(ids), np.float16))
        states = halves.view(len(self.layers), len(ids), self.backbone.width)
        return states.to(self.backbone.device, torch.float32)

    def _compute(self, sentences: Sequence[Ids]) -> list[list[bytes]]:
        computed = self.backbone.states(sentences, self.layers)
        return [[layer.half().cpu().numpy().tobytes() for layer in states] for states in computed]


class NegativeCache(_Cache):
    """The words that each token competes with in training. See `draw_negatives`."""

    task, batch_tokens = "negative samples", 512

    def __init__(self, backbone: Backbone, count: int) -> None:
        super().__init__(backbone, [f"rivals{count}"], (1 + count) * _NEGATIVE.itemsize)
        self._states, self._count = StateCache(backbone), count

    def negatives(self, ids: Ids) -> Negatives:
        found = np.frombuffer(self._read(ids), _NEGATIVE).reshape(len(ids), -1)
        fields = found["word"].astype(np.int64), found["log_chance"].astype(np.float32)
        return Negatives(*(torch.from_numpy(field).to(self.backbone.device) for field in fields))

    def _compute(self, sentences: Sequence[Ids]) -> list[list[bytes]]:
        states = torch.cat([self._states.states(ids)[0] for ids in sentences])
        targets = torch.tensor([token for ids in sentences for token in ids])
        seeds = [np.random.default_rng(list(_key(ids))).random(len(ids)) for ids in sentences]
        offsets = torch.from_numpy(np.concatenate(seeds)).float()
        drawn = draw_negatives(self.backbone.output, states, targets, offsets, self._count)
        found = np.empty(drawn.words.shape, _NEGATIVE)
        found["word"], found["log_chance"] = drawn.words.numpy(), drawn.log_chances.numpy()
        ends = np.cumsum([len(ids) for ids in sentences])[:-1]
        return [[part.tobytes()] for part in np.split(found, ends)]


class _Table:
    def __init__(self, model: str, name: str) -> None:
        self.path = cache_folder() / "states" / model[:20] / f"{name}.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        about = f"{FORMAT_VERSION} {model} {name}"
        with self._guard(), sqlite3.connect(self.path, 600, check_same_thread=False) as self._db:
            weakref.finalize(self, self._db.close)
            self._db.executescript(
                f"PRAGMA page_size=16384; PRAGMA synchronous=OFF; PRAGMA mmap_size={_MAPPED_BYTES};"
                "CREATE TABLE IF NOT EXISTS about (id INTEGER PRIMARY KEY, what TEXT);"
                "CREATE TABLE IF NOT EXISTS states (key BLOB PRIMARY KEY, crc INTEGER, data BLOB);"
            )
            self._db.execute("INSERT OR IGNORE INTO about VALUES (0, ?)", (about,))
            stored = self._db.execute("SELECT what FROM about").fetchone()[0]
        if stored != about:
            cause = "this cache is stale: another model, layer or release wrote it"
            raise InputError(cause, "Delete the file; it is computed again.", path=self.path)

    def has(self, ids: Ids) -> bool:
        return self._row("1", ids) is not None

    def _row(self, columns: str, ids: Ids) -> Any:
        with self._guard():
            query = f"SELECT {columns} FROM states WHERE key = ?"
            return self._db.execute(query, (_key(ids),)).fetchone()

    def read(self, ids: Ids, warn: bool = True) -> bytes | None:
        if (row := self._row("crc, data", ids)) is None:
            return None
        if not isinstance(row[1], bytes) or zlib.crc32(row[1]) != row[0]:
            if warn:
                log.warning("%s: a sentence's states are damaged, and computed again", self.path)
            return None
        return row[1]

    def write(self, sentences: Sequence[Ids], states: Sequence[bytes]) -> None:
        rows = [(_key(i), zlib.crc32(s), s) for i, s in zip(sentences, states, strict=True)]
        with self._guard(), self._db:
            self._db.executemany("INSERT OR REPLACE INTO states VALUES (?, ?, ?)", rows)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            fix = "Free some space, set SEMGRAFT_CACHE to another folder, or delete the file."
            cause = f"the cache cannot be used ({error})"
            raise SemgraftError(cause, fix, path=self.path) from None
        except sqlite3.DatabaseError as error:
            fix = "Delete the file; it is computed again."
            raise InputError(f"the cache is damaged ({error})", fix, path=self.path) from None


def _key(ids: Ids) -> bytes:
    return hashlib.blake2b(np.asarray(ids, "<i4").tobytes(), digest_size=16).digest()
