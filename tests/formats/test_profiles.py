import pytest

import semgraft
from semgraft import Edge, InputError, datasets

RELATIONS = """\
item:
  i-id :integer :key
  i-input :string

parse:
  parse-id :integer :key
  i-id :integer :key

result:
  parse-id :integer :key
  mrs :string
"""
MRS = (
    "[ TOP: h0 INDEX: e2 RELS: < [ proper_q<0:3> LBL: h4 ARG0: x3 RSTR: h5 BODY: h6 ]"
    ' [ named<0:3> LBL: h7 CARG: "Ann" ARG0: x3 ]'
    " [ _run_v_1<4:7> LBL: h1 ARG0: e2 [ e TENSE: past ] ARG1: x3 ] >"
    " HCONS: < h0 qeq h1 h5 qeq h7 > ]"
)


@pytest.fixture
def profile(tmp_path):
    (tmp_path / "relations").write_text(RELATIONS)
    (tmp_path / "item").write_text("10@Ann ran\n20@Ran ran ran\n30@Bob ran\n")
    (tmp_path / "parse").write_text("1@10\n2@20\n3@30\n")
    (tmp_path / "result").write_text(f"1@{MRS}\n3@[ broken\n")
    return tmp_path


def test_a_profile_is_a_data_argument_and_says_what_it_leaves_out(profile, caplog):
    [graph] = datasets.load(profile)
    assert (graph.id, graph.text, graph.tops) == ("10", "Ann ran", (2,))
    assert graph.nodes[1].get("carg") == "Ann"
    assert set(graph.edges) == {Edge(0, 1, "BV"), Edge(2, 1, "ARG1")}
    assert "item 30" in caplog.text
    assert "1 items that have no analysis" in caplog.text


def test_a_profile_keeps_its_properties_and_its_scope(profile):
    [graph] = datasets.load(profile, "dmrs")
    assert graph.nodes[2].get("TENSE") == "past"
    assert Edge(0, 1, "RSTR", (("post", "H"),)) in graph.edges
    for notation, shown in (("mrs", "h5 qeq h7"), ("dmrs", "TENSE=past"), ("eds", "TENSE past")):
        assert shown in "".join(semgraft.convert(profile, notation))


def test_a_profile_without_its_results_is_refused(profile):
    (profile / "result").unlink()
    with pytest.raises(InputError, match="profile"):
        datasets.load(profile)
