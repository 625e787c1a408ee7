"""Dependency trees to and from spaCy's documents. spaCy is optional."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from semgraft.errors import InputError, require_extra
from semgraft.graph import Edge, Graph, Node, Origin

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span
    from spacy.vocab import Vocab

__all__ = ["from_spacy", "to_spacy"]

_ATTRIBUTES = {"lemma": "lemma_", "upos": "pos_", "xpos": "tag_", "feats": "morph"}


def to_spacy(graph: Graph, vocab: Vocab | None = None) -> Doc:
    """A tree as a `Doc`, with its words, spaces, lemmas, tags, features, heads and relations.

    Args:
        graph: A dependency tree.
        vocab: A pipeline's `nlp.vocab`. By default, one that all such documents share.

    Example:
        >>> doc = to_spacy(semgraft.parse("Owls hunt mice.", "en-ud"))
        >>> doc.text, doc[0].dep_, doc[0].head.text
        ('Owls hunt mice.', 'nsubj', 'hunt')
    """
    if graph.nodes and (graph.kind != "tree" or any(graph.incoming(n.id)[1:] for n in graph.nodes)):
        fix = "Parse with en-ud; or call graph.to_networkx(), which holds any graph."
        raise InputError("a spaCy document holds a dependency tree, and this is none", fix)
    require_extra("spacy")
    from spacy.parts_of_speech import IDS
    from spacy.tokens import Doc

    place = {node.id: at for at, node in enumerate(graph.nodes)}
    arcs = {edge.target: (place[edge.source], edge.label or "dep") for edge in graph.edges}
    heads = [arcs.get(node.id, (place[node.id], "ROOT")) for node in graph.nodes]
    ends = [node.anchors[-1][1] if node.anchors else None for node in graph.nodes]
    spaces = [
        end is None or end == following or graph.text[end : end + 1].isspace()
        for end, following in zip(ends, [*ends[1:], -1], strict=False)
    ]
    said = {name: [str(node.get(name, "")) for node in graph.nodes] for name in _ATTRIBUTES}
    doc = Doc(
        _shared_vocab() if vocab is None else vocab,
        words=[node.label or "_" for node in graph.nodes],
        spaces=spaces,
        lemmas=said["lemma"],
        pos=[tag if tag in IDS else "X" for tag in said["upos"]],
        tags=said["xpos"],
        morphs=said["feats"],
        heads=[head for head, _ in heads],
        deps=[relation for _, relation in heads],
    )
    doc.user_data["id"] = graph.id
    return doc


def from_spacy(doc: Doc | Span) -> Graph:
    """A document or one of its `sents` as a tree, with a top for each sentence.

    The relations keep spaCy's names, which in its English pipelines are not those of UD.

    Args:
        doc: With or without a parse. Tokens of white space are left out.

    Example:
        >>> tree = semgraft.parse("Owls hunt mice.", "en-ud")
        >>> [edge.label for edge in from_spacy(to_spacy(tree)).edges]
        ['nsubj', 'obj', 'punct']
    """
    if not hasattr(doc, "sents"):
        raise InputError(f"a {type(doc).__name__} is no spaCy document", "Give a Doc or a Span.")
    words = [token for token in doc if not token.text.isspace()]
    ids = {token.i: number for number, token in enumerate(words, 1)}
    nodes, edges, tops = [], [], []
    for token in words:
        said = [(name, str(getattr(token, own))) for name, own in _ATTRIBUTES.items()]
        start = token.idx - doc[0].idx
        anchors = ((start, start + len(token.text)),)
        nodes.append(Node(ids[token.i], token.text, anchors, tuple(p for p in said if p[1])))
        head = next((above.i for above in token.ancestors if above.i in ids), None)
        if head is not None:
            edges.append(Edge(ids[head], ids[token.i], token.dep_))
        elif token.dep_:
            tops.append(ids[token.i])
    name = str(getattr(doc, "user_data", {}).get("id", ""))
    return Graph(doc.text, (*nodes,), (*edges,), (*tops,), name, origin=Origin("conllu"))


@cache
def _shared_vocab() -> Vocab:
    """English's, which unlike a bare `Vocab` knows each word's `lower_` and `shape_`."""
    from spacy import blank

    return blank("en").vocab
