import json

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import semgraft
from semgraft import Edge, Graph, Node

ROWS = """\
An imp ran .\timp(x_1) AND run.agent(x_2,x_1)
An imp ran .\timp(x_9)
an imp ran\timp(x_1) AND run.agent(x_2,x_1)
An imp ran .
Zed ran .\trun.agent(x_1,Zed)
"""


def test_every_unreadable_row_is_listed_and_the_rest_described(tmp_path, cli):
    (tmp_path / "rows.tsv").write_text(ROWS)
    (tmp_path / "train.tsv").write_text(ROWS.splitlines()[-1])
    status, out, _ = cli(
        "check", tmp_path / "rows.tsv", "--train", tmp_path / "train.tsv", "--json"
    )
    audit = json.loads(out)
    assert status == 2 and [fault["line"] for fault in audit["unreadable"]] == [2, 4]
    assert (audit["readable"], audit["duplicates"], audit["overlap"]) == (3, 1, 1)
    assert audit["unseen_words"] == {"an": 2, "imp": 2} and audit["labels"] == {"agent": 3}
    assert (audit["lengths"], audit["depths"]) == ({"3": 2, "4": 1}, {"1": 3})
    assert "rows.tsv:2: x_9 points past the end" in cli("check", tmp_path / "rows.tsv").out
    assert cli("check", "demo:dev").status == 0


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=5))
def test_crossing_equals_trying_every_two_edges(arcs):
    nodes = tuple(Node(at, anchors=((at, at + 1),)) for at in range(7))
    spans = [sorted(arc) for arc in arcs]
    wanted = any(a < c < b < d for a, b in spans for c, d in spans)
    assert (
        semgraft.check([Graph("abcdefg", nodes, tuple(Edge(*a) for a in arcs))]).crossing == wanted
    )


def test_a_tree_from_mrp_is_checked_as_it_would_be_scored():
    [tree] = semgraft.datasets.loads("1\tHm\t_\t_\t_\t_\t0\troot\t_\t_")
    looped = replace(tree, id="loop", tops=(), edges=(semgraft.Edge(1, 1, "dep"),))
    audit = semgraft.check(semgraft.datasets.loads(f"{tree.to('mrp')}\n{looped.to('mrp')}"))
    [fault] = audit.unreadable
    assert audit.readable == 1 and fault.cause.startswith("graph loop: the heads form no tree")
