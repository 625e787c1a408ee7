"""What training and the studies begin with: a model, two corpora, a folder and its slice rules."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.lm.backbones import Backbone
from semgraft.lm.sentences import Reader, Sentence
from semgraft.lm.settings import Settings, from_scratch
from semgraft.lm.texts import Texts, read_texts
from semgraft.nn.devices import use_device
from semgraft.parsers.loading import model_folder
from semgraft.slices.files import TaggedSlices, naming
from semgraft.slices.relatives import NEWEST_RULES
from semgraft.store.folder import (
    MODEL_FILE,
    Recipe,
    Run,
    fingerprint,
    open_run,
    stored_recipe,
)

TAGGER_FOLDERS = "tagger-layer"


@dataclass
class Request:
    """The arguments that `train`, `probe` and `noise` share."""

    lm: str | Path
    train: Texts
    dev: Texts
    out: str | Path
    seed: int
    limit: int | None
    threads: int | None
    device: str
    format: str | None

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**63:
            raise InputError(f"the seed {self.seed} is out of range", "Give a --seed of 0 or more.")
        self.seed = int(self.seed)


class Job:
    """A request for a pretrained model. Bad data fails before that is loaded, as far as it can."""

    def __init__(self, asked: Request, settings: Settings, tagged: TaggedSlices | None) -> None:
        lm, out = asked.lm, Path(asked.out)
        if from_scratch(lm):
            raise InputError(f"only `lm train` takes --lm {lm}", "Give a pretrained model.")
        if (model_folder(lm) / MODEL_FILE).is_file():
            fix = "Give --lm a pretrained model: a name on the Hugging Face hub, or its folder."
            raise InputError("holds a model that semgraft trained", fix, path=lm)
        of_files = min(tagged.rules if tagged else (), default=NEWEST_RULES)
        self.rules = choose_rules(settings.slice_rules, [rules_of_run(out)], out, of_files)
        if tagged:
            tagged.warn_unless(self.rules)
        self._asked, self.seed, self.tagged = asked, asked.seed, tagged
        self.settings = replace(settings, slice_rules=self.rules)
        self._train_graphs = read_texts(asked.train, asked.format, asked.limit, asked.seed)
        self.dev_graphs = list(read_texts(asked.dev, asked.format))
        self.backbone = Backbone(lm, use_device(asked.device, asked.threads))
        if not self.backbone.linear_output:
            cause = "rescales its logits after the output embedding, where slices are added"
            raise InputError(cause, "It can score text; to train, choose another model.", path=lm)

    def reader(self, gold: bool, labels: dict[str, int] | None, learns: bool = False) -> Reader:
        return Reader(self.backbone.tokenizer, gold, labels, self.tagged, learns, self.rules)

    @contextmanager
    def open(self, kind: str, design: dict[str, Any], train: Reader, dev: Reader) -> Iterator[Run]:
        """Read the sentences into `train` and `dev`, and hold the folder."""
        data = {"model": self.backbone.fingerprint}
        self.train, data["train"] = _read(train, self._train_graphs, self._asked.train)
        self.dev, data["dev"] = _read(dev, self.dev_graphs, self._asked.dev)
        data |= {"tagged": self.tagged.fingerprint} if self.tagged else {}
        described = {"lm": self.backbone.name} | design | msgspec.to_builtins(self.settings)
        with open_run(self._asked.out, Recipe(kind, described, self.seed, data)) as self.run:
            yield self.run
            for folder in self.run.path.glob(f"{TAGGER_FOLDERS}*"):
                shutil.rmtree(folder)


def _read(reader: Reader, graphs: Iterable[Graph], source: Texts) -> tuple[list[Sentence], str]:
    """The sentences that have tokens, and the fingerprint of all the graphs, in one pass."""
    sentences = []

    def noted() -> Iterator[Graph]:
        for graph, _, sentence in reader.read(graphs, source):
            if sentence.ids:
                sentences.append(sentence)
            yield graph

    with naming(source):
        digest = fingerprint(noted())
        if not sentences:
            raise InputError("the data holds no text", "Give at least one sentence.")
    return sentences, digest


def rules_of_run(folder: Path) -> int | None:
    """Those of the language model or study in a folder, finished or not, if there is one."""
    recipe = stored_recipe(folder)
    return recipe.settings.get("slice_rules") if recipe else None


def choose_rules(
    asked: int | None, stored: Iterable[int | None], folder: Path, otherwise: int = NEWEST_RULES
) -> int:
    """The version that is asked for, or else that of the folder's runs. They must all agree."""
    found = [rules for rules in stored if rules is not None]
    chosen = asked or (found[0] if found else otherwise)
    for rules in found:
        if rules != chosen:
            cause = f"holds a run with other settings (slice_rules is {rules}, not {chosen})"
            raise InputError(cause, "Choose another --out, or repeat its settings.", path=folder)
    if found and not asked and chosen != NEWEST_RULES:
        log.info("%s keeps version %s of the slice rules", folder, chosen)
    return chosen
