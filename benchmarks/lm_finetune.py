"""`--finetune` beside the frozen model, for the baseline and both oracles, on one small sample.

The defaults fit a CPU. So few steps need higher rates than the paper's, which `--rate-factor 1`
restores. Times are processor seconds; run it with OMP_NUM_THREADS=1. It resumes in `--out`.

python benchmarks/lm_finetune.py --out runs/finetune
"""

import argparse
import time
from pathlib import Path

from semgraft import datasets, lm
from semgraft.lm.perplexity import compare_losses, sentence_losses
from semgraft.lm.settings import choose_settings

MODELS = {"none": "baseline", "binary": "gold B-SGS (oracle)", "full": "gold F-SGS (oracle)"}


def settings(finetune, slices, factor):
    paper = choose_settings(None, None, finetune=True)
    if not finetune:
        return {"batch_size": paper.batch_size}
    rates = {"lm_rate": paper.lm_rate * factor}
    return rates if slices == "none" else rates | {"slice_rate": paper.slice_rate * factor}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--lm", default="gpt2")
    parser.add_argument("--corpus", default="wescience")
    for split, size in {"train": 400, "dev": 40, "test": 200}.items():
        parser.add_argument(f"--{split}", type=int, default=size, help="sentences")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--rate-factor", type=float, default=30)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    train, dev, test = (
        datasets.sample(datasets.load(f"{options.corpus}:{split}"), getattr(options, split), 0)
        for split in ("train", "dev", "test")
    )
    plain = sentence_losses(lm.load(options.lm, options.device), test).evaluation
    print(f"pretrained: {plain.perplexity:.2f} on {plain.tokens:,} test tokens", flush=True)
    for way, finetune in {"fine-tuned": True, "frozen": False}.items():
        losses = {}
        for slices, name in MODELS.items():
            folder, started = options.out / f"{way}-{slices}", time.process_time()
            tokens = lm.train(
                lm=options.lm,
                slices=slices,
                train=train,
                dev=dev,
                out=folder,
                finetune=finetune,
                epochs=options.epochs,
                device=options.device,
                settings=settings(finetune, slices, options.rate_factor),
            ).summary["tokens"]
            seconds = time.process_time() - started
            losses[slices] = sentence_losses(lm.load(folder, options.device), test)
            found = compare_losses([losses[slices]], [losses["none"]])
            print(f"{way} {name}: {found.perplexity:.2f}; {found.ratio}; ", end="")
            print(f"{seconds:.0f} s on {tokens:,} tokens", flush=True)


if __name__ == "__main__":
    main()
