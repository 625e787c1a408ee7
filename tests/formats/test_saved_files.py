"""Rows as people, Windows and spreadsheets save them."""

import csv
import gzip
import io
import json
import re
from itertools import product

import pytest

from semgraft import InputError, convert, datasets, formats
from semgraft.io.text import from_bytes, open_pieces, open_text, using_encoding
from semgraft.store.folder import fingerprint
from semgraft.text.tokens import tidy, words
from tests.parsers.neural.support import corpus, saved, tree

ROWS = [
    ("The café burned .", "* café ( x _ 1 ) ; burn . theme ( x _ 2 , x _ 1 )", "one"),
    ("Zoé met an imp .", "meet . agent ( x _ 1 , Zoé ) AND meet . theme ( x _ 1 , x _ 3 )", "two"),
    ("text", "LAMBDA a . text ( a )", "primitive"),
]
KEYS = "sentence", "form", "category"
CLEAN = "".join("\t".join(row) + "\n" for row in ROWS)


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue().encode()


SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "no final newline": CLEAN.rstrip().encode(),
    "empty rows and trailing tabs": CLEAN.replace("\n", "\t\t\n\t\n\n").encode(),
    "title and header": f"My corpus (v2)\n\nSentence\tLogical form\tCategory\n{CLEAN}".encode(),
    "decomposed accents": CLEAN.replace("é", "e\u0301").encode(),
    "quoted cells": as_csv(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "commas": as_csv(ROWS),
    "semicolons": as_csv(ROWS, delimiter=";"),
    "commas, unquoted": CLEAN.replace("\t", ",").encode(),
    "semicolons, unquoted": CLEAN.replace("\t", ";").encode(),
    "other columns": as_csv([("id", "type", "lf", "text"), *((7, *row[::-1]) for row in ROWS)]),
    "other columns, no header": as_csv([(7, row[1], "", row[0], row[2]) for row in ROWS]),
    "title, no header": f"My corpus\n\n{CLEAN}".encode(),
    "a cell of two lines": as_csv([(row[0].replace(" ", "\n", 1), *row[1:]) for row in ROWS]),
    "a JSON array": json.dumps(
        [dict(zip(KEYS, row, strict=True)) for row in ROWS], indent=2
    ).encode(),
    "JSON without indents": json.dumps(
        [dict(zip(KEYS, r, strict=True)) for r in ROWS], indent=0
    ).encode(),
    "JSON Lines": "\n".join(json.dumps(dict(zip(KEYS, row, strict=True))) for row in ROWS).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_reads_like_the_clean_one(tmp_path, way):
    (tmp_path / "rows").write_bytes(SAVED[way])
    graphs = datasets.load(tmp_path / "rows")
    assert [(graph.text, graph.to("cogs"), graph.get("category")) for graph in graphs] == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "rows: the file holds no data"),
        (b"PK\x03\x04\x00\x00\x01", "rows:1: this is binary data"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (CLEAN.encode() + b"An imp ran .\n", "rows:4: the row has no logical form"),
        (b"An imp ran .\n" + CLEAN.encode(), "rows:1: the row has no logical form"),
        (CLEAN.encode() + b"An imp ran .\toops\n", "rows:4: this is no logical form"),
        (b"x" * 2_000_001, "longer than the limit"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, content, message):
    (tmp_path / "rows").write_bytes(content)
    with pytest.raises(InputError, match=message):
        datasets.load(tmp_path / "rows")


@pytest.mark.parametrize(
    ("typed", "tokens"),
    [
        ("A cat slept.", "A cat slept ."),
        ("  “Who\u00a0ate  it?” ", "Who ate it ?"),
        ("Well, O’Neil slept...", "Well , O'Neil slept ."),
        ("Mr. Li 's cat slept .", "Mr. Li 's cat slept ."),
    ],
)
def test_typed_sentences_are_tokenised(typed, tokens):
    assert words(tidy(typed)) == tokens.split()


@pytest.mark.parametrize("above", ["", "Satz\tlf\n", "My corpus\t\t\n\n", "v2\n\ntext\tcode\n"])
def test_rows_without_brackets_are_told_from_what_stands_above_them(above):
    rows = [("text me", "SEND IT"), ("text", "TEXT"), ("go on", "GO GO"), ("walk", "walk")]
    graphs = datasets.loads(above + "\n\n".join(map("\t".join, rows)))
    assert [(graph.text, graph.to("string")) for graph in graphs] == rows


def test_a_category_may_stand_in_front_without_a_header(tmp_path):
    (tmp_path / "rows").write_bytes(as_csv([("kind", *row[:2]) for row in ROWS]))
    assert [graph.get("category") for graph in datasets.load(tmp_path / "rows")] == ["kind"] * 3


EDITS = {
    "colours": lambda text: "".join(f"\x1b[32m{line}\x1b[0m\n" for line in text.splitlines()),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "Windows": lambda text: "\ufeff" + text.rstrip().replace("\n", "\r\n"),
}
MRP_EDITS = {
    "array": lambda text: "[" + ",\n".join(text.splitlines()) + "]",
    "pasted": lambda text: f"```json\n// graphs\n{text}```",
}


@pytest.mark.parametrize(
    ("notation", "way"),
    [*product(["mrp", "conllu", "penman"], EDITS), *product(["mrp"], MRP_EDITS)],
)
def test_an_edited_graph_file_reads_like_the_clean_one(tmp_path, notation, way):
    clean = saved(tmp_path / f"clean.{notation}", corpus(tree, 3, 0))
    (tmp_path / "edited").write_bytes((EDITS | MRP_EDITS)[way](clean.read_text()).encode())
    assert fingerprint(datasets.load(tmp_path / "edited")) == fingerprint(datasets.load(clean))


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-be"])
def test_the_users_encoding_is_used_in_silence(tmp_path, caplog, encoding):
    (tmp_path / "rows").write_bytes("Зоя спит .\tспать.agent(x_1,Зоя)".encode(encoding))
    with using_encoding(encoding):
        graphs = datasets.stream(tmp_path / "rows")
    assert [graph.text for graph in graphs] == ["Зоя спит ."] and not caplog.text


@pytest.mark.parametrize("way", SAVED)
def test_only_an_assumed_encoding_is_named(tmp_path, caplog, way):
    (tmp_path / "rows").write_bytes(SAVED[way])
    list(open_text(tmp_path / "rows"))
    assert ("cp1252; if not, give --encoding" in caplog.text) == (way == "Windows-1252")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("padding", ["", "a"])
def test_a_file_longer_than_the_sample_is_read_whole(tmp_path, encoding, padding):
    lines = [padding, *["猫😀" * 500] * 400]
    (tmp_path / "long").write_bytes("\n".join(lines).encode(encoding))
    assert [text for _, text in open_text(tmp_path / "long")] == lines


def test_bytes_that_do_not_fit_the_encoding_are_placed(tmp_path):
    (tmp_path / "rows").write_bytes(CLEAN.encode() + CLEAN.encode("cp1252"))
    with pytest.raises(InputError, match=r"(?s)rows:4: this is not text in utf-8.*--encoding"):
        list(open_text(tmp_path / "rows", "utf-8"))
    with pytest.raises(InputError, match="unknown encoding 'banana'"):
        open_text(tmp_path / "rows", "banana")


@pytest.mark.parametrize(
    "lines",
    [
        [("Zoë didn’t.", "utf-8")] * 3 + [("The café shut.", "cp1252"), ("Zoë “ran”.", "utf-8")],
        [("„groß“, 5 €", "cp1252"), ("«\xa0voilà\xa0»", "cp1252"), ("Zoë", "utf-8")],
    ],
)
def test_a_line_in_windows_1252_spoils_no_other(caplog, lines):
    content = b"\n".join(text.encode(encoding) for text, encoding in lines)
    assert [text for _, text in from_bytes(content, "f")] == [text for text, _ in lines]
    assert f"f:{[e for _, e in lines].index('cp1252') + 1}: assumed" in caplog.text


@pytest.mark.parametrize(
    ("text", "encoding"), [("Зоя сегодня долго спит", "cp1251"), ("猫が寝た。", "shift_jis")]
)
def test_another_script_is_not_garbled(text, encoding):
    with pytest.raises(InputError, match=r"(?s)f:1: this is not text.*--encoding"):
        list(from_bytes(text.encode(encoding), "f"))


def test_a_line_in_two_encodings_is_named():
    content = "Zoë didn’t like “it”. The caf".encode() + b"\xe9 shut."
    with pytest.raises(InputError, match="f:1: this is not text in UTF-8"):
        list(from_bytes(content, "f"))


@pytest.mark.parametrize("spoiler", [b"\0", b"\x81", b"x" * 2_000_001], ids=["NUL", "byte", "long"])
@pytest.mark.parametrize("name", ["cogs", "mrp", "conllu", "sdp", "penman", "eds"])
def test_a_bad_line_costs_its_record_alone(tmp_path, cli, name, spoiler):
    graphs = datasets.load("demo:dev")[:5] if name == "cogs" else corpus(tree, 5, 0)
    lines = "".join(convert(graphs, name)).encode().split(b"\n")
    (tmp_path / "clean").write_bytes(b"\n".join(lines))
    at = next(n for n in range(len(lines) // 2, len(lines)) if len(lines[n]) > 20)
    word = [*re.finditer(rb"[a-z]{2}", lines[at])][-1].start() + 1
    lines[at] = lines[at][:word] + spoiler + lines[at][word:]
    (tmp_path / "spoiled").write_bytes(b"\n".join(lines))
    status, out, err = cli("convert", tmp_path / "spoiled", "--to", "mrp")
    assert (status, len(out.splitlines())) == (2, 4) and f"spoiled:{at + 1}:" in err
    assert set(out.split("\n")) < set("".join(convert(tmp_path / "clean", "mrp")).split("\n"))


WORD = "1\tA\ta\tX\t_\t_\t0\troot\t_\t_"


@pytest.mark.parametrize("at", [0, 3])
@pytest.mark.parametrize(
    "stray", ['{"nodes": 1}', "(a / b)", WORD, "1\ta\tb\tc\t+\t-", "{a: a:b[]}"]
)
def test_one_line_in_another_notation_decides_nothing(stray, at):
    lines = CLEAN.splitlines() * 3
    text = "\n".join([*lines[:at], stray, *lines[at:]])
    graphs = formats.readable(datasets.scan(io.StringIO(text)))
    assert [g.to("cogs") for g in graphs if g.text != "1"] == [row[1] for row in ROWS] * 3
    sentences = from_bytes("\n".join(["A cat slept."] * at + [stray] + ["Hm."] * 5).encode(), "f")
    assert formats.recognise(sentences) != "conllu"


@pytest.mark.parametrize("name", ["mrp", "penman", "eds", "conllu", "sdp"])
def test_a_programs_log_above_the_graphs_hides_none(name):
    text = "Loading the model...\n" * 6 + "\n" + "".join(convert(corpus(tree, 4, 0), name))
    assert len([*formats.readable(datasets.scan(io.StringIO(text)))]) == 4


def test_draw_counts_past_a_broken_row(tmp_path, cli):
    (tmp_path / "rows").write_text(f"An imp\0\tx\n{CLEAN}")
    assert "café" in cli("draw", "--data", tmp_path / "rows", "--row", 2).out
    assert "rows:1: this is binary" in cli("draw", "--data", tmp_path / "rows").err


def test_a_pipe_may_hand_out_one_byte_at_a_time(monkeypatch):
    class Drip(io.RawIOBase):
        content, readable = io.BytesIO(SAVED["gzip"]), lambda self: True

        def readinto(self, buffer):
            return self.content.readinto(memoryview(buffer)[:1])

    monkeypatch.setattr("sys.stdin", stdin := io.TextIOWrapper(io.BufferedReader(Drip())))
    assert len(datasets.load("-")) == len(ROWS) and not stdin.closed


def test_half_a_character_in_utf_16_spoils_its_line_alone():
    content = "a\n\ud800b\nc".encode("utf-16", "surrogatepass")
    assert [text for _, text in from_bytes(content, "f").lenient()] == ["a", "\ufffd\ufffdb", "c"]


def test_a_bad_first_line_does_not_hide_the_format():
    bad, graph = datasets.scan(io.BytesIO(b"\0\0\n\n(c / cat)"))
    assert (bad.line, graph.to("penman")) == (1, "(c / cat)")


@pytest.mark.parametrize("header", ["question,query", "query,sql"])
def test_a_query_column_is_the_side_that_has_no_other_name(header):
    [graph] = datasets.loads(f'{header}\nhow many,"SELECT a, count(*) FROM t"')
    assert (graph.text, graph.kind) == ("how many", "string")


def test_a_file_of_bad_lines_is_refused_as_a_whole():
    with pytest.raises(InputError, match="f:1: this is binary data"):
        next(from_bytes((CLEAN * 2).encode("utf-16-le"), "f").lenient())


def test_a_line_of_any_length_comes_in_pieces(tmp_path):
    (tmp_path / "long").write_bytes(("é" * 2_100_000 + "\r\nend").encode())
    pieces = list(open_pieces(tmp_path / "long"))
    assert "".join(pieces) == "é" * 2_100_000 + "\nend" and max(map(len, pieces)) <= 1 << 16


@pytest.mark.parametrize("delimiter", ",;\t")
def test_brackets_in_other_cells_join_none(tmp_path, delimiter):
    rows = [("Zed ran :( .", "run . agent ( x _ 1 , Zed )", "simple (easy)")]
    (tmp_path / "rows").write_bytes(as_csv([("text", "lf", "type"), *rows], delimiter=delimiter))
    assert [(g.text, g.to("cogs"), g.category) for g in datasets.load(tmp_path / "rows")] == rows


def test_as_gold_data_a_table_gives_its_gold_column(tmp_path):
    (tmp_path / "rows").write_text("text\tprediction\tgold\nAn imp\telf(x_1)\timp(x_1)\n")
    [graph] = datasets.load(tmp_path / "rows")
    assert (graph.to("cogs"), graph.category) == ("imp ( x _ 1 )", "")


def test_a_column_with_an_unknown_name_is_a_category_only_with_a_warning(tmp_path, caplog):
    (tmp_path / "rows").write_text(f"text\tlf\tRemarks\n{CLEAN}")
    assert [graph.category for graph in datasets.load(tmp_path / "rows")] == [r[2] for r in ROWS]
    assert "'Remarks' is taken for the category" in caplog.text
