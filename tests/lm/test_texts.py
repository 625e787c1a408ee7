import pytest

from semgraft.lm.texts import read_texts


@pytest.mark.parametrize(
    "text",
    [
        "(1) The cat slept.",
        "Smith (2019), and Lee (2020), agree.",
        "# one",
        "Let f(x = 1) hold.",
        "max(a, b)",
        "1.\tIt rained.",
        "#1 is best.",
    ],
)
def test_sentences_that_look_like_a_notation_are_text(tmp_path, text):
    (tmp_path / "f").write_text(f"{text}\nA dog ran.\n")
    assert [graph.text for graph in read_texts(tmp_path / "f")] == [text, "A dog ran."]


@pytest.mark.parametrize(
    "content",
    [
        "Emma slept .\tsleep . agent ( x _ 1 , Emma )\tin_distribution\n",
        "IN: Emma slept . OUT: SLEEP",
        "# ::snt Emma slept .\n(s / sleep)",
        '{"input": "Emma slept .", "nodes": [{"id": 0}]}',
    ],
)
def test_a_file_of_graphs_gives_their_sentences(tmp_path, content):
    (tmp_path / "f").write_text(content)
    assert [graph.text for graph in read_texts(tmp_path / "f")] == ["Emma slept ."]


def test_commas_part_a_sentence_from_a_form_but_not_from_a_word(tmp_path):
    (tmp_path / "text").write_text("Well, yes, it is.\nNo, sir, never.\n")
    (tmp_path / "rows").write_text('Emma slept .,"sleep . agent ( x _ 1 , Emma )"\n')
    assert next(read_texts(tmp_path / "text")).text == "Well, yes, it is."
    assert next(read_texts(tmp_path / "rows")).text == "Emma slept ."
