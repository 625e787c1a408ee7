"""A table means the same whatever its columns are called and its rows' order, or says why not."""

import random
from pathlib import Path

import pytest

from semgraft import InputError, lm
from semgraft.lm.bench.layout import spaced
from semgraft.lm.bench.timed_words import Study, means

CASES = Path(__file__).parent / "cases"
STORIES = [
    "The kettle boiled over in the small kitchen. Nobody heard it at first.",
    "Two boys carried a ladder down the lane. One of them was singing badly.",
]
NAMES = {"story": "Passage_Name", "subject": "VP", "position": "w_idx"}


def readers():
    rng = random.Random(0)
    return [
        {"subject": reader, "story": story, "position": at, "word": word}
        | {"rt": rng.randrange(200, 400)}
        for reader in ("ann", "bo", "cy")
        for story, text in enumerate(STORIES, 1)
        for at, word in enumerate(text.split(), 1)
    ]


def meaning(rows, time=(), **options):
    words = (study := Study(rows, time=time)).words(**options)
    times = means(words, study.times()[0]).round(6)
    return [(w.story, w.sentence, w.text, own) for w, own in zip(words, times, strict=True)]


ORDERS = {
    "by reader": lambda rows: rows,
    "by word": lambda rows: sorted(rows, key=lambda row: (row["story"], row["position"])),
    "as text": lambda rows: sorted(rows, key=lambda row: str(row["position"])),
    "shuffled": lambda rows: random.Random(1).sample(rows, len(rows)),
    "with gaps": lambda rows: [row for at, row in enumerate(rows) if at % 11 != 3],
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("hidden", range(1, 8))
def test_an_unknown_name_changes_nothing_or_is_named(order, hidden):
    names = {old: new for at, (old, new) in enumerate(NAMES.items()) if hidden >> at & 1}
    rows = ORDERS[order](readers())
    right = meaning(rows)
    assert " ".join(word[2] for word in right) == " ".join(STORIES)
    renamed = [{names.get(name, name): cell for name, cell in row.items()} for row in rows]
    try:
        assert meaning(renamed) == right
    except InputError as error:
        assert any(name in str(error) for name in names.values())
    flags = {"group" if old == "story" else old: new for old, new in names.items()}
    assert meaning(renamed, **flags) == right


@pytest.mark.parametrize("order", ["by reader", "by word"])
def test_readers_with_no_column_at_all_are_refused(order):
    rows = [{k: row[k] for k in ("story", "word", "rt")} for row in ORDERS[order](readers())]
    with pytest.raises(InputError, match="rows of this text repeat"):
        Study(rows).words()
    assert len(Study(rows).words(position="none")) == len(rows)


@pytest.mark.parametrize("name", ["participant-id", "word-number-na"])
def test_an_eye_trackers_export_has_79_words(name):
    study = Study(CASES / f"eye-tracking-{name}.csv", time="IA_DWELL_TIME")
    assert [len(word.rows) for word in study.words()] == [3] * 79


def test_a_wide_sheet_has_a_column_for_each_reader():
    rows = readers()
    wide = [
        {"story": row["story"], "word": row["word"]}
        | {other["subject"]: other["rt"] for other in rows[at::27]}
        for at, row in enumerate(rows[:27])
    ]
    assert meaning(wide, time=["ann", "bo", "cy"]) == meaning(rows)


def test_stimuli_are_read_by_position_and_printed_in_the_users_order(model):
    rows = list(lm.surprisal(model, CASES / "stimuli-positions-out-of-order.csv", group="item"))
    assert [row["position"] for row in rows[:5]] == ["1", "10", "11", "12", "2"]
    rows.sort(key=lambda row: int(row["position"]))
    [plain] = lm.surprisal(model, [" ".join(row["word"] for row in rows)])
    assert [r["surprisal"] for r in rows] == pytest.approx([w["surprisal"] for w in plain["words"]])


@pytest.mark.parametrize("dropped", [(), ("position",), ("subject",)])
def test_each_reader_keeps_a_row_with_the_one_texts_surprisal(model, dropped):
    rows = [{NAMES.get(k, k): v for k, v in row.items() if k not in dropped} for row in readers()]
    options = {"position": "w_idx"} if "subject" in dropped else {}
    found = list(lm.surprisal(model, rows, group="Passage_Name", **options))
    expected = [word["surprisal"] for one in lm.surprisal(model, STORIES) for word in one["words"]]
    assert [row["surprisal"] for row in found] == pytest.approx(expected * 3, abs=1e-3)


def test_a_full_stop_in_its_own_row_is_attached(model):
    [attached] = lm.surprisal(model, ["The kettle boiled."], boundary=False)
    *_, stop = lm.surprisal(
        model, CASES / "stimuli-punctuation-row.csv", group="item", boundary=False
    )
    assert stop["surprisal"] == pytest.approx(attached["tokens"][-1]["surprisal"], abs=1e-3)


@pytest.mark.parametrize(
    "cells, text",
    [
        ("He|left|,|then||came|?!", "He left, then came?!"),
        ('She|said|,|"|go|.|"|(|twice|)', 'She said, "go." (twice)'),
        ("It|is|n't|Al|’s|.5 mm|, is it ?", "It isn't Al’s .5 mm, is it ?"),
        ('"Go|home,"|he|said|"now"', '"Go home," he said "now"'),
    ],
)
def test_punctuation_sticks_to_its_word(cells, text):
    assert "".join(spaced(cells.split("|"))) == text


@pytest.mark.parametrize(
    "table, options, message",
    [
        ("item,word\n1,the\n1,cat\n", {}, "scored alone\n.*--group item"),
        ("item,part,text\n1,a,The cat\n1,b,saw\n1,c,a dog.\n", {}, "scored alone"),
        ("item,condition,text\n1,a,the cat\n1,b,a dog\n", {"group": "item"}, "--group condition"),
        ("item,kind,text\n1,a,The cat ran.\n1,b,The cat run.\n", {"group": "item"}, "--group kind"),
        ("item,sent,text\n1,1,A b c d.\n1,2,A b c e.\n", {"group": "item"}, "variants of one"),
        ("item,text\n1,The cat\n,ran.\n", {"group": "item"}, "csv:3: the column 'item' is empty"),
        ("item,text\nNA,A cat.\nNA,A dog.\n", {"group": "item"}, "the column 'item' is empty"),
        ("item,word\n" + "1,a\n1,b\n1,c\n1,d\n1,e\n" * 2, {"group": "item"}, "repeat"),
        ("item,n,word\n1,2,b\n1,1,a\n1,3,c\n1,4,d\n", {"group": "item"}, "--position n"),
    ],
)
def test_rows_that_could_mean_two_things_are_refused(tmp_path, table, options, message):
    (tmp_path / "t.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        lm.surprisal("no model", tmp_path / "t.csv", **options)


def test_a_list_of_words_may_be_scored_one_by_one(model):
    words = [{"word": "cat"}, {"word": "dog"}]
    numbered = [row | {"item": at} for at, row in enumerate(words)]
    alone = [row["surprisal"] for row in lm.surprisal(model, words, group="none")]
    assert alone == [row["surprisal"] for row in lm.surprisal(model, numbered)]


def test_a_region_that_r_saved_as_na_is_empty(model):
    row, _ = lm.surprisal(model, [{"r1": "The", "r2": r2, "r3": "cat."} for r2 in ("NA", "old")])
    assert (row["r2"], row["r2_tokens"]) == ("NA", 0)
