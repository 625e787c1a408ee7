import io
import re
import shlex
import subprocess
from pathlib import Path

import pandas
import pytest

PAGE = (Path(__file__).parents[3] / "docs/first-experiment.md").read_text()


def test_the_garden_path_runs_word_for_word(cli, real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, *blocks = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    printed = ""
    for line in [table, *"".join(blocks).splitlines()]:
        if line.startswith("semgraft"):  # In this process, to spare loading torch each time.
            command, _, target = line.partition(" > ")
            status, out, err = cli(*shlex.split(command)[1:])
            assert status == 0, err
            Path(target or "printed").write_text(out)
        else:
            printed += subprocess.check_output(["bash", "-c", line], text=True)
    [shown] = re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)
    found, promised = (pandas.read_csv(io.StringIO(text), sep="\t") for text in (printed, shown))
    assert list(found.surprisal) == pytest.approx(list(promised.surprisal), abs=0.01)
    means = found.groupby("condition").surprisal.mean()
    assert means["no comma"] > means["comma"] + 3
    assert Path("garden-path.png").read_bytes().startswith(b"\x89PNG")
    assert len(Path("items.tsv").read_text().splitlines()) == 6
