"""Where a question's `?` belongs in a picture.

A form only says `?`, so a reader anchors it on the closing mark, while parsers anchor it on the
word that asks. A constant is scored by its label, so its place changes no score.
"""

from __future__ import annotations

from msgspec.structs import replace

from semgraft.graph import Graph
from semgraft.text.tokens import is_word, token_spans

_ENGLISH = {"who", "whom", "whose", "what", "which", "where", "when", "why", "how"}


def on_question_word(graph: Graph) -> Graph:
    """Move `?` to an English question word, or else to the only word that has no node.

    Of several, the one nearest an end of the sentence asks: "Who saw the cat who ran?"
    """
    if graph.kind != "logical":
        return graph
    text = graph.text
    asked = [
        node
        for node in graph.nodes
        if node.label == "?" and not any(is_word(text[start:end]) for start, end in node.anchors)
    ]
    if not asked:
        return graph
    taken = {span for node in graph.nodes for span in node.anchors}
    free = [span for span in token_spans(text) if span not in taken and is_word(text[slice(*span)])]
    asking = [span for span in free if text[slice(*span)].casefold() in _ENGLISH]
    asking.sort(key=lambda span: min(span[0], len(text) - span[1]))
    places = dict(zip((node.id for node in asked), asking or free * (len(free) == 1), strict=False))
    nodes = (replace(n, anchors=(places[n.id],)) if n.id in places else n for n in graph.nodes)
    return replace(graph, nodes=tuple(nodes))
