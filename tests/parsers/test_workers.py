"""Parsing in several processes."""

import os
import signal
from itertools import count, islice

import psutil
import pytest

import semgraft
from semgraft import Workers, datasets
from semgraft.parsers import workers


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(workers, "_SENTENCES_AT_ONCE", 8)


@pytest.fixture
def lines(tmp_path):
    sentences = [graph.text for graph in datasets.load("demo:dev")[:60]]
    (tmp_path / "lines.txt").write_text("\n".join([*sentences[:30], "?!", "", *sentences[30:]]))
    return tmp_path / "lines.txt"


@pytest.mark.parametrize(
    "flags",
    [
        ["--model", "en-ud", "--document", "--workers", 2],
        ["--model", "slog", "--best", 2, "--workers", 3, "--threads", 1],
        ["--to", "cogs", "--engine", "ray", "--workers", 1],
    ],
)
def test_the_output_is_that_of_one_process(cli, lines, flags):
    spread = min(flags.index(flag) for flag in ("--workers", "--engine") if flag in flags)
    alone = cli("parse", "--file", lines, *flags[:spread])
    assert cli("parse", "--file", lines, *flags)[:2] == (0, alone.out) and len(alone.out) > 3000


def children():
    return [
        child for child in psutil.Process().children() if "serve()" in " ".join(child.cmdline())
    ]


def test_an_endless_stream_is_read_a_few_chunks_ahead_and_its_workers_end_with_it():
    read = count()
    graphs = semgraft.parse_all(("A cat slept." for _ in read), Workers("slog", 2))
    assert len([*islice(graphs, 100)]) == 100 and next(read) <= 100 + 5 * 8 and children()
    graphs.close()
    assert not children()


def test_a_dead_worker_is_an_error():
    graphs = semgraft.parse_all(("A cat slept." for _ in count()), Workers("slog", 2))
    next(graphs)
    os.kill(children()[0].pid, signal.SIGKILL)
    with pytest.raises(semgraft.SemgraftError, match="a worker ended with status -9"):
        [*islice(graphs, 1000)]


def test_a_worker_that_died_while_idle_is_an_error_too():
    with pytest.raises(semgraft.SemgraftError, match="status -9"), workers._process(1) as run:
        (child,) = children()
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        run((b"", 1, len, []))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--workers", 0], "--workers 1 or more"),
        (["--threads", 0], "--threads from 1"),
        (["--engine", "spark"], "unknown engine"),
        (["--address", "somewhere"], "Add --engine ray"),
    ],
)
def test_bad_flags_are_refused(cli, flags, said):
    status, _, err = cli("parse", "A cat slept.", *flags)
    assert status == 2 and said in err
