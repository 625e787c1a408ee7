"""The examples in docs/search.md do what they show."""

import doctest
import re
import shlex
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/search.md"


def test_the_manual_answers_its_question_on_a_novel(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    novel, pattern = re.findall(r"```text\n(.*?)```", PAGE.read_text(), re.DOTALL)
    Path("novel.txt").write_text(novel)
    script = "".join(re.findall(r"```console\n(.*?)```", PAGE.read_text(), re.DOTALL))
    for example in script.split("$ semgraft ")[1:]:
        command, _, shown = example.partition("\n")
        command, _, file = command.partition(" > ")
        status, out, _ = cli(*shlex.split(command))
        assert status == 0 and (out.count("\n") == 5 if file else out == shown)
    assert cli("search", pattern, "novel.duckdb").status == 0
    failed, tried = doctest.testfile(str(PAGE), module_relative=False)
    assert tried and not failed
