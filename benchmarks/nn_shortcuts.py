"""Our tanh and entrywise clipping beside torch's own: python -m benchmarks.nn_shortcuts"""

import math
import time
import timeit

import torch
from torch.nn.utils import clip_grad_norm_

from semgraft.nn.optimisers import _clip_entries
from semgraft.nn.tensors import tanh


def ratio(theirs, ours):
    plain, fast = (
        min(timeit.repeat(work, timer=time.process_time, number=50, repeat=5))
        for work in (theirs, ours)
    )
    return f"{plain / fast:.1f} times torch's speed"


def main():
    torch.set_num_threads(1)
    for pairs in (16, 192, 2000):
        gates = torch.randn(pairs, 5 * 128)[:, -128:]
        print(f"tanh of {pairs} pairs:", ratio(gates.tanh, lambda gates=gates: tanh(gates)))
    weights = [torch.nn.Parameter(torch.zeros(640, 256)) for _ in range(6)]
    for weight in weights:
        weight.grad = torch.randn_like(weight)
    clips = lambda: clip_grad_norm_(weights, 0.3, math.inf), lambda: _clip_entries(weights, 0.3)
    print("clipping a million entries:", ratio(*clips))


if __name__ == "__main__":
    main()
