"""`lm reading`, on times whose cause is known."""

import json
import random

import numpy as np
import pandas
import pytest
import torch
from msgspec.structs import replace
from wordfreq import zipf_frequency

import semgraft
from semgraft import Edge, Graph, InputError, Node, datasets, lm
from semgraft.datasets import naturalstories
from semgraft.lm.bench.arcs import graph_predictors
from semgraft.lm.bench.timed_words import Study, means
from tests.lm.support import corpus, write_corpus

GRAPHS = corpus(120, 7)


@pytest.fixture(scope="module")
def table(tiny):
    """Six stories, in which a bit of surprisal costs 3 ms and nothing else costs anything."""
    rows = [
        {"story": at // 20, "word": word}
        for at, graph in enumerate(GRAPHS)
        for word in graph.text.split()
    ]
    frame = pandas.DataFrame(lm.surprisal(tiny, rows, group="story"))
    noise = np.random.default_rng(0).normal(0, 8, len(frame))
    return frame[["story", "word"]].assign(rt=300 + 3 * frame.surprisal + noise)


def read_words(table):
    return Study(table).words()


def mean_times(table):
    study = Study(table)
    return list(means(study.words(), study.times()[0]))


def words_of(text):
    return read_words([{"word": word, "time": 200} for word in text.split()])


def test_the_cause_gains_and_nothing_else_does(tiny, table):
    result = lm.reading(tiny, table, graphs=GRAPHS)
    surprisal, *others = result.predictors.values()
    assert (result.words, result.unit) == (len(table), "story")
    assert surprisal.interval[0] > 0.05 and surprisal.slope == pytest.approx(3, abs=0.4)
    assert result.predictors["shuffled"].interval[0] < 0
    assert all(other.beyond_surprisal.interval[0] < 0 for other in others)
    oracles = [name for name, own in result.predictors.items() if own.oracle]
    assert oracles == ["attachments", "distance", "open_arcs"]


def test_the_gain_equals_a_plain_cross_validation(tiny, table):
    result = lm.reading(tiny, table, spillover=1)
    rows = pandas.DataFrame(result.rows)

    def held_out(names):
        before = rows.groupby("story")[names].shift().fillna(rows[names].mean())
        design = np.column_stack([np.ones(len(rows)), rows[names], before])
        for story in rows.story.unique():
            out = (rows.story == story).to_numpy()
            weights, _, rank, _ = np.linalg.lstsq(design[~out], rows.time[~out])
            errors = (rows.time - design @ weights).to_numpy()
            variance = (errors[~out] ** 2).sum() / ((~out).sum() - rank)
            yield -(np.log(2 * np.pi * variance) + errors[out] ** 2 / variance).sum() / 2

    baseline = ["length", "log_frequency", "place"]
    gains = np.array([*held_out([*baseline, "surprisal"])]) - [*held_out(baseline)]
    found, sizes = result.predictors["surprisal"], rows.groupby("story").size().to_numpy()
    assert found.gain == pytest.approx(gains.sum() / len(rows))
    error = np.sqrt(((gains - found.gain * sizes) ** 2).sum() * 6 / 5) / len(rows)
    assert found.interval[1] - found.gain == pytest.approx(2.5706 * error, rel=1e-3)


def test_readers_are_averaged_whatever_the_order_of_the_rows(table):
    clean = read_words(table)
    numbered = table.assign(zone=table.groupby("story").cumcount() + 1)
    rows = [
        row | {"subject": shift, "rt": row["rt"] + shift}
        for shift in (-9, 9)
        for row in numbered.to_dict("records")
    ]
    in_order = [{key: row[key] for key in row if key != "zone"} for row in rows]
    for given in (in_order, random.Random(0).sample(rows, len(rows))):
        found = read_words(given)
        assert [word[:4] for word in found] == [word[:4] for word in clean]
        assert mean_times(given) == pytest.approx(list(table.rt))


def test_readers_may_meet_the_sentences_in_different_orders():
    trials = [("a", 1, "It is"), ("a", 2, "So be it"), ("b", 2, "So be it"), ("b", 1, "It is")]
    rows = [
        {"subject": reader, "sentence": number, "word": word, "rt": 100 * (1 + (reader == "b"))}
        for reader, number, text in trials
        for word in text.split()
    ]
    assert [word.text for word in read_words(rows)] == ["It", "is", "So", "be", "it"]
    assert mean_times(rows) == [150] * 5


def test_the_command_on_one_story_with_gaps_and_decimal_commas(cli, trained, table, tmp_path):
    story = table[table.story == 0].assign(own=lambda rows: rows.rt.fillna(0) % 7)
    story.loc[3, "rt"] = None
    story.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    options = ["--graphs", write_corpus(tmp_path / "g.mrp", GRAPHS[:20]), "--predictor", "own"]
    command = ["lm", "reading", tmp_path / "t.csv", "--model", trained("marginal"), *options]
    found = json.loads(cli(*command, "--json", "--words", tmp_path / "w.csv").out)
    assert (found["words"], found["unit"]) == (len(story) - 1, "sentence")
    assert {"structural", "open_arcs", "own"} < set(found["predictors"])
    assert list(pandas.read_csv(tmp_path / "w.csv").word) == list(story.word)
    assert "distance (oracle)" in cli(*command, "--plot", tmp_path / "gains.png").out


def test_arcs_are_counted_between_words():
    spans = [(0, 3), (3, 5), (6, 9), (10, 13), (14, 19), (19, 20)]
    nodes = tuple(Node(at, "", (span,)) for at, span in enumerate(spans))
    edges = tuple(Edge(*ends) for ends in [(3, 0), (0, 1), (3, 2), (4, 3), (4, 5), (0, 3)])
    graph = Graph("Ann's old cat slept.", nodes, edges)
    found = graph_predictors(words_of("Ann’s old cat, slept."), [graph])
    assert {name: values.tolist() for name, values in found.items()} == {
        "attachments": [0, 0, 2, 1],
        "distance": [0, 0, 2, 1],
        "open_arcs": [1, 2, 1, 0],
    }
    with pytest.raises(InputError, match="graph 1 does not spell the word 'dog'"):
        graph_predictors(words_of("Ann's old dog slept."), [graph])
    with pytest.raises(InputError, match="no graph has anchors"):
        graph_predictors(words_of("Ann"), [replace(graph, nodes=(Node(0, "ann"),), edges=())])


def test_a_node_without_anchors_begins_where_its_first_child_does():
    leaves = (Node(at, "", ((2 * at, 2 * at + 1),)) for at in range(3))
    edges = tuple(Edge(*ends) for ends in [(3, 4), (4, 3), (4, 1), (3, 2), (0, 3)])
    graph = Graph("a b c", (*leaves, Node(3), Node(4)), edges)
    found = graph_predictors(words_of("a b c"), [graph])
    assert found["attachments"].tolist() == found["distance"].tolist() == [0, 1, 1]


def test_a_parsers_folder_gives_the_graphs(tmp_path):
    semgraft.train("grammar", "demo:dev", out=tmp_path)
    found = graph_predictors(words_of("A cat slept. A cat slept."), tmp_path)
    assert found["attachments"].tolist() == [0, 0, 1, 0, 0, 1]


@pytest.mark.parametrize(
    "content, message",
    [
        ("word,ms\na,1\n", "no column for the reading time.*\n.*'word', 'ms'.*--time"),
        ("word,rt\na,200\nb,slow\n", "csv:3: 'slow' in the column 'rt' is no number"),
        ("word\trt\na\t1,250\n", "thousands or decimals"),
        ("item,zone,word,rt\n1,1,a,200\n1,1,b,300\n", "csv:3: 'b' has the same story and place"),
        ("word,rt\na,200\nb,300\n", "too few"),
        ("word,rt\na,0.2\nb,0.3\n", "2 of 2 times lie outside 100 to 3000 ms\n.*unit"),
        ("word,rt\nHunde,200\nschlafen,200\nnicht,200\n", "but look like 'de'"),
    ],
    ids=range(7),
)
def test_a_fault_is_named_before_the_model_is_opened(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        lm.reading("no model", tmp_path / "t.csv")


def test_natural_stories_has_a_time_and_a_tree_for_every_word(real_data):
    words = read_words("naturalstories")
    assert (len(words), words[-1].sentence, words[-1].story) == (10_256, 485, "10")
    assert all(100 < time < 2000 for time in mean_times("naturalstories"))
    found = graph_predictors(words, datasets.load("naturalstories"))
    ends = [at - 1 for at, word in enumerate(words) if word.sentence != words[at - 1].sentence]
    assert not found["open_arcs"][ends].any()
    assert found["attachments"].sum() == pytest.approx(10_256 - 485, rel=0.01)


class Unigrams(lm.TextModel):
    """GPT-2's tokens are numbered by frequency, so by Zipf's law this knows frequency alone."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        self.log_probs = (-torch.arange(1.0, len(tokenizer.backend) + 1).log()).log_softmax(0)

    def score_tokens(self, sentences):
        return [lm.TokenScores(self.log_probs[list(ids)].double().numpy()) for ids in sentences]

    def distributions(self, ids, first=0):
        yield from [self.log_probs[None]] * (len(ids) + 1 - first)


def test_wild_times_hardly_move_a_known_slope_and_every_row_comes_back(model, table, caplog):
    rng, words = np.random.default_rng(0), table.assign(position=range(len(table)), note="mine")
    rows = pandas.concat(
        words.assign(subject=reader, rt=words.rt + rng.normal(rng.normal(0, 30), 40, len(words)))
        for reader in range(12)
    ).reset_index(drop=True)
    clean = lm.reading(model, rows).predictors["surprisal"].slope
    wild = rng.choice(len(rows), len(rows) // 1000, replace=False)
    rows.loc[wild, "rt"] = 30_000
    result = lm.reading(model, rows)
    assert clean == pytest.approx(3, rel=0.1)
    assert result.predictors["surprisal"].slope == pytest.approx(clean, rel=0.05)
    assert result.trimmed == len(wild) and f"{len(wild)} of {len(rows):,} times" in caplog.text
    untrimmed = lm.reading(model, rows, max_time=1e6).predictors["surprisal"].slope
    assert untrimmed != pytest.approx(clean, rel=0.05)
    found = pandas.DataFrame(result.rows)
    assert found[rows.columns].equals(rows) and set(found.index[found.trimmed]) == set(wild)
    assert list(found.surprisal_lag1[1:9]) == list(found.surprisal[:8])


def test_readers_who_heed_only_frequency_show_no_gain_from_surprisal(gpt2, real_data):
    words = pandas.DataFrame(naturalstories.words()).groupby("story").head(150)[["story", "word"]]
    zipf = words.word.map(lambda word: zipf_frequency(word, "en"))
    words["rt"] = 400 - 15 * zipf + np.random.default_rng(0).normal(0, 15, len(words))
    result = lm.reading(Unigrams(gpt2.tokenizer), words)
    assert result.predictors["surprisal"].gain < 0.002
    counted = words.assign(frequency=words.groupby("word").word.transform("size"))
    assert lm.reading(Unigrams(gpt2.tokenizer), counted).predictors["surprisal"].gain > 0.02


def test_a_language_without_frequencies_is_refused(table):
    with pytest.raises(InputError, match="no word frequencies for the language 'cy'"):
        lm.reading("no model", table, language="cy")
