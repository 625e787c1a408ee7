import tracemalloc
from itertools import pairwise, repeat

from hypothesis import given
from hypothesis import strategies as st

from semgraft import Graph
from semgraft.graph import Origin
from semgraft.parsers.english.characters import units
from semgraft.parsers.english.sentences import MOST_UNITS, PLAIN_BREAKS, SentenceBreaks, paragraphs

PARTS = ["Owls", "hunt.", "é", "猫" * 130, " ", "  ", "\n", "\r\n", "\r", "\t", "\u00a0", "?"]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=30).map("".join)


def sentences(breaks, text):
    return [sentence for _, sentence in breaks.split([text])]


@given(TEXTS, st.lists(st.integers(0, 300)))
def test_where_the_pieces_are_cut_changes_nothing(text, cuts):
    pieces = [text[a:b] for a, b in pairwise([0, *sorted(cuts), None])]
    assert [*PLAIN_BREAKS.split(pieces)] == [*PLAIN_BREAKS.split([text])]
    assert [*PLAIN_BREAKS.split(text)] == [*PLAIN_BREAKS.split([text])]


@given(TEXTS)
def test_no_character_is_lost_or_moved(text):
    found = [*PLAIN_BREAKS.split([text])]
    assert "".join("".join(s for _, s in found).split()) == "".join(text.split())
    flat = text.replace("\n", " ").replace("\r", " ")
    for start, sentence in found:
        assert flat[start : start + len(sentence)] == sentence
        assert 0 < len(units(sentence).forms) <= MOST_UNITS


def test_a_line_break_is_a_space_and_an_empty_line_ends_a_sentence():
    for end in ("\n", "\r\n", "\r"):
        found = sentences(PLAIN_BREAKS, f"Owls{end} {end}They{end}hunt. At night")
        assert found == ["Owls", f"They{' ' * len(end)}hunt.", "At night"]


def test_it_learns_what_is_an_abbreviation():
    names, verbs = ["Wu", "Diaz", "Okoye"], ["left", "sang", "won"]
    said = [f"Dr. {name} {verb}." for name in names for verb in verbs]
    breaks = SentenceBreaks.learn([[first, second] for first in said for second in said])
    text = "Dr. Lind slept. Dr. Roy ran."
    assert sentences(breaks, text) == ["Dr. Lind slept.", "Dr. Roy ran."]
    assert SentenceBreaks.learn([[each] for each in said]) == PLAIN_BREAKS


def test_a_judge_settles_the_doubtful_breaks_alone():
    breaks = SentenceBreaks({"bias": -9, "end .": 10, "end !": 20, "end ,": 8}, trust=0.5)
    asked = []

    def judge(text, places):
        asked.extend(text[at:].split()[0] for at in places)
        return [4 if text[at].isupper() else -4 for at in places]

    text = "Hi,  Owls hunt. at night! they do, too"
    assert [*breaks.split([text], judge=judge)] == [
        (0, "Hi,"),
        (5, "Owls hunt. at night!"),
        (26, "they do, too"),
    ]
    assert asked == ["Owls", "at", "too"]
    assert sentences(breaks, text) == ["Hi,  Owls hunt.", "at night!", "they do, too"]


def test_paragraphs_follow_their_marks_or_else_the_headings():
    texts = ["Owls", "They hunt.", "They sleep.", "They sing."]
    assert [*paragraphs([*map(Graph, texts)])] == [texts[:1], texts[1:]]
    marks = [(), (), ("# newpar id = 2",), ()]
    graphs = [Graph(t, origin=Origin(comments=m)) for t, m in zip(texts, marks, strict=True)]
    assert [*paragraphs(graphs)] == [texts[:2], texts[2:]]


def test_memory_does_not_grow_with_the_text():
    for piece in ("x" * 20_000, " " * 20_000):
        tracemalloc.start()
        for _ in PLAIN_BREAKS.split(repeat(piece, 60)):
            pass
        assert tracemalloc.get_traced_memory()[1] < 400_000
        tracemalloc.stop()
