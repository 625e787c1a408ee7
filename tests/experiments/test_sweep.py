import csv
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import combinations

import numpy as np
import psutil
import pytest
from scipy.stats import ttest_rel

import semgraft
from semgraft import datasets
from semgraft.experiments.sweep import sweep
from semgraft.experiments.sweep.grid import read_grid
from semgraft.io.tables import to_csv, to_latex, to_markdown
from semgraft.scoring.equality import same_form
from semgraft.scoring.significance import holm
from tests.helpers import write_rows

GRID = """
train = "demo:dev"
evaluate = "demo:gen"

[[run]]
kind = "dear"
seed = [0, 1]
epochs = 6
set = { size = 16, samples = 4, composer_rate = 0.01 }

[[run]]
kind = "grammar"
seed = [0, 1]
limit = [20, 100]
"""
LM_GRID = 'kind = "lm"\ntrain = "demo:dev"\ndev = "demo:dev"\n'


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    (path := tmp_path_factory.mktemp("grid") / "grid.toml").write_text(GRID)
    return path


@pytest.fixture(scope="module")
def unbroken(grid):
    assert not sweep(grid, grid.parent / "out", workers=2).failures
    return grid.parent / "out"


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_tables_hold_means_deviations_and_paired_tests(grid, unbroken):
    gold, scores, answers = datasets.load("demo:gen"), {}, {}
    for job in read_grid(grid):
        parses = semgraft.load(unbroken / job.folder).parse([graph.text for graph in gold])
        scores.setdefault(job.name, []).append(semgraft.score(gold, parses))
        answers.setdefault(job.name, []).append(list(map(same_form, gold, parses)))
    assert list(scores) == ["dear", "grammar limit=20", "grammar limit=100"]
    overall = {name: [each.accuracy for each in seeds] for name, seeds in scores.items()}

    def check(row, values):
        wanted = statistics.mean(values), statistics.stdev(values)
        assert (float(row["mean"]), float(row["deviation"])) == pytest.approx(wanted, abs=1e-3)

    results, categories, tests = (
        rows(unbroken / f"{name}.csv") for name in ("results", "categories", "comparisons")
    )
    assert [row["run"] for row in results] == list(scores)
    for row in results:
        check(row, overall[row["run"]])
    assert len(categories) == 3 * len(scores["dear"][0].categories)
    for row in categories:
        check(row, [each.categories[row["category"]].accuracy for each in scores[row["run"]]])
    assert [(row["first"], row["second"]) for row in tests] == list(combinations(scores, 2))
    p_values = []
    for row in tests:
        pair = row["first"], row["second"]
        first, second = (overall[name] for name in pair)
        difference = statistics.mean(first) - statistics.mean(second)
        by_example = ttest_rel(*(np.mean(answers[name], axis=0) for name in pair))
        assert float(row["difference"]) == pytest.approx(difference, abs=1e-3)
        p_values.append((ttest_rel(first, second).pvalue, by_example.pvalue))
    for name, raw in zip(("seeds", "examples"), zip(*p_values, strict=True), strict=True):
        assert [row[f"p over {name}"] for row in tests] == [f"{p:.2g}" for p in holm(raw)]
    assert "limit=20" in (unbroken / "results.tex").read_text()


def test_finished_runs_are_not_repeated(grid, unbroken, cli):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in unbroken.glob("*/**/*")}

    before = stamps()
    status, out, err = cli("sweep", grid, "--out", unbroken)
    assert status == 0 and "6 are finished" in err and "| grammar limit=100 |" in out
    assert stamps() == before


@contextmanager
def running(*arguments):
    command = [sys.executable, "-m", "semgraft", "sweep", *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | {"SEMGRAFT_CHECKPOINT_SECONDS": "0"}) as job:
        try:
            yield job
        finally:
            job.send_signal(signal.SIGINT)


@pytest.mark.parametrize("engine", ["local", "ray"])
def test_a_worker_killed_mid_run_changes_no_result(grid, unbroken, tmp_path, engine):
    with running(grid, "--out", tmp_path, "--engine", engine, "--workers", 1) as job:
        while not (found := list(tmp_path.glob("runs/*/checkpoint.safetensors"))):
            assert job.poll() is None
            time.sleep(0.01)
        log = tmp_path / "logs" / f"{found[0].parent.name}.log"
        os.kill(int(re.findall(r"process (\d+)", log.read_text())[0]), signal.SIGKILL)
        assert job.wait(300) == 0
    assert "resuming" in log.read_text()
    for name in ("results.csv", "categories.csv", "comparisons.csv"):
        assert (tmp_path / name).read_text() == (unbroken / name).read_text()


@pytest.mark.parametrize(("engine", "how"), [("local", "TERM"), ("local", "KILL"), ("ray", "TERM")])
def test_workers_end_with_their_parent(tmp_path, engine, how):
    (tmp_path / "g.toml").write_text('kind = "dear"\ntrain = "demo:dev"\nepochs = 1000')
    with running(tmp_path / "g.toml", "--out", tmp_path, "--engine", engine) as job:
        started = []
        while not started:
            assert job.poll() is None
            time.sleep(0.05)
            logs = "".join(log.read_text() for log in tmp_path.glob("logs/*"))
            started = re.findall(r"process (\d+)\n", logs)
        worker = psutil.Process(int(started[0]))
        job.send_signal(signal.Signals[f"SIG{how}"])
        job.wait(60)
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 30
        while worker.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                worker.kill()
                pytest.fail("the worker outlived its parent")
            time.sleep(0.05)


def test_a_ray_cluster_is_reached_by_its_address(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "shared-by-cluster-and-client")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    (tmp_path / "g.toml").write_text('kind = "grammar"\ntrain = "demo:dev"\ndev = "demo:dev"')
    program = (
        "import sys; from semgraft.store.engines import open_ray\n"
        "with open_ray(None, 1) as ray:\n"
        "    print(ray.get_runtime_context().gcs_address, flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        with running(
            tmp_path / "g.toml", "--out", tmp_path, "--engine", "ray", "--address", address
        ) as job:
            assert job.wait(120) == 0
    assert rows(tmp_path / "results.csv")[0]["mean"] == "100.0"


def test_every_value_of_a_list_and_every_table_is_used(tmp_path, cli):
    (tmp_path / "grid.toml").write_text("""
        kind = "grammar"
        train = "demo:dev"
        limit = 30
        [[run]]
        name = "a"
        evaluate = "demo:gen"
        evaluate_limit = [5, 9]
        [[run]]
        name = "b"
        evaluate = "demo:dev"
        seed = [0, 0]
    """)
    status, _, err = cli("sweep", tmp_path / "grid.toml", "--out", tmp_path, "--workers", 2)
    assert status == 0 and "repeats 1 of its runs" in err
    assert [(row["run"], row["data"], row["failed"]) for row in rows(tmp_path / "results.csv")] == [
        ("a", "demo:gen (sample of 5)", "0"),
        ("a", "demo:gen (sample of 9)", "0"),
        ("b", "demo:dev", "0"),
    ]
    assert len(list(tmp_path.glob("runs/*"))) == 1


@pytest.mark.parametrize(
    ("kind", "key", "values"),
    [
        ("dear", "threads", [2, 1]),
        ("dear", "device", ["cuda", "cpu"]),
        ("dear", "set.epochs", [1, 2]),
        ("llm", "set.lm", ["one", "other"]),
    ],
)
def test_each_value_has_its_own_name_and_folder(tmp_path, kind, key, values):
    def jobs(value):
        text = f"kind = '{kind}'\ntrain = 'demo:dev'\ndev = 'demo:dev'\n{key} = {value!r}"
        (tmp_path / "grid.toml").write_text(text)
        return read_grid(tmp_path / "grid.toml")

    first, last = jobs(values)
    assert [first.name, last.name] == [f"{kind} {key.removeprefix('set.')}={v}" for v in values]
    assert first.folder != last.folder == jobs(values[-1])[0].folder


def test_a_runs_warnings_reach_the_user(tmp_path, cli):
    rows = write_rows(tmp_path / "rows.tsv", datasets.load("demo:dev")[:30])
    rows.write_text(
        rows.read_text() + "A cat slept .\tcat ( x _ 1 ) AND sleep . agent ( x _ 2 , Zoe )\n"
    )
    (tmp_path / "grid.toml").write_text('kind = "grammar"\ntrain = "rows.tsv"')
    status, _, err = cli("sweep", tmp_path / "grid.toml", "--out", tmp_path / "out")
    assert status == 0 and "unexplained" in err and "neither evaluate nor dev" in err


def test_terms_are_swept_and_reported_with_python_users_values(tmp_path):
    things = ("city", "river", "lake")
    (tmp_path / "rows.tsv").write_text("".join(f"name a {x}\tanswer({x}(all))\n" for x in things))
    grid, out, page = (tmp_path / name for name in ("grid.toml", "out", "r.html"))
    grid.write_text('kind = "synchronous"\ntrain = "rows.tsv"\nevaluate = "rows.tsv"')
    (row,) = sweep(grid, out, workers=np.int64(1)).rows
    assert (row.metric, row.values) == ("accuracy", [100.0])
    semgraft.report.write_report(str(out), page, tmp_path / "rows.tsv", np.int64(2))
    assert "(sample of 2)" in page.read_text("utf-8")


def test_one_failed_run_does_not_stop_the_rest(tmp_path, cli):
    write_rows(tmp_path / "good.tsv", datasets.load("demo:dev"))
    (tmp_path / "bad.tsv").write_text(
        (tmp_path / "good.tsv").read_text() + "A cat\tcat ( x _ 7 )\n"
    )
    text = 'kind = "grammar"\nname = "=SUM(A1)"\nevaluate = "demo:dev"\n'
    text += 'train = ["bad.tsv", "good.tsv"]'
    (tmp_path / "grid.toml").write_text(text, encoding="utf-16")
    status, _, err = cli("sweep", tmp_path / "grid.toml", "--out", tmp_path / "out")
    assert status == 1 and "bad.tsv:301" in err
    bad, good = rows(tmp_path / "out/results.csv")
    assert (bad["failed"], bad["mean"], good["mean"]) == ("1", "", "100.0")
    assert good["run"].startswith("'=SUM(A1)")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("limit =", "limti =", "grid.toml:14: unknown key 'limti'\nDid you mean 'limit'"),
        ("samples", "smaples", "Did you mean 'samples'"),
        ('"grammar"', '"grammer"', "Did you mean 'grammar'"),
        ("demo:gen", "demo:gem", "Did you mean 'demo:gen'"),
        ("demo:gen", "blimp", "only scores a language model"),
        ("demo:gen", "absent.tsv", "absent.tsv: cannot be read"),
        ("epochs = 6", 'epochs = "many"', "epochs"),
        ("epochs = 6", 'slices = "binary"', "only language models"),
        ("epochs = 6", "threads = 100000", "threads"),
        (GRID, LM_GRID + 'slices = "binary"\nset.control = "wide"', "does not go with"),
        (GRID, LM_GRID + "set.adapter_width = 0", "nothing to train"),
        (GRID, "run = []", "is empty"),
        (GRID, "", "missing required field"),
        ("[20, 100]", "[]", "is empty"),
        ("[20, 100]", "[20, 100", "not valid TOML"),
    ],
)
def test_a_mistake_is_refused_before_any_run_starts(tmp_path, cli, old, new, message):
    (tmp_path / "grid.toml").write_text(GRID.replace(old, new))
    status, _, err = cli("sweep", tmp_path / "grid.toml", "--out", tmp_path / "out")
    assert status == 2 and message in err
    assert not (tmp_path / "out").exists()


def test_text_stays_text_in_every_table():
    table = [["name", "value"], ["=1+1 | <b>_50%", -1.5]]
    assert to_csv(table).endswith("'=1+1 | <b>_50%,-1.5\n")
    assert r"| =1+1 \| &lt;b>\_50% | -1.50 |" in to_markdown(table)
    assert r"\textbar{} \textless{}b\textgreater{}\_50\% & -1.50" in to_latex(table)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sweep", ["sweep.json", "results.csv"]),
        ("sweep", ["results.csv"]),
        ("reproduce dear --quick --system grammar", ["dear.md"]),
        ("reproduce slices --quick", ["ewt/train.conllu", "report.md"]),
        ("reproduce slices --quick", ["own/results.json", "report.md"]),
    ],
)
def test_a_folder_of_the_users_own_files_is_refused(real_data, grid, tmp_path, cli, command, files):
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('{"mine": 1}')
    status, _, err = cli(*command.split(), *[grid] * (command == "sweep"), "--out", tmp_path)
    left = {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert status == 2 and str(tmp_path) in err
    assert left == {tmp_path / name: '{"mine": 1}' for name in files}


def test_a_reproduction_does_not_take_over_another_sweeps_folder(real_data, unbroken, cli):
    before = (unbroken / "sweep.json").read_text()
    status, _, err = cli("reproduce", "dear", "--quick", "--system", "grammar", "--out", unbroken)
    assert (
        status == 2 and "another sweep" in err and (unbroken / "sweep.json").read_text() == before
    )
