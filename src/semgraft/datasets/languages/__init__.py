"""Small invented languages, each with a training set and a harder generalisation set."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from pathlib import Path

from semgraft import formats
from semgraft.datasets.languages.plans import PRESETS, Plan, Planner, Switches
from semgraft.datasets.languages.sentences import Speaker, Vocabulary
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.files import write_new
from semgraft.io.text import from_bytes
from semgraft.store.settings import resolve

__all__ = ["Switches", "language"]

SPLITS = ("train", "dev", "gen")

_TRIES_FOR_A_ROW = 50


def language(
    preset: str | None = None,
    *,
    seed: int = 0,
    out: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
) -> dict[str, list[Graph]]:
    """Invent a small language. Returns its `train`, `dev` and `gen` sets, which share no sentence.

    Args:
        preset: A named set of switches, such as `particles` or `serial`.
        seed: Chooses the words and the sentences.
        out: A folder in which to write `train.tsv`, `dev.tsv` and `gen.tsv`.
        settings: Values for the fields of `Switches`, in place of the preset's.

    Example:
        >>> splits = language("serial", settings={"rows": 20, "category_rows": 1})
        >>> len(splits["train"]), [graph.category for graph in splits["gen"]]
        (20, ['deep_complements', 'modified_subject', 'deep_cross_serial'])
    """
    switches = resolve(Switches, settings or {}, {"default": {}, **PRESETS}, preset)
    switches.check()
    files = _write_splits(switches, seed)
    if out is not None:
        write_new(Path(out), {f"{split}.tsv": content for split, content in files.items()})
    return {split: list(_read(files[split], split, switches)) for split in SPLITS}


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    """A preset's language with seed 0, which is named like `lang-serial`."""
    switches = resolve(Switches, {}, PRESETS, corpus.removeprefix("lang-"))
    return _read(_write_splits(switches, 0)[split], f"{corpus}:{split}", switches)


def _read(content: bytes, name: str, switches: Switches) -> Iterator[Graph]:
    """Graphs come through their notation, so that they tell no more than a file would."""
    return formats.read(from_bytes(content, name, "utf-8"), switches.notation)


def _write_splits(switches: Switches, seed: int) -> dict[str, bytes]:
    rng = random.Random(seed)
    planner = Planner(switches, rng)
    speaker = Speaker(switches, Vocabulary(rng, switches.glossed), rng)
    said: set[str] = set()

    def rows(plan: Plan, category: str, count: int) -> bytes:
        found: list[str] = []
        for _ in range(count * _TRIES_FOR_A_ROW):
            if (graph := speaker.say(plan())).text not in said:
                said.add(graph.text)
                found.append(f"{graph.text}\t{graph.to(switches.notation)}\t{category}\n")
            if len(found) == count:
                return "".join(found).encode()
        raise InputError(f"the language has too few sentences of {category}", "Ask for fewer rows.")

    train = rows(planner.training, "in_distribution", switches.rows)
    dev = rows(planner.training, "in_distribution", max(1, switches.rows // 10))
    gen = (rows(plan, name, switches.category_rows) for name, plan in planner.categories.items())
    return {"train": train, "dev": dev, "gen": b"".join(gen)}
