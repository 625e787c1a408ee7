from tests.lm.support import SMALL, corpus, save_tiny_model, write_corpus


def test_the_reproduction_reports_everything_and_resumes(cli, tmp_path):
    call = ["reproduce", "slices", "--quick", "--out", tmp_path / "out"]
    call += ["--lm", save_tiny_model(tmp_path / "lm")]
    call += [part for key, value in SMALL.items() for part in ("--set", f"{key}={value}")]
    for seed, split in enumerate(["train", "dev", "test"]):
        call += [f"--{split}", write_corpus(tmp_path / f"{split}.mrp", corpus(24, seed))]
    first = cli(*call, "--only", "paper")
    assert first.status == 0 and "marginal model" not in first.out
    second = cli(*call)
    assert "own: binary" not in second.err and "own: shuffled-0" in second.err
    for part in ["scaled down", "Table 1", "gold B-SGS (oracle)", "28 (0.61)", "bits 0.8 (oracle)"]:
        assert part in second.out
    assert "marginal, posterior" in second.out
    assert len(list((tmp_path / "out").glob("figure*.png"))) == 3
    other = cli(*call, "--limit", 5)
    assert other.status == 2 and "other data or settings" in other.err
