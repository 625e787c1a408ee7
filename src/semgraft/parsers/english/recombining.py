"""New training sentences from gold ones: a phrase takes the place of another of its kind.

A *context* is a phrase with a hole for one of its own category, as `the dog that [...] fed`.
Contexts of one *construction* reach the hole by the same arcs. Putting them into one another gives
the depth that treebanks lack, in text and graph together.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar, cast

from msgspec.structs import replace

from semgraft.graph import Edge, Graph, Node, Pairs
from semgraft.parsers.english import scopes
from semgraft.parsers.english.phrases import MARKS, Kind, Phrase
from semgraft.scoring.trees import is_well_formed

DEEPEST = 4
"""So that greater depths remain a test."""

_LONGEST_PATH = 3
_LONGEST_CONTEXT = 12
_LONGEST_FILLER = 6
_LONGEST_SENTENCE = 48
_FEWEST_CONTEXTS = 12
"""A construction with fewer would repeat a few odd phrases."""
_FAVOUR = 3.0
"""How much oftener the hard cases are drawn: arcs that grow with depth, clauses, and questions."""
_CATEGORY_SHARES = {"noun": 0.55, "verb": 0.25, "clause": 0.2}
_TEMPERING = 0.35
"""A construction is drawn by this power of its count, so that rare ones are seen."""
_BREVITY = 0.7
"""What each word of a context multiplies its weight by."""
_GAP_SHARE = 0.3
_SAME_CONSTRUCTION = 0.85
_TRIES = 20

Item = TypeVar("Item")
Key = tuple[int, int]
"""A node of a new sentence: the number of the use of its phrase, and its id there."""


class Context(NamedTuple):
    phrase: Phrase
    hole: Phrase

    @property
    def words(self) -> int:
        return self.phrase.text.count(" ") - self.hole.text.count(" ")


class Construction(NamedTuple):
    category: str
    steps: tuple[Hashable, ...]
    """The arcs from the phrase's head to the hole's."""
    last: bool
    """Whether the hole ends the phrase."""
    hardness: int
    """One if its arcs grow with depth, and one if they pass through a verb."""


class Use(NamedTuple):
    """A phrase, with what fills each of its holes."""

    phrase: Phrase
    fillings: list[tuple[Phrase, Use]]


class _Urn(Generic[Item]):
    def __init__(self) -> None:
        self.items, self._totals = list[Item](), list[float]()

    def add(self, item: Item, weight: float) -> None:
        self.items.append(item)
        self._totals.append(weight + (self._totals[-1] if self._totals else 0))

    def draw(self, rng: Random) -> Item:
        """An IndexError if it is empty."""
        return rng.choices(self.items, cum_weights=self._totals or [1.0][: len(self.items)])[0]


class Recombiner:
    """Short phrases are drawn oftenest, since they give the most depth for each word."""

    def __init__(self, sentences: Iterable[list[Phrase]], seed: int = 0) -> None:
        self.rng, self._phrases = Random(seed), {id(own[0].graph): own for own in sentences if own}
        self._fillers = defaultdict[Hashable, _Urn[Phrase]](_Urn)
        self._hosts = defaultdict[Hashable, _Urn[Context]](_Urn)
        self._contexts = defaultdict[Hashable, _Urn[Context]](_Urn)
        self._gap_hosts = defaultdict[tuple[Kind, bool], _Urn[Context]](_Urn)
        self._bridges = defaultdict[Hashable, _Urn[Context]](_Urn)
        self._constructions = defaultdict[str, _Urn[Construction]](_Urn)
        self._gaps = _Urn[tuple[Kind, bool]]()
        seen, found = set[Hashable](), Counter[Construction]()
        for own in self._phrases.values():
            for phrase in own:
                if (phrase.text, phrase.kinds) not in seen:
                    seen.add((phrase.text, phrase.kinds))
                    self._add_filler(phrase)
                    found.update(self._add_contexts(phrase, own))
                self._add_host(phrase)
        for construction, count in found.items():
            if count >= _FEWEST_CONTEXTS:
                weight = count**_TEMPERING * _FAVOUR**construction.hardness
                self._constructions[construction.category].add(construction, weight)
        for (kind, asks), hosts in self._gap_hosts.items():
            self._gaps.add((kind, asks), len(hosts.items) ** (2 * _TEMPERING) * _FAVOUR**asks)
        graphs = [own[0].graph for own in self._phrases.values()]
        self._words = Counter(word for graph in graphs for word in graph.text.split()[1:])
        self._phrasal = _phrasal_labels(graphs)

    def sentences(self, count: int) -> list[Graph]:
        """So many different ones, or fewer if the corpus has too little to recombine."""
        made: dict[str, Graph] = {}
        for _ in range(_TRIES * count):
            if len(made) == count:
                break
            try:
                use = self._with_gap() if self.rng.random() < _GAP_SHARE else self._nested()
            except IndexError:  # No phrase of some kind.
                continue
            graph = _Builder(self._words).sentence(use)
            if graph.text.count(" ") >= _LONGEST_SENTENCE:
                continue
            if graph.kind != "tree":
                made.setdefault(graph.text, self._finish_graph(graph))
            elif is_well_formed(tree := _finish_tree(graph)):
                made.setdefault(graph.text, tree)
        return [*made.values()]

    def _add_filler(self, phrase: Phrase) -> None:
        if (words := phrase.text.count(" ") + 1) <= _LONGEST_FILLER:
            for kind in phrase.kinds:
                usual = 3 if kind.category == "clause" else 2 - kind.gap
                self._fillers[kind].add(phrase, 0.25 ** abs(words - usual))

    def _add_host(self, hole: Phrase) -> None:
        graph = hole.graph
        if hole.place and graph.text[-1] in ".?!" and not graph.text[0].islower():
            nodes = frozenset(graph.by_id)
            host = Context(Phrase(graph, 0, len(graph.text), nodes, 0, (), None, ()), hole)
            weight = _BREVITY ** abs(host.words - 3)
            governors = [e.source for e in graph.incoming(hole.head) if e.source not in hole.nodes]
            if hole.place.gap:
                self._gap_hosts[hole.place, graph.text[-1] == "?"].add(host, weight)
            elif hole.end + 1 >= len(graph.text) or _any_after(hole, governors):
                self._hosts[hole.place].add(host, weight)

    def _add_contexts(self, phrase: Phrase, own: list[Phrase]) -> Iterator[Construction]:
        if not phrase.kinds or phrase.kinds[0].gap:
            return
        category = phrase.kinds[0].category
        holes = [p for p in own if p.place and not p.place.gap and phrase.holds(p)]
        alike = [p for p in holes if p.place and p.place.category == category]
        for hole in holes:
            context = Context(phrase, hole)
            if not 0 < context.words <= _LONGEST_CONTEXT or not (path := _path(context)):
                continue
            weight = _BREVITY**context.words
            if hole.end == phrase.end and _is_complement(context):
                finite = hole.place is not None and hole.place.category == "clause"
                for kind in phrase.kinds:
                    self._bridges[kind].add(context, weight * _FAVOUR**finite)
            outermost = hole in alike and not any(other.holds(hole) for other in alike)
            if outermost and (construction := _construction(context, path)):
                for key in (*phrase.kinds, None):
                    self._contexts[construction, key].add(context, weight)
                yield construction

    def _nested(self) -> Use:
        """A sentence in which contexts, mostly of one construction, hold one another."""
        (category,) = self.rng.choices([*_CATEGORY_SHARES], [*_CATEGORY_SHARES.values()])
        constructions, chain = self._constructions[category], list[Context]()
        construction = constructions.draw(self.rng)
        depth, kind = self.rng.randint(2, DEEPEST), None
        while len(chain) < depth:
            if chain and self.rng.random() > _SAME_CONSTRUCTION:
                others = (constructions.draw(self.rng) for _ in range(_TRIES))
                construction = next(
                    (c for c in others if self._contexts[c, kind].items), construction
                )
            for _ in range(_TRIES):
                context = self._contexts[construction, kind].draw(self.rng)
                if (
                    len(chain) == depth - 1
                    or self._contexts[construction, context.hole.place].items
                ):
                    break
            chain.append(context)
            kind = context.hole.place
        host = self._hosts[self.rng.choice(chain[0].phrase.kinds)].draw(self.rng)
        return self._chained([host, *chain], kind)

    def _with_gap(self) -> Use:
        """A sentence whose gap lies under some verbs that had none in their complements."""
        chain = [self._gap_hosts[self._gaps.draw(self.rng)].draw(self.rng)]
        for _ in range(self.rng.randint(0, DEEPEST)):
            kind = chain[-1].hole.place
            chain.append(self._bridges[kind and kind._replace(gap=False)].draw(self.rng))
        kind = chain[-1].hole.place
        return self._chained(chain, kind and kind._replace(gap=True))

    def _chained(self, chain: Sequence[Context], kind: Kind | None) -> Use:
        use = self._varied(self._fillers[kind].draw(self.rng), [])
        for phrase, hole in reversed(chain):
            use = self._varied(phrase, [(hole, use)])
        return use

    def _varied(self, phrase: Phrase, fillings: list[tuple[Phrase, Use]]) -> Use:
        """Replace other parts too, and the long ones always, so that few contexts give many."""
        parts = [p for p in self._phrases[id(phrase.graph)] if p.place and phrase.holds(p)]
        for part in self.rng.sample(parts, len(parts)):
            fillers = self._fillers[part.place]
            wanted = part.text.count(" ") > 2 or self.rng.random() < (0.5 if part.kinds else 0.8)
            if fillers.items and wanted and not any(part.overlaps(hole) for hole, _ in fillings):
                fillings.append((part, self._varied(fillers.draw(self.rng), [])))
        return Use(phrase, sorted(fillings, key=lambda filling: filling[0].start))

    def _finish_graph(self, graph: Graph) -> Graph:
        nodes = []
        for node in graph.nodes:
            start, end = node.anchors[0]
            if node.label in self._phrasal:
                end = len(graph.text) - len(graph.text[end:].lstrip(MARKS))
            nodes.append(replace(node, anchors=((start, end),)))
        links, top = scopes.canonical(nodes, scopes.links_of(graph), graph.tops[0])
        return scopes.with_links(replace(graph, nodes=tuple(nodes), tops=(top,)), links)


class _Builder:
    """Writes out a `Use`. The nodes of a hole all become the head of what fills it."""

    def __init__(self, words: Counter[str]) -> None:
        self.words, self.text, self.uses = words, "", 0
        self.nodes, self.edges = dict[Key, Node](), list[tuple[Key, Key, Edge]]()
        self.becomes: dict[Key, Key] = {}

    def sentence(self, use: Use) -> Graph:
        self._write(use, [])
        order = sorted(self.nodes, key=lambda key: self.nodes[key].anchors[0][0])
        ids = {key: number for number, key in enumerate(order)}
        like = use.phrase.graph
        return Graph(
            self.text[0].upper()[0] + self.text[1:],
            tuple(replace(self.nodes[key], id=ids[key]) for key in order),
            tuple(
                replace(edge, source=ids[self._final(source)], target=ids[self._final(target)])
                for source, target, edge in self.edges
            ),
            (ids[self._final((0, like.tops[0]))],),
            kind=like.kind,
            origin=replace(like.origin, record="", comments=None, extra_rows=None),
        )

    def _final(self, key: Key) -> Key:
        while key in self.becomes:
            key = self.becomes[key]
        return key

    def _write(self, use: Use, slots: list[Key]) -> Key:
        """Return the head. A slot beyond the phrase's own is a gap that it hands down."""
        phrase, number = use.phrase, self.uses
        self.uses += 1
        self.becomes |= {(number, own): key for own, key in zip(phrase.slots, slots, strict=False)}
        text, at = self._uncapitalised(phrase.graph.text), phrase.start
        moves = [(at, len(self.text))]
        for hole, filler in use.fillings:
            self.text += text[at : hole.start]
            handed = [(number, slot) for slot in hole.slots] + slots[len(phrase.slots) :]
            head = self._write(filler, handed)
            self.becomes |= {(number, node): head for node in hole.nodes}
            self._fit(number, phrase, hole, head)
            at = hole.end
            moves.append((at, len(self.text)))
        self.text += text[at : phrase.end]

        def moved(place: int) -> int:
            place = min(place, phrase.end)
            old, new = max(move for move in moves if move[0] <= place)
            return min(new + place - old, len(self.text))

        holes = [hole for hole, _ in use.fillings]
        for id in sorted(phrase.nodes.difference(*(hole.nodes for hole in holes))):
            node = phrase.graph.node(id)
            start, end = node.anchors[0]
            end = start + (len(text[start:end].rstrip(MARKS)) or end - start)
            self.nodes[number, id] = replace(node, anchors=((moved(start), moved(end)),))
        for edge in _own_edges(phrase, holes):
            self.edges.append(((number, edge.source), (number, edge.target), edge))
        return number, phrase.head

    def _fit(self, number: int, phrase: Phrase, hole: Phrase, head: Key) -> None:
        """In a DMRS the place says whether a filler restricts a noun, and a verb's tense."""
        for edge in phrase.graph.edges:
            tied = edge.source in hole.nodes and edge.target in hole.slots
            if tied and edge.target in phrase.nodes and edge.get("post") == "EQ":
                self.edges.append((head, (number, edge.target), replace(edge, label=scopes.BARE)))
        if hole.inherits:
            head, properties = self._final(head), phrase.graph.node(hole.head).properties
            self.nodes[head] = replace(self.nodes[head], properties=properties)

    def _uncapitalised(self, text: str) -> str:
        first = text.split(maxsplit=1)[0]
        common = first.isascii() and self.words[first.lower()] > self.words[first]
        return text[0].lower() + text[1:] if common else text


def _own_edges(phrase: Phrase, holes: list[Phrase]) -> Iterator[Edge]:
    for edge in phrase.graph.edges:
        if edge.source not in phrase.nodes or any(
            edge.source in hole.nodes and (edge.target in hole.nodes or edge.target in hole.slots)
            for hole in holes
        ):
            continue
        if edge.target in phrase.nodes:
            yield edge
        elif edge.target in phrase.slots and edge.label != scopes.BARE:
            yield replace(edge, attributes=(("post", "NEQ"),)) if edge.get("post") else edge


def _path(context: Context) -> list[tuple[int, Hashable]]:
    """The nodes from the phrase's head to the hole's, if few, and how each is reached."""
    phrase, hole = context
    graph, paths = phrase.graph, {phrase.head: [(phrase.head, cast(Hashable, None))]}
    for _ in range(_LONGEST_PATH):
        for node, path in [*paths.items()]:
            through = scopes.part_of_speech(graph.node(node).label)
            steps = [(e.target, (through, e.label, "down")) for e in graph.outgoing(node)]
            steps += [(e.source, (through, e.label, "up")) for e in graph.incoming(node)]
            for other, step in steps:
                if other in phrase.nodes and other not in paths:
                    paths[other] = [*path, (other, step if node != phrase.head else step[1:])]
    return paths.get(hole.head, [])


def _construction(context: Context, path: list[tuple[int, Hashable]]) -> Construction | None:
    """None where recursion would teach a reading that the text does not suggest."""
    (phrase, hole), graph = context, context.phrase.graph
    nodes, steps = [graph.node(id) for id, _ in path], tuple(step for _, step in path)
    category, last = phrase.kinds[0].category, hole.end == phrase.end
    joining = [scopes.is_conjunction(node.label) for node in nodes]
    # In a tree all of a list hangs on its first member, and in a DMRS each on the one before.
    if len(path) == 1 if graph.kind == "tree" else all(joining) and last:
        return Construction(
            category, (nodes[0].label if any(joining) else "",), last, 1 + (category != "clause")
        )
    governed = _any_after(hole, (node.id for node in nodes[:-1]))
    joined = any(joining) or any("conj" in cast(Any, step) for step in steps[1:])
    # What follows a deep phrase would seem to belong to it, unless it governs it.
    if len(path) == 1 or joined or not (last or governed):
        return None
    if governed and hole.start > phrase.start and not _is_verb(nodes[-2]):
        return None
    nests, verbs = governed and hole.start > phrase.start, any(map(_is_verb, nodes[1:-1]))
    return Construction(category, steps, last, nests + (verbs and category == "noun"))


def _is_verb(node: Node) -> bool:
    return node.get("upos") == "VERB" or scopes.part_of_speech(node.label) == "v"


def _any_after(hole: Phrase, nodes: Iterable[int]) -> bool:
    return any(hole.graph.node(node).anchors[0][0] >= hole.end for node in nodes)


def _is_complement(context: Context) -> bool:
    phrase, hole = context
    return _is_verb(phrase.graph.node(phrase.head)) and any(
        edge.target in hole.nodes and (edge.label in ("ccomp", "xcomp") or edge.get("post") == "H")
        for edge in phrase.graph.outgoing(phrase.head)
        if phrase.head not in hole.nodes
    )


def _phrasal_labels(graphs: Iterable[Graph]) -> set[str | None]:
    """Those whose anchors mostly take in the punctuation that follows, as a phrase's do."""
    votes = Counter[str | None]()
    for graph in graphs:
        for node in graph.nodes:
            end = node.anchors[0][1]
            if graph.text[end - 1 : end] in MARKS:
                votes[node.label] += 1
            elif end < len(graph.text) and graph.text[end] in MARKS:
                votes[node.label] -= 1
    return {
        label for label, lead in votes.items() if lead > 0 and not (label or "").startswith("_")
    }


def _finish_tree(tree: Graph) -> Graph:
    """Number the words from 1, and let each finite verb agree with its new subject."""
    features = {word.id: word.get("feats", "_").split("|") for word in tree.nodes}
    for edge in tree.edges:
        if (edge.label or "").startswith("nsubj") and "Number=" in "".join(features[edge.target]):
            wanted = dict(each.split("=") for each in ["Person=3", *features[edge.target]])
            if any(e.label == "conj" for e in tree.outgoing(edge.target)):
                wanted["Number"] = "Plur"
            helpers = [
                e.target for e in tree.outgoing(edge.source) if str(e.label)[:3] in ("aux", "cop")
            ]
            for verb in (edge.source, *helpers):
                if "VerbForm=Fin" in features[verb] and "Tense=Past" in features[verb]:
                    features[verb] = [
                        f"{name}={wanted[name]}" if name in ("Number", "Person") else each
                        for each in features[verb]
                        for name in [each.partition("=")[0]]
                    ]
    words = []
    for word in tree.nodes:
        columns: Pairs = tuple((n, word.get(n, "_")) for n in ("lemma", "upos", "xpos"))
        columns += (("feats", "|".join(features[word.id])),)
        words.append(Node(word.id + 1, tree.words(word.id), word.anchors, columns))
    edges = (replace(e, source=e.source + 1, target=e.target + 1) for e in tree.edges)
    return replace(tree, nodes=tuple(words), edges=tuple(edges), tops=(tree.tops[0] + 1,))
