"""`readings`: the scopings of a sentence, counted, and as formulas."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from semgraft import datasets, formats
from semgraft.errors import InputError, log, unknown_name
from semgraft.formats import profiles
from semgraft.graph import Graph
from semgraft.io.text import open_text
from semgraft.logic import constructions
from semgraft.logic.chart import Chart
from semgraft.logic.discourse import Discourse, fill_ellipses
from semgraft.logic.formulas import NOTATIONS, Writer, shape
from semgraft.logic.scope import Plugging, Scopings
from semgraft.logic.structure import NoFormula, Structure
from semgraft.logic.translation import Meaning, Translation
from semgraft.parsers.loading import Model
from semgraft.parsers.running import answers, parse_all

MAX_REPEATS = 2_000
"""The search for one more reading ends after so many scopings that gave none."""


class Readings:
    """Iterate for a sentence's distinct formulas, the surface order first. They come at once.

    Attributes:
        text: The sentence.
        reason: After iterating, why there is no formula, or why the list was cut short.
        untreated: After iterating, the words that were left opaque for want of a treatment.
    """

    def __init__(self, graph: Graph, to: str = "fol", limit: int | None = None) -> None:
        if to not in NOTATIONS:
            raise unknown_name("notation of logic", to, NOTATIONS)
        if limit is not None and limit < 1:
            raise InputError(f"cannot list {limit} readings", "Give --limit 1 or more.")
        self.graph, self.text, self.to, self.limit = graph, graph.text, to, limit
        self.reason = ""
        self.untreated: list[str] = []

    @cached_property
    def count(self) -> int:
        """The number of its structure's scopings, before any are merged as equivalent."""
        try:
            chart = Chart(Structure(self.graph))
            count = chart.count()
        except NoFormula as failure:
            if failure.reason == "too large":
                raise InputError(str(failure), "Split the sentence.", excerpt=self.text) from None
            self.reason = str(failure)
            return 0
        if count and not chart.is_net:
            log.warning(
                "no net: a quantifier may stand where it binds nothing, in: %.80s", self.text
            )
        return count

    def __iter__(self) -> Iterator[str]:
        try:
            (structure,) = prepared([self.graph])
            for number, (_, meaning) in enumerate(islice(distinct(structure), self.limit), 1):
                self.untreated = meaning.untreated
                yield Writer(self.to).line(meaning.formula, f"reading_{number}")
        except NoFormula as failure:
            self.reason = str(failure)
        except RecursionError:
            self.reason = "too large: it is nested too deeply"


def readings(
    sentence: str | Graph, *, to: str = "fol", limit: int | None = None, model: Model = None
) -> Readings:
    """The ways to give a sentence's quantifiers and operators their scope.

    Args:
        sentence: English, or a graph that was read from MRS or DMRS.
        to: The formulas' notation: fol, smt (SMT-LIB) or tptp.
        limit: List at most this many readings of a sentence.
        model: A parser that gives MRS, or its folder. Without it, en-mrs.

    Example:
        >>> found = semgraft.readings("Every dog chased a cat.")
        >>> found.count, [formula[0] for formula in found]
        (2, ['∀', '∃'])
    """
    if not isinstance(sentence, Graph):
        (sentence,) = parse_all(sentence, model)
    return Readings(sentence, to, limit)


def graphs_in(file: str | Path, model: Model = None) -> Iterator[Graph]:
    """The structures of a file, a profile or a named split, or the parses of a file's lines."""
    if datasets.is_named(file) or profiles.is_profile(file):
        return datasets.stream(file)
    source = open_text(file)
    if (format := formats.recognise_or_text(source)) != formats.TEXT:
        return formats.read(source, format)
    return (each.graph for each in answers(source, model))


def prepared(graphs: Sequence[Graph]) -> list[Structure]:
    """The sentences of one discourse, each ready to be scoped."""
    structures: list[Structure] = []
    for graph in graphs:
        structure = Structure(graph)
        constructions.read_words(structure)
        fill_ellipses(structure, structures)
        structures.append(structure)
    for structure in structures:
        constructions.rewrite(structure)
    return structures


def distinct(structure: Structure) -> Iterator[tuple[Plugging, Meaning]]:
    """A scoping for each formula that is not an earlier one in another order."""
    seen, repeats = set[str](), 0
    for plugging in Scopings(structure):
        meaning = Translation(structure, plugging, Discourse()).meaning()
        if (key := shape(meaning.formula)) not in seen:
            seen.add(key)
            repeats = 0
            yield plugging, meaning
        elif (repeats := repeats + 1) > MAX_REPEATS:
            raise NoFormula("too large", "the search for more readings was given up")
