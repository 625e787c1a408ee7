"""A network's stages, its tables and its decoder as one parser."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, Literal, Protocol, get_args

import msgspec

from semgraft.errors import InputError, log, unknown_name
from semgraft.graph import Graph, Pairs, Remarks
from semgraft.nn.batching import in_batches, in_groups
from semgraft.parsers.english.confidence import CONFIDENCE_FILE, Analysis, Calibration
from semgraft.parsers.english.frames import GraphTables
from semgraft.parsers.english.graphs import GraphDecoder
from semgraft.parsers.english.pieces import Reader
from semgraft.parsers.english.sentences import PLAIN_BREAKS, SENTENCES_FILE, SentenceBreaks
from semgraft.parsers.english.stages import Encoded, Stages
from semgraft.parsers.english.trees import TreeDecoder, TreeTables
from semgraft.parsers.jobs import TABLES_FILE
from semgraft.parsers.sentences import as_sentences
from semgraft.store.folder import StoredModel
from semgraft.text.tokens import Words

MAX_CHARACTERS = 20_000

Search = Literal["projective", "mh4", "unrestricted", "composer", "connected"]
Tables = TreeTables | GraphTables

_BATCH_PIECES = 400
_BATCH_PADDING = 24
_BATCH_CHARACTERS = 4000
_DOCUMENT_CHARACTERS = 100_000
"""So much running text is parsed at once."""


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
            else GraphDecoder(tables, self.run_stage)
        )
        self.notation = self.decoder.notation
        """What its graphs are written in unless the user chooses."""
        self.breaks: SentenceBreaks | None = None
        self.calibration: Calibration | None = None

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
        return self._parse(self._split(as_sentences(sentences)))

    def parse_tokens(self, sentences: Iterable[Iterable[str]]) -> list[Graph]:
        """One graph for each list of tokens."""
        given = [*sentences]
        if any(isinstance(tokens, str) for tokens in given):
            raise TypeError("parse_tokens() takes a list of tokens for each sentence")
        return self.parse_words([Words.of_tokens(as_sentences(tokens)) for tokens in given])

    def parse_words(self, sentences: Sequence[Words]) -> list[Graph]:
        if self.notation != "conllu":
            return self.parse([words.text for words in sentences])
        return self._parse(sentences)

    def find_sentences(self, pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
        """Where each sentence of running text starts, and its text."""
        if self.breaks is None:
            log.warning("this model has not learned where sentences end: it cuts after . ? and !")
        return (self.breaks or PLAIN_BREAKS).split([pieces] if isinstance(pieces, str) else pieces)

    def parse_document(self, pieces: Iterable[str]) -> Iterator[Graph]:
        """A graph for each sentence of running text. Its `offset` remark says where it starts."""
        found = self.find_sentences(pieces)
        for group in in_groups(found, lambda each: len(each[1]), _DOCUMENT_CHARACTERS):
            offsets, texts = zip(*group, strict=True)
            for offset, graph in zip(offsets, self.parse(texts), strict=True):
                yield graph.with_remarks(offset=offset)

    def calibrate(self, gold: Sequence[Graph]) -> None:
        """Learn from the parses of these sentences how often arcs and parses are right."""
        pairs = zip(gold, self._split([graph.text for graph in gold]), strict=True)
        usable = [(graph, words) for graph, words in pairs if not self._refusal(words)]
        if not usable:
            raise InputError("no sentence of the dev set can be parsed", "Give other dev data.")
        analyses = self._in_batches([words for _, words in usable], self.analyse)
        parsed = [self.decoder.graph(each.structure, repeat(()), Remarks()) for each in analyses]
        self.calibration = Calibration.fit(analyses, parsed, [graph for graph, _ in usable])

    def analyse(self, sentences: Sequence[Words]) -> list[Analysis[Any]]:
        inputs = self.reader.inputs(sentences)
        (states,) = self.stages("encode", *inputs)
        return self.decoder.analyse(Encoded(states, inputs.present), sentences)

    def _split(self, texts: Sequence[str]) -> list[Words]:
        short = [text for text in texts if len(text) <= MAX_CHARACTERS]
        cut = iter(in_batches(short, self.decoder.split, len, _BATCH_CHARACTERS))
        return [next(cut) if len(text) <= MAX_CHARACTERS else Words(text, [], []) for text in texts]

    def _parse(self, sentences: Sequence[Words]) -> list[Graph]:
        judged = [(words, self._refusal(words)) for words in sentences]
        graphs = iter(self._in_batches([words for words, why in judged if not why], self._graphs))
        return [
            Graph(words.text, remarks=Remarks(refused=why)) if why else next(graphs)
            for words, why in judged
        ]

    def _in_batches(self, sentences: list[Words], run: Any) -> list[Any]:
        length = self.reader.length
        return in_batches(sentences, run, length, _BATCH_PIECES, padding=_BATCH_PADDING)

    def _graphs(self, sentences: list[Words]) -> list[Graph]:
        analyses = self.analyse(sentences)
        if self.calibration is None:
            return [self.decoder.graph(each.structure, repeat(()), Remarks()) for each in analyses]
        arcs, parses = (each.round(2).tolist() for each in self.calibration.chances(analyses))
        attributes = ((("confidence", chance),) for chance in arcs)
        return [
            self.decoder.graph(analysis.structure, attributes, Remarks(confidence=chance))
            for analysis, chance in zip(analyses, parses, strict=True)
        ]

    def _refusal(self, words: Words) -> str:
        for count, what, limit in (
            (len(words.text), "characters", MAX_CHARACTERS),
            (len(words.forms), "tokens", self.decoder.longest),
        ):
            if count > limit:
                return f"it has {count:,} {what}, past the limit of {limit:,}; split it"
        return "" if words.forms else "it has no words"
