import json
import re

import numpy as np
from matplotlib.image import imread

from semgraft import lm
from tests.lm.support import SMALL, corpus, save_tiny_model, write_corpus


def test_the_reproduction_reports_everything_and_resumes(cli, tmp_path):
    out = tmp_path / "out"
    call = ["reproduce", "slices", "--quick", "--out", out]
    call += ["--lm", save_tiny_model(tmp_path / "lm")]
    call += [part for key, value in SMALL.items() for part in ("--set", f"{key}={value}")]
    for seed, (split, size) in enumerate({"train": 24, "dev": 12, "test": 16}.items()):
        call += [f"--{split}", write_corpus(tmp_path / f"{split}.mrp", corpus(size, seed))]
    first = cli(*call, "--only", "paper")
    assert first.status == 0 and "marginal model" not in first.out
    second = cli(*call)
    assert "own: binary" not in second.err and "own: shuffled-0" in second.err
    for part in ["scaled down", "Table 1", "28 (0.61)", "bits 0.8 (oracle)", "marginal, posterior"]:
        assert part in second.out
    linked = re.findall(r"!\[.*\]\((.+)\)", second.out)
    assert sorted(linked) == sorted(path.name for path in out.glob("*.png")) and len(linked) == 3
    for name in linked:  # Axes and text are grey, so colour shows that data was drawn.
        assert np.ptp(imread(out / name)[..., :3], axis=2).max() > 0.3

    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in second.out.splitlines()]
    for label, column, name, design in [
        ("tuned baseline", 1, "none", ("none", "none")),
        ("gold B-SGS (oracle)", 1, "binary", ("binary", "none")),
        ("control: shuffled structure", 2, "shuffled", ("marginal", "shuffled")),
    ]:
        folder = out / "own" / f"{name}-0"
        settings = json.loads((folder / "model.json").read_text())["recipe"]["settings"]
        assert (settings["slices"], settings["control"]) == design
        shown = next(float(row[column]) for row in rows if row[:1] == [label])
        assert abs(shown - lm.evaluate(folder, tmp_path / "test.mrp").perplexity) < 0.03

    other = cli(*call, "--limit", 5)
    assert other.status == 2 and "other data or settings" in other.err
