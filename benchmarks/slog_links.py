"""How often an English model, which never saw SLOG, links each verb to all its gold arguments.

python -m benchmarks.slog_links en-mrs [--data slog:gen] [--limit N]

A link may have any name, and may pass through a preposition.
"""

import argparse
from collections import defaultdict

import semgraft
from semgraft import datasets
from semgraft.parsers.english.scopes import BARE, part_of_speech


def is_linked(gold, parse):
    """Words are told by where they start. SLOG's `?` stands for the first one, which asks."""

    def start(graph, node):
        return 0 if graph.words(node) == "?" else graph.node(node).anchors[0][0]

    words = {node.id for node in parse.nodes if " " not in parse.words(node.id).strip()}
    edges = [e for e in parse.edges if e.label != BARE and {e.source, e.target} <= words]
    links = {(edge.source, edge.target) for edge in edges}
    for edge in edges:
        if edge.label == "ARG2" and part_of_speech(parse.node(edge.source).label) == "p":
            # The preposition may modify the verb, or be its argument.
            verbs = [e.target for e in parse.outgoing(edge.source) if e.label == "ARG1"]
            verbs += [e.source for e in parse.incoming(edge.source) if e.label != BARE]
            links |= {(verb, edge.target) for verb in verbs if verb in words}
    found = {(start(parse, source), start(parse, target)) for source, target in links}
    return all(
        (start(gold, edge.source), start(gold, edge.target)) in found
        for edge in gold.edges
        if gold.node(edge.source).get("sort") == "event"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", default="slog:gen")
    parser.add_argument("--limit", type=int, help="a seeded sample of so many sentences")
    given = parser.parse_args()
    gold, results = datasets.sample(datasets.load(given.data), given.limit, 0), defaultdict(list)
    parses = semgraft.parse_all([graph.text for graph in gold], given.model)
    for graph, parse in zip(gold, parses, strict=True):
        for name in ("all", graph.category):
            results[name].append(is_linked(graph, parse))
    for name, own in sorted(results.items()):
        print(f"{name:40} {len(own):6} {100 * sum(own) / len(own):5.1f}")


if __name__ == "__main__":
    main()
