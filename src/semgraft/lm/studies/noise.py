"""How good slices must be to help: the paper's noise study (sections 6.2 and 6.3)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.io.tables import rows_of, to_tsv
from semgraft.lm.backbones import LAST
from semgraft.lm.backbones.batches import BatchLoader
from semgraft.lm.perplexity import paired_ratio
from semgraft.lm.protocol import Floats
from semgraft.lm.sentences import Reader, Sentence, present
from semgraft.lm.settings import Overrides, choose_settings
from semgraft.lm.studies import plots
from semgraft.lm.studies import results as analysis
from semgraft.lm.studies.conditions import learner_of
from semgraft.lm.studies.results import Condition, NoiseStudy, Outcome
from semgraft.lm.texts import Texts
from semgraft.lm.training.job import Job, Request
from semgraft.lm.training.learner import perplexity, train_tagger
from semgraft.nn.training import Schedule, fit
from semgraft.slices.bits import Codes, Quality, codes_of, pack, token_f1
from semgraft.slices.files import SliceFiles, TaggedSlices, read_tagged
from semgraft.slices.relatives import SLOTS, slice_graph
from semgraft.slices.tokens import Tokens
from semgraft.store.folder import StoredModel
from semgraft.store.progress import progress
from semgraft.store.settings import several

P_GOLD = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0)

_RESULT_FILE = "noise.json"
_DETAILED_P_GOLD = 0.8
_SCORING_TOKENS = 1024


def noise(
    *,
    lm: str | Path = "gpt2",
    train: Texts,
    dev: Texts,
    out: str | Path,
    p_gold: float | Iterable[float] = (),
    tagged: SliceFiles = (),
    seed: int = 0,
    epochs: int | None = None,
    limit: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    format: str | None = None,
    settings: Overrides = None,
) -> NoiseStudy:
    """Train a model on each kind of spoiled slice, and judge it against the baseline on dev.

    Args:
        p_gold: The chances of keeping an anchor or a bit. By default, 0.9 down to 0 in tenths.
        tagged: Files of a tagger's slices for train and dev, to judge instead of the VAE's.
        lm, train, dev, out, seed, epochs, limit, threads, device, format, settings: As for `train`.

    Example:
        >>> graphs = semgraft.datasets.load("demo:dev")[:8]
        >>> study = semgraft.lm.noise(train=graphs, dev=graphs, out="noise", p_gold=[0.5])
        >>> [outcome.condition.name for outcome in study.outcomes]
        ['gold', 'anchors 0.5', 'bits 0.5', 'predicted']
    """
    files = read_tagged(tagged)
    chosen = choose_settings(settings, epochs, model="noise", tagged=bool(files))
    conditions = _conditions([*map(float, several(p_gold))] or P_GOLD, files)
    job = Job(Request(lm, train, dev, out, seed, limit, threads, device, format), chosen, files)
    layer = job.backbone.layer(chosen.layer)
    log.info("slicing the graphs under %d conditions", len(conditions))
    readers = [_Spoiler(job, conditions, side) for side in (0, 1)]
    described = {"conditions": [condition.name for condition in conditions]}
    with job.open("noise", described, *readers) as run:
        if not run.finished:
            if not files:
                _predict(job, layer)
            result = _judge(job, conditions, _train_and_score(job))
            run.finish(_files(result), {"baseline_perplexity": result.baseline_perplexity})
    return StoredModel(out).json(_RESULT_FILE, NoiseStudy)


def _conditions(p_gold: Sequence[float], tagged: TaggedSlices | None) -> list[Condition]:
    """Gold comes first, and predicted slices last."""
    if not all(0 <= p <= 1 for p in p_gold):
        raise InputError(f"p_gold cannot be {list(p_gold)}", "Give chances from 0 to 1.")
    levels = sorted(set(p_gold), reverse=True)
    noisy = [Condition(kind, p) for kind in ("anchors", "bits") for p in levels]
    last = Condition("tagged" if tagged else "predicted", oracle=bool(tagged and tagged.oracle))
    return [Condition("gold"), *noisy, last]


class _Spoiler(Reader):
    """Gives a sentence a column of codes for each condition. The VAE's is left empty."""

    def __init__(self, job: Job, conditions: list[Condition], side: int) -> None:
        super().__init__(job.backbone.tokenizer, tagged=job.tagged, rules=job.rules)
        # Each condition has noise of its own, whichever others are in the study.
        self.rngs = {
            c: np.random.default_rng([job.seed, side, *c.name.encode()]) for c in conditions
        }

    def sentence(self, graph: Graph, tokens: Tokens) -> Sentence:
        plain = Reader(self.tokenizer, gold=True, rules=self.rules).sentence(graph, tokens)
        gold = present(plain.codes)
        codes = np.zeros((len(gold), len(self.rngs)), np.int32)
        for column, (condition, rng) in enumerate(self.rngs.items()):
            if condition.kind == "gold":
                codes[:, column] = gold
            elif condition.kind == "anchors":
                shuffled = shuffle_anchors(graph, present(condition.p_gold), rng)
                codes[:, column] = codes_of(slice_graph(shuffled, tokens, self.rules))
            elif condition.kind == "bits":
                codes[:, column] = switch_bits(gold, present(condition.p_gold), rng)
            elif self.tagged:
                codes[:, column] = present(super().sentence(graph, tokens).codes)
        return Sentence(plain.ids, codes)


def _predict(job: Job, layer: int) -> None:
    """Train the VAE on the gold column, and put its slices in the last."""
    both = [*job.train, *job.dev]
    BatchLoader(job.backbone, [layer, LAST], cached=True).prepare(both)
    gold = [Sentence(each.ids, present(each.codes)[:, 0]) for each in both]
    tagger, _ = train_tagger(job, layer, gold[: len(job.train)], gold[len(job.train) :])
    for batch in BatchLoader(job.backbone, [layer], cached=True).batches(both):
        codes = tagger.codes(batch.states)
        for sentence, rows in zip(batch.sentences, batch.rows, strict=True):
            present(sentence.codes)[:, -1] = codes[rows]


def _train_and_score(job: Job) -> Floats:
    """Each dev token's negative log-probability, `[tokens, 1 + conditions]`."""
    loader = BatchLoader(job.backbone, cached=True, negative_samples=job.settings.negative_samples)
    loader.prepare(job.train, training=True)
    loader.prepare(job.dev)
    torch.manual_seed(job.seed)
    learner = learner_of(loader, job.train, job.settings)
    fit(learner, job.run, Schedule(job.settings.epochs))
    found = []
    with torch.no_grad(), progress("scoring dev", sum(map(len, job.dev))) as advance:
        for batch in loader.batches(job.dev, _SCORING_TOKENS):
            found.append(-learner.module(batch, job.backbone.output).cpu().numpy())
            advance(sum(map(len, found)), "")
    nats = np.concatenate(found, dtype=np.float64)
    perplexity(nats.mean(0).max(), job.backbone.vocabulary)  # Refuses one that has diverged.
    return nats


def _judge(job: Job, conditions: list[Condition], nats: Floats) -> NoiseStudy:
    sentences = [job.backbone.tokenizer(graph.text) for graph in job.dev_graphs]
    codes = np.concatenate([present(sentence.codes) for sentence in job.dev])
    lengths = np.array([*map(len, job.dev)])
    sums = np.add.reduceat(nats, lengths.cumsum() - lengths)
    perplexities, bits = np.exp(nats.mean(0)).tolist(), nats / math.log(2)
    switched = [condition for condition in conditions if condition.kind == "bits"]
    nearest = min(switched, key=lambda condition: abs(present(condition.p_gold) - _DETAILED_P_GOLD))
    outcomes, details = [], []
    for column, condition in enumerate(conditions):
        gold, own = codes[:, 0], codes[:, column]
        ratio = paired_ratio(sums[:, column + 1], sums[:, 0], lengths)
        quality = Quality.of(gold, own)
        outcomes.append(Outcome(condition, quality, perplexities[column + 1], ratio, ratio.verdict))
        if condition in (nearest, conditions[-1]):
            arrays = bits[:, 0], bits[:, column + 1], token_f1(gold, own)
            details.append(analysis.detail(condition, sentences, *arrays))
    sizes = len(job.train), len(job.dev), len(nats)
    return NoiseStudy(*sizes, perplexities[0], outcomes, analysis.bin_sizes(bits[:, 0]), details)


def _files(result: NoiseStudy) -> dict[str, bytes]:
    return {
        _RESULT_FILE: msgspec.json.encode(result),
        "conditions.tsv": to_tsv(rows_of(result.rows())).encode(),
        "words.tsv": to_tsv(rows_of(result.word_rows())).encode(),
        "perplexity.png": plots.perplexities(result),
        "surprisal.png": plots.boxes(result),
    }


def shuffle_anchors(graph: Graph, p_gold: float, rng: np.random.Generator) -> Graph:
    """Each anchored node keeps its anchors with chance `p_gold`; the rest swap theirs at random."""
    draws = rng.random(len(graph.nodes)).tolist()
    loose = [at for at, node in enumerate(graph.nodes) if node.anchors and draws[at] >= p_gold]
    nodes = list(graph.nodes)
    for at, other in zip(loose, rng.permutation(len(loose)).tolist(), strict=True):
        nodes[at] = replace(nodes[at], anchors=graph.nodes[loose[other]].anchors)
    return replace(graph, nodes=tuple(nodes))


def switch_bits(codes: Codes, p_gold: float, rng: np.random.Generator) -> Codes:
    """Each bit stays with chance `p_gold`, and is flipped otherwise."""
    return codes ^ pack(rng.random((len(codes), SLOTS)) >= p_gold)
