"""An audit of a data set: every row that cannot be read, and what the others hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from semgraft import datasets
from semgraft.datasets import Data
from semgraft.draw.layout import on_question_word
from semgraft.errors import InputError
from semgraft.formats.conllu import check_tree
from semgraft.formats.logical import distances, outgoing
from semgraft.graph import Graph
from semgraft.graph.crossing import has_crossing
from semgraft.text.tokens import is_punctuation, tidy, words


class Fault(Struct, frozen=True):
    line: int | None
    cause: str
    fix: str


class Audit(Struct):
    """What `check` found."""

    readable: int = 0
    unreadable: list[Fault] = []
    lengths: dict[int, int] = {}
    """How many sentences have each number of tokens."""
    depths: dict[int, int] = {}
    """How many graphs have each greatest distance, in edges, from a top."""
    labels: dict[str, int] = {}
    """The edges' labels, or the symbols of terms and strings."""
    categories: dict[str, int] = {}
    crossing: int = 0
    """Graphs in which an edge crosses another, or passes over a top."""
    duplicates: int = 0
    """Rows whose sentence stands in an earlier row."""
    overlap: int | None = None
    """Rows whose sentence is in the training set."""
    unseen_words: dict[str, int] | None = None


def check(data: Data, train: Data | None = None, format: str | None = None) -> Audit:
    """List every record that cannot be read, and describe the others.

    Args:
        data: A file, a profile's folder, a named split, or graphs.
        train: A training set, to count the overlap with it and the words that it lacks.
        format: A file's format, if not as recognised.

    Example:
        >>> audit = check("demo:dev")
        >>> audit.readable, audit.unreadable
        (300, [])
    """
    audit, sentences = Audit(), Counter[tuple[str, ...]]()
    lengths, depths = Counter[int](), Counter[int]()
    labels, categories = Counter[str](), Counter[str]()
    for record in map(_as_scored, datasets.scan(data, format)):
        if isinstance(record, InputError):
            audit.unreadable.append(Fault(record.line, record.cause, record.fix))
            continue
        tokens = words(tidy(record.text))
        sentences[_plain(tokens)] += 1
        lengths[len(tokens)] += 1
        below = {} if record.kind == "string" else outgoing(record.edges)
        depths[max(distances(record.tops, below).values(), default=0)] += 1
        symbolic = record.kind in ("term", "string")
        labels.update(part.label or "" for part in (record.nodes if symbolic else record.edges))
        categories.update(filter(None, [record.category]))
        audit.crossing += _crosses(on_question_word(record))
    audit.readable = sentences.total()
    if not audit.readable and not audit.unreadable:
        raise InputError("there are no graphs to check", "Give at least one.")
    audit.duplicates = audit.readable - len(sentences)
    audit.lengths, audit.depths = dict(sorted(lengths.items())), dict(sorted(depths.items()))
    audit.labels, audit.categories = dict(labels.most_common()), dict(categories.most_common())
    if train is not None:
        seen = {_plain(words(tidy(graph.text))) for graph in datasets.stream(train)}
        known = {word for sentence in seen for word in sentence}
        audit.overlap = sum(count for sentence, count in sentences.items() if sentence in seen)
        unseen = Counter(w for sentence in sentences.elements() for w in sentence if w not in known)
        audit.unseen_words = dict(unseen.most_common())
    return audit


def _as_scored(record: Graph | InputError) -> Graph | InputError:
    """A tree from another notation than CoNLL-U has not been checked by its reader."""
    if isinstance(record, Graph) and record.kind == "tree" and record.origin.notation != "conllu":
        try:
            check_tree(record)
        except InputError as error:
            return InputError(f"graph {record.id or record.text}: {error.cause}", error.fix)
    return record


def _plain(tokens: Iterable[str]) -> tuple[str, ...]:
    return tuple(token.casefold() for token in tokens if not is_punctuation(token))


def _crosses(graph: Graph) -> bool:
    """Whether two edges interleave, taking each node at the start of its first anchor."""
    starts = {node.id: node.anchors[0][0] for node in graph.nodes if node.anchors}
    placed = (edge for edge in graph.edges if edge.source in starts and edge.target in starts)
    ends = [(starts[edge.source], starts[edge.target]) for edge in placed]
    ends += [(-1, starts[top]) for top in graph.tops if top in starts]
    return has_crossing(ends)
