"""What every parser offers, what some offer besides, and what every parser's package does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from pkgutil import resolve_name
from typing import Any, Protocol, TypeVar, cast, runtime_checkable

from msgspec import Struct

from semgraft.errors import InputError, log, require_extra
from semgraft.graph import Graph, Remarks
from semgraft.nn.batching import in_batches
from semgraft.runs.folder import Run, StoredModel
from semgraft.scoring.equality import same_form
from semgraft.text.tokens import tidy, token_spans
from semgraft.text.words import Words

MAX_TOKENS = 600
TABLES_FILE = "tables.json"

Item = TypeVar("Item")
Ability = TypeVar("Ability")


class Parser(Protocol):
    """What every parser offers."""

    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        """One graph for each sentence, in order.

        A sentence with no parse gets a graph with no nodes, whose `refused` remark says why.
        """


@runtime_checkable
class Notated(Parser, Protocol):
    notation: str
    """What its graphs are written in, unless the user chooses."""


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
    def parse_document(self, pieces: Iterable[str]) -> Iterator[Graph]:
        """Find the sentences of running text, and stream their graphs in constant memory.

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
_NEURAL = "a `neural` model", "Leave it out, or train one with `semgraft train neural`."
_WHO_HAS: dict[object, tuple[str, str]] = {
    Describing: _GRAMMAR,
    Ranking: _GRAMMAR,
    Decoding: ("a `neural` or `am` model", "Leave it out, or train one with `semgraft train`."),
    Quantising: _NEURAL,
    DocumentParser: (
        "a model that finds sentences",
        "Use --model en-ud or --model en-eds, or give one sentence a line.",
    ),
}


def require(parser: Parser, ability: Callable[..., Ability], asker: str) -> Ability:
    """The parser as one with this ability, or else a refusal that says which parsers have it."""
    if not isinstance(parser, cast(type, ability)):
        who, fix = _WHO_HAS[ability]
        raise InputError(f"{asker} needs {who}", fix)
    return cast(Ability, parser)


def notation_of(parser: Parser) -> str:
    return parser.notation if isinstance(parser, Notated) else "cogs"


def takes_words(parser: Parser) -> bool:
    """Whether it keeps the words that it is given. A parser of graphs finds its own anchors."""
    return isinstance(parser, WordParser) and notation_of(parser) == "conllu"


class Job(Struct, frozen=True):
    """What a parser is trained on, and where."""

    run: Run
    train: list[Graph]
    dev: list[Graph]
    device: str = "cpu"
    threads: int | None = None
    names: dict[str, str] = {}
    """The data arguments that gave `train` and `dev`, where they were names or paths."""

    def finish(self, files: dict[str, bytes], summary: dict[str, Any]) -> None:
        self.run.finish(files, {**summary, "rows": len(self.train), "data": self.names})


class ParserKind(Protocol):
    """A parser's package. Importing it does not import torch.

    One that never does says `USES_TORCH = False`, and then has no use for a device or threads.
    """

    SETTINGS: type[Struct]
    PRESETS: dict[str, dict[str, Any]]

    def load(self, stored: StoredModel, device: str) -> Parser: ...


@runtime_checkable
class TrainableKind(ParserKind, Protocol):
    def train(self, job: Job, settings: Any) -> None:
        """Train, and finish the job's run."""


@runtime_checkable
class AdaptingKind(Protocol):
    def adapt(self, settings: Any, train: list[Graph]) -> Struct:
        """The settings to train with and to store, now that the data is known."""


def uses_torch(kind: ParserKind) -> bool:
    return getattr(kind, "USES_TORCH", True)


def deferred(target: str, *extra: str) -> Callable[..., Any]:
    """A kind's `train` or `load`, named as `module:function` and imported when it is called.

    `extra` is the optional dependency that it needs, and the extra that installs it.
    """

    def call(*arguments: Any) -> Any:
        if extra:
            require_extra(*extra)
        return resolve_name(target)(*arguments)

    return call


def refused(sentence: str, reason: str) -> Graph:
    return Graph(tidy(sentence), remarks=Remarks(refused=reason))


def too_long(sentence: str, limit: int = MAX_TOKENS) -> Graph | None:
    """The refusal of a sentence past the limit."""
    if len(sentence) > limit and (count := len(token_spans(tidy(sentence)))) > limit:
        return refused(sentence, f"it has {count:,} tokens, past the limit of {limit}; split it")
    return None


def as_sentences(sentences: Iterable[str]) -> Sequence[str]:
    """Plain strings from a list, a generator or an array. One string is one sentence."""
    found = [sentences] if isinstance(sentences, str) else list(sentences)
    for sentence in found:
        if not isinstance(sentence, str):
            raise TypeError(f"a sentence is a string, not {sentence!r:.60}")
    return [*map(str, found)]


def parse_in_batches(
    sentences: Sequence[str],
    prepare: Callable[[str], Item | Graph],
    parse: Callable[[list[Item]], Iterable[Graph]],
    size: Callable[[Item], float],
    **limits: float,
) -> list[Graph]:
    """`prepare` gives each sentence's input or its refusal. The limits are `in_batches`'s."""
    prepared = [*map(prepare, as_sentences(sentences))]
    inputs = [each for each in prepared if not isinstance(each, Graph)]
    parsed = iter(in_batches(inputs, parse, size, **limits))
    return [each if isinstance(each, Graph) else next(parsed) for each in prepared]


def trainable(graphs: list[Graph], limit: int = MAX_TOKENS) -> list[Graph]:
    """The graphs that are short enough to train on. The others are named in a warning."""
    long = {at for at, graph in enumerate(graphs) if too_long(graph.text, limit)}
    if graphs and len(long) == len(graphs):
        raise InputError(f"every training sentence is past {limit} tokens", "Split them.")
    if long:
        rows = ", ".join(graphs[at].id for at in sorted(long)[:10])
        log.warning("left out %d training rows of over %d tokens: %s", len(long), limit, rows)
    return [graph for at, graph in enumerate(graphs) if at not in long]


def dev_scores(parser: Parser, dev: list[Graph]) -> dict[str, float]:
    if not dev:
        return {}
    predicted = parser.parse([graph.text for graph in dev])
    return {"accuracy": 100 * sum(map(same_form, dev, predicted)) / len(dev)}
