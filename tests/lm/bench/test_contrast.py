"""`lm contrast`, and the wide sheets that it shares with `lm surprisal`."""

import json
import random

import numpy as np
import pandas
import pytest
from scipy.stats import ttest_1samp

from semgraft import InputError, lm
from semgraft.io.sheets import read_sheet
from semgraft.lm.bench.stimuli import Stimuli

REGIONS = ["start", "subject", "verb", "end"]
WIDE = [
    {"item": item, "filler": filler, "gap": gap, "condition": f"{filler}_{gap}"}
    | dict(zip(REGIONS, [f"I saw {filler}", f"the {noun}", verb, end], strict=True))
    for item, noun in enumerate(["cat", "dog", "bird", "child"], 1)
    for filler in ("what", "that")
    for gap, verb, end in [("yes", "saw", "today."), ("no", "likes", "a hedgehog.")]
]
LONG = [
    {name: cell for name, cell in row.items() if name not in REGIONS}
    | {"region": region, "text": row[region]}
    for row in WIDE
    for region in REGIONS
]
FOUR = ["what_yes", "that_yes", "what_no", "that_no"]


@pytest.fixture(scope="module")
def bits(model):
    rows = pandas.DataFrame(lm.surprisal(model, LONG, group=["item", "condition"]))
    return rows.pivot(index="item", columns=["region", "condition"], values="surprisal")


def by_condition(regions):
    frame = pandas.DataFrame(LONG)
    index = ["item", "region"] if regions else "item"
    table = frame.pivot_table("text", index, "condition", " ".join, sort=False)
    return table[FOUR[:2]].reset_index()


def unlabelled(rows):
    return [{name: row[name] for name in row if name not in ("filler", "gap")} for row in rows]


@pytest.mark.parametrize(
    "sheet",
    [
        LONG,
        unlabelled(WIDE),
        by_condition(regions=True),
        [row | {"who": reader} for reader in "ab" for row in LONG],
        random.Random(0).sample([r | {"position": at % 4} for at, r in enumerate(LONG)], len(LONG)),
    ],
    ids=["long", "regions", "conditions", "readers", "shuffled"],
)
def test_an_effect_is_a_paired_t_test_in_any_layout(model, bits, sheet):
    result = lm.contrast(model, sheet, between=FOUR[:2])
    assert list(result.regions) == REGIONS
    for region, effect in result.regions.items():
        differences = bits[region][FOUR[0]] - bits[region][FOUR[1]]
        assert (effect.difference, effect.items) == (pytest.approx(differences.mean(), abs=1e-3), 4)
        if region != "start":
            test = ttest_1samp(differences, 0)
            assert effect.interval == pytest.approx(test.confidence_interval(), abs=1e-3)
            assert effect.p == pytest.approx(test.pvalue, abs=1e-3)


def test_whole_sentences_are_one_region(model, bits):
    [effect] = lm.contrast(model, by_condition(regions=False), between=FOUR[:2]).regions.values()
    totals = bits.T.groupby("condition").sum().mean(axis=1)
    assert effect.difference == pytest.approx(totals[FOUR[0]] - totals[FOUR[1]], abs=1e-3)


def test_the_command_gives_an_interaction_by_four_names_or_two_columns(cli, tiny, bits, tmp_path):
    pandas.DataFrame(LONG).drop(columns="condition").to_csv(tmp_path / "two.csv", index=False)
    pandas.DataFrame(LONG).to_csv(tmp_path / "one.csv", index=False)
    expected = np.mean(bits["end"][FOUR] @ [1, -1, -1, 1])
    command = ["lm", "contrast", "--model", tiny, "--region", "end"]
    two = [*command, tmp_path / "two.csv", "--between", "what", "that"]
    for line in ([*command, tmp_path / "one.csv", "--between", *FOUR], [*two, "--by", "gap"]):
        found = json.loads(cli(*line, "--json").out)
        assert list(found["regions"]) == ["end"] and len(found["effects"]) == 2
        assert found["regions"]["end"]["difference"] == pytest.approx(expected, abs=1e-3)
    title = "(what yes - that yes) - (what no - that no)"
    assert title in cli(*two, "--by", "gap", "--plot", tmp_path / "a.svg").out
    assert title in (tmp_path / "a.svg").read_text()
    status, _, err = cli(*two)
    assert status == 2 and "gap" in err and "--by" in err


def test_an_item_without_its_partner_is_left_out_and_counted(model, caplog):
    rows = [row for row in LONG if (row["item"], row["condition"]) != (2, FOUR[0])]
    assert lm.contrast(model, rows, between=FOUR[:2]).regions["verb"].items == 3
    assert "1 of 4 items lack" in caplog.text


@pytest.mark.parametrize(
    "options, message",
    [
        ({"between": ["what_yes", "that_yse"]}, "Did you mean 'that_yes'"),
        ({"between": ["what_yes"]}, "two different ones"),
        ({"between": FOUR[:2], "regions": "verbs"}, "Did you mean 'verb'"),
        ({"between": FOUR[:2], "by": "gap"}, "has 1 values"),
    ],
)
def test_a_fault_is_named_before_the_model_is_opened(options, message):
    with pytest.raises(InputError, match=message):
        lm.contrast("no model", LONG, **options)


def test_a_wide_sheet_keeps_its_rows_and_gains_a_column_for_each_of_its_own(model, bits):
    rows = pandas.DataFrame(lm.surprisal(model, WIDE))
    assert rows[list(WIDE[0])].to_dict("records") == WIDE
    for region in REGIONS:
        found = rows.pivot(index="item", columns="condition", values=f"{region}_surprisal")
        np.testing.assert_allclose(found[FOUR], bits[region][FOUR], atol=1e-3)
    totals = bits.T.groupby("condition").sum().T
    for regions, group in [(False, ()), (True, "item")]:
        rows = pandas.DataFrame(lm.surprisal(model, by_condition(regions), group=group))
        found = rows.groupby("item")[[f"{name}_surprisal" for name in FOUR[:2]]].sum()
        np.testing.assert_allclose(found, totals[FOUR[:2]], atol=1e-3)


@pytest.mark.parametrize(
    "header, row, wide, columns",
    [
        ("item|R1|R2|Probe", "1|Then|Ann left.|Did she?", "regions", "R1 R2"),
        ("item|np1|verb|np2", "1|the cat|saw|the dog", "regions", "np1 verb np2"),
        ("item|prefix|word|rest", "1|The cat|ran|home.", "regions", "prefix word rest"),
        ("item|title|word|all", "1|The Cat|ran|The cat ran.", None, "word"),
        ("plain|odd|remark", "The cat ran.|The cat run.|seen twice", "conditions", "plain odd"),
        ("item|kind|det|noun", "1|Plain|The|cat.", None, ""),
        ("item|context|target", "1|It was late.|Ann left.", None, ""),
    ],
)
def test_the_columns_of_text_are_found_or_asked_for(header, row, wide, columns):
    sheet = read_sheet([dict(zip(header.split("|"), row.split("|"), strict=True))], ())
    if columns:
        assert (Stimuli(sheet).wide, Stimuli(sheet).columns) == (wide, columns.split())
    else:
        with pytest.raises(InputError, match="--column"):
            Stimuli(sheet)
