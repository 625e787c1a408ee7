import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[3] / "docs/test-bench.md").read_text()


def test_the_garden_path_study_runs_word_for_word(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [(sheet, command)] = re.findall(r"<<'END'\n(.*?)END\nsemgraft (.*?)\n", PAGE, re.DOTALL)
    Path("stimuli.csv").write_text(sheet)
    status, out, err = cli(*shlex.split(command))
    assert status == 0, err
    [shown] = re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)
    found, promised = ([*map(float, re.findall(r"-?[\d.]+", text))] for text in (out, shown))
    assert found == pytest.approx(promised, abs=0.015) and len(found) == 21
    assert Path("garden-path.png").read_bytes().startswith(b"\x89PNG")
