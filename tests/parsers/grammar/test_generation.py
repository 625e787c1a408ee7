from itertools import islice
from pathlib import Path

import pytest
from msgspec.structs import replace

import semgraft
from semgraft import datasets
from semgraft.parsers.grammar.generation.terms import form_of
from semgraft.parsers.grammar.generation.writer import Sampler
from semgraft.parsers.loading import load_parser
from semgraft.scoring.equality import same_form
from tests.parsers.grammar.patterns import STYLES, fill, read_corpora

STORED = Path(__file__).parent.parent / "stored" / "v1"


@pytest.mark.parametrize("notation", ["cogs", "varfree", "recogs"])
def test_sampled_rows_are_data_that_the_grammar_gets_right(notation, tmp_path, cli):
    status, out, _ = cli("sample", "--count", 60, "--to", notation)
    (tmp_path / "rows.tsv").write_text(out)
    scores = semgraft.evaluate(None, tmp_path / "rows.tsv")
    assert (status, scores.correct, list(scores.categories)) == (0, 60, ["sampled"])
    assert len({row.split("\t")[0] for row in out.splitlines()}) == 60


def test_the_seed_decides_the_sample(cli):
    assert cli("sample").out == cli("sample", "--seed", 0).out != cli("sample", "--seed", 1).out


def test_draws_mostly_parse_back_before_any_is_passed_over():
    drawn = [graph for graph in islice(Sampler(load_parser("slog"), 0).draws(), 200) if graph]
    parsed = semgraft.parse_all([graph.text for graph in drawn], "slog")
    assert len(drawn) > 150 and sum(map(same_form, drawn, parsed)) >= 0.9 * len(drawn)


def test_a_small_grammar_gives_what_it_has(tmp_path, cli):
    rows = "a b .\tb ( r = a )\nc b .\tb ( r = c )\na d .\td ( r = a )\n"
    (tmp_path / "rows.tsv").write_text(rows)
    cli("train", "grammar", "--train", tmp_path / "rows.tsv", "--out", tmp_path / "model")
    status, out, err = cli("sample", "--model", tmp_path / "model")
    assert "c d .\td ( r = c )\tsampled" in out and len(out.splitlines()) == 4
    assert status == 0 and "only 4 different sentences" in err


def test_realised_sentences_parse_back_and_owe_nothing_to_the_given_ones():
    graphs = [semgraft.parse(graph.text, "slog") for graph in semgraft.sample(count=40, seed=5)]
    said = list(semgraft.realise(graphs))
    assert [*map(form_of, semgraft.parse_all(said, "slog"))] == [*map(form_of, graphs)]
    blank = [
        replace(g, text="", nodes=tuple(replace(n, anchors=()) for n in g.nodes)) for g in graphs
    ]
    assert list(semgraft.realise(blank)) == said


def test_each_graph_gets_a_sentence_or_an_empty_line_and_a_reason(tmp_path, cli):
    rows = {
        "eat ( agent = ? , theme = * cake )": "Who ate the cake ?",
        "zork ( agent = Emma )": "",
        "eat ( theme = cake )": "A cake was eaten .",
        "eat ( agent = Emma , place = cake )": "",
        "say ( agent = Emma , ccomp = find ( agent = * cat , theme = ? ) )": (
            "What did Emma say that the cat found ?"
        ),
        "want ( agent = Liam , xcomp = sleep ( agent = Liam ) )": "Liam wanted to sleep .",
    }
    (tmp_path / "forms.tsv").write_text("".join(f"x\t{form}\n" for form in rows))
    status, out, err = cli("realise", tmp_path / "forms.tsv")
    assert (status, out.splitlines()) == (0, list(rows.values()))
    assert "graph 2 cannot be said: the grammar has no word for 'zork'" in err
    assert "graph 4 cannot be said" in err and "place" in err


def test_a_grammar_of_release_1_runs_backwards_too():
    graphs = list(semgraft.sample(STORED / "grammar", 5))
    said = list(semgraft.realise(graphs, STORED / "grammar"))
    assert [*map(form_of, semgraft.parse_all(said, STORED / "grammar"))] == [*map(form_of, graphs)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("--count", 0), "cannot draw 0"), (("--model", STORED / "dear"), "needs a grammar")],
)
def test_bad_requests_are_refused(arguments, cause, cli):
    status, out, err = cli("sample", *arguments)
    assert (status, out) == (2, "") and cause in err


def test_a_language_is_written_once_and_is_the_named_corpus(tmp_path, cli):
    small = "--set", "rows=30", "--set", "category_rows=2", "--out", tmp_path
    assert cli("language", "tense", *small).status == cli("language", "tense", *small).status == 0
    texts = [
        [g.text for g in datasets.load(tmp_path / f"{s}.tsv")] for s in ("train", "dev", "gen")
    ]
    assert [*map(len, texts)] == [30, 3, 6] and len({t for each in texts for t in each}) == 39
    assert texts[0] == [graph.text for graph in datasets.load("lang-tense:train")[:30]]
    assert "exists already" in cli("language", "topics", *small).err
    assert "need case" in cli("language", "--set", "scrambling=true", "--out", tmp_path).err


def test_a_bad_row_is_realised_as_an_empty_line(tmp_path, cli):
    good = "x\tsleep ( agent = cat )\n"
    (tmp_path / "rows.tsv").write_text(f"{good}x\tsleep ( agent = \n{good}")
    _, out, err = cli("realise", tmp_path / "rows.tsv")
    assert out == "A cat slept .\n\nA cat slept .\n" and "rows.tsv:2" in err


def test_a_modifier_of_nothing_is_realised_as_an_empty_line(tmp_path, cli):
    train, _ = fill(read_corpora()["adjectives-tops"], STYLES["tiny"], category_rows=1)
    semgraft.train("grammar", train, out=tmp_path / "model")
    (tmp_path / "forms.tsv").write_text(f"x\told\nx\t{train[0].to('varfree')}\n")
    status, out, err = cli("realise", tmp_path / "forms.tsv", "--model", tmp_path / "model")
    assert (status, [*map(bool, out.splitlines())]) == (0, [False, True])
    assert "graph 1 cannot be said: no rule says 'old'" in err
