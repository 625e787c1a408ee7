"""The grammar run backwards: new sentences with their forms, and a sentence for a given graph."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from semgraft import datasets
from semgraft.datasets import Data
from semgraft.errors import InputError, log
from semgraft.graph import Graph, Origin
from semgraft.parsers.grammar.generation.realising import Realiser
from semgraft.parsers.grammar.generation.writer import Sampler
from semgraft.parsers.grammar.parser import GrammarParser
from semgraft.parsers.loading import Model, load_parser

__all__ = ["realise", "sample"]

CATEGORY = "sampled"
_MISSES_IN_A_ROW = 2000


def sample(model: Model = None, count: int = 10, seed: int = 0) -> Iterator[Graph]:
    """Draw distinct sentences with their graphs. One whose best parse is another is passed over.

    Args:
        model: A grammar or its folder. Without it, `slog`.
        count: How many. A grammar with fewer sentences gives those, and a warning.
        seed: The same seed gives the same sentences.

    Example:
        >>> (graph,) = sample(count=1)
        >>> semgraft.parse(graph.text, "slog").to("cogs") == graph.to("cogs")
        True
    """
    if count < 1 or seed < 0:
        fix = "Give a --count of 1 or more, and a --seed of 0 or more."
        raise InputError(f"cannot draw {count} sentences with the seed {seed}", fix)
    return _distinct(_grammar(model, "`semgraft sample`"), count, int(seed))


def _distinct(parser: GrammarParser, count: int, seed: int) -> Iterator[Graph]:
    said, misses, origin = set[str](), 0, Origin(parser.grammar.notation)
    for drawn in Sampler(parser, seed).draws():
        misses += 1
        if drawn is not None and drawn.text not in said:
            drawn = replace(drawn, origin=origin, category=CATEGORY, id=str(len(said) + 1))
            if parser.derives(drawn):
                said.add(drawn.text)
                misses = 0
                yield drawn
        if len(said) == count:
            return
        if misses > _MISSES_IN_A_ROW:
            log.warning("the grammar gave only %d different sentences of %d", len(said), count)
            return


def realise(data: Data | Graph, model: Model = None, format: str | None = None) -> Iterator[str]:
    """Say each graph, without reading its own sentence. What cannot be said is an empty string.

    Args:
        data: A file, a named split, graphs, or one graph.
        model: A grammar or its folder. Without it, `slog`.
        format: A file's format, if not as recognised.

    Example:
        >>> list(realise(semgraft.parse("The cake was eaten by Emma.", "slog")))
        ['Emma ate the cake .']
    """
    realiser = Realiser(_grammar(model, "`semgraft realise`"))
    graphs = [data] if isinstance(data, Graph) else datasets.scan(data, format)
    return (_say(realiser, graph, number) for number, graph in enumerate(graphs, 1))


def _say(realiser: Realiser, graph: Graph | InputError, number: int) -> str:
    if isinstance(graph, InputError):
        log.warning("%s", graph)
        return ""
    try:
        return realiser.say(graph)
    except (InputError, RecursionError) as error:
        reason = error.cause if isinstance(error, InputError) else "it nests too deeply"
        log.warning("graph %s cannot be said: %s", graph.id or number, reason)
        return ""


def _grammar(model: Model, asker: str) -> GrammarParser:
    parser = load_parser(model or "slog")
    if not isinstance(parser, GrammarParser):
        raise InputError(f"{asker} needs a grammar", "Train one with `semgraft train grammar`.")
    return parser
