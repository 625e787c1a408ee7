"""`lm judge`: formulas, suites, pairs and their statistics."""

import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from transformers import AutoModelForCausalLM, AutoTokenizer

from semgraft import InputError, datasets, lm
from semgraft.lm.bench.formulas import Formula
from semgraft.lm.bench.judging import accuracy
from semgraft.lm.bench.suites import read_items
from tests.lm.support import corpus, direct_bits, save_tiny_model

BITS = {("a", 1): 5.0, ("a", 2): 2.0, ("b-c", 1): 3.0, ("a", None): 7.0}
TEXTS = [graph.text[:30].strip() for graph in corpus(60, 5)]
PAIRS = [
    {"UID": f"suite{at % 3 // 2}", "sentence_good": good, "sentence_bad": bad}
    for at, (good, bad) in enumerate(zip(TEXTS[::2], TEXTS[1::2], strict=True))
]


@pytest.fixture(scope="module")
def plain(tiny):
    network, cut = AutoModelForCausalLM.from_pretrained(tiny), AutoTokenizer.from_pretrained(tiny)

    def bits(text, start=True):
        first, *rest = ids = cut(text).input_ids
        return sum(direct_bits(network, ids, 0) if start else direct_bits(network, rest, first))

    return bits


def write_suite(path, formulas, **conditions):
    listed = [
        {
            "condition_name": name,
            "regions": [{"region_number": n, "content": c} for n, c in enumerate(regions, 1)],
        }
        for name, regions in conditions.items()
    ]
    predictions = [{"type": "formula", "formula": formula} for formula in formulas]
    path.write_text(
        json.dumps({"predictions": predictions, "items": [{"conditions": listed}]}, indent=1)
    )
    return path


@pytest.mark.parametrize(
    "text, holds",
    [
        ("(1;%a%) > (1;%b-c%)", True),
        ("(1;%a%) < (1;%a%)", False),
        ("(1;%a%) - (2;%a%) - (1;%b-c%) = 0", True),
        ("(1;%a%) - [(2;%a%) - (1;%b-c%)] = 6", True),
        ("(1;%a%) = 5.0009", True),
        ("(1;%a%) = 5.002", False),
        ("((*;%a%) > 6) & (-1 < 0)", True),
        ("[1 > 2] & [2 > 1]", False),
        ("1 > 0 | 1 > 2 & 1 > 2", True),
        ("+".join(["1"] * 5000) + "=5000", True),
    ],
    ids=range(10),
)
def test_formulas(text, holds):
    assert (Formula(text).margin(BITS) > 0) == holds


@pytest.mark.parametrize(
    "text, column",
    [
        ("__import__('os').remove('x')", 0),
        ("(1;%a%) >> 2", 9),
        ("[(1;%a%) > 2", 12),
        ("(1;%a%) + 2", 11),
        ("1 < 2 < 3", 6),
        ("1 + [2 < 3] > 0", 7),
        ("[" * 999, 50),
        ("", 0),
    ],
    ids=range(8),
)
def test_a_bad_formula_is_pointed_at(text, column):
    with pytest.raises(InputError) as caught:
        Formula(text)
    assert caught.value.column == column


@given(st.lists(st.sampled_from([*"[]()<>=+-&|1. x", "(1;%a%)"]), max_size=12).map("".join))
def test_any_text_is_a_formula_or_a_clear_error(text):
    try:
        assert isinstance(Formula(text).margin(BITS), float)
    except InputError as error:
        assert 0 <= error.column <= len(text)


def test_a_formula_that_names_no_region_shows_its_line_and_a_caret(cli, tiny, tmp_path):
    path = write_suite(tmp_path / "s.json", ["(1;%a%) < (3;%a%)"], a=["a", "cat"])
    status, _, err = cli("lm", "judge", path, "--model", tiny)
    assert status == 2 and "s.json:5:" in err and "It has: 1, 2." in err
    assert "    (1;%a%) < (3;%a%)\n              ^" in err


def test_regions_are_joined_by_spaces_with_no_start_token_and_every_formula_holds(
    tiny, plain, tmp_path
):
    plain = partial(plain, start=False)
    regions = {"a": [" the  cat", "", "saw "], "b": ["the cat", ",", "saw"]}
    expected = plain("the cat , saw") - plain("the cat ,") - plain("the cat saw") + plain("the cat")
    formulas = [f"(3;%b%) - (3;%a%) = {expected:.5f}", "(2;%a%) = 0", "(1;%a%) = (1;%b%)"]
    assert lm.judge(tiny, write_suite(tmp_path / "s.json", formulas, **regions)).correct == 1
    formulas.append("(2;%b%) < 0")
    assert lm.judge(tiny, write_suite(tmp_path / "s.json", formulas, **regions)).correct == 0


def test_pairs_equal_a_plain_computation_and_suites_weigh_alike(tiny, plain):
    result = lm.judge(tiny, PAIRS)
    right = {"suite0": [], "suite1": []}
    for pair, item in zip(PAIRS, result.items, strict=True):
        good, bad = plain(pair["sentence_good"]), plain(pair["sentence_bad"])
        assert [item["good_surprisal"], item["bad_surprisal"]] == pytest.approx([good, bad], 1e-5)
        right[pair["UID"]].append(good < bad)
    assert (result.total, result.correct) == (30, sum(map(sum, right.values())))
    assert result.accuracy == pytest.approx(sum(right["suite0"]) / 0.4 + sum(right["suite1"]) / 0.2)


def test_a_tie_and_half_a_pair_are_wrong_and_still_count(tiny, tmp_path):
    (tmp_path / "p.csv").write_text("Grammatical;Ungrammatical\na cat;a cat\n;a dog\n")
    result = lm.judge(tiny, tmp_path / "p.csv")
    assert (result.total, result.correct, list(result.suites)) == (2, 0, ["p"])


def test_the_command_compares_two_models_and_writes_items_and_a_chart(cli, tiny, tmp_path):
    path, other = tmp_path / "p.jsonl", save_tiny_model(tmp_path / "other", seed=1)
    path.write_text("\n".join(map(json.dumps, PAIRS)))
    files = ["--items", tmp_path / "items.tsv", "--plot", tmp_path / "chart.svg"]
    command = ["lm", "judge", path, "--model", tiny, "--baseline", other, "--limit", 8]
    found = json.loads(cli(*command, *files, "--json").out)
    alone = lm.judge(other, PAIRS, limit=8).accuracy
    assert found["total"] == 16 and "items" not in found
    assert found["baseline"]["difference"] == pytest.approx(found["accuracy"] - alone)
    assert len((tmp_path / "items.tsv").read_text().splitlines()) == 17
    assert "suite1" in (tmp_path / "chart.svg").read_text()
    assert f"{alone:.1f}" in cli(*command).out.splitlines()[-1]
    assert "would be lost" in cli(*command, "--items", path).err


def test_one_suite_has_wilsons_interval_and_mcnemars_test():
    ours, theirs = [True] * 70 + [False] * 30, [False] * 14 + [True] * 60 + [False] * 26
    found = accuracy([ours], [theirs])
    wilson = binomtest(70, 100).proportion_ci(method="wilson")
    assert found.interval == pytest.approx([100 * wilson.low, 100 * wilson.high])
    assert found.baseline.p == pytest.approx(binomtest(14, 18).pvalue, abs=0.006)
    assert found.baseline.interval == pytest.approx([2, 18], abs=1)
    four = accuracy([ours] * 4).interval
    assert four[1] - four[0] == pytest.approx((found.interval[1] - found.interval[0]) / 2)


def test_an_oracle_is_refused(trained):
    with pytest.raises(InputError, match="oracle"):
        lm.judge(trained("binary"), PAIRS)


def test_the_named_suites(real_data):
    gym = read_items("syntaxgym")
    assert [len({item[at] for item in gym}) for at in (0, 1)] == [31, 6]
    assert len(read_items("syntaxgym:fgd-embed3")) == 21
    assert len(read_items("blimp:causative")) == len(datasets.load("blimp:causative")) / 2 == 1000
    assert len(datasets.load("syntaxgym:subordination_pp-pp")) == 4 * 23
    with pytest.raises(InputError, match="Did you mean 'syntaxgym:npz_ambig'"):
        read_items("syntaxgym:npz_ambi")


@pytest.mark.parametrize("suite, theirs", [("fgd_hierarchy", "01101"), ("npi_src_any", "00011")])
def test_gpt2_has_the_verdicts_that_hu_et_al_published(gpt2, real_data, suite, theirs):
    items = lm.judge(gpt2, f"syntaxgym:{suite}", limit=5).items
    assert "".join("01"[item["correct"]] for item in items) == theirs
