import csv
import re
from statistics import fmean

import pytest
from msgspec.structs import replace

from semgraft import datasets
from semgraft.draw import charts
from semgraft.errors import InputError
from semgraft.experiments.dear import document, reproduce
from semgraft.results import evaluations
from semgraft.store.folder import StoredModel
from tests.experiments.test_stored import STORED


def test_the_published_columns_average_to_their_totals_but_for_the_papers_slip():
    *categories, overall = document.PUBLISHED["table_1"].values()
    means = [fmean(column) for column in zip(*categories, strict=True)]
    stated = [52.7 if value == 53.1 else value for value in overall]
    assert means == pytest.approx(stated, abs=0.15)


def test_search_spaces():
    assert document.table_3()[3] == ["4", "5", "64", "16"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--seeds 0", "cannot run 0 seeds"),
        (f"--seeds {10**20}", "from 1 to"),
        ("--predictions a=x --predictions a=y", "one name"),
        ("--predictions =x", "needs a name"),
    ],
)
def test_senseless_flags_are_refused_before_any_run(tmp_path, cli, flags, message):
    status, _, err = cli("reproduce", "dear", "--out", tmp_path / "out", *flags.split())
    assert status == 2 and message in err and not (tmp_path / "out").exists()


def test_one_system_may_be_given_as_a_string(tmp_path):
    with pytest.raises(InputError, match="unknown system 'deer'"):
        reproduce(tmp_path, systems="deer")


def test_a_quick_run_says_so_and_takes_an_outside_system(real_data, tmp_path, cli):
    forms = [
        g.to("varfree") if g.get("category") == "PP_3" else "" for g in datasets.stream("slog:gen")
    ]
    (tmp_path / "theirs.txt").write_text("\n".join(forms))
    outside = f"Theirs={tmp_path / 'theirs.txt'}"
    status, out, _ = cli(
        "reproduce",
        "dear",
        "--quick",
        "--system",
        "dear",
        "--predictions",
        outside,
        "--out",
        tmp_path / "out",
    )
    assert status == 0 and "Scaled down" in out
    assert all(f"Table {number}" in out for number in (1, 2, 3, 5))
    table = {
        row[0]: row[1:]
        for row in csv.reader((tmp_path / "out/table1.csv").read_text().splitlines())
    }
    assert table["category"][:3] == [
        "DEAR (scaled down: 12,000 training rows)",
        "Theirs (from a prediction file)",
        "LEAR (published)",
    ]
    assert (table["PP_3"][1], table["overall"][1]) == ("100.0", "5.9")
    assert float(table["overall"][0]) > 25
    assert all((tmp_path / "out" / name).exists() for name in re.findall(r"\]\((.+?)\)", out))


def test_the_charts_show_the_runs_figures_and_mark_the_published_ones():
    models = [StoredModel(path) for path in sorted(STORED.glob("finished/runs/dear*"))]
    (path,) = evaluations.stored_in(models[0].path)
    seeds = [replace(evaluations.read_result(path).scores, accuracy=a) for a in (40, 60)]
    system = document.System("$a$", seeds, models)
    axes = document.headline([system])
    names = [label.get_text() for label in axes.get_yticklabels()]
    widths = dict(zip(names, (bar.get_width() for bar in axes.patches), strict=True))
    assert (widths["$a$"], widths["AM-Parser (published)"], len(widths)) == (50, 70.8, 7)
    assert b">$a$</text>" in charts.render(axes, "svg")
    rewards, diversities = document.figure_4([system]).figure.axes
    for axes, name in ((rewards, "composer_reward"), (diversities, "diversity")):
        logged = [[record[name] for record in model.metrics()] for model in models]
        assert [list(line.get_ydata()) for line in axes.lines] == logged
        assert [text.get_text() for text in axes.get_legend().texts] == ["seed 0", "seed 1"]
