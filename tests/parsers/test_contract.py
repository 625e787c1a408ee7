"""What every kind of parser promises."""

import json
from pathlib import Path

import pytest
from transformers import AutoTokenizer

import semgraft
from semgraft import datasets
from semgraft.formats import term
from semgraft.scoring.equality import same_form
from tests.lm.support import save_tiny_model

# Settings that learn the demo corpus quickly, and the dev accuracy that they must reach.
QUICK = {
    "am": ({"size": 32, "epochs": 1, "least_steps": 250, "rate": 2e-2, "limit": 1500}, 97),
    "dear": ({"size": 64, "epochs": 2, "composer_rate": 3e-3, "solver_rate": 5e-3}, 85),
    "grammar": ({}, 100),
    "lear": ({"size": 32, "composer_rate": 1e-2, "solver_rate": 1e-2}, 75),
    "transformer": (
        {"size": 64, "feed_forward": 128, "epochs": 6, "batch_size": 32, "learning_rate": 4e-3},
        60,
    ),
}
# The synchronous grammar takes no logical forms, and a tiny language model can only memorise.
FEW = {
    "The cat saw Emma .": "see(cat, Emma)",
    "A cat slept .": "sleep(cat)",
    "A dog smiled .": "smile(dog)",
}
STORED = sorted(Path(__file__).parent.glob("stored/v*/*/model.json"))


every_kind = pytest.mark.parametrize("model", [*QUICK, "synchronous", "llm"], indirect=True)
generalising_kinds = pytest.mark.parametrize("model", QUICK, indirect=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture
def model(request, folder):
    """A folder that is named after its kind, and trained once."""
    kind, out = request.param, folder / request.param
    if out.exists():
        return out
    train, settings = [term.read_form(form, sentence) for sentence, form in FEW.items()], {}
    if kind == "llm":
        base = save_tiny_model(folder / "base", "llama", intermediate_size=32)
        AutoTokenizer.from_pretrained(base, eos_token="<s>").save_pretrained(base)
        settings = {"lm": base, "dropout": 0, "epochs": 150, "learning_rate": 0.02}
    elif kind in QUICK:
        few = [*semgraft.parse_all([*FEW], "slog")]
        # A small Transformer gets a third of new sentences wrong; which, depends on the processor.
        train = datasets.load("demo:train") + few * 30 * (kind == "transformer")
        settings = QUICK[kind][0]
    semgraft.train(kind, train=train, out=out, **settings)
    return out


@generalising_kinds
def test_it_learns_the_demo_corpus(model, cli):
    scores = json.loads(cli("evaluate", "demo:dev", "--model", model, "--json").out)
    assert scores["total"] == 300 and scores["accuracy"] >= QUICK[model.name][1]


@every_kind
def test_a_parse_does_not_depend_on_its_batch(model):
    parser, texts = semgraft.load(model), [*FEW]
    if model.name != "llm":
        texts += [graph.text for graph in datasets.load("demo:dev")[:30]]
    assert parser.parse(texts) == [parser.parse([text])[0] for text in texts]


@every_kind
@pytest.mark.parametrize(
    "typed",
    ["The cat saw Emma.", "the cat saw emma", "“The  cat\u00a0saw Emma!”", "THE CAT SAW EMMA"],
)
def test_sentences_are_taken_as_people_type_them(model, typed):
    if model.name == "llm" and "Emma" not in typed:
        pytest.skip("a language model is shown a name's capitals")
    notation = "cogs" if model.name in QUICK else "term"
    form = semgraft.parse(typed, model).to(notation)
    assert form == semgraft.parse("The cat saw Emma .", model).to(notation)
    assert form.startswith(("* cat ( x _ 1 ) ; see . ", FEW["The cat saw Emma ."]))


@generalising_kinds
def test_unknown_words_get_nodes(model):
    if "transformer" in model.name:
        pytest.skip("a Transformer can write only the words that it has seen")
    graph = semgraft.parse("Quincy liked the wug.", model)
    assert [node.label for node in graph.nodes] == ["Quincy", "like", "wug"]
    assert graph.nodes[0].get("constant") and graph.nodes[2].get("definite")


@generalising_kinds
@pytest.mark.parametrize("notation", ["cogs", "varfree", "recogs", "mrp"])
def test_output_stays_in_step_with_the_lines_of_a_file(model, tmp_path, cli, notation):
    lines = ["A cat slept.", "", "a cat on " * 300, "?!", "🙂 猫", "A dog smiled."]
    (tmp_path / "in.txt").write_text("\n".join(lines), encoding="utf-16")
    status, out, err = cli(
        "parse", "--file", tmp_path / "in.txt", "--model", model, "--to", notation
    )
    printed = out.split("\n")[:-1]
    assert status == 0 and len(printed) == 6 and "cat" in printed[0] and "dog" in printed[5]
    assert notation == "mrp" or printed[1:4] == ["", "", ""]
    assert "in.txt:3: no parse: it has 900 tokens, past the limit of" in err


@every_kind
def test_a_line_with_no_parse_costs_that_line_alone(model, tmp_path, cli):
    (tmp_path / "in.txt").write_text("A cat slept.\n\n" + "a cat " * 400 + "\nA dog smiled.\n")
    status, out, err = cli("parse", "--file", tmp_path / "in.txt", "--model", model)
    first, empty, long, last = out.splitlines()
    assert (status, empty, long) == (0, "", "") and "cat" in first and "dog" in last
    assert "in.txt:3: no parse: it has 800" in err


@every_kind
def test_a_sentence_past_the_limit_is_refused(model, cli):
    status, _, err = cli("parse", "a cat " * 50_000, "--model", model)
    assert status == 2 and "past the limit" in err and len(err) < 500


@generalising_kinds
def test_scoring_its_output_equals_evaluating_it(model, tmp_path, cli):
    (tmp_path / "in").write_text("\n".join(graph.text for graph in datasets.load("demo:gen")))
    notation = "varfree" if "transformer" in model.name else "cogs"
    parsed = cli("parse", "--file", tmp_path / "in", "--model", model, "--to", notation)
    (tmp_path / "out").write_text(parsed.out)
    scored = semgraft.score("demo:gen", tmp_path / "out")
    assert scored.correct == semgraft.evaluate(model, "demo:gen").correct


@pytest.mark.parametrize("manifest", STORED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_stored_models_of_every_format_version_parse_as_they_did(manifest):
    expected = datasets.load(manifest.parent.with_suffix(".tsv"))
    parsed = semgraft.load(manifest.parent).parse([graph.text for graph in expected])
    assert expected and all(map(same_form, expected, parsed))
