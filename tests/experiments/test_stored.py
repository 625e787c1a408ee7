"""Sweeps and evaluations that the release b12cc45 wrote. They are never regenerated."""

import base64
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

import semgraft
from semgraft.experiments.sweep.jobs import Job
from semgraft.experiments.sweep.tables import read_rows
from semgraft.results import evaluations
from semgraft.store.folder import StoredModel
from semgraft.store.migrations import FORMER_DATA

STORED = Path(__file__).parent / "stored/v1"
NEURAL = Path(__file__).parents[1] / "parsers/neural/stored/v2"


def browsed(page):
    """The answers that a report holds for each run."""
    packed = re.findall(r'class="payload"[^>]*>([^<]+)', page.read_text("utf-8"))
    return [json.loads(gzip.decompress(base64.b64decode(each))) for each in packed]


def with_evaluations(kind, folder):
    """The model of trees or graphs on which the stored evaluation was made."""
    shutil.copytree(NEURAL / kind, folder / kind)
    return shutil.copytree(STORED / kind, folder / kind, dirs_exist_ok=True)


def test_a_finished_sweep_runs_nothing_and_gives_the_same_tables(tmp_path, cli):
    out = shutil.copytree(STORED / "finished", tmp_path / "out")
    tables = [path.name for path in out.glob("*.csv")]
    for name in tables:
        (out / name).unlink()
    status, _, err = cli("sweep", STORED / "grid.toml", "--out", out)
    assert status == 0 and "3 are finished" in err and len(tables) == 3
    for name in tables:
        assert (out / name).read_text() == (STORED / "finished" / name).read_text()


def test_an_unfinished_sweep_is_reported_and_resumes(tmp_path):
    out = shutil.copytree(STORED / "unfinished", tmp_path / "out")
    semgraft.report.write_report(out, tmp_path / "r.html")
    assert "is unfinished; see logs/dear" in (tmp_path / "r.html").read_text("utf-8")
    grid = (STORED / "grid.toml").read_text().replace("[0, 1]", "[0]")
    (tmp_path / "grid.toml").write_text(grid)
    rows, failures = semgraft.sweep(tmp_path / "grid.toml", out)
    assert not failures and [len(row.values) for row in rows] == [1, 1] and rows[0].values == [75]
    (log,) = out.glob("logs/dear*")
    assert "resuming" in log.read_text()
    (metrics,) = out.glob("runs/dear*/metrics.jsonl")
    ours, unbroken = (
        [json.loads(line)["examples"] for line in path.read_text().splitlines()]
        for path in (metrics, STORED / "finished" / metrics.relative_to(out))
    )
    assert ours == unbroken


def test_a_report_holds_every_stored_figure_and_example(tmp_path):
    folders = [STORED / "finished", STORED / "language"]
    folders += [with_evaluations(kind, tmp_path) for kind in ("trees", "graphs")]
    semgraft.report.write_report(folders, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    for shown in ("75.00", "385.80", "386.25", "-0.06", "LAS on trees.conllu", "EDM F1 on graphs"):
        assert shown in page
    runs = browsed(tmp_path / "r.html")
    assert [len(answers) for answers in runs] == [24, 24, 24, 12, 12, 5, 5]
    assert sum(answer["outcome"] == "correct" for answer in runs[0]) == 18


@pytest.mark.parametrize("folder", ["finished/runs/grammar*", "trees", "graphs", "outside"])
def test_stored_predictions_score_as_they_did(folder):
    (path,) = STORED.glob(f"{folder}/evaluations/*.json")
    result, examples = evaluations.read_result(path), evaluations.read_examples(path)
    gold, predicted = [each.gold for each in examples], [each.predicted for each in examples]
    table = semgraft.compare(gold, {"stored": predicted})
    assert table.metric == result.metric
    assert table.lines[-1].systems["stored"].mean == pytest.approx(result.value)
    assert result.scores in (None, semgraft.score(gold, predicted))


def test_a_sweeps_models_are_compared_with_outside_predictions():
    systems = [f"{kind}={STORED}/finished/runs/{kind}*" for kind in ("grammar", "dear")]
    table = semgraft.compare(STORED / "gold.tsv", [*systems, f"outside={STORED}/outside.txt"])
    seeds = [figure.seeds for figure in table.lines[-1].systems.values()]
    assert seeds == [[75], [0, 0], [pytest.approx(100 * 14 / 24)]]


def test_a_result_by_an_earlier_method_is_marked_and_is_not_taken_for_finished():
    old, current = (next(STORED.glob(f"language/**/{name}-*.json")) for name in ("reading", "text"))
    assert evaluations.read_result(old).title == "reading:times.csv (by an earlier method)"
    assert evaluations.is_stored(current) and not evaluations.is_stored(old)


@pytest.mark.parametrize(
    ("data", "metric"),
    [
        ("syntaxgym", "accuracy"),
        ("syntaxgym:npz_ambig", "accuracy"),
        ("naturalstories", "surprisal gain"),
        ("reading:times.csv", "surprisal gain"),
        ("surprisal:stimuli.csv", "mean surprisal"),
    ],
)
def test_a_sweep_never_averages_the_release_s_bench_figures_with_new_ones(data, metric, tmp_path):
    jobs = [Job("lm", "demo:dev", evaluate=(data,), seed=seed) for seed in (0, 1)]
    for job, version in zip(jobs, (1, evaluations.FORMAT_VERSION), strict=True):
        (tmp_path / job.folder).mkdir(parents=True)
        (tmp_path / job.folder / "model.json").touch()
        result = evaluations.Result(version, data, None, metric, version)
        evaluations.store(job.result_paths(tmp_path)[data], (result, []))
    assert [job.finished(tmp_path) for job in jobs] == [False, True]
    assert [row.values for row in read_rows(jobs, tmp_path)] == [[evaluations.FORMAT_VERSION]]


def test_of_two_results_for_a_changed_file_the_present_one_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(NEURAL)
    (present,) = evaluations.stored_in(with_evaluations("trees", tmp_path))
    present.with_stem("other").write_text(present.read_text().replace("100.0", "12.34"))
    semgraft.report.write_report(tmp_path / "trees", tmp_path / "r.html")
    assert '"number">100.00' in (tmp_path / "r.html").read_text("utf-8")


def test_a_released_sweep_trains_new_seeds_on_the_split_that_it_began_with(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMER_DATA, "demo:gen", "demo:dev")
    old, grid = shutil.copytree(STORED / "finished", tmp_path / "old"), tmp_path / "grid.toml"

    def trained_on(out, seed):
        grid.write_text(f'kind = "grammar"\ntrain = "demo:gen"\nlimit = 5\nseed = {seed}')
        assert not semgraft.sweep(grid, out).failures
        (run,) = evaluations.read_sweep(out)
        return StoredModel(out / run.folder).manifest.summary["data"]["train"]

    # The first call rewrites the sweep's own file, which must not forget when it began.
    assert [trained_on(old, seed) for seed in (7, 8)] == ["demo:dev"] * 2
    assert trained_on(tmp_path / "new", 7) == "demo:gen"
