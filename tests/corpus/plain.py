"""Random requests, and a matcher that tries every binding. It shares no code with the product.

A clause is its text in Grew's language, the names that it binds, and a function from a binding
to the ways in which it holds: for an edge, the numbers of the edges that fit.
"""

import re
from collections import Counter
from itertools import pairwise, product
from typing import NamedTuple

from semgraft import Edge, Graph, Node
from semgraft.graph import Origin


class Clause(NamedTuple):
    text: str
    names: tuple
    ways: object


class Sentence:
    """In all test graphs, a node's anchor is a run of whole words."""

    def __init__(self, graph):
        self.graph, self.features, self.places = graph, {}, {}
        words = [found.span() for found in re.finditer(r"\S+", graph.text)]
        for at, node in enumerate(graph.nodes):
            said = dict(node.properties) | {"label": node.label}
            if graph.kind == "tree":
                said |= dict(pair.split("=") for pair in said.get("feats", "").split("|") if pair)
                said["form"], self.places[node.id] = node.label, (at, at)
            elif node.anchors:
                [(start, end)] = node.anchors
                inside = [n for n, (a, b) in enumerate(words) if start <= a and b <= end]
                said["form"], self.places[node.id] = graph.text[start:end], (inside[0], inside[-1])
            self.features[node.id] = said

    def reaches(self, source, target):
        found = [edge.target for edge in self.graph.edges if edge.source == source]
        for node in found:
            found += {e.target for e in self.graph.edges if e.source == node} - {*found}
        return target in found

    def is_projective(self):
        ends = [(edge.source, edge.target) for edge in self.graph.edges]
        arcs = [
            sorted((self.places[a][0], self.places[b][0]))
            for a, b in ends
            if a in self.places and b in self.places
        ]
        if self.graph.kind == "tree":
            arcs += [(-1, self.places[top][0]) for top in self.graph.tops]
        return not any(a < c < b < d for (a, b), (c, d) in product(arcs, arcs))


def random_graph(rng, number):
    words = rng.choices(["a", "b", "c'", 'd"'], k=rng.randint(1, 6))
    starts = [len(" ".join([*words[:at], ""])) for at in range(len(words) + 1)]
    spans = [(start, following - 1) for start, following in pairwise(starts)]
    is_tree, nodes = rng.random() < 0.4, []
    ids = range(1, len(words) + 1) if is_tree else rng.sample(range(20), rng.randint(0, 6))
    for id in ids:
        said = {"lemma": rng.choice("xyz"), "upos": rng.choice(["VERB", "NOUN"])}
        said |= {"feats": "Tense=Past"} if is_tree else {"Tense": rng.choice(["Past", "Pres"])}
        first, last = sorted(
            rng.choices(spans, k=1) * 2 if rng.random() < 0.8 else rng.choices(spans, k=2)
        )
        anchors = ((first[0], last[1]),) * (rng.random() < 0.9)
        label, anchors = (
            (words[id - 1], (spans[id - 1],)) if is_tree else (rng.choice("pq"), anchors)
        )
        nodes.append(Node(id, label, anchors, tuple(p for p in said.items() if rng.random() < 0.8)))
    order, labels = rng.sample(ids, len(ids)), ["nsubj", "nsubj:pass", "obj", None]
    ends = [(rng.choice(order[:at]), id) for at, id in enumerate(order) if at]
    if not is_tree and ids:
        ends += [rng.choices(ids, k=2) for _ in range(rng.randint(0, 4))]
    edges = tuple(Edge(*pair, rng.choice(labels)) for pair in ends)
    origin = Origin("conllu" if is_tree else "")
    return Graph(" ".join(words), (*nodes,), edges, (*order[:1],), str(number), origin=origin)


def quoted(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def random_test(rng, feature, known):
    """Its text, and a function of the value."""
    values = rng.sample(known, rng.randint(1, 2))
    listed, regex = "|".join(map(quoted, values)), rng.choice([".", "[a-nN].*", ".*(s|t|j)"])
    return rng.choice(
        [
            (f"{feature}={listed}", lambda value: value in values),
            (f"{feature}={listed}", lambda value: value in values),
            (f"{feature}<>{listed}", lambda value: value is not None and value not in values),
            (f'{feature}=re"{regex}"', lambda value: re.fullmatch(regex, value or "")),
            (f"{feature}=*", lambda value: value is not None),
            (f"!{feature}", lambda value: value is None),
        ]
    )


def random_clause(rng, names, features, labels):
    a, b = rng.sample(names, 2) if rng.random() < 0.95 else names[:1] * 2
    feature = rng.choice(sorted(features))
    text, holds = random_test(rng, feature, features[feature])
    other_text, other_holds = random_test(rng, "upos", features["upos"])
    some = rng.sample(labels, rng.randint(1, 2))
    part_text, part_holds = random_test(rng, "1", [label.split(":")[0] for label in labels])
    arrow, fits = rng.choice(
        [
            ("->", lambda label: True),
            (f"-[{'|'.join(some)}]->", lambda label: label in some),
            (f"-[^{'|'.join(some)}]->", lambda label: label not in some),
            ('-[re".*subj.*"]->', lambda label: "subj" in (label or "")),
            (f"-[{part_text}]->", lambda label: part_holds(label and label.split(":")[0])),
        ]
    )

    def edges(s, source, target):
        return [
            number
            for number, edge in enumerate(s.graph.edges)
            if source in (None, edge.source) and target in (None, edge.target) and fits(edge.label)
        ]

    def gap(s, m):
        both = m[a] in s.places and m[b] in s.places
        return s.places[m[b]][0] - s.places[m[a]][1] if both else 0

    def values(s, m):
        return [s.features[m[name]].get(feature) for name in (a, b)]

    def clause(text, names, holds):
        return Clause(text, names, lambda s, m: [None] * bool(holds(s, m)))

    def own(s, m, name):
        return s.features[m[a]].get(name)

    edge = Clause(f"{a} {arrow} {b}", (a, b), lambda s, m: edges(s, m[a], m[b]))
    declared = f"{a} []; {b} []; {a}.{feature}"
    return rng.choice(
        [
            *[edge] * 4,
            *[clause(f"{a} [{text}]", (a,), lambda s, m: holds(own(s, m, feature)))] * 2,
            clause(
                f"{a} [{text}]|[{other_text}]",
                (a,),
                lambda s, m: holds(own(s, m, feature)) or other_holds(own(s, m, "upos")),
            ),
            clause(f"{a} {arrow} *", (a,), lambda s, m: edges(s, m[a], None)),
            clause(f"* {arrow} {a}", (a,), lambda s, m: edges(s, None, m[a])),
            clause(f"{a} ->> {b}", (a, b), lambda s, m: s.reaches(m[a], m[b])),
            clause(f"{a} < {b}", (a, b), lambda s, m: gap(s, m) == 1),
            clause(f"{a} << {b}", (a, b), lambda s, m: gap(s, m) > 0),
            clause(
                f"{declared} = {b}.{feature}",
                (a, b),
                lambda s, m: all(values(s, m)) and len({*values(s, m)}) == 1,
            ),
            clause(
                f"{declared} <> {b}.{feature}",
                (a, b),
                lambda s, m: all(values(s, m)) and len({*values(s, m)}) == 2,
            ),
        ]
    )


class RandomRequest:
    def __init__(self, rng, features, labels, names=("A", "B", "C$")):
        def block(names, most):
            return [
                random_clause(rng, names, features, labels) for _ in range(rng.randint(1, most))
            ]

        self.pattern = block([*names], 3)
        self.filters = [
            (rng.choice(["with", "without"]), block([*names, "X"], 2))
            for _ in range(rng.randint(0, 2))
        ]
        self.projective = rng.choice([None, None, None, True, False])
        self.names = sorted({name for clause in self.pattern for name in clause.names})
        items = [("pattern", self.pattern), *self.filters]
        texts = [f"{word} {{ {'; '.join(c.text for c in clauses)} }}" for word, clauses in items]
        if self.projective is not None:
            texts.append(f"global {{ is_{'' if self.projective else 'not_'}projective }}")
        self.text = " ".join(rng.sample(texts, len(texts)))

    def matches(self, sentences):
        """How often each graph's id comes with each tuple of its nodes' places, from 1."""
        found = Counter()
        for s in sentences:
            if self.projective in (None, s.is_projective()):
                place = {node.id: str(at) for at, node in enumerate(s.graph.nodes, 1)}
                for m in extensions(s, {}, self.pattern):
                    if all(
                        any(True for _ in extensions(s, m, clauses)) == (word == "with")
                        for word, clauses in self.filters
                    ):
                        found[s.graph.id, *(place[m[name]] for name in self.names)] += 1
        return found


def extensions(s, bound, clauses):
    """Each binding that fits the clauses, once for each choice of edges."""
    if not clauses:
        yield bound
        return
    new = sorted({*clauses[0].names} - {*bound})
    for nodes in product(s.features, repeat=len(new)):
        m = bound | dict(zip(new, nodes, strict=True))
        distinct = [node for name, node in m.items() if not name.endswith("$")]
        if len({*distinct}) == len(distinct):
            for _ in clauses[0].ways(s, m):
                yield from extensions(s, m, clauses[1:])
