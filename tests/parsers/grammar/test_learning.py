import random
import re
from pathlib import Path

import pytest

import semgraft
from semgraft import datasets
from semgraft.formats.logical import cogs
from semgraft.parsers import grammar
from semgraft.parsers.grammar import GrammarParser, Settings, learn_grammar
from semgraft.parsers.loading import model_folder
from semgraft.scoring.equality import same_form
from tests.helpers import free_graph, mirrored, read_rows, reread, respelled, write_rows


@pytest.fixture(scope="module")
def train():
    return datasets.load("demo:train")[:2000]


@pytest.fixture(scope="module")
def gen():
    return datasets.load("demo:gen")


def learn(graphs, **settings):
    return GrammarParser(learn_grammar(graphs, Settings(**settings))[0], Settings(**settings))


@pytest.mark.parametrize("change", [reread, respelled, mirrored, lambda g: mirrored(respelled(g))])
def test_held_out_structures_come_out_right_in_any_spelling_and_direction(train, gen, change):
    assert semgraft.evaluate(learn([*map(change, train)]), map(change, gen)).accuracy == 100


def test_free_recombinations_come_out_right(train):
    parser, graphs = learn(train), [free_graph(seed) for seed in range(1500)]
    scores = semgraft.evaluate(parser, graphs)
    assert scores.accuracy >= 99 and max(scores.depths) == 6
    # What remains is ambiguous, and the gold parse is among the others.
    for gold, best in zip(graphs, parser.parse([g.text for g in graphs]), strict=True):
        assert same_form(gold, best) or any(same_form(gold, g) for g in parser.best(gold.text, 20))


def test_long_gaps_and_stranded_markers_in_training_add_no_rules(train):
    learned, skipped = learn_grammar([free_graph(seed) for seed in range(1500)], Settings())
    assert not skipped
    assert set(learned.rules) == set(learn(train).grammar.rules)


@pytest.mark.parametrize(
    ("setting", "category"), [("thread_gaps", "long_question"), ("thread_gaps", "recipient_gap")]
)
def test_the_built_in_bias_is_what_solves_unseen_gaps(train, gen, setting, category):
    assert (
        semgraft.evaluate(learn(train, **{setting: False}), gen).categories[category].correct == 0
    )


def test_a_verb_seen_only_in_the_passive_has_an_active(train):
    row = "A gem was hid . | gem(x_1) AND hide.theme(x_3,x_1)"
    (parsed,) = learn(train + read_rows(row)).parse(["Emma hid a gem."])
    assert parsed.to("varfree") == "hide ( agent = Emma , theme = gem )"


def test_one_word_rows_teach_words_and_their_roles(train):
    rows = "wilt | LAMBDA a.LAMBDA e.wilt.theme(e,a)\nyodel | LAMBDA a.LAMBDA e.yodel.agent(e,a)"
    parsed = learn(train + read_rows(rows)).parse(["The imp wilted.", "The imp yodeled."])
    assert [g.to("varfree") for g in parsed] == [
        "wilt ( theme = * imp )",
        "yodel ( agent = * imp )",
    ]


NEW_CONSTRUCTIONS = """
Emma asked Liam to run . | ask.agent(x_1,Emma) AND ask.theme(x_1,Liam) AND ask.xcomp(x_1,x_4) AND run.agent(x_4,Liam)
Mia asked Zoe to sleep . | ask.agent(x_1,Mia) AND ask.theme(x_1,Zoe) AND ask.xcomp(x_1,x_4) AND sleep.agent(x_4,Zoe)
The red cake rolled . | *cake(x_2); red(x_2) AND roll.theme(x_3,x_2)
Emma saw a big cat . | see.agent(x_1,Emma) AND see.theme(x_1,x_4) AND big(x_4) AND cat(x_4)
Liam saw the big dog . | *dog(x_4); see.agent(x_1,Liam) AND see.theme(x_1,x_4) AND big(x_4)
Mia ran with a dog . | run.agent(x_1,Mia) AND run.companion(x_1,x_4) AND dog(x_4)
"""  # noqa: E501


@pytest.mark.parametrize(
    ("sentence", "form"),
    [
        (
            "What did Emma ask the cat to find?",
            "ask ( agent = Emma , theme = * cat , xcomp = find ( agent = * cat , theme = ? ) )",
        ),
        (
            "A red dog on the big table smiled.",
            "smile ( agent = dog ( is = red , nmod . on = * table ( is = big ) ) )",
        ),
        ("Who did Zoe run with?", "run ( agent = Zoe , companion = ? )"),
    ],
)
def test_constructions_that_slog_lacks_are_learned_and_recombined(train, sentence, form):
    (parsed,) = learn(train + read_rows(NEW_CONSTRUCTIONS)).parse([sentence])
    assert parsed.to("varfree") == form and not parsed.get("partial")


def test_a_question_word_may_also_open_relative_clauses(train, gen):
    def with_who(graph):
        words = graph.text.split()
        nouns = {edge.source for edge in graph.edges if edge.label == "nmod"}
        text = " ".join("who" if at - 1 in nouns else word for at, word in enumerate(words))
        return cogs.read_form(graph.to("cogs"), text)

    parser = learn([*map(with_who, train)])
    assert parser.grammar.lexicon.stand_ins == {"what": "?", "who": "?"}
    assert semgraft.evaluate(parser, map(with_who, gen)).accuracy == 100


def verb_final(rng, depth, places):
    """A row of a language with case markers and relative clauses before their noun."""
    words, parts = [], []

    def clause(depth, gap=None):
        roles = rng.choice([["agent"], ["agent", "theme"], ["agent", "goal", "theme"]])
        empty = rng.choice(roles) if gap is not None else None
        nouns = {}
        for role in roles:
            if role != empty:
                nouns[role] = noun(depth if role in places and gap is None else 0)
                words.append({"agent": "ga", "goal": "ni", "theme": "o"}[role])
        verb, at = f"verb{len(roles)}{rng.choice('abc')}", len(words)
        words.append(verb)
        parts.extend(f"{verb}.{role}(x_{at},x_{n})" for role, n in nouns.items())
        return at, f"{verb}.{empty}"

    def noun(depth):
        relative = None
        if depth and rng.random() < 0.5:
            relative = clause(depth - 1, gap=True)
            words.append("no")
        name, at = f"noun{rng.choice('abcdef')}", len(words)
        words.append(name)
        parts.append(f"{name}(x_{at})")
        if relative:
            verb, role = relative
            parts.extend([f"{name}.mod(x_{at},x_{verb})", f"{role}(x_{verb},x_{at})"])
        return at

    clause(depth)
    return cogs.read_form(" AND ".join(parts), " ".join(words))


def test_a_verb_final_language_whose_gaps_drop_their_case_marker():
    rng = random.Random(0)
    parser = learn([verb_final(rng, 1, ["theme"]) for _ in range(600)])
    unseen = [verb_final(rng, 1, ["agent", "goal", "theme"]) for _ in range(200)]
    assert semgraft.evaluate(parser, unseen).accuracy >= 99


def test_bad_rows_are_listed_and_spoil_nothing(train, gen, tmp_path, cli):
    rng = random.Random(0)
    path = write_rows(tmp_path / "train.tsv", train)
    rows, spoiled = [row.split("\t") for row in path.read_text().splitlines()], set()
    for at in rng.sample(range(len(rows)), 200):
        sentence, form, _ = rows[at]
        if at % 2 and len((other := rng.choice(train)).text.split()) <= len(sentence.split()):
            rows[at][1] = other.to("cogs")
        elif "agent" in form and "theme" in form:
            rows[at][1] = re.sub(
                "agent|theme", lambda m: {"agent": "theme"}.get(m[0], "agent"), form
            )
        spoiled |= {str(at + 1)} if rows[at][1] != form else set()
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
    status, _, err = cli("train", "grammar", "--train", path, "--out", tmp_path / "model")
    listed = set(re.findall(r'"row":"(\d+)"', (tmp_path / "model/unexplained.jsonl").read_text()))
    assert status == 0 and f"{len(listed)} of 2000 rows are unexplained" in err
    assert listed <= spoiled and len(listed) >= 0.85 * len(spoiled)
    assert semgraft.evaluate(tmp_path / "model", gen).accuracy == 100


def test_the_source_names_no_word_or_label_of_a_dataset():
    names = "agent|theme|recipient|nmod|ccomp|xcomp|entity|event|past|conj|the|a|that|by|to|was|who"
    for path in Path(grammar.__file__).parent.rglob("*.py"):
        source = path.read_text().replace('"definite"', "")  # A property of the notations.
        assert not re.search(rf"[\"']({names})[\"']", source), path


def test_one_command_rebuilds_the_shipped_model(real_data, tmp_path, cli):
    assert cli("train", "grammar", "--train", "slog:train", "--out", tmp_path).status == 0
    assert (tmp_path / "grammar.json").read_bytes() == (
        model_folder("slog") / "grammar.json"
    ).read_bytes()


def test_slog_is_solved(real_data):
    scores = semgraft.evaluate(None, "slog:gen")
    assert scores.total == 17_000 and scores.accuracy >= 99.5
    assert min(category.accuracy for category in scores.categories.values()) >= 98


def test_cogs_is_solved(real_data):
    assert semgraft.evaluate(learn(datasets.load("cogs:train")), "cogs:gen").accuracy >= 99.9
