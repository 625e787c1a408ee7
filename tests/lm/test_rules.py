"""Whatever was stored under version 1 of the slice rules keeps them.

`stored/rules1` was written, and its scores taken, before there was a version 2.
"""

import json
import shutil
from pathlib import Path

import pytest

from semgraft import InputError, lm
from semgraft.experiments.slices import reproduce
from semgraft.results import evaluations

STORED = Path(__file__).parent / "stored"
BASE, OLD = STORED / "base", STORED / "rules1"
UNITS, OLD_SLICES = OLD / "units.mrp", OLD / "slices.jsonl"
EXPECTED = json.loads((OLD / "expected.json").read_text())
SETTINGS = EXPECTED["settings"]
DATA = {"lm": BASE, "train": UNITS, "dev": UNITS}


def same(expected):
    return pytest.approx(expected, rel=1e-4)


def trained(expected):
    """Training on other processors has given figures that differ by 3 in 10,000."""
    return pytest.approx(expected, rel=2e-3)


def copied(name, tmp_path):
    """A stored run, as if it had begun on this machine."""
    folder = shutil.copytree(OLD / name, tmp_path / name)
    for path in folder.rglob("*.json"):
        path.write_text(path.read_text().replace('"/models/base"', json.dumps(str(BASE))))
    return folder


def rules_in(folder):
    return json.loads((folder / "model.json").read_text())["recipe"]["settings"]["slice_rules"]


@pytest.fixture
def slice_lines(cli):
    def lines(*flags):
        printed = cli("slices", UNITS, "--tokenizer", BASE, "--full", *flags).out
        return [json.loads(line) for line in printed.splitlines()]

    return lines


@pytest.mark.parametrize("name", ["binary", "full", "predicted", "marginal", "v2-marginal"])
def test_a_stored_model_scores_by_its_own_rules(name, tmp_path):
    model = lm.load(copied("binary", tmp_path) if name == "binary" else STORED / name)
    result = lm.evaluate(model, UNITS)
    assert result.perplexity == same(EXPECTED[name]["perplexity"])
    assert {kind: found.f1 for kind, found in result.tagging.items()} == same(EXPECTED[name]["f1"])
    model.slice_rules = 2
    assert lm.evaluate(model, UNITS) != result


def test_a_model_stored_under_version_2_scores_the_same():
    expected = json.loads((STORED / "perplexities.json").read_text())["rules2-full"]
    assert lm.evaluate(STORED / "rules2-full", UNITS).perplexity == same(expected)


@pytest.mark.parametrize(
    ("name", "design"),
    [
        ("unfinished", {"slices": "full"}),
        ("unfinished-tagged", {"slices": "predicted", "tagged": OLD_SLICES}),
    ],
)
def test_an_unfinished_run_ends_as_it_would_have(name, design, tmp_path):
    options = DATA | design | {"out": copied(name, tmp_path)}
    with pytest.raises(InputError, match="slice_rules is 1, not 2"):
        lm.train(**options, settings=SETTINGS | {"slice_rules": 2})
    model = lm.train(**options, settings=SETTINGS)
    assert model.summary["dev"]["oracle_perplexity"] == trained(EXPECTED[name])
    assert model.slice_rules == rules_in(options["out"]) == 1


def test_a_new_run_follows_the_newest_rules_unless_it_is_told_otherwise(tmp_path):
    found = {}
    for rules, asked in {2: {}, 1: {"slice_rules": "1"}}.items():
        options, folder = DATA | {"settings": SETTINGS | asked}, tmp_path / str(rules)
        model = lm.train(**options, slices="full", out=folder / "lm")
        score = model.summary["dev"]["oracle_perplexity"]
        assert lm.evaluate(folder / "lm", UNITS).perplexity == same(score)
        probe = lm.probe(**options, layers=1, out=folder / "probe")
        noise = lm.noise(**options, p_gold=0.5, out=folder / "noise").outcomes[:3]
        found[rules] = [score, probe.layers[1].f1, *(each.perplexity for each in noise)]
        assert [*map(rules_in, folder.iterdir())] == [rules] * 3
    assert found[1][0] == trained(EXPECTED["unfinished"])
    assert found[1][2:] == trained([*EXPECTED["noise"].values()][:3])
    assert all(old != new for old, new in zip(found[1], found[2], strict=True))


def test_a_resumed_reproduction_has_one_version_of_the_rules(tmp_path):
    folder, settings = copied("reproduction", tmp_path), SETTINGS | {"adapter_width": 2}
    options = {"only": "marginal", "seeds": 1, "lm": BASE, "corpus": (UNITS,) * 3}
    with pytest.raises(InputError, match="slice_rules is 1, not 2"):
        reproduce(folder, **options, settings=settings | {"slice_rules": 2})
    assert "slice rules" in reproduce(folder, **options, settings=settings).read_text()
    results = json.loads((folder / "own/results.json").read_text())
    scores = {name: of["0"]["evaluation"]["perplexity"] for name, of in results["test"].items()}
    assert scores == trained(EXPECTED["reproduction"])
    assert {*map(rules_in, folder.glob("own/*/"))} == {1}

    # Another corpus's runs bind the folder too, even without their results.
    (folder / "own/results.json").unlink()
    (folder / "own").rename(folder / "ewt")
    with pytest.raises(InputError, match="slice_rules is 1, not 2"):
        reproduce(folder, **options, settings=settings | {"slice_rules": 2})


def test_a_report_shows_the_slices_that_a_stored_model_reads(slice_lines):
    _, examples = evaluations.evaluate(STORED / "full", str(UNITS))
    shown = [[token["slice"] for token in example.tokens] for example in examples]
    by_rules = [[line["relatives"] for line in slice_lines("--rules", rules)] for rules in (1, 2)]
    assert shown == by_rules[0] != by_rules[1]


def test_slice_files_of_either_version_can_be_written(slice_lines, cli):
    old = [json.loads(line) for line in OLD_SLICES.read_text("utf-8").splitlines()]
    assert slice_lines("--rules", 1) == [line | {"format_version": 1} for line in old]
    new = slice_lines()[0]
    assert new["format_version"] == 2 and new["bits"] != old[0]["bits"]
    call = ["slices", UNITS, "--tokenizer", BASE]
    assert cli(*call).out != cli(*call, "--rules", 1).out
    refused = cli(*call, "--rules", 3)
    assert refused.status == 2 and "no version 3" in refused.err


def test_a_slice_file_s_version_is_checked_against_the_model_s(slice_lines, cli, tmp_path):
    binary = copied("binary", tmp_path)

    def evaluate(path):
        return cli("lm", "evaluate", UNITS, "--model", binary, "--tagged", path, "--json")

    def written(lines):
        (path := tmp_path / "slices.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return path

    old, lines = evaluate(OLD_SLICES), slice_lines()
    assert json.loads(old.out)["perplexity"] == same(EXPECTED["binary"]["perplexity"])
    assert "version" not in old.err
    other = evaluate(written(lines))
    assert other.status == 0 and "by version 2 of the rules" in other.err
    newer = evaluate(written([lines[0], {"format_version": 3}]))
    assert newer.status == 2 and "format version 3" in newer.err and ":2" in newer.err


def test_a_new_run_on_slice_files_follows_their_rules(tmp_path):
    design = {"slices": "predicted", "tagged": OLD_SLICES, "settings": SETTINGS}
    assert lm.train(**DATA, **design, out=tmp_path).slice_rules == 1
