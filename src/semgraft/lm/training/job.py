"""What training and the studies begin with: a model, two corpora, a folder and its slice rules."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.lm.backbones import Backbone
from semgraft.lm.scratch.settings import from_scratch
from semgraft.lm.sentences import Reader, Sentence
from semgraft.lm.settings import Settings, choose_settings
from semgraft.lm.texts import Texts, read_texts
from semgraft.nn.devices import use_device
from semgraft.slices.files import TaggedSlices, naming
from semgraft.slices.relatives import NEWEST_RULES
from semgraft.store.folder import (
    MODEL_FILE,
    RUN_FILE,
    Recipe,
    Run,
    fingerprint,
    open_run,
    read_manifest,
)

TAGGER_FOLDERS = "tagger-layer"


class Job:
    def __init__(
        self,
        lm: str | Path,
        data: tuple[Texts, Texts],
        settings: Settings,
        seed: int,
        limit: int | None,
        threads: int | None,
        device: str,
        format: str | None,
    ) -> None:
        """Bad data fails before the model is loaded, as far as it can."""
        check_seed(seed)
        if from_scratch(lm):
            raise InputError(f"only `lm train` takes --lm {lm}", "Give a pretrained model.")
        if Path(lm, MODEL_FILE).is_file():
            fix = "Give --lm a pretrained model: a name on the Hugging Face hub, or its folder."
            raise InputError("holds a model that semgraft trained", fix, path=lm)
        self.settings, self.seed, self._sources = settings, int(seed), data
        self._train_graphs = read_texts(data[0], format, limit, self.seed)
        self.dev_graphs = list(read_texts(data[1], format))
        self.backbone = Backbone(lm, use_device(device, threads))
        if not self.backbone.linear_output:
            cause = (
                "rescales its logits after the output embedding, so slices cannot be added there"
            )
            raise InputError(cause, "It can score text; to train, choose another model.", path=lm)

    @contextmanager
    def open(
        self, out: str | Path, kind: str, design: dict[str, Any], train: Reader, dev: Reader
    ) -> Iterator[Run]:
        """Read the sentences into `train` and `dev`, and hold the folder."""
        data = {"model": self.backbone.fingerprint}
        self.train, data["train"] = _read(train, self._train_graphs, self._sources[0])
        self.dev, data["dev"] = _read(dev, self.dev_graphs, self._sources[1])
        data |= {"tagged": train.tagged.fingerprint} if train.tagged else {}
        described = {"lm": self.backbone.name} | design | msgspec.to_builtins(self.settings)
        with open_run(out, Recipe(kind, described, self.seed, data)) as self.run:
            yield self.run
            for folder in self.run.path.glob(f"{TAGGER_FOLDERS}*"):
                shutil.rmtree(folder)


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed {seed} is out of range", "Give a --seed of 0 or more.")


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


def settle_rules(
    settings: Settings, out: str | Path, tagged: TaggedSlices | None = None
) -> tuple[Settings, int]:
    """The settings with `slice_rules` filled in, and its value. A new run follows its files."""
    otherwise = min(tagged.rules if tagged else (), default=NEWEST_RULES)
    rules = choose_rules(settings.slice_rules, [rules_of_run(Path(out))], Path(out), otherwise)
    if tagged:
        tagged.warn_unless(rules)
    return choose_settings(settings, None, slice_rules=rules), rules


def rules_of_run(folder: Path) -> int | None:
    """Those of the language model or study in a folder, finished or not, if there is one."""
    for name in (MODEL_FILE, RUN_FILE):
        if (folder / name).is_file():
            return read_manifest(folder / name).recipe.settings.get("slice_rules")
    return None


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
