"""How many of a model's structures are well formed, and keep to the grammar's semantic interface.

python -m benchmarks.dmrs_validity en-mrs redwoods:test

The gold graphs are counted too, as the grammar's own MRS.
"""

import sys
from collections import defaultdict

from delphin.mrs import is_well_formed

import semgraft
from semgraft.formats import mrs
from semgraft.formats.synopses import synopses
from semgraft.logic.chart import Chart
from semgraft.logic.structure import NoFormula, Structure


def describe(name, graphs, interface):
    checks = defaultdict(list)
    for graph in graphs:
        structure = mrs.to_mrs(graph) if graph.nodes else None
        bound = structure and {rel.iv for rel in structure.rels if rel.is_quantifier()}
        whole = bool(structure) and bound == {v for v in structure.variables if v[0] == "x"}
        formed = whole and is_well_formed(structure)
        checks["well formed"].append(formed)
        checks["and with a scoping"].append(formed and has_scoping(graph))
        for rel in structure.rels if structure else ():
            roles = {role for role in rel.args if role.startswith("ARG")}
            checks["known predicates, with the roles of a synopsis"].append(
                rel.predicate.endswith("_u_unknown")
                or any(fits(roles, own) for own in synopses(interface.get(rel.predicate, "")))
            )
    for check, passed in checks.items():
        print(f"{name}: {check}: {100 * sum(passed) / len(passed):.2f}% of {len(passed):,}")


def fits(roles, synopsis):
    obligatory = {role for optional, role, _ in synopsis if not optional}
    return obligatory <= roles <= {role for _, role, _ in synopsis}


def has_scoping(graph):
    try:
        chart = Chart(Structure(graph))
        return chart.is_solvable(chart.whole)
    except NoFormula:
        return False


def main(model, data):
    parser, gold = semgraft.load(model), semgraft.datasets.load(data, "dmrs")
    describe(model, parser.parse([graph.text for graph in gold]), parser.tables.interface)
    describe("gold", gold, parser.tables.interface)


if __name__ == "__main__":
    main(*sys.argv[1:])
