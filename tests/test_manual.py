"""The examples in the README and the manual do what they show."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PARSES = [
    example
    for page in PAGES
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL)
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)
    if example.startswith("semgraft parse")
]


@pytest.mark.parametrize("example", PARSES, ids=range(len(PARSES)))
def test_a_command_prints_what_the_manual_shows(cli, example):
    command, _, shown = example.partition("\n")
    assert cli(*shlex.split(command)[1:]).out.strip() == shown.strip()


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False)
    assert tried and not failed


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Run a part of the tutorial. Plain commands run in this process, to load torch once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def run(title, changes=()):
        section = (
            (ROOT / "docs/tutorial.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]
        )
        blocks = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
        script, shown = "".join(blocks), b""
        for old, new in changes:
            script = script.replace(old, new)
        for line in script.splitlines():
            if "|" in line or ">" in line:
                shown += subprocess.check_output(["bash", "-c", line])
            else:
                status, out, err = cli(*shlex.split(line)[1:])
                assert status == 0, err
                shown += out.encode()
        return shown

    return run


def test_the_parser_walk_through_runs_word_for_word(follow, tmp_path):
    assert follow("From a corpus to a parser").count(b"\noverall") == 2
    assert (tmp_path / "report.html").exists()


def test_the_language_model_walk_through_runs_on_tiny_models(real_data, follow):
    tiny = [("gpt2", str(ROOT / "tests/lm/stored/base")), ("ewt:train", "ewt:test")]
    shown = follow("From graphs to a language model", tiny)
    assert b"oracle" in shown and b"structural" in shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_demo_compares_two_parsers_and_parses_a_sentence(cli):
    status, out, _ = cli("demo")
    scores = {row[0]: row[1:] for row in map(str.split, out.splitlines()) if row}
    assert status == 0 and float(scores["dev"][0]) > 90 and scores["long_question"][1] == "100.0"
    assert "\tjump\tVERB\t" in out and "_fox_n_1" in out
    assert scores["grammar"][-3:] == [",", "?", ")"]
