"""Rows, counts, pages and tables; the index; text as data; and other libraries."""

import csv
import gzip
import io
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas
import pytest
from msgspec.structs import replace

import semgraft
from semgraft import Edge, Graph, InputError, Node, corpus, datasets
from semgraft.formats import mrs

SUBJECTS = "pattern { V -[1=nsubj]-> S }"
STORED = Path(__file__).parent / "stored/v1.duckdb.gz"
HOSTILE = '=1+1\t"<script>x</script>" & $a$'


@pytest.fixture
def treebank(trees, tmp_path):
    path = tmp_path / "trees.conllu"
    path.write_text("".join(semgraft.convert(trees, "conllu")))
    return path


def test_the_command_prints_rows_counts_and_graphs(cli, treebank):
    def printed(*flags):
        return cli("search", SUBJECTS, treebank, treebank, *flags).out

    assert printed("--limit", 1) == "id\ttext\tV\tS\na\tOwls hunt mice.\thunt\tOwls\n"
    assert (printed("--count"), printed("--count", "--limit", 3)) == ("4\n", "3\n")
    by = printed("--by", "S.lemma", "--by", "V.Tense")
    assert by == "S.lemma\tV.Tense\tcount\nmouse\t\t2\nowl\tPres\t2\n"
    assert printed("--to", "conllu", "--limit", 2) == treebank.read_text()
    assert cli("search", "pattern { V [upos=X] }", treebank).out == "id\ttext\tV\n"
    for flags in (["--by", "W.lemma"], ["--to", "pdf"], ["--limit=-1"], ["--count", "--to", "mrp"]):
        assert cli("search", SUBJECTS, treebank, *flags)[:2] == (2, "")


def test_the_commonest_value_comes_first(trees):
    rows = semgraft.search("pattern { N [upos=NOUN] }", trees, by="N.lemma")
    assert rows == [{"N.lemma": "mouse", "count": 2}, {"N.lemma": "owl", "count": 1}]


def test_more_matches_than_memory_should_hold_are_refused_or_streamed(trees, monkeypatch):
    monkeypatch.setattr(corpus, "MAX_ROWS", 5)
    with pytest.raises(InputError, match="more than 5 matches"):
        semgraft.search("pattern { N [] }", trees)
    semgraft.search("pattern { N [] }", trees, out=(out := io.StringIO()))
    assert out.getvalue().count("\n") == 8


def test_text_stays_text_in_the_tsv_the_page_and_the_notebook():
    graph = Graph(
        HOSTILE, (Node(7, HOSTILE, ((0, len(HOSTILE)),)),), (Edge(7, 7, "<i>"),), id="<u>"
    )
    pattern = 'pattern { e: N -> N; N [label=re".*<script>.*"] }'
    semgraft.search(pattern, graph, out=(out := io.StringIO()))
    _, row = csv.reader(io.StringIO(out.getvalue()), delimiter="\t")
    assert row == ["<u>", f"'{HOSTILE}", f"'{HOSTILE}", "<i>"]
    rows = semgraft.search(pattern, graph)
    for html in (semgraft.search(pattern, graph, to="html"), rows._repr_html_()):
        assert "&lt;script&gt;" in html and not any(t in html for t in ("<script", "<i>", "<u>"))


def test_the_page_marks_each_match(trees):
    html = semgraft.search(SUBJECTS, trees, to="html")
    assert "<mark>Mice</mark> were <mark>eaten</mark>" in html and "2 matches in all" in html
    assert html.count("<svg") == html.count(">S</text>") == html.count('stroke-width="2"') == 2
    assert "the first 1 matches" in semgraft.search(SUBJECTS, trees, to="html", limit=1)


def test_rows_become_data_frames(trees):
    assert pandas.DataFrame(semgraft.search(SUBJECTS, trees)).S.tolist() == ["Owls", "Mice"]
    nodes = pandas.DataFrame(semgraft.table(trees, of="nodes"))
    assert nodes.iloc[2].tolist() == [
        *("a", 3, "mice", "mice", "mouse", "NOUN", "NNS", "2", "obj", 10, 14, False),
        "SpaceAfter=No|Number=Plur",
    ]
    edges = pandas.DataFrame(semgraft.table(trees, of="edges"))
    assert (len(nodes), len(edges), edges.target_form[0]) == (7, 5, "Owls")


def test_an_index_gives_back_its_graphs_and_other_tools_read_it(trees, dmrs, tmp_path):
    index = semgraft.index(trees, dmrs, out=tmp_path / "it's a $corpus?.db")
    assert [*corpus.Reader((index,), None, None, False).graphs()] == trees + dmrs
    assert [path.name for path in tmp_path.iterdir()] == [index.name]
    with duckdb.connect(shutil.copy(index, tmp_path / "copy.db"), read_only=True) as other:
        assert other.sql("SELECT count(*) FROM nodes JOIN graphs USING (graph)").fetchall() == [
            (25,)
        ]


def test_an_index_of_version_1_opens(trees, dmrs, tmp_path):
    (index := tmp_path / "old").write_bytes(gzip.decompress(STORED.read_bytes()))
    assert [row["S"] for row in semgraft.search(SUBJECTS, index)] == ["Owls", "Mice"]
    assert semgraft.table(index, of="events") == semgraft.table(trees, dmrs, of="events")
    with duckdb.connect(index) as other:
        other.sql("UPDATE about SET version = 2")
    with pytest.raises(InputError, match="version 2"):
        semgraft.search(SUBJECTS, index)
    index.write_bytes(index.read_bytes()[:20_000])
    with pytest.raises(InputError, match="cannot be read as an index"):
        semgraft.search(SUBJECTS, index)


def test_an_interrupted_index_leaves_the_old_one_and_no_draft_passes_for_whole(trees, tmp_path):
    index = semgraft.index(trees, out=tmp_path / "index")

    def interrupted():
        yield from trees[:1] * 2001
        for draft in tmp_path.glob(".*"):
            shutil.copy(draft, tmp_path / draft.name[1:])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        semgraft.index(interrupted(), out=index)
    assert semgraft.search(SUBJECTS, index, count=True) == 2 and not [*tmp_path.glob(".*")]
    with pytest.raises(InputError, match="cannot be read as an index"):
        semgraft.search(SUBJECTS, next(tmp_path.glob("*.tmp")))


def test_an_index_is_written_over_no_other_file(cli, treebank):
    before = treebank.read_text()
    assert "is not an index" in cli("index", "demo:dev", "--out", treebank).err
    assert treebank.read_text() == before


def test_the_database_can_fetch_no_extension_and_open_no_file(treebank):
    with corpus.database.connected() as tables:
        for name in ("autoinstall_known_extensions", "autoload_known_extensions"):
            assert tables.run(f"SELECT current_setting('{name}')") == [(False,)]
        with pytest.raises(semgraft.SemgraftError, match="Permission"):
            tables.run("FROM read_text($path)", path=str(treebank))


def test_search_loads_no_optional_library(treebank):
    script = (
        "import sys; sys.modules |= dict.fromkeys('pandas pyarrow networkx spacy torch'.split());"
        "import semgraft; index = semgraft.index(sys.argv[1], out='index');"
        f"print(len(semgraft.search({SUBJECTS!r}, index)))"
    )
    command = [sys.executable, "-c", script, treebank]
    assert subprocess.check_output(command, cwd=treebank.parent, text=True) == "2\n"


def test_text_is_parsed_with_a_model_and_refused_without(cli, tmp_path):
    (tmp_path / "story.txt").write_text("The old owl\nslept. Then the\nmice ran.\n")
    (tmp_path / "list.txt").write_text("Kim sang.\nLee left.\nthe dog barked\nOwls hunt.\n")
    files = [tmp_path / "story.txt", tmp_path / "list.txt"]
    rows = semgraft.search(SUBJECTS, files, model="en-ud")
    assert [(row["id"], row["S"]) for row in rows] == [
        *[("story:1", "owl"), ("story:2", "mice")],
        *[("list:1", "Kim"), ("list:2", "Lee"), ("list:3", "dog"), ("list:4", "Owls")],
    ]
    files[1].write_text("\n")
    assert "holds no data" in cli("table", files[1], "--of", "events", "--model", "en-ud").err
    assert "--model en-ud" in cli("table", files[0], "--of", "events").err


def said(graphs):
    """Each event's lemma and heads, and what is marked about it."""
    plain = {"text", "id", "node", *(f"{role}_words" for role in corpus.events.ROLES)}
    return [
        " ".join(
            f"{name}={value}" if name in corpus.events.ROLES else name if value is True else value
            for name, value in row.items()
            if value and name not in plain and value not in ("simple", "active")
        )
        for row in semgraft.table(graphs, of="events")
    ]


def tree(written):
    """Each word as form/lemma/tag/head/relation."""
    kinds = {"V": "VERB", "M": "AUX", "N": "NOUN", "J": "ADJ", "I": "ADP"}
    feats = {"VBD": "Tense=Past|VerbForm=Fin", "VBZ": "Tense=Pres|VerbForm=Fin"}
    feats |= {"VB": "VerbForm=Inf", "VBN": "Tense=Past|VerbForm=Part", "WP": "PronType=Rel"}
    rows = [
        f"{at}\t{form}\t{stem or form}\t{upos}\t{tag}\t{feats.get(tag, '_')}\t{head}\t{label}\t_\t_"
        for at, (form, stem, tag, head, label) in enumerate(
            (w.split("/") for w in written.split()), 1
        )
        for upos in ["AUX" if label[:3] in ("aux", "cop") else kinds.get(tag[0], "X")]
    ]
    return datasets.loads("\n".join(rows), "conllu")


@pytest.mark.parametrize(
    ("written", "events"),
    [
        (
            "Kim//N/4/nsubj and//C/3/cc Lee//N/1/conj sang/sing/VBD/0/root",
            ["sing agent=Kim | Lee past"],
        ),
        (
            "cups//N/4/nsubj:pass were/be/VBD/4/aux:pass not//R/4/advmod washed/wash/VBN/0/root "
            "or//C/6/cc dried/dry/VBN/4/conj by//I/8/case Kim//N/6/obl",
            [
                "wash theme=cups past passive negation",
                "dry agent=Kim theme=cups past passive negation",
            ],
        ),
        (
            "Kim//N/2/nsubj washed/wash/VBD/0/root and//C/4/cc dried/dry/VBD/2/conj cups//N/2/obj",
            ["wash agent=Kim theme=cups past", "dry agent=Kim theme=cups past"],
        ),
        (
            "owls//N/5/nsubj may//M/5/aux have//VB/5/aux been/be/VBN/5/aux hunting/hunt/VBG/0/root",
            ["hunt agent=owls perfect progressive may"],
        ),
        (
            "Kim//N/3/nsubj will//MD/3/aux ask//VB/0/root Lee//N/3/obj to//T/6/mark go//VB/3/xcomp",
            ["ask agent=Kim theme=Lee complement=go future", "go agent=Lee"],
        ),
        (
            "owls//N/5/nsubj that//WP/3/nsubj hunted/hunt/VBD/1/acl:relcl "
            "are/be/VBZ/5/cop old//J/0/root",
            ["hunt agent=owls past", "old agent=owls present"],
        ),
        (
            "cups//N/0/root Kim//N/3/nsubj gave/give/VBD/1/acl:relcl to//I/5/case Lee//N/3/obl",
            ["give agent=Kim theme=cups recipient=Lee past"],
        ),
    ],
)
def test_the_events_of_a_tree(written, events):
    assert said(tree(written)) == events


def test_the_events_of_a_dmrs_an_eds_and_a_logical_form(dmrs):
    for graphs in (dmrs, [*map(mrs.as_eds, dmrs)]):
        assert said(graphs) == [
            "chase agent=Kim | Lee theme=dog past passive",
            "hunt agent=owls oblique=barn present progressive negation can",
        ]
        row = semgraft.table(graphs, of="events")[1]
        assert (row["agent_words"], row["oblique_words"]) == ("Old owls", "in the barn")
    assert said([semgraft.parse("Emma ate a cake.", "slog")]) == ["eat agent=Emma theme=cake"]
    with pytest.raises(InputError, match="--of edges"):
        said(datasets.loads("(w / want-01 :ARG0 (b / boy))"))


def test_events_end_on_a_tree_with_a_cycle():
    [sound] = tree("ran//VBD/0/root sang//VBD/1/xcomp that//WP/2/obj")
    assert len(said(replace(sound, edges=(*sound.edges, Edge(2, 1, "conj"))))) == 2


def test_a_graph_goes_to_networkx_and_pydelphin(dmrs):
    made = dmrs[0].to_networkx()
    assert (made.nodes[1]["label"], made.nodes[1]["form"]) == ("_dog_n_1", "dog")
    assert made.nodes[2]["TENSE"] == "past" and made[2][1][0] == {"label": "ARG2", "post": "NEQ"}
    assert [link.post for link in dmrs[0].to_delphin().links] == [
        e.get("post") for e in dmrs[0].edges
    ]
    assert mrs.as_eds(dmrs[0]).to_delphin().nodes[2].edges.keys() == {"ARG1", "ARG2"}


def test_a_tree_goes_to_spacy_and_back(trees, dmrs):
    for given in trees:
        doc = semgraft.to_spacy(given)
        back = semgraft.from_spacy(doc)
        plain = [
            replace(n, properties=tuple(p for p in n.properties if p[0] != "misc"))
            for n in given.nodes
        ]
        assert (back.id, back.text, back.edges, back.tops) == (
            given.id,
            given.text,
            given.edges,
            given.tops,
        )
        assert [*back.nodes] == plain and doc[0].lower_ == given.nodes[0].label.lower()
    both = type(doc).from_docs([*map(semgraft.to_spacy, trees)], exclude=["user_data"])
    assert semgraft.from_spacy(both).tops == (2, 7)
    assert [semgraft.from_spacy(each).edges for each in both.sents] == [t.edges for t in trees]
    with pytest.raises(InputError, match="dependency tree"):
        semgraft.to_spacy(dmrs[0])


def test_a_broken_record_is_named_and_costs_itself_alone(cli, treebank):
    treebank.write_text("1\tOwls\n\n" + treebank.read_text())
    status, out, err = cli("search", SUBJECTS, treebank, "--count", "--from", "conllu")
    assert (status, out) == (0, "2\n") and "trees.conllu:1" in err
