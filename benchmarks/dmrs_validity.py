"""How many of a model's structures are well formed, and keep to the grammar's semantic interface.

python -m benchmarks.dmrs_validity en-mrs redwoods:test

The gold graphs are counted too: a DMRS leaves out an argument that its sentence does not express.
"""

import sys
from collections import defaultdict

from delphin.mrs import is_well_formed

import semgraft
from semgraft.formats import mrs
from semgraft.parsers.english.predicates import Lexicon
from semgraft.parsers.english.scopes import BARE, is_quantifier


def describe(name, graphs, lexicon):
    checks = defaultdict(list)
    for graph in graphs:
        structure = mrs.to_mrs(graph) if graph.nodes else None
        bound = structure and {rel.iv for rel in structure.rels if rel.is_quantifier()}
        whole = bool(structure) and bound == {v for v in structure.variables if v[0] == "x"}
        formed = whole and is_well_formed(structure)
        scoped = formed and has_scoping(graph)
        checks["well formed"].append(formed)
        checks["and with a scoping"].append(bool(scoped))
        checks["too large to search for one"].append(scoped is None)
        for node in graph.nodes:
            sense = lexicon.sense(node.label)
            roles = {edge.label for edge in graph.outgoing(node.id)} - {BARE}
            known = node.label in lexicon.tables.interface or node.label.endswith("_u_unknown")
            fits = known and (is_quantifier(node.label) or all(map(sense.admits, roles)))
            checks["known predicates with no other roles"].append(fits)
            checks["and with every obligatory role linked"].append(
                fits and sense.obligatory <= roles | {"ARG0"}
            )
    for check, passed in checks.items():
        print(f"{name}: {check}: {100 * sum(passed) / len(passed):.2f}% of {len(passed):,}")


def has_scoping(graph):
    try:
        return semgraft.readings(graph).count > 0
    except semgraft.InputError:
        return None


def main(model, data):
    parser, gold = semgraft.load(model), semgraft.datasets.load(data, "dmrs")
    lexicon = Lexicon(parser.tables)
    describe(model, parser.parse([graph.text for graph in gold]), lexicon)
    describe("gold", gold, lexicon)


if __name__ == "__main__":
    main(*sys.argv[1:])
