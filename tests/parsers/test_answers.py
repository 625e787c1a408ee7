"""What `parse` does with each kind of input, and with flags that a model has no use for."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import semgraft
from semgraft.parsers import loading

STORED = Path(__file__).parent / "stored/v1"
TREES = Path(__file__).parent / "neural/stored/v1/trees"
REAL = "The quick brown fox jumps over the lazy dog."
TAGGED = """# sent_id = q1
1\tOwls\towl\tNOUN\tNNS\tNumber=Plur\t_\t_\t_\tGloss=x
2\thunt\thunt\tVERB\tVBP\tTense=Pres\t_\t_\t_\tGloss=y

"""


class FullStops:
    """The smallest parser of documents: the shipped grammar on what lies between full stops."""

    def parse(self, sentences):
        return semgraft.load("slog").parse(sentences)

    def find_sentences(self, pieces):
        text = "".join(pieces).replace("\n\n", ".")
        return ((0, part) for part in text.split(".") if part.strip())


@pytest.mark.parametrize("make", [str, lambda text: iter([text]), lambda text: np.array([text])])
def test_a_string_a_generator_and_an_array_are_sentences(make):
    for parse in (lambda x: semgraft.parse_all(x, "slog"), semgraft.load("slog").parse):
        (graph,) = parse(make("A cat slept."))
        assert graph.to("varfree") == "sleep ( agent = cat )" and type(graph.text) is str


@pytest.mark.parametrize("call", [semgraft.parse_all, semgraft.parse_document, semgraft.answers])
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["A cat slept.", np.nan], "not nan"),
        ({"text": ["A cat slept."]}, "dict holds no sentences"),
        (b"A cat slept.", "bytes holds no sentences"),
        (7, "int holds no sentences"),
        ("stories.txt", "a file's name"),
        (__file__, "a file's name"),
    ],
)
def test_what_is_no_text_is_refused(call, given, cause):
    with pytest.raises(semgraft.InputError, match=cause):
        [*call(given, FullStops())]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["parse", "A cat slept.", "--tokens", "--to", "cogs"], 0, "--tokens is not used"),
        (["parse", "A cat slept.", "--device", "banana"], 0, "--device banana is not used"),
        (["parse", "A cat ran.", "--explain", "--model", STORED / "lear"], 0, "--explain is not"),
        (["evaluate", "demo:dev", "--limit", 2, "--raw"], 0, "--raw is not used"),
        (["parse", "A cat slept.", "--document", "--model", "slog"], 2, "--model en-ud"),
    ],
)
def test_a_flag_that_the_model_has_no_use_for_is_named(arguments, status, message, cli):
    result = cli(*arguments)
    assert result.status == status and message in result.err


def test_dear_shows_its_attachments(cli):
    _, out, err = cli("parse", "A cat slept.", "--explain", "--model", STORED / "dear")
    assert " takes " in out and not err


def test_short_sentences_share_a_batch(monkeypatch):
    parser, sizes = semgraft.load(STORED / "lear"), []
    parse = parser.parse_batch
    monkeypatch.setattr(parser, "parse_batch", lambda b: sizes.append(len(b)) or parse(b))
    parser.parse(["A cat slept."] * 50)
    assert sizes == [50]


def test_the_wanted_output_chooses_the_model(cli):
    assert "_fox_n_1" in cli("parse", REAL).out and "_fox_n_1" in cli("draw", REAL).out
    assert "_fox_n_1" in [node.label for node in semgraft.parse(REAL).nodes]
    assert "\tfox\tNOUN\t" in cli("parse", REAL, "--to", "conllu").out
    assert cli("parse", "A cat slept.", "--to", "varfree") == (0, "sleep ( agent = cat )\n", "")
    assert "sleep . agent" in cli("parse", "A cat slept.", "--best", 1).out


@pytest.mark.parametrize("flags", [("--to", "cogs"), ("--best", 2), ("--explain",)])
def test_the_grammar_guesses_a_word_only_when_it_is_named(cli, flags):
    status, out, err = cli("parse", "A wug slept.", *flags)
    assert (status, out.strip()) == (2, "") and "'wug'" in err and "--model en-" in err
    status, out, err = cli("parse", "A wug slept.", *flags, "--model", "slog")
    assert status == 0 and "wug ( x _ 1 )" in out and "guessed" in err


def test_a_shipped_model_is_loaded_once():
    assert loading.load_parser("en-ud") is loading.load_parser(wanted="tree")
    assert loading.load_parser("en-ud") is not loading.load_parser("en-ud", decoder="projective")


def test_a_treebank_keeps_its_columns_and_gains_heads(tmp_path, cli):
    (tmp_path / "in.conllu").write_text(TAGGED)
    out = cli("parse", "--file", tmp_path / "in.conllu", "--model", TREES).out
    rows = [line.split("\t") for line in out.splitlines() if "\t" in line]
    given = [line.split("\t") for line in TAGGED.splitlines()[1:3]]
    assert [row[:6] + row[9:] for row in rows] == [row[:6] + row[9:] for row in given]
    assert "# sent_id = q1" in out and [row[6] for row in rows].count("0") == 1
    assert [graph.text for graph in semgraft.parse_file(tmp_path / "in.conllu")] == ["Owls hunt"]


def test_a_document_is_a_file_standard_input_or_the_arguments(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("semgraft.parsers.workers.load_parser", lambda *_, **__: FullStops())
    text, path = "A cat\nslept. Emma ran\n\nLiam ran.", tmp_path / "story.txt"
    path.write_text(text, "utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    forms = ["sleep ( agent = cat )", "run ( agent = Emma )", "run ( agent = Liam )"]
    for given in (["--file", path], [], [text], text.split("\n\n")):
        assert cli("parse", "--document", "--to", "varfree", *given).out.splitlines() == forms
    for given in (text, path, iter(text)):
        graphs = semgraft.parse_document(given, FullStops())
        assert [(g.id, g.to("varfree")) for g in graphs] == [*zip("123", forms, strict=True)]
    assert "give --file" in cli("parse", "--document", path).err
    assert "holds no text" in cli("parse", "--document", " ").err


def test_a_folder_comes_before_a_shipped_model_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert loading.model_folder("en-ud") == loading.SHIPPED_MODELS / "en-ud"
    shutil.copytree(STORED / "grammar", "en-ud")
    assert semgraft.rules("en-ud") == semgraft.rules(STORED / "grammar")


def test_parsing_imports_nothing_heavy():
    program = """if True:
        import sys, semgraft.cli
        semgraft.cli.run(["parse", "--file", "-"])
        print({"torch", "transformers", "numba", "scipy", "matplotlib"} & sys.modules.keys())
    """
    out = subprocess.check_output([sys.executable, "-c", program], input="A cat slept.", text=True)
    assert "_cat_n_1" in out and out.endswith("set()\n")


@pytest.mark.parametrize("flags", [[], ["--tokens"], ["--best", 1]])
def test_a_line_that_is_no_text_costs_that_line_alone(cli, tmp_path, flags):
    (path := tmp_path / "lines.txt").write_bytes(b"Emma ran .\nA \0 cat .\nLiam ran .\n")
    status, out, err = cli("parse", "--file", path, "--to", "varfree", *flags)
    assert status == 0 and "lines.txt:2: no parse" in err
    assert out.count("run (") == 2 and (flags[1:] or out.splitlines()[1] == "")


def test_a_broken_sentence_of_a_treebank_costs_that_sentence_alone(tmp_path, caplog):
    (path := tmp_path / "t.conllu").write_text(TAGGED + "1\tOwls\n\n" + TAGGED)
    graphs = semgraft.parse_file(path, "en-ud")
    assert [len(graph.nodes) for graph in graphs] == [2, 0, 2] and "t.conllu:5" in caplog.text
