"""`lm surprisal` on tables."""

import csv
import io
import math

import pandas
import pytest
import torch

from semgraft import InputError, lm

CLEAN = 'item,condition,sentence\n1,a,The keys are here.\n1,b,"The keys, sadly, is here."\n'
SENTENCES = ["The keys are here.", "The keys, sadly, is here."]


@pytest.fixture
def score(model, tmp_path):
    def call(content, name="stimuli.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(lm.surprisal(model, tmp_path / name, **options))

    return call


def total(model, text):
    return sum(word["surprisal"] for word in next(lm.surprisal(model, [text]))["words"])


def plain_words(model, words):
    """Each word's surprisal, corrected surprisal and entropy, from transformers alone."""
    network, tokenizer = model.backbone.network, model.tokenizer.backend
    vocabulary, start = tokenizer.get_vocab(), tokenizer.bos_token_id
    spaced = [number for token, number in vocabulary.items() if token.startswith("Ġ")]
    pieces = [tokenizer(" " * bool(at) + word).input_ids for at, word in enumerate(words)]
    with torch.no_grad():
        ids = torch.tensor([[start, *(token for own in pieces for token in own)]])
        probs = network(ids).logits[0].double().softmax(-1)
    starts = probs[:, [*spaced, start]].sum(-1)
    starts[0] = 1 - probs[0, spaced].sum()
    at = 0
    for own in pieces:
        chance = math.prod(probs[at + n, token] for n, token in enumerate(own))
        corrected = chance * starts[at + len(own)] / starts[at]
        yield -math.log2(chance), -math.log2(corrected), -(probs[at] @ probs[at].log2()).item()
        at += len(own)


@pytest.mark.parametrize("name", ["model", "gpt2"])
def test_words_equal_a_plain_computation(name, request):
    model, words = request.getfixturevalue(name), ["Hedgehogs", "saw", "a", "dog."]
    rows = [{"story": 1, "word": word} for word in words]
    raw, corrected, entropy = zip(*plain_words(model, words), strict=True)
    found = pandas.DataFrame(lm.surprisal(model, rows, group="story", entropy=True, boundary=False))
    assert list(found.surprisal) == pytest.approx(raw, abs=0.002)
    assert list(found.entropy) == pytest.approx(entropy, abs=0.002)
    found = lm.surprisal(model, pandas.DataFrame(rows), group="story")
    assert [row["surprisal"] for row in found] == pytest.approx(corrected, abs=0.002)


def test_words_that_go_through_the_trie_equal_a_plain_computation(model):
    words = ["Hedgehogs", "saw", "a", "dog."]
    _, corrected, entropy = zip(*plain_words(model, words), strict=True)
    *_, last = lm.surprisal(model, [" ".join(words)] * 120, boundary=True, entropy=True)
    assert [word["surprisal"] for word in last["words"]] == pytest.approx(corrected, abs=0.002)
    assert [word["entropy"] for word in last["words"]] == pytest.approx(entropy, abs=0.002)


@pytest.mark.parametrize(
    "content, name",
    [
        (CLEAN, "a.csv"),
        (CLEAN, "a.txt"),
        (CLEAN.replace("\n", "\r\n").encode("utf-16"), "a.csv"),
        ("Pilot study, 2024\n\n" + CLEAN + ",,\n\n", "a.csv"),
        ("sep=,\n" + CLEAN.replace("\n", ",,\n"), "a.csv"),
        ("item;condition;sentence\n1;a;The keys are here.\n1;b;The keys, sadly, is here.", "a.csv"),
        (f"item\tcondition\tsentence\n1\ta\t{SENTENCES[0]}\n1\tb\t{SENTENCES[1]}\t\n", "a.txt"),
        (CLEAN.replace("keys are", "keys \u00a0are "), "a.csv"),
    ],
    ids=range(8),
)
def test_a_table_comes_back_with_its_sentences_surprisal(score, model, content, name):
    rows = score(content, name)
    assert [list(row) for row in rows] == 2 * [
        ["item", "condition", "sentence", "surprisal", "tokens"]
    ]
    assert [row["condition"] for row in rows] == ["a", "b"]
    assert [row["surprisal"] for row in rows] == pytest.approx([total(model, s) for s in SENTENCES])


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_sentences_with_commas_are_no_table(score, name):
    for text in (["Well, yes, it is.", "No, sir, never."], ["a\tcat", "a dog", "a bird"]):
        assert [record["text"] for record in score("\n".join(text), name)] == text


@pytest.mark.parametrize(
    "content",
    ["item\ttext\n1\tcats (old)\n", '{"item": "1", "text": "cats (old)"}\n'],
    ids=["brackets", "json"],
)
def test_a_table_that_looks_like_graphs_is_a_table(score, content):
    assert [(row["item"], row["text"]) for row in score(content, "a")] == [("1", "cats (old)")]


def test_a_wide_table_is_no_treebank_and_a_treebank_no_table(score):
    [row] = score("item\ttext" + "\tmore" * 8 + "\n1\tcats" + "\t_" * 8, "a.tsv")
    [record] = score(
        "1\tText\t_\t_\t_\t_\t0\troot\t_\t_\n2\tme\t_\t_\t_\t_\t1\tobj\t_\t_\n", "a.tsv"
    )
    assert row["text"] == "cats" and record["text"] == "Text me"


def test_sentences_with_logical_forms_are_still_scored_by_word(score):
    [record] = score("sentence\tform\nA cat slept .\tsleep ( agent = cat )\n", "a.tsv")
    assert len(record["words"]) == 4


def test_a_table_of_one_column_keeps_its_commas(score):
    assert [row["sentence"] for row in score("\n".join(["sentence", *SENTENCES]))] == SENTENCES


def test_stray_quotes_between_tabs_are_text(score):
    rows = score('story\tword\n1\t"Go\n1\thome,"\n1\tAl\n', "a.tsv", group="story")
    assert [row["word"] for row in rows] == ['"Go', 'home,"', "Al"]


def test_regions_add_up_to_their_text_and_empty_ones_keep_their_rows(score, model):
    table = "item,kind,text\n1,a,the cat\n1,b,a dog\n1,a,\n1,a, saw  a\n1,b,ran\n1,a,bird\n"
    rows = score(table, group="item,kind", entropy=True)
    assert [row["text"] for row in rows] == ["the cat", "a dog", "", "saw  a", "ran", "bird"]
    assert (rows[2]["surprisal"], rows[2]["tokens"], rows[2]["entropy"]) == (0, 0, None)
    own = [row["surprisal"] for row in rows if row["kind"] == "a"]
    assert sum(own) == pytest.approx(total(model, "the cat saw a bird"))
    assert sum(own[:3]) == pytest.approx(total(model, "the cat saw a"))


def test_a_story_past_the_window_slides(model):
    words = " ".join(f"the old cat saw {count} dogs." for count in range(80)).split()
    rows = lm.surprisal(
        model, [{"story": 1, "word": word} for word in words], group="story", boundary=False
    )
    [plain] = model.score_tokens([model.tokenizer(" ".join(words)).ids])
    assert sum(row["surprisal"] for row in rows) == pytest.approx(
        -plain.log_probs.sum() / math.log(2), abs=0.01
    )


@pytest.mark.parametrize(
    "content, options, message",
    [
        ("item,stim\n1,a cat\n", {}, "no column for the text.*\n.*'item', 'stim'.*--column"),
        (CLEAN, {"column": "phrase"}, "no column 'phrase'\n.*'item', 'condition', 'sentence'"),
        (CLEAN, {"group": "story"}, "no column 'story'\n.*--group"),
        ("sentence,word\na cat,cat\n", {}, "could be in the column 'sentence' or 'word'"),
        ("text,text\na,b\n", {"column": "text"}, r"'text' or 'text \(2\)'"),
        ("item,text\n1,a cat\n2,well, no\n", {}, "csv:3: the row has 3 cells"),
        ('item,text\n1,"a cat\n2,a dog\n', {}, "csv:2: a quoted cell"),
        ("item,text\n", {}, "no rows"),
        (CLEAN, {"plot": "chart.doc"}, "no kind of picture"),
    ],
    ids=range(9),
)
def test_a_fault_is_named(score, content, options, message):
    with pytest.raises(InputError, match=message):
        score(content, **options)


def test_a_users_column_is_never_overwritten(score):
    [row] = score("text,surprisal\na cat,high\n")
    assert row["surprisal"] == "high" and row["surprisal_2"] > 0


def test_the_command_keeps_cells_as_text_and_numbers_as_numbers(cli, tiny, tmp_path):
    (tmp_path / "a.csv").write_text("id,contrast,note,text\n007,-0.5,=1+1,a cat\n")
    out = cli("lm", "surprisal", "--file", tmp_path / "a.csv", "--model", tiny).out
    assert [*csv.reader(io.StringIO(out), delimiter="\t")][1][:4] == [
        "007",
        "-0.5",
        "'=1+1",
        "a cat",
    ]


def test_a_marginal_model_splits_each_row_and_an_oracle_is_refused(trained):
    rows = [{"item": 1, "text": "the cat"}, {"item": 1, "text": "saw a dog."}]
    found = list(lm.surprisal(trained("marginal"), rows, group="item", boundary=True))
    words = next(lm.surprisal(trained("marginal"), ["the cat saw a dog."], boundary=True))["words"]
    for key in ("surprisal", "structural", "lexical"):
        assert found[0][key] == pytest.approx(words[0][key] + words[1][key], abs=1e-4)
    with pytest.raises(InputError, match="oracle"):
        lm.surprisal(trained("binary"), rows, group="item")


def test_cloze_ranks_tokens_as_their_distribution_does(model):
    [record] = lm.surprisal(model, ["the cat saw a dog."], top=3, boundary=False)
    ids = model.tokenizer(record["text"]).ids
    for at, token in enumerate(record["tokens"]):
        log_probs = model.log_probs_after(ids[:at])
        order = log_probs.argsort(descending=True).tolist()
        assert token["rank"] == order.index(ids[at]) + 1
        assert token["top_probabilities"] == pytest.approx(log_probs[order[:3]].exp(), rel=1e-2)


def test_cloze_gives_words_and_ranks_a_word_of_several_tokens_as_a_whole(gpt2):
    text = "The President of the United States, a hedgehog."
    [record] = lm.surprisal(gpt2, [text], top=5)
    *_, states, _, hedgehog = record["words"]
    assert (states["top"][0], states["rank"]) == ("States", 1)
    assert all(word.isalnum() for each in record["words"] for word in each["top"])
    [hedge] = [token for token in record["tokens"] if token["token"] == "Ġhedge"]
    assert hedgehog["rank"] > hedge["rank"] > 5
