"""A network's stages, its tables and its decoder as one parser."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, Literal, Protocol, get_args

import msgspec
import numpy as np
from msgspec.structs import replace

from semgraft.environment import collector_paused
from semgraft.errors import InputError, log, unknown_name
from semgraft.graph import Graph, Pairs, Remarks
from semgraft.nn.batching import in_batches
from semgraft.parsers.english.confidence import CONFIDENCE_FILE, Analysis, Calibration, log_odds
from semgraft.parsers.english.dmrs import DmrsDecoder
from semgraft.parsers.english.frames import GraphTables
from semgraft.parsers.english.graphs import GraphDecoder
from semgraft.parsers.english.pieces import Reader
from semgraft.parsers.english.sentences import PLAIN_BREAKS, SENTENCES_FILE, SentenceBreaks
from semgraft.parsers.english.stages import Array, Encoded, Stages
from semgraft.parsers.english.trees import TreeDecoder, TreeTables, with_multiword_tokens
from semgraft.parsers.jobs import TABLES_FILE
from semgraft.parsers.sentences import as_sentences
from semgraft.store.folder import StoredModel
from semgraft.text.english import other_language
from semgraft.text.folding import Folded, fold
from semgraft.text.tokens import Words

MAX_CHARACTERS = 20_000

Search = Literal["projective", "mh4", "unrestricted", "composer", "connected"]
Tables = TreeTables | GraphTables

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b]")
_BATCH_PIECES = 400
_BATCH_PADDING = 24
_BATCH_CHARACTERS = 4000
_EVEN_BREAK_ODDS = -6.0
"""On dev, the arcs speak for a sentence break from these log-odds up."""


class Decoder(Protocol):
    """What trees and graphs each provide."""

    @property
    def notation(self) -> str: ...

    @property
    def longest(self) -> int: ...

    def use_search(self, name: str) -> None: ...

    def split(self, texts: Sequence[str]) -> list[Words]: ...

    def analyse(self, encoded: Encoded, sentences: Sequence[Words]) -> list[Analysis[Any]]: ...

    def graph(self, structure: Any, attributes: Iterator[Pairs], remarks: Remarks) -> Graph:
        """Each edge takes the next of `attributes`."""


class RealTextParser:
    def __init__(self, reader: Reader, stages: Stages, tables: Tables) -> None:
        self.reader, self.stages, self.tables = reader, stages, tables
        self.decoder: Decoder = (
            TreeDecoder(tables, self.run_stage)
            if isinstance(tables, TreeTables)
            else (DmrsDecoder if tables.variables else GraphDecoder)(tables, self.run_stage)
        )
        self.notation = self.decoder.notation
        """What its graphs are written in unless the user chooses."""
        self.breaks: SentenceBreaks | None = None
        self.calibration: Calibration | None = None
        self.any_language = False
        """Whether a model of English parses other languages too, although that means nothing."""
        self._english = False

    @property
    def english(self) -> bool:
        """Whether the model is declared to be of English, whose rules then apply."""
        return self._english

    @english.setter
    def english(self, declared: bool) -> None:
        self._english = declared
        if isinstance(self.decoder, TreeDecoder):
            self.decoder.english = declared

    def run_stage(self, name: str, *inputs: Any) -> Sequence[Any]:
        return self.stages(name, *inputs)

    def files(self) -> dict[str, bytes]:
        """All that a model's folder holds besides the network."""
        parts = {
            TABLES_FILE: self.tables,
            SENTENCES_FILE: self.breaks,
            CONFIDENCE_FILE: self.calibration,
        }
        encode = msgspec.json.Encoder(order="deterministic").encode
        return {name: encode(part) for name, part in parts.items() if part is not None}

    def load_extras(self, stored: StoredModel) -> None:
        """A model that was trained without them has no sentence breaks or no confidence."""
        self.english = stored.manifest.summary.get("language") == "en"
        if SENTENCES_FILE in stored.manifest.files:
            self.breaks = stored.json(SENTENCES_FILE, SentenceBreaks)
        if CONFIDENCE_FILE in stored.manifest.files:
            self.calibration = stored.json(CONFIDENCE_FILE, Calibration)

    def use_decoder(self, name: str) -> None:
        """Choose how trees or graphs are searched for, among `Search`."""
        if name not in get_args(Search):
            raise unknown_name("decoder", name, [*get_args(Search)])
        self.decoder.use_search(name)

    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        """One graph for each raw sentence, anchored in the text as it was given."""
        texts = [*map(self._fold, as_sentences(sentences))]
        graphs = map(_as_typed, self._parse(self._split(texts)), texts)
        in_tokens = self.english and self.notation == "conllu"
        return [*map(with_multiword_tokens, graphs)] if in_tokens else [*graphs]

    def parse_tokens(self, sentences: Iterable[Iterable[str]]) -> list[Graph]:
        """One graph for each list of tokens."""
        given = [*sentences]
        if any(isinstance(tokens, str) for tokens in given):
            raise TypeError("parse_tokens() takes a list of tokens for each sentence")
        return self.parse_words([Words.of_tokens(as_sentences(tokens)) for tokens in given])

    def parse_words(self, sentences: Sequence[Words]) -> list[Graph]:
        if self.notation != "conllu":
            return self.parse([words.text for words in sentences])
        folded = [
            words._replace(forms=[self._fold(form).text.strip() or form for form in words.forms])
            for words in sentences
        ]
        return [
            tree if plain == words or not tree.nodes else _labelled(tree, words.forms)
            for tree, plain, words in zip(self._parse(folded), folded, sentences, strict=True)
        ]

    def find_sentences(self, pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
        """Where each sentence of running text starts, and its text."""
        if self.breaks is None:
            log.warning("this model has not learned where sentences end: it cuts after . ? and !")
        pieces = [pieces] if isinstance(pieces, str) else pieces
        return (self.breaks or PLAIN_BREAKS).split(pieces, self.english, self._break_odds)

    def _break_odds(self, text: str, places: list[int]) -> Array:
        """That no arc crosses each place. The network must know sentences side by side."""
        (words,) = self._split([folded := self._fold(text)])
        if not words.forms:
            return np.zeros(len(places))
        inputs = self.reader.inputs([words])
        (arcs,) = self.stages("arc_scores", *self.stages("encode", *inputs), inputs.present)
        before = np.greater.outer(places, [folded.starts[start] for start, _ in words.spans])
        head_before = before @ np.exp(arcs[0]).T
        uncrossed = np.where(before, head_before, 1 - head_before)
        return log_odds(np.log(uncrossed.clip(1e-9)).sum(1)) - _EVEN_BREAK_ODDS

    def calibrate(self, gold: Sequence[Graph]) -> None:
        """Learn from the parses of these sentences how often arcs and parses are right."""
        texts = [self._fold(graph.text) for graph in gold]
        cut = self._split(texts)
        usable = [at for at, words in enumerate(cut) if not self._refusal(words)]
        if not usable:
            raise InputError("no sentence of the dev set can be parsed", "Give other dev data.")
        analyses = self._in_batches([cut[at] for at in usable], self.analyse)
        parsed = [
            _as_typed(self.decoder.graph(each.structure, repeat(()), Remarks()), texts[at])
            for each, at in zip(analyses, usable, strict=True)
        ]
        self.calibration = Calibration.fit(analyses, parsed, [gold[at] for at in usable])

    def analyse(self, sentences: Sequence[Words]) -> list[Analysis[Any]]:
        inputs = self.reader.inputs(sentences)
        (states,) = self.stages("encode", *inputs)
        return self.decoder.analyse(Encoded(states, inputs.present), sentences)

    def _fold(self, text: str) -> Folded:
        return fold(text, self.english) if len(text) <= MAX_CHARACTERS else Folded.plain(text)

    def _split(self, folded: Sequence[Folded]) -> list[Words]:
        short = [each.text for each in folded if len(each.text) <= MAX_CHARACTERS]
        cut = iter(in_batches(short, self.decoder.split, len, _BATCH_CHARACTERS))
        return [
            each.whole_characters(next(cut))
            if len(each.text) <= MAX_CHARACTERS
            else Words(each.text, [], [])
            for each in folded
        ]

    def _parse(self, sentences: Sequence[Words]) -> list[Graph]:
        judged = [(words, self._refusal(words)) for words in sentences]
        graphs = iter(self._in_batches([words for words, why in judged if not why], self._graphs))
        return [
            Graph(words.text, remarks=Remarks(refused=why)) if why else next(graphs)
            for words, why in judged
        ]

    @collector_paused()
    def _in_batches(self, sentences: list[Words], run: Any) -> list[Any]:
        length = self.reader.length
        return in_batches(sentences, run, length, _BATCH_PIECES, padding=_BATCH_PADDING)

    def _graphs(self, sentences: list[Words]) -> list[Graph]:
        analyses = self.analyse(sentences)
        if self.calibration is None:
            return [self.decoder.graph(each.structure, repeat(()), Remarks()) for each in analyses]
        arcs, parses = self.calibration.chances(analyses)
        attributes = ((("confidence", chance),) for chance in arcs.round(2).tolist())
        return [
            self.decoder.graph(analysis.structure, attributes, Remarks(confidence=chance))
            # Long parses are seldom wholly right, and two decimals would not rank them.
            for analysis, chance in zip(analyses, parses.round(4).tolist(), strict=True)
        ]

    def _refusal(self, words: Words) -> str:
        for count, what, limit in (
            (len(words.text), "characters", MAX_CHARACTERS),
            (len(words.forms), "tokens", self.decoder.longest),
        ):
            if count > limit:
                return f"it has {count:,} {what}, past the limit of {limit:,}; split it"
        if not words.forms:
            return "it has no words"
        if found := _CONTROL.search(words.text):
            return f"it holds the control character U+{ord(found[0]):04X}; remove that"
        checked = self.english and not self.any_language
        if checked and (language := other_language(self._fold(words.text).text)):
            cause = f"it does not seem to be English (the best guess is '{language}')"
            return f"{cause}, and the model knows no other language; --any-language insists"
        return ""


def _as_typed(graph: Graph, folded: Folded) -> Graph:
    """The graph of a folded text, anchored in the original. A tree's words spell all of that."""
    if folded.text == folded.original:
        return graph
    graph = replace(graph, text=folded.original)
    if graph.kind != "tree":
        nodes = (replace(n, anchors=tuple(map(folded.place, n.anchors))) for n in graph.nodes)
        return replace(graph, nodes=tuple(nodes))
    spans = folded.covering([node.anchors[0] for node in graph.nodes])
    nodes = (
        replace(node, label=graph.text[slice(*span)], anchors=(span,))
        for node, span in zip(graph.nodes, spans, strict=True)
    )
    return replace(graph, nodes=tuple(nodes))


def _labelled(tree: Graph, forms: list[str]) -> Graph:
    nodes = (replace(node, label=form) for node, form in zip(tree.nodes, forms, strict=True))
    return replace(tree, nodes=tuple(nodes))
