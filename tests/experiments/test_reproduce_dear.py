import csv
from statistics import fmean

import pytest

from semgraft import datasets
from semgraft.errors import InputError
from semgraft.experiments.dear import published, reproduce, tables


def test_the_published_columns_average_to_their_totals_but_for_the_papers_slip():
    means = [fmean(column) for column in zip(*published.TABLE_1.values(), strict=True)]
    stated = [52.7 if value == 53.1 else value for value in published.OVERALL]
    assert means == pytest.approx(stated, abs=0.15)


def test_search_spaces():
    assert tables.table_3()[3] == ["4", "5", "64", "16"]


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
    assert (tmp_path / "out/figure4.png").read_bytes().startswith(b"\x89PNG")
