"""What `search`, `index` and `table` read: graphs, indexes, and text that a model parses."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path

from msgspec.structs import replace

from semgraft import datasets, formats
from semgraft.corpus.database import Tables, in_memory, is_index, open_index
from semgraft.errors import InputError, log
from semgraft.formats.traits import check
from semgraft.graph import Graph
from semgraft.io.text import BadLine, Source, open_text
from semgraft.parsers.loading import Model
from semgraft.parsers.protocols import DocumentParser, Parser
from semgraft.parsers.running import parse_all, parse_document
from semgraft.parsers.workers import Workers

Corpus = str | Path | Graph | Iterable[Graph] | Iterable[str | Path]

_ENDS_A_SENTENCE = re.compile(r"[.?!…][\W_]*$")
_LINES_TO_JUDGE = 5000
"""Enough to outweigh a book's table of contents."""
_NEEDS_MODEL = "Give --model en-ud for trees, or --model en-mrs for semantic graphs."


class Reader:
    def __init__(
        self, data: tuple[Corpus, ...], format: str | None, model: Model | Workers, progress: bool
    ) -> None:
        if not data:
            raise InputError("no data was given", "Name a file, an index or a split.")
        if not isinstance(model, Workers | None):
            model = Workers(model, progress=progress)
        self.format, self.model = format, model
        self.parts = [part for each in data for part in self._parts(each)]
        # A mistyped name is found before hours are spent on the files before it.
        for part in self.parts:
            if isinstance(part, str | Path) and not (_is_stored(part) or Path(part).exists()):
                open_text(part)

    def tables(self) -> Iterator[Tables]:
        for part in self.parts:
            if isinstance(part, str | Path) and is_index(part) and not self.model:
                with open_index(Path(part)) as tables:
                    yield tables
            else:
                yield from in_memory(self._graphs(part))

    def graphs(self) -> Iterator[Graph]:
        return chain.from_iterable(map(self._graphs, self.parts))

    def _parts(self, data: Corpus) -> list[str | Path | Iterable[Graph]]:
        """A list holds graphs or names of files; with a model, it may hold sentences."""
        if isinstance(data, str | Path):
            return [data]
        if hasattr(data, "columns") or not isinstance(data, Graph | Iterable):
            fix = "Give graphs, names of files, or with a model, sentences."
            raise InputError(f"a {type(data).__name__} is no corpus", fix)
        items = iter([data] if isinstance(data, Graph) else data)
        first = next(items, None)
        if isinstance(first, Path) or (isinstance(first, str) and _is_file_name(first)):
            return [part for each in (first, *items) for part in self._parts(each)]
        return [map(_a_graph, chain([] if first is None else [first], items))]

    def _graphs(self, part: str | Path | Iterable[Graph]) -> Iterator[Graph]:
        """Every graph gets an id. With several parts, the ids of parsed text name their file."""
        name = Path(part).name if isinstance(part, str | Path) else ""
        prefix = f"{Path(name.removesuffix('.gz')).stem}:" if name and self.parts[1:] else ""
        unparsed = 0
        for number, graph in enumerate(self._read(part), 1):
            if graph.kind == "text":
                raise InputError("this is text, and not graphs", _NEEDS_MODEL, path=name or None)
            graph = graph if graph.id else replace(graph, id=f"{prefix}{number}")
            if self.model and not graph.nodes and (unparsed := unparsed + 1) == 1:
                log.warning("sentence %s: no parse: %s", graph.id, graph.remarks.refused)
            yield graph
        if unparsed > 1:
            log.warning("%d sentences in all have no parse", unparsed)

    def _read(self, part: str | Path | Iterable[Graph]) -> Iterator[Graph]:
        if not isinstance(part, str | Path):
            given = iter(part)
        elif is_index(part):
            given = _of_index(Path(part))
        elif _is_stored(part):
            given = formats.readable(datasets.scan(part, self.format))
        else:
            source = open_text(part)
            format = self.format or formats.recognise_or_text(source)
            if format == formats.TEXT and self.model:
                return _of_text(source, self.model)
            if format == formats.TEXT:
                raise InputError("this is text, and not graphs", _NEEDS_MODEL, path=part)
            given = formats.readable(formats.scan_some(source, format))
        return self.model.run(_parsed_again, given) if self.model else given


def _of_index(path: Path) -> Iterator[Graph]:
    with open_index(path) as tables:
        yield from tables.graphs(range(1, tables.size + 1))


def _of_text(source: Source, model: Workers) -> Iterator[Graph]:
    """A line break is a space, unless half follow the end of a sentence, as in a list of them."""
    head = [line.strip() for _, line in source.head(_LINES_TO_JUDGE)]
    if not any(head):
        raise InputError("the file holds no data", "Check the path.", path=source.name)
    ends = [bool(_ENDS_A_SENTENCE.search(a[-20:])) for a, b in pairwise(head) if a and b]
    end = "\n\n" if 2 * sum(ends) >= len(ends) else "\n"
    lines = (_sound(line) for _, line in source.lenient())
    if isinstance(model.parser, DocumentParser):
        graphs = parse_document((line + end for line in lines), model)
    else:
        graphs = parse_all(filter(str.strip, lines), model)
    return (replace(graph.with_remarks(offset=None), id="") for graph in graphs)


def _sound(line: str) -> str:
    if not isinstance(line, BadLine):
        return line
    log.warning("%s:%s: left out, as %s", line.error.path, line.error.line, line.error.cause)
    return ""


def _parsed_again(parser: Parser, given: list[Graph]) -> Iterator[Graph]:
    for old, new in zip(given, parser.parse([graph.text for graph in given]), strict=True):
        yield replace(new, id=old.id, category=old.category, metadata=old.metadata)


def _is_stored(data: str | Path) -> bool:
    return datasets.is_named(data) or Path(data).is_dir()


def _is_file_name(text: str) -> bool:
    return datasets.is_named(text) or os.path.exists(text)  # noqa: PTH110 (a sentence may be too long)


def _a_graph(item: object) -> Graph:
    if isinstance(item, str):
        return Graph(str(item), kind="text")
    if not isinstance(item, Graph):
        raise InputError(f"{item!r:.60} is no graph and no sentence", "Leave it out.")
    return check(item)
