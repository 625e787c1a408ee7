import csv
import json
import shutil
import statistics
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import binomtest, t, ttest_rel

import semgraft
from semgraft.results.comparison import compare
from semgraft.scoring.significance import holm, p_over_sentences_and_seeds, t_p_value
from tests.helpers import free_graph, write_rows
from tests.parsers.neural.support import corpus, tree

ODD_NAME = r"[a]_50% & \x{ #$~^|"


@pytest.fixture
def study(tmp_path):
    """Two categories of 20 rows. `a` misses the first 0, 1 and 2, and `b` the first 16."""
    graphs = list({graph.text: graph for graph in map(free_graph, range(60))}.values())[:40]
    gold = [replace(g, category="=hard" if at < 20 else ODD_NAME) for at, g in enumerate(graphs)]
    for name, wrong in {"a-0": 0, "a-1": 1, "a-2": 2, "b": 16}.items():
        forms = ["\n"] * wrong + [graph.to("cogs") + "\n" for graph in gold[wrong:]]
        (tmp_path / name).write_text("".join(forms))
    return [write_rows(tmp_path / "gold.tsv", gold), f"a={tmp_path}/a-*", f"b={tmp_path}/b"]


def test_the_table_has_means_deviations_bold_and_tests(cli, study):
    status, out, err = cli("compare", *study)
    header, _, hard, easy, overall = out.splitlines()
    assert status == 0 and header == "| accuracy | n | a | b | p |" and "Holm" in err
    assert hard == "| =hard | 20 | **95.0 ± 5.0** | 20.0† | < 0.001 |"
    assert easy.endswith(r"\| | 20 | **100.0 ± 0.0** | **100.0** | 1.000 |")
    assert overall.startswith("| overall | 40 | **97.5 ± 2.5** | 60.0† |")
    rows = list(csv.DictReader(cli("compare", *study, "--to", "csv").out.splitlines()))
    assert (rows[0]["category"], rows[0]["a deviation"], rows[0]["b best"]) == (
        "'=hard",
        "5.0",
        "FALSE",
    )


def test_single_seeds_get_mcnemars_test_corrected_for_the_number_of_tests(cli, study):
    out = cli("compare", study[0], study[1].replace("*", "0"), study[2], "--json").out
    hard = json.loads(out)["lines"][0]["systems"]["a"]
    assert hard["p"]["b"] == pytest.approx(3 * binomtest(0, 16).pvalue)


def test_the_statistics_agree_with_the_libraries():
    rng = np.random.default_rng(0)
    assert holm([0.04, 0.01, 0.6, 0.03, 0.7]) == pytest.approx([0.12, 0.05, 1, 0.12, 1])
    for value, freedom in product((0, 0.01, -1, 1.7, 2, 5, 30), (1, 2.5, 30, 17_000, 10**6)):
        assert t_p_value(value, freedom) == pytest.approx(2 * t.sf(abs(value), freedom), 1e-6, 0)
    for wins, total in [(0, 1), (1, 2), (3, 9), (5, 10), (0, 400), (8400, 17_000), (8499, 17_000)]:
        first = (np.arange(total) < wins)[None].astype(float)
        exact = pytest.approx(binomtest(wins, total).pvalue, 1e-6, 0)
        assert p_over_sentences_and_seeds(first, 1 - first) == exact
    a, b = rng.random((2, 1, 30))
    assert p_over_sentences_and_seeds(a, b) == pytest.approx(ttest_rel(a[0], b[0]).pvalue)


def test_systems_that_differ_only_by_seed_are_seldom_called_different():
    rng = np.random.default_rng(0)
    systems = rng.random((300, 2, 5, 200)) < rng.uniform(0.4, 0.8, (300, 2, 5, 1))
    p = [p_over_sentences_and_seeds(*pair.astype(float)) for pair in systems]
    assert 0.005 < np.mean(np.array(p) < 0.05) < 0.08


def test_trees_are_compared_by_las():
    gold = corpus(tree, 12, 0)
    seeds = [[replace(g, edges=g.edges[1:]) for g in gold[:n]] + gold[n:] for n in (3, 8)]
    result = compare(gold, {"a": seeds, "b": gold})
    figure, las = result.lines[-1].systems["a"], [semgraft.score(gold, each).las for each in seeds]
    assert result.metric == "LAS" and figure.seeds == pytest.approx(las)
    assert figure.deviation == pytest.approx(statistics.stdev(las)) and not figure.best


def test_a_models_folder_is_a_system():
    model = Path(__file__).parents[1] / "parsers/stored/v1/grammar"
    gold = semgraft.datasets.load("demo:gen")[::30]
    figure = compare(gold, f"grammar={model}").lines[-1].systems["grammar"]
    assert figure.mean == pytest.approx(semgraft.evaluate(model, gold).accuracy) and figure.mean


@pytest.mark.parametrize("rows", [39, 41])
def test_a_system_with_another_number_of_rows_is_refused_by_name(cli, study, tmp_path, rows):
    lines = (tmp_path / "a-0").read_text().splitlines() * 2
    (tmp_path / "odd").write_text("\n".join(lines[:rows]))
    status, out, err = cli("compare", *study, f"short one={tmp_path}/odd")
    assert (status, out) == (2, "") and "system 'short one'" in err and str(rows) in err


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(cli, study, tmp_path):
    table = cli("compare", *study, f'*é"<{ODD_NAME}={tmp_path}/b', "--to", "tex").out
    page = rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "page.tex").write_text(page, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "page.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_answers_to_entailment_problems_are_compared(cli, tmp_path):
    labels = ["entailment", "neutral", "contradiction", "-"] * 2
    rows = (f"A cat slept.\tIt is {n}.\t{label}\t{'ab'[n < 4]}\n" for n, label in enumerate(labels))
    (tmp_path / "gold.tsv").write_text("premise\thypothesis\tlabel\tcategory\n" + "".join(rows))
    (tmp_path / "shy.tsv").write_text("answer\n" + "neutral\n" * 8)
    systems = [f"{name}={tmp_path / name}.tsv" for name in ("gold", "shy")]
    lines = cli("compare", tmp_path / "gold.tsv", *systems).out.splitlines()
    assert lines[2].startswith("| a | 3 |") and lines[-1].startswith(
        "| overall | 6 | **100.0** | 33.3"
    )


def test_a_mapping_is_one_seed_and_a_number_is_refused():
    gold = semgraft.datasets.load("demo:dev")[:4]
    answers = {graph.text: graph.to("cogs") if at else "" for at, graph in enumerate(gold)}
    assert compare(gold, {"a": answers}).lines[-1].systems["a"].seeds == [75]
    with pytest.raises(semgraft.InputError, match="of the type int"):
        compare(gold, {"a": 3})


def test_scoring_needs_nothing_beyond_the_core(tmp_path):
    (tmp_path / "gold").write_text("(a / x :r (b / x :s (c / x)) :s (d / x))\n\n(a / y)")
    (tmp_path / "found").write_text("(a / x :s (b / x :r (c / x :r (d / x))))\n\n(a / z)")
    program = """import sys, semgraft
semgraft.compare("gold", ["a=gold", "b=found"]), semgraft.evaluate(None, "demo:dev", limit=2)
print(*sorted({"highspy", "scipy", "matplotlib", "torch"} & sys.modules.keys()))"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"highspy\n"
