"""What every parser offers, and what some offer besides."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar, cast, runtime_checkable

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.text.tokens import Words

Ability = TypeVar("Ability")


@runtime_checkable
class Parser(Protocol):
    """What every parser offers."""

    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        """One graph for each sentence, in order.

        A sentence with no parse gets a graph with no nodes, whose `refused` remark says why.
        """


@runtime_checkable
class Describing(Parser, Protocol):
    def describe(self) -> str:
        """Its rules, for a person to read."""


@runtime_checkable
class Ranking(Parser, Protocol):
    def explain(self, sentence: str, count: int) -> list[tuple[Graph, str]]:
        """Up to `count` parses, the likeliest first, each with its derivation as text."""


@runtime_checkable
class Deriving(Parser, Protocol):
    def derivation(self, graph: Graph) -> str:
        """How it reached one of its graphs, as text."""


@runtime_checkable
class WordParser(Parser, Protocol):
    def parse_words(self, sentences: Sequence[Words]) -> list[Graph]:
        """Parse real text that is already cut into words."""


@runtime_checkable
class DocumentParser(Parser, Protocol):
    def find_sentences(self, pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
        """Where each sentence of running text starts, and its text, in constant memory.

        The pieces may have any size, and may end inside a word. A line break is a space, and an
        empty line ends a sentence.
        """


@runtime_checkable
class Decoding(Parser, Protocol):
    def use_decoder(self, name: str) -> None: ...


@runtime_checkable
class Quantising(Parser, Protocol):
    def use_int8(self) -> None: ...


_GRAMMAR = "a grammar", "Train one with `semgraft train grammar` or `train synchronous`."
_WHO_HAS: dict[object, tuple[str, str]] = {
    Describing: _GRAMMAR,
    Ranking: _GRAMMAR,
    Decoding: ("a `neural` or `am` model", "Leave it out, or train one with `semgraft train`."),
    Quantising: ("a `neural` model", "Leave it out, or train one with `semgraft train neural`."),
    DocumentParser: (
        "a model that finds sentences",
        "Use --model en-ud or --model en-mrs, or give one sentence a line.",
    ),
}


def require(parser: Parser, ability: Callable[..., Ability], asker: str) -> Ability:
    """The parser as one with this ability, or else a refusal that says which parsers have it."""
    if not isinstance(parser, cast(type, ability)):
        who, fix = _WHO_HAS[ability]
        raise InputError(f"{asker} needs {who}", fix)
    return cast(Ability, parser)


def notation_of(parser: Parser) -> str:
    """What its graphs are written in, unless the user chooses. It may have a `notation`."""
    return getattr(parser, "notation", "cogs")


def takes_words(parser: Parser) -> bool:
    """Whether it keeps the words that it is given. A parser of graphs finds its own anchors."""
    return isinstance(parser, WordParser) and notation_of(parser) == "conllu"
