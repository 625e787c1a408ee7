"""An AM model, and its training: each word's constant, and its head with its operation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self, cast, get_args

import numpy as np
import torch
from msgspec.structs import replace

from semgraft.algebra import Step, Tree, evaluate
from semgraft.algebra.trees import derive, root_of
from semgraft.errors import InputError, log, unknown_name
from semgraft.formats.logical import find_tops
from semgraft.graph import Graph, Remarks
from semgraft.nn.checkpoints import load_weights
from semgraft.nn.devices import use_device
from semgraft.nn.optimisers import take_step
from semgraft.nn.tensors import Ints, on
from semgraft.nn.training import Batch
from semgraft.parsers.am import Decoder, Settings
from semgraft.parsers.am.decoding import decode
from semgraft.parsers.am.network import Network
from semgraft.parsers.am.reading import Reader, Sentence
from semgraft.parsers.am.signature import IGNORED, Floats, Found, Scores, Signature
from semgraft.parsers.am.tables import FORMAT_VERSION, Tables, learn_tables, without_lemmas
from semgraft.parsers.am.treebank import decompose_all
from semgraft.parsers.jobs import TABLES_FILE, trainable
from semgraft.parsers.logical.lexicon import reading_of
from semgraft.parsers.sentences import parse_in_batches, refused, too_long
from semgraft.parsers.torch_training import ParserLearner
from semgraft.store.folder import StoredModel, read_versioned

MAX_TOKENS = 200
"""The chart's memory grows with the cube of the length."""

_BATCH_PAIRS = 20_000
_STRANDED = 30.0
_TAKES_ROLE = 0.02
_NAMED = 10
_NO_TARGET = -1


class AMParser:
    """Each graph's `derivation` remark lists the operations in order, as `[head, dependent]`."""

    def __init__(self, network: Network) -> None:
        self.network, self.settings, self.reader = network, network.settings, network.reader
        self.tables, self.decoder = self.reader.tables, self.settings.decoder
        self.signature = Signature(self.tables.types, self.tables.operations)
        types = [constant.type for constant in self.tables.constants]
        self._firsts = [1 + types.index(own) for own in self.tables.types]
        """The first class of each type."""

    @classmethod
    def load(cls, stored: StoredModel, device: str) -> Self:
        fix = "Restore the folder, or train again."
        tables = read_versioned(stored.file(TABLES_FILE), Tables, FORMAT_VERSION, fix)
        network = Network(Reader(tables), stored.settings(Settings))
        load_weights(network, stored)
        return cls(network.to(use_device(device)).eval())

    def use_decoder(self, name: str) -> None:
        if name not in get_args(Decoder):
            raise unknown_name("decoder", name, [*get_args(Decoder)])
        self.decoder = cast(Decoder, name)

    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        return parse_in_batches(
            sentences, self._read, self._parse, lambda s: len(s.tokens) ** 2, budget=_BATCH_PAIRS
        )

    def tree(self, sentence: str) -> Tree | None:
        """The sentence's AM tree, with a step for each token, if it has one."""
        if isinstance(read := self._read(sentence), Graph):
            return None
        (found,) = self._trees([read])
        return None if isinstance(found, str) else found

    def derivation(self, graph: Graph) -> str:
        """The tree, with each word's operation, type and constant."""
        if not graph.nodes or not (tree := self.tree(graph.text)):
            return ""
        spans = {word.position: word.span for word in self.reader.read(graph.text).words}
        rows, pending = [], [(root_of(tree), 0)]
        while pending:
            at, depth = pending.pop()
            constant, operation, _ = tree[at]
            named = f"{'  ' * depth}{operation} {graph.text[slice(*spans[at])]}"
            rows.append((named, str(constant and constant.type), str(constant)))
            pending += [(x, depth + 1) for x in reversed(spans) if tree[x].head == at]
        first, second = (max(len(row[at]) for row in rows) for at in (0, 1))
        return "\n".join(f"{a:<{first}}  {b:<{second}}  {c}" for a, b, c in rows)

    def _read(self, sentence: str) -> Sentence | Graph:
        if refusal := too_long(sentence, MAX_TOKENS):
            return refusal
        read = self.reader.read(sentence)
        if not any(word.lemmas for word in read.words):
            return refused(sentence, "it has no content word")
        return read

    def _parse(self, batch: list[Sentence]) -> Iterator[Graph]:
        for sentence, tree in zip(batch, self._trees(batch), strict=True):
            yield refused(sentence.text, tree) if isinstance(tree, str) else _graph(sentence, tree)

    def _trees(self, batch: list[Sentence]) -> Iterator[Tree | str]:
        with torch.inference_mode():
            scored = [each.cpu().numpy() for each in self.network(self.network.batch(batch))]
        # In a language that crosses, one construction may make many arcs do so.
        cost = float(self.settings.crossing_cost)
        costs = cost, 0.0 if self.tables.crosses else cost
        limits = costs, self.settings.search_steps, self.settings.time_limit
        for sentence, tags, arcs in zip(batch, *scored, strict=True):
            size = len(sentence.words)
            tags = np.where([word.allowed for word in sentence.words], tags[:size], -np.inf)
            scores = self._scores(sentence, tags, arcs[:size, :size].copy())
            found = decode(self.signature, scores, self.decoder, *limits)
            yield found if isinstance(found, str) else self._tree(sentence, tags, found)

    def _scores(self, sentence: Sentence, tags: Floats, arcs: Floats) -> Scores:
        arcs[:, :, IGNORED] += tags[:, :1]
        types = np.maximum.reduceat(tags, self._firsts, 1)
        for side, operation in sentence.stranded if self.settings.stranding else ():
            # The marker's phrase has moved away, from the nearest word that could take it.
            having = [operation.source in own.sources for own in self.tables.types]
            takers = np.flatnonzero(np.exp(types[:, having]).sum(1) > _TAKES_ROLE)
            for head in takers[::-side][:1]:
                between = slice(head, None) if side > 0 else slice(head)
                arcs[between, head, self.tables.operation_numbers[operation]] -= _STRANDED
        return Scores(types, arcs)

    def _tree(self, sentence: Sentence, tags: Floats, found: Found) -> Tree:
        steps, words = [Step()] * len(sentence.tokens), sentence.words
        ends = [*self._firsts[1:], None]
        chosen = zip(found.types.tolist(), found.heads.tolist(), found.operations, strict=True)
        for at, (own, head, operation) in enumerate(chosen):
            if operation == IGNORED:
                continue
            first, word = self._firsts[own], words[at]
            constant = self.tables.constants[first - 1 + int(tags[at, first : ends[own]].argmax())]
            if constant.has_lemma:
                lemma = word.lemmas[reading_of(constant.nodes[0]).word_class]
                constant = constant.said(lemma, (word.span,))
            above = None if head == at else words[head].position
            steps[word.position] = Step(constant, self.signature.operations[operation], above)
        return tuple(steps)


def _graph(sentence: Sentence, tree: Tree) -> Graph:
    graph = evaluate(tree, sentence.text)
    nodes = {node.id for node in graph.nodes}
    joined = ((tree[word].head or 0, word) for word, _ in derive(tree))
    guessed = {w.position: sentence.text[slice(*w.span)] for w in sentence.words if w.guessed}
    left_out = tuple(token for at, token in guessed.items() if tree[at].constant is None)
    remarks = Remarks(
        guessed=tuple(token for at, token in guessed.items() if tree[at].constant),
        partial=bool(left_out),
        left_out=left_out or None,
        derivation=tuple(pair for pair in joined if nodes.issuperset(pair)),
    )
    tops = find_tops(graph.nodes, graph.edges)
    return replace(graph, tops=tops, kind="logical", remarks=remarks)


class Example(NamedTuple):
    sentence: Sentence
    targets: Ints
    """`[words, 3]`: each word's constant, head and operation."""


class AMLearner(ParserLearner):
    tables: Tables
    pool = 8

    def __init__(self, train: list[Graph], settings: Settings, device: torch.device) -> None:
        bank = decompose_all(trainable(train, MAX_TOKENS))
        reasons = {graph.id or graph.text: why for graph, why in bank.failures}
        named = "; ".join(f"{row} ({why})" for row, why in [*reasons.items()][:_NAMED])
        if not bank.trees:
            fix = "Check the forms with `semgraft check`."
            raise InputError(f"no training graph has an AM tree: {named}", fix)
        if bank.failures:
            log.warning("left out %d training rows with no AM tree: %s", len(bank.failures), named)
        trees = [*map(without_lemmas, bank.trees)]
        self.tables = learn_tables(bank, trees)
        self.settings, self.summary = settings, {"without_tree": reasons}
        reader = Reader(self.tables)
        read = (reader.read(gold.graph.text) for gold in bank.golds)
        self.examples = [self._example(s, t) for s, t in zip(read, trees, strict=True) if s.words]
        if not self.examples:
            cause = "no training sentence has a content word"
            raise InputError(cause, "Give forms whose nodes are spelled like their words.")
        self.lengths = [len(example.sentence.words) for example in self.examples]
        self.module = Network(reader, settings).to(device)
        self.parser = AMParser(self.module)
        self.optimiser = torch.optim.AdamW(
            self.module.parameters(), settings.rate, weight_decay=settings.weight_decay, fused=True
        )

    def _example(self, sentence: Sentence, tree: Tree) -> Example:
        """A head that the lexicon takes for a function word gives no arc to learn."""
        numbers = {word.position: at for at, word in enumerate(sentence.words)}
        constants, operations = self.tables.constant_numbers, self.tables.operation_numbers
        targets = []
        for position in numbers:
            constant, operation, head = tree[position]
            above = numbers.get(position if head is None else head, _NO_TARGET)
            targets.append([constants[constant], above, operations[operation]])
        return Example(sentence, np.array(targets))

    def batches(self, rng: np.random.Generator) -> list[list[int]]:
        batches: list[list[int]] = []
        while len(batches) < self.settings.least_steps:
            batches += super().batches(rng)
        return batches

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        examples = [self.examples[number] for number in batch]
        tags, arcs = self.module(self.module.batch([each.sentence for each in examples], rng))
        targets = np.full((*tags.shape[:2], 3), _NO_TARGET)
        for at, example in enumerate(examples):
            targets[at, : len(example.targets)] = example.targets
        constants, heads, operations = targets.reshape(-1, 3).T
        joined = np.where(heads == _NO_TARGET, _NO_TARGET, heads * arcs.shape[3] + operations)
        loss = torch.nn.NLLLoss(ignore_index=_NO_TARGET, reduction="sum")
        losses = [
            loss(scores.view(len(gold), -1), on(gold, scores)) / len(examples)
            for scores, gold in ((tags, constants), (arcs, joined))
        ]
        torch.stack(losses).sum().backward()
        take_step(self.optimiser, 1 - done)
        return {"constant_loss": losses[0].item(), "arc_loss": losses[1].item()}
