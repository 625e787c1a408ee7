"""A frozen model's hidden states, computed once and kept on disk.

There is one SQLite file for each model and layer, and one row for each sentence, keyed by its
tokens. So samples of a corpus share their states, an interrupted pass loses little, and several
runs may fill one cache at once.
"""

from __future__ import annotations

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from semgraft.datasets.download import cache_folder
from semgraft.errors import InputError, SemgraftError, log
from semgraft.lm.backbone import BATCH_TOKENS, LAST, Backbone, in_groups
from semgraft.lm.softmax import Rivals, draw_rivals
from semgraft.runs.progress import progress

FORMAT_VERSION = 1

_MAPPED_BYTES = 32 << 20
"""Only this much of a file is memory-mapped, so that memory does not grow with the corpus."""
_BESIDE_THE_POINT = ("transformers_version", "_name_or_path")
_RIVAL = np.dtype([("word", "<i4"), ("log_chance", "<f2")])
_RIVAL_TOKENS = 512

Ids = Sequence[int]


class StateCache:
    """Gives what `Backbone.states` gives, rounded to half precision."""

    def __init__(self, backbone: Backbone, layers: Sequence[int] = (LAST,)) -> None:
        self.backbone, self.layers = backbone, list(layers)
        config = backbone.network.config.to_diff_dict()
        config = {key: value for key, value in config.items() if key not in _BESIDE_THE_POINT}
        described = [backbone.fingerprint, backbone.start, backbone.window, config]
        model = hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode())
        self.model = model.hexdigest()
        names = ["last" if layer == LAST else f"layer{layer}" for layer in layers]
        self._files = [_Table(self.model, name) for name in names]

    def fill(self, sentences: Sequence[Ids]) -> None:
        """Compute the states that are not there yet."""
        missing = [
            ids for ids in sentences if ids and not all(file.has(ids) for file in self._files)
        ]
        missing = sorted({_key(ids): ids for ids in missing}.values(), key=len)
        total, done = sum(map(len, missing)), 0
        if not missing:
            return
        size = total * self.backbone.width * 2 * len(self.layers) / 1e6
        folder = self._files[0].path.parent
        log.info("caching the states of %d tokens (%.0f MB) in %s", total, size, folder)
        with progress("hidden states", total) as advance:
            for group in in_groups(missing, len, BATCH_TOKENS):
                self._compute(group)
                done += sum(map(len, group))
                advance(done, f"{done:,} tokens")

    def states(self, ids: Ids) -> Tensor:
        """`[layers, tokens, width]`."""
        rows = [file.read(ids) if ids else b"" for file in self._files]
        if None in rows:
            rows = list(self._compute([ids])[0])
        halves = np.frombuffer(bytearray().join(row or b"" for row in rows), np.float16)
        states = torch.from_numpy(halves).view(len(rows), len(ids), self.backbone.width)
        return states.to(self.backbone.device, torch.float32)

    def _compute(self, sentences: Sequence[Ids]) -> list[list[bytes]]:
        with torch.no_grad():
            computed = self.backbone.states(sentences, self.layers)
        rows = [[layer.half().cpu().numpy().tobytes() for layer in states] for states in computed]
        for number, file in enumerate(self._files):
            file.write(sentences, [row[number] for row in rows])
        return rows


class RivalCache:
    """The words that each token competes with in training. See `draw_rivals`."""

    def __init__(self, backbone: Backbone, count: int) -> None:
        self._states, self._count = StateCache(backbone), count
        self._file = _Table(self._states.model, f"rivals{count}")

    def fill(self, sentences: Sequence[Ids]) -> None:
        missing = list({_key(ids): ids for ids in sentences if not self._file.has(ids)}.values())
        self._states.fill(missing)
        with progress("rival words", sum(map(len, missing))) as advance:
            done = 0
            for group in in_groups(missing, len, _RIVAL_TOKENS):
                self._compute(group)
                done += sum(map(len, group))
                advance(done, f"{done:,} tokens")

    def rivals(self, ids: Ids) -> Rivals:
        row = self._file.read(ids) or self._compute([ids])[0]
        found = np.frombuffer(row, _RIVAL).reshape(len(ids), -1)
        words, chances = found["word"].astype(np.int64), found["log_chance"].astype(np.float32)
        device = self._states.backbone.device
        return Rivals(torch.from_numpy(words).to(device), torch.from_numpy(chances).to(device))

    def _compute(self, sentences: Sequence[Ids]) -> list[bytes]:
        backbone = self._states.backbone
        states = torch.cat([self._states.states(ids)[0] for ids in sentences])
        targets = torch.tensor([token for ids in sentences for token in ids])
        seeds = [np.random.default_rng(list(_key(ids))).random(len(ids)) for ids in sentences]
        offsets = torch.from_numpy(np.concatenate(seeds)).float()
        with torch.no_grad():
            drawn = draw_rivals(backbone.output, states, targets, offsets, self._count)
        found = np.empty(drawn.words.shape, _RIVAL)
        found["word"], found["log_chance"] = drawn.words.numpy(), drawn.log_chances.numpy()
        ends = np.cumsum([len(ids) for ids in sentences])[:-1]
        rows = [part.tobytes() for part in np.split(found, ends)]
        self._file.write(sentences, rows)
        return rows


class _Table:
    def __init__(self, model: str, name: str) -> None:
        self.path = cache_folder() / "states" / model[:20] / f"{name}.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        about = f"{FORMAT_VERSION} {model} {name}"
        with self._guard(), sqlite3.connect(self.path, 600, check_same_thread=False) as self._db:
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

    def __del__(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()

    def has(self, ids: Ids) -> bool:
        with self._guard():
            query = "SELECT 1 FROM states WHERE key = ?"
            return self._db.execute(query, (_key(ids),)).fetchone() is not None

    def read(self, ids: Ids) -> bytes | None:
        with self._guard():
            query = "SELECT crc, data FROM states WHERE key = ?"
            row = self._db.execute(query, (_key(ids),)).fetchone()
        if row is None:
            return None
        if not isinstance(row[1], bytes) or zlib.crc32(row[1]) != row[0]:
            log.warning("%s: a sentence's states are damaged, and are computed again", self.path)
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
            raise SemgraftError(
                f"the cache cannot be used ({error})", fix, path=self.path
            ) from None
        except sqlite3.DatabaseError as error:
            fix = "Delete the file; it is computed again."
            raise InputError(f"the cache is damaged ({error})", fix, path=self.path) from None


def _key(ids: Ids) -> bytes:
    return hashlib.blake2b(np.asarray(ids, "<i4").tobytes(), digest_size=16).digest()
