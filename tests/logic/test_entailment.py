"""`readings` and `entails` from raw text. A model wrote and labelled every pair here."""

import json
import re
from pathlib import Path

import pytest
import z3

import semgraft
from benchmarks import entailment_probes as probes
from semgraft.datasets import entailment as data
from semgraft.logic import prover, words
from semgraft.logic.formulas import Atom, Symbol, Writer

PAIRS = Path(__file__).parent / "pairs.tsv"


def test_no_proof_is_false_and_few_are_missed():
    scores = semgraft.entails_file(PAIRS).scores()
    assert scores.precision == 100 and scores.recall > 90


def test_monotonicity_and_syntactic_traps():
    traps = [row for row in probes.traps(1) if row["category"] != "garden paths"]
    scores = semgraft.entails_file([*probes.monotonicity(1), *traps]).scores()
    assert scores.precision == 100 and scores.recall > 90


def test_z3_refutes_nothing_that_has_a_plain_model(monkeypatch):
    agreed = []

    def refute(self, places):
        found = self.ask_z3(places)
        if self.has_plain_model(places):
            agreed.append(not isinstance(found, list))
        return found

    monkeypatch.setattr(prover.Prover, "refute", refute)
    semgraft.entails_file(data.read_table(PAIRS).rows[::2])
    assert len(agreed) > 20 and all(agreed)


@pytest.mark.parametrize(
    ("sentence", "distinct"),
    [
        ("Every dog chased a cat.", 2),
        ("A dog chased a cat.", 1),
        ("Every dog chased every cat.", 1),
        ("Kim gave the dog her bone.", 1),
        ("Every dog chased the cat.", 1),
        ("Every dog didn't bark.", 2),
        ("Kim believes that a unicorn sleeps.", 2),
        ("Every dog barked or every cat slept.", 1),
    ],
)
def test_readings_that_only_commute_are_listed_once(sentence, distinct):
    assert len(list(semgraft.readings(sentence))) == distinct


def follows(premise, hypothesis):
    """By z3 alone, from the printed SMT-LIB. One script declares what the other does too."""
    one, other = (z3.And(*z3.parse_smt2_string(line)) for line in (premise, hypothesis))
    solver = z3.Solver()
    solver.add(one, z3.Not(other))
    return solver.check() == z3.unsat


def test_the_printed_smt_means_what_the_sentence_does():
    surface, inverse = semgraft.readings("Every dog chased a cat.", to="smt")
    assert follows(inverse, surface) and not follows(surface, inverse)
    two, three, most = (
        next(iter(semgraft.readings(f"{words} dogs barked.", to="smt")))
        for words in ("Two", "Three", "Most")
    )
    assert follows(three, two) and not follows(two, three) and follows(most, most)


def test_tptp_has_only_its_own_signs_and_no_free_variable():
    for line in semgraft.readings("Zoë's 3 dogs didn't see most cafés.", to="tptp"):
        assert re.fullmatch(r"fof\(reading_\d+, axiom, [\w ()\[\],:?!&|~=>]+\)\.", line, re.ASCII)
        bound = re.findall(r"\w+", " ".join(re.findall(r"\[(.*?)\]", line)))
        assert set(re.findall(r"\b[A-Z]\w*", line)) == set(bound)


@pytest.mark.parametrize("name", ["(assert false)", "x|y;\n", "and", "é"])
def test_a_word_is_only_ever_a_name(name):
    formula = Atom(Symbol(name, "n"), (f"#{name}",))
    (parsed,) = z3.parse_smt2_string(Writer("smt").line(formula))
    assert parsed.num_args() == 1 and parsed.decl().kind() == z3.Z3_OP_UNINTERPRETED
    assert name not in prover._Script().of([formula])
    assert prover.Prover([formula], []).ask_z3([0]) == "consistent"


def test_what_gives_no_proof_says_why(monkeypatch):
    def why(premise, hypothesis):
        verdict = semgraft.entails(premise, hypothesis)
        return verdict.answer, verdict.why

    assert why("?!", "A dog barked.") == ("neutral", "no parse")
    assert why(["Kim left.", "Kim didn't leave."], "It rained.") == (
        "neutral",
        "inconsistent premises",
    )
    assert why("Every dog didn't bark.", "No dog barked.") == (
        "entailment",
        "proved; another reading gives neutral",
    )
    monkeypatch.setattr(prover, "STEPS", 10)
    assert why("A poodle barked.", "A dog barked.") == ("neutral", "out of steps")


def test_only_captions_share_their_indefinites_and_only_for_a_contradiction():
    dispute = "A man is singing.", "A man is not singing."
    assert semgraft.entails(*dispute).answer == "neutral"
    assert semgraft.entails(*dispute, same_scene=True).reason == "proved for one scene"
    assert (
        semgraft.entails("A man sang.", "A man did not sing.", same_scene=True).answer == "neutral"
    )


@pytest.mark.parametrize(
    ("premise", "hypothesis", "answer"),
    [
        ("Nobody laughed.", "Mary laughed.", "contradiction"),
        ("Each dog was photographed.", "Each poodle was photographed.", "entailment"),
        ("At most three dogs arrived.", "At most three poodles arrived.", "entailment"),
        ("No more than two poodles arrived.", "No more than two dogs arrived.", "neutral"),
        ("A girl is brushing her coat", "There is no girl brushing her coat", "contradiction"),
        (
            "Before the tourists paid the teachers waited.",
            "The tourists paid the teachers.",
            "neutral",
        ),
    ],
)
def test_what_a_parser_misreads_gives_no_false_proof(premise, hypothesis, answer):
    assert semgraft.entails(premise, hypothesis).answer == answer


def test_a_table_keeps_its_rows_is_scored_and_goes_into_compare(cli, tmp_path):
    gold = tmp_path / "gold.jsonl"
    rows = [
        ("No dog barked.", "A poodle barked.", "contradiction", "a"),
        ("A dog barked.", "A poodle barked.", "entailment", "a"),
        ("A poodle barked.", "A dog barked.", "entailment", "b"),
        ("=1+1", "x" * 6000, "-", "b"),
    ]
    names = ("sentence1", "sentence2", "gold_label", "genre")
    gold.write_text("\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows))
    status, out, _ = cli("entails", "--file", gold)
    header, *lines = (line.split("\t") for line in out.splitlines())
    assert status == 0 and header == [*names, "answer", "reason"]
    assert [line[-2] for line in lines] == ["contradiction", "neutral", "entailment", "neutral"]
    assert (lines[3][0], lines[3][-1]) == ("'=1+1", "too large")
    scores = json.loads(cli("entails", "--file", gold, "--json").out)
    assert (scores["total"], scores["precision"]) == (3, 100)
    assert scores["accuracy"] == scores["recall"] == pytest.approx(200 / 3)
    assert [own["accuracy"] for own in scores["categories"].values()] == [50, 100]
    (tmp_path / "ours.tsv").write_text(out)
    assert "66.7" in cli("compare", gold, f"ours={tmp_path / 'ours.tsv'}").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["entails", "--premise", "It rained."], "give either"),
        (["entails", "--premise", " ", "--hypothesis", "It rained."], "is missing"),
        (["entails", "--premise", "It rained. " * 500, "--hypothesis", "It rained."], "5,000"),
        (["entails", "--file", "sick:tset"], "Did you mean 'sick:test'"),
        (["entails", "--premise", "Hi.", "--hypothesis", "Hi.", "--model", "en-ud"], "no scope"),
        (["readings", "It rained.", "--to", "latex"], "unknown notation"),
        (["readings"], "give either"),
    ],
)
def test_bad_input_gets_a_message(cli, arguments, message):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "") and message in err


def test_the_named_sets_have_their_published_sizes(real_data):
    sizes = {name: len(data.labels(data.read_table(name))) for name in data.NAMES}
    assert sizes == {"sick:train": 4500, "sick:dev": 500, "sick:test": 4927, "fracas": 334}


def test_wordnet_is_small_and_keeps_to_usual_senses():
    assert (words.DATA / "wordnet.json.gz").stat().st_size < 10e6
    assert words.is_kind_of("poodle_n", "animal_n") and words.is_kind_of("stroll_v", "walk_v")
    for pair in ("dog_n poodle_n", "tiger_n person_n", "run_v leave_v", "apple_n tree_n"):
        assert not words.is_kind_of(*pair.split())
