"""`reproduce slices`: the graph-slice paper on open data. A second call goes on from the first."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from semgraft import datasets
from semgraft import lm as models
from semgraft.errors import InputError, log, unknown_name
from semgraft.experiments.slices import report
from semgraft.experiments.slices.report import RESULTS_FILE, Plan, Results, read_results
from semgraft.io.files import write_file
from semgraft.lm.perplexity import sentence_losses
from semgraft.lm.settings import choose_settings
from semgraft.lm.training.job import choose_rules, rules_of_run
from semgraft.nn.devices import use_device
from semgraft.slices import Density, Tokenizer, sliced
from semgraft.store.folder import fingerprint
from semgraft.store.settings import several

__all__ = ["reproduce"]

_CORPORA = ("wescience", "ewt")
_PARTS = ("paper", "marginal")
_OWN = "own"
_SPLITS = ("train", "dev", "test")
_QUICK_SENTENCES = {"train": 300, "dev": 60, "test": 80}
_QUICK_SETTINGS = {"batch_size": 8, "tagger_epochs": 3}
_DEV_SENTENCES = 600
_STOPPING_SENTENCES = 150
"""About this many of them, evenly spread, choose a language model's epoch."""
_PROBE_SENTENCES = 2000
"""Every layer's states of a whole corpus would fill gigabytes."""
_PROBE_EPOCHS = 3


def reproduce(
    out: str | Path,
    *,
    quick: bool = False,
    only: str | Iterable[str] = (),
    lm: str | Path = "gpt2",
    corpus: tuple[datasets.Data, datasets.Data, datasets.Data] | None = None,
    limit: int | None = None,
    seeds: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    settings: Mapping[str, Any] | None = None,
) -> Path:
    """Run what is missing from `out`, and return the report on everything that it then holds.

    Args:
        out, quick: The folder for the runs and the report; whether to scale everything down.
        only: Some of `wescience`, `ewt`, `paper` and `marginal`.
        corpus: Train, dev and test data to use instead of WeScience and EWT.
        seeds: How many for the marginal model and its controls. By default 3, or 1 if quick.
        lm, limit, threads, device, settings: As for `lm.train`.

    Example:
        >>> _ = Path("g.mrp").write_text(semgraft.parse("A cat slept.", "slog").to("mrp"))
        >>> reproduce("slices", quick=True, only=["marginal"], corpus=("g.mrp",) * 3).name
        'report.md'
    """
    only = several(only)
    for name in only:
        if name not in (*_CORPORA, *_PARTS):
            raise unknown_name("part", name, [*_CORPORA, *_PARTS])
    seeds = (1 if quick else 3) if seeds is None else seeds
    if seeds < 1:
        raise InputError(f"cannot run {seeds} seeds", "Give --seeds 1 or more.")
    if "control" in (settings or {}):
        raise InputError("the reproduction runs every control itself", "Leave out --set control.")
    use_device(device, threads)
    folder = Path(out)
    rules = _claim(folder, choose_settings(settings, None).slice_rules)
    settings = {**(settings or {}), "slice_rules": rules}
    parts = [part for part in _PARTS if part in only] or _PARTS
    names = [_OWN] if corpus else [name for name in _CORPORA if name in only] or _CORPORA
    if unused := [name for name in only if name in _CORPORA and name not in names]:
        log.warning("--only %s is not used, as you gave a corpus of your own", " ".join(unused))
    if "marginal" in only and list(names) == ["ewt"]:
        log.warning("the marginal model is not run on EWT; give EWT as --train, --dev and --test")
    if quick:
        log.warning("--quick is scaled down: it shows the method, and not the results")
    for name in names:
        if name == "ewt" and "paper" not in parts:
            continue
        data = corpus or [f"{name}:{split}" for split in _SPLITS]
        study = _Study(folder / name, data, str(lm), bool(quick), limit, device, settings)
        if "paper" in parts:
            study.paper(noise=name != "ewt")
        if "marginal" in parts and name != "ewt":
            study.marginal(seeds)
    return report.write_report(folder, _results_in(folder))


def _results_in(folder: Path) -> dict[str, Results]:
    paths = {name: folder / name / RESULTS_FILE for name in (*_CORPORA, _OWN)}
    return {name: read_results(path) for name, path in paths.items() if path.exists()}


def _claim(folder: Path, rules: int | None) -> int:
    """Refuse a folder of other files. Returns the slice rules of all that its one report shows."""
    results, page = _results_in(folder), folder / report.REPORT_FILE
    reported = page.is_file() and page.read_bytes().startswith(report.HEADING.encode())
    # Until its first results are stored, it has written nothing but its corpora's folders.
    begun = all(e.is_dir() and e.name in (*_CORPORA, _OWN) for e in folder.glob("[!.]*"))
    if folder.is_file() or not (results or reported or begun):
        fix = "Choose a new or empty folder for --out."
        raise InputError("already exists and is not this reproduction", fix, path=folder)
    stored = [rules_of_run(run) for name in (*_CORPORA, _OWN) for run in folder.glob(f"{name}/*/")]
    stored += [found.plan.settings["slice_rules"] for found in results.values()]
    return choose_rules(rules, stored, folder)


class _Study:
    """The experiments on one corpus."""

    def __init__(
        self,
        folder: Path,
        data: Sequence[datasets.Data],
        lm: str,
        quick: bool,
        limit: int | None,
        device: str,
        settings: Mapping[str, Any],
    ) -> None:
        whole = dict(zip(_SPLITS, map(datasets.load, data), strict=True))
        sizes: dict[str, int | None] = {"train": None, "dev": _DEV_SENTENCES, "test": None}
        sizes |= (_QUICK_SENTENCES if quick else {}) | ({} if limit is None else {"train": limit})
        self.train = datasets.sample(whole["train"], sizes["train"], 0)
        self.dev = whole["dev"][: sizes["dev"]]
        self.test = datasets.sample(whole["test"], sizes["test"], 0)
        self.folder, self.lm, self.device = folder, lm, device
        self.settings = {**(_QUICK_SETTINGS if quick else {}), **settings}
        plan = Plan(
            lm,
            quick,
            {"train": len(self.train), "dev": len(self.dev), "test": len(self.test)},
            {split: len(graphs) for split, graphs in whole.items()},
            fingerprint(chain(self.train, self.dev, self.test)),
            msgspec.to_builtins(choose_settings(self.settings, None)),
        )
        path = folder / RESULTS_FILE
        self.results = read_results(path) if path.exists() else Results(plan)
        if self.results.plan != plan:
            fix = "Choose another --out, or repeat its options."
            raise InputError("holds a run with other data or settings", fix, path=folder)

    def paper(self, noise: bool) -> None:
        results = self.results
        if results.probe is None:
            density = Density()
            rules = self.settings["slice_rules"]
            for _, _, slices in sliced(self.dev, Tokenizer(self.lm), rules=rules):
                density.add(slices)
            results.density = density.shares()
            arguments = self._arguments("probe", tagger_epochs=_PROBE_EPOCHS)
            results.probe = models.probe(**arguments, limit=_PROBE_SENTENCES)
            self._save()
        layer = results.probe.best_layer
        self._test("pretrained", None)
        for mode in ("none", "binary", "full"):
            self._test(mode, mode)
        self._test("predicted", "predicted", layer=layer)
        if noise and results.sweep is None:
            results.sweep = models.noise(**self._arguments("noise", layer=layer))
            self._save()

    def marginal(self, seeds: int) -> None:
        for seed in range(seeds):
            self._test("none", "none", seed)
            self._test("marginal", "marginal", seed)
        for seed in range(seeds):
            self._test("wide", "none", seed, control="wide")
            for control in ("unsupervised", "shuffled"):
                self._test(control, "marginal", seed, control=control)

    def _test(self, name: str, slices: str | None, seed: int = 0, **settings: Any) -> None:
        if seed in self.results.test.get(name, {}):
            return
        arguments = self._arguments(f"{name}-{seed}", **settings)
        if slices is None:
            model = models.load(self.lm, self.device)
        else:
            arguments["dev"] = self.dev[:: max(1, round(len(self.dev) / _STOPPING_SENTENCES))]
            model = models.train(**arguments, slices=slices, seed=seed)
        losses = sentence_losses(model, self.test)
        self.results.test.setdefault(name, {})[seed] = losses
        self._save()

    def _arguments(self, name: str, **settings: Any) -> dict[str, Any]:
        log.info("== %s: %s", self.folder.name, name)
        place = {"out": self.folder / name, "device": self.device}
        data = {"lm": self.lm, "train": self.train, "dev": self.dev}
        return place | data | {"settings": choose_settings(settings | self.settings, None)}

    def _save(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_file(self.folder / RESULTS_FILE, msgspec.json.encode(self.results))
