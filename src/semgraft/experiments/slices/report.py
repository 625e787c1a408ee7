"""What the reproduction found on each corpus, and its report in Markdown, with figures."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from semgraft.io.files import write_file
from semgraft.io.tables import to_markdown
from semgraft.lm.perplexity import Comparison, Losses, compare_losses
from semgraft.lm.studies import plots
from semgraft.lm.studies.results import NoiseStudy, Probe
from semgraft.slices.bits import Density, Quality
from semgraft.store.folder import read_versioned
from semgraft.store.migrations import recipe_settings

FORMAT_VERSION = 3
RESULTS_FILE, REPORT_FILE = "results.json", "report.md"
HEADING = "# Graph-slice language models"

_PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))
_TITLES = {"wescience": "WeScience (EDS)", "ewt": "EWT (UD)", "own": "your corpus"}
_PAPER_MODELS = {
    "pretrained": "pretrained",
    "none": "tuned baseline",
    "full": "gold F-SGS (oracle)",
    "binary": "gold B-SGS (oracle)",
    "predicted": "predicted B-SGS",
}
_MARGINAL_MODELS = {
    "none": "tuned baseline",
    "wide": "control: no slices, as many parameters",
    "unsupervised": "control: unsupervised structure",
    "shuffled": "control: shuffled structure",
    "marginal": "marginal",
}
_QUALITY = ("macro-accuracy", "micro-accuracy", "F")


class Plan(msgspec.Struct, frozen=True):
    """Everything that decides a corpus's results. One folder holds one plan."""

    lm: str
    quick: bool
    sentences: dict[str, int]
    """How many of each split are used."""
    available: dict[str, int]
    fingerprint: str
    settings: dict[str, Any]


class Results(msgspec.Struct):
    plan: Plan
    density: dict[str, float] = {}
    probe: Probe | None = None
    sweep: NoiseStudy | None = None
    test: dict[str, dict[int, Losses]] = {}
    """By model and seed."""
    format_version: int = FORMAT_VERSION


Corpora = Mapping[str, Results]


def read_results(path: Path) -> Results:
    fix = "Delete this file. The trained models beside it are kept, and scored again."
    results = read_versioned(path, Results, FORMAT_VERSION, fix)
    settings = recipe_settings("lm", results.plan.settings, results.format_version)
    plan = replace(results.plan, settings=settings)
    return replace(results, plan=plan, format_version=FORMAT_VERSION)


def write_report(folder: Path, results: Corpora) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    corpora = {_TITLES[name]: found for name, found in results.items()}
    blocks = list(_opening(corpora))
    if probed := {title: found for title, found in corpora.items() if found.probe}:
        blocks += [*_density(probed), *_perplexity(probed), *_prediction(probed, folder)]
    for name, found in results.items():
        if found.sweep:
            blocks += _noise(name, found.sweep, folder)
        if "marginal" in found.test:
            blocks += _marginal(_TITLES[name], found)
    write_file(folder / REPORT_FILE, "\n\n".join(blocks) + "\n")
    return folder / REPORT_FILE


def _opening(corpora: Corpora) -> Iterator[str]:
    yield HEADING
    if any(found.plan.quick for found in corpora.values()):
        yield "**This quick run is scaled down.** It shows the method, and not the results."
    yield (
        f"Published figures are from {_PUBLISHED['source']}, for a fine-tuned GPT-2 on the "
        "Wall Street Journal. Ours are for a frozen model with an adapter on other text, so "
        "compare ratios. "
        "An *oracle* score read the gold graph of the word being predicted, noisy or not, and is "
        "not a true perplexity. Brackets are 95% intervals from a paired bootstrap."
    )
    rows = []
    for title, found in corpora.items():
        used, whole = found.plan.sentences, found.plan.available
        sizes = [f"{n:,}" + (f" of {whole[s]:,}" if n < whole[s] else "") for s, n in used.items()]
        note = " (scaled down)" if used["train"] < whole["train"] else ""
        rows.append([title + note, found.plan.lm, *sizes, str(found.plan.settings["slice_rules"])])
    yield _table(["corpus", "model", "train sentences", "dev", "test", "slice rules"], rows)


def _density(corpora: Corpora) -> Iterator[str]:
    yield "## Table 1: density of binary slices on dev"
    rows = [[t, *(f"{share:.2f}" for share in f.density.values())] for t, f in corpora.items()]
    yield _table(["corpus", *next(iter(corpora.values())).density], rows)
    yield f"{Density.LEGEND}."


def _perplexity(corpora: Corpora) -> Iterator[str]:
    yield "## Table 2: test perplexity, and its ratio to the baseline's"
    rows = []
    for name, title in _PAPER_MODELS.items():
        row = [title]
        for found in corpora.values():
            result = _compare(found, name, seeds=[0])
            row += [f"{result.perplexity:.2f}", str(result.ratio)] if result else ["", ""]
        for theirs in _PUBLISHED["perplexity"].values():
            known = theirs.get(name)
            row.append(f"{known:g} ({known / theirs['none']:.2f})" if known else "no gain")
        rows.append(row)
    ours = [column for title in corpora for column in (title, "ratio")]
    published = [f"published {name}" for name in _PUBLISHED["perplexity"]]
    yield _table(["model", *ours, *published], rows)


def _prediction(corpora: Corpora, folder: Path) -> Iterator[str]:
    probes = {title: found.probe for title, found in corpora.items() if found.probe}
    write_file(folder / "figure4.png", plots.layers(probes))
    yield "## Figure 4: slice prediction by layer"
    yield "![Precision, recall and F by layer](figure4.png)"
    rows = []
    for title, probe in probes.items():
        layer = str(probe.best_layer)
        name = f"{title}: probe on {probe.train_sentences:,} sentences, dev"
        rows.append([name, layer, *_quality(probe.layers[probe.best_layer])])
        for losses in corpora[title].test.get("predicted", {}).values():
            quality = losses.evaluation.tagging["predicted"]
            chosen = corpora[title].plan.settings["layer"]
            used = layer if chosen is None else f"{chosen} (set)"
            rows.append([f"{title}: final tagger, test", used, *_quality(quality)])
    rows += [
        [f"published {name}, dev", *map(str, row)] for name, row in _PUBLISHED["prediction"].items()
    ]
    yield _table(["tagger", "best layer", *_QUALITY], rows)


def _noise(name: str, sweep: NoiseStudy, folder: Path) -> Iterator[str]:
    write_file(folder / f"figure5-{name}.png", plots.perplexities(sweep))
    write_file(folder / f"figure6-{name}.png", plots.boxes(sweep))
    yield f"## Table 3 and Figure 5: noisy slices on {_TITLES[name]}"
    yield f"The baseline's dev perplexity is {sweep.baseline_perplexity:.2f}."
    rows = []
    for found in sweep.outcomes:
        *quality, eds, ptg = _PUBLISHED["noise"].get(found.condition.name, ("",) * 5)
        ours = [*_quality(found.quality), f"{found.perplexity:.2f}", str(found.ratio)]
        published_quality = " / ".join(filter(None, quality))
        rows.append([found.condition.label, *ours, found.verdict, published_quality, eds, ptg])
    theirs = ["published EDS macro / micro / F", "published EDS verdict", "published PTG verdict"]
    yield _table(["slices", *_QUALITY, "perplexity", "ratio", "verdict", *theirs], rows)
    yield f"![Dev perplexity against p_gold](figure5-{name}.png)"
    yield f"## Figure 6 and the most affected words on {_TITLES[name]}"
    yield f"![Slice quality and change of surprisal, by baseline surprisal](figure6-{name}.png)"
    rows = [
        [d.condition.label, w.context, w.word, f"{w.baseline:.1f}", f"{w.change:+.1f}"]
        for d in sweep.details
        for w in (*d.helped, *d.hurt)
    ]
    yield _table(["slices", "after", "word", "baseline (bits)", "change"], rows)


def _marginal(title: str, found: Results) -> Iterator[str]:
    yield f"## The marginal model on {title}: true test perplexity"
    rows = []
    for name, label in _MARGINAL_MODELS.items():
        if result := _compare(found, name):
            against = _compare(found, "marginal", name) if name != "marginal" else None
            cells = [str(result.seeds), f"{result.perplexity:.2f}", str(result.ratio)]
            rows.append([label, *cells, str(against.ratio) if against else ""])
    yield _table(["model", "seeds", "perplexity", "× baseline", "marginal × this"], rows)
    taggers = {"predicted": "VAE", "prior": "marginal, prior", "posterior": "marginal, posterior"}
    rows = [
        [taggers[kind], *_quality(quality)]
        for name in ("predicted", "marginal")
        if name in found.test
        for kind, quality in found.test[name][0].evaluation.tagging.items()
    ]
    yield "Slices on the test set, first seed. Only the posterior has seen the token."
    yield _table(["tagger", *_QUALITY], rows)


def _compare(
    found: Results, name: str, baseline: str = "none", seeds: Sequence[int] = ()
) -> Comparison | None:
    ours, theirs = found.test.get(name, {}), found.test.get(baseline, {})
    shared = [seed for seed in seeds or sorted(ours) if seed in ours and seed in theirs]
    sides = ([losses[seed] for seed in shared] for losses in (ours, theirs))
    return compare_losses(*sides) if shared else None


def _quality(quality: Quality) -> list[str]:
    return [f"{x:.1f}" for x in (quality.macro_accuracy, quality.micro_accuracy, quality.f1)]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return to_markdown([header, *rows]).rstrip()
