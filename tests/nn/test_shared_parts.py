"""The optimiser step, the batcher and the weight loader that every model uses."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from semgraft import SemgraftError
from semgraft.nn.batching import by_length, in_batches
from semgraft.nn.checkpoints import set_weights
from semgraft.nn.optimisers import take_step


def stepped(gradients, steps=1, **options):
    weights = [torch.nn.Parameter(torch.zeros(2)) for _ in gradients]
    optimiser = torch.optim.SGD([{"params": [w], "lr": 10**n} for n, w in enumerate(weights)])
    for _ in range(steps):
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = torch.tensor(gradient)
        take_step(optimiser, **options)
    assert all(weight.grad is None for weight in weights)
    return (-torch.cat(weights)).tolist()


@pytest.mark.parametrize(
    ("options", "moved"),
    [
        ({"factor": 0.5, "steps": 2}, [0, -4, 30, 0]),
        ({"clip": 1}, [0, -0.8, 6, 0]),
        ({"clip": 3.5, "entrywise": True}, [0, -3.5, 30, 0]),
    ],
)
def test_each_group_steps_at_its_own_rate_after_clipping(options, moved):
    assert stepped([[0.0, -4.0], [3.0, 0.0]], **options) == pytest.approx(moved, abs=1e-4)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("options", [{"clip": 1}, {"entrywise": True}])
def test_a_gradient_that_is_no_number_stops_training(bad, options):
    with pytest.raises(SemgraftError, match="diverged"):
        stepped([[1.0, 1.0], [0.0, bad]], **options)


@given(st.lists(st.integers(1, 30)), st.integers(1, 60), st.integers(1, 5), st.integers(0, 9))
def test_batches_keep_their_limits_and_the_order_of_results(lengths, budget, most, padding):
    for batch in by_length(lengths, budget, most, padding):
        sizes = [lengths[at] for at in batch]
        places = len(sizes) * max(sizes)
        assert len(sizes) <= most and places - sum(sizes) <= padding
        assert places <= budget or len(sizes) == 1
    assert in_batches(lengths, lambda batch: map(str, batch), int, budget) == [*map(str, lengths)]


def test_batches_are_filled():
    assert [*by_length([2, 9, 2, 3], budget=9)] == [[0, 2, 3], [1]]


def test_weights_of_another_shape_are_not_broadcast():
    with pytest.raises(RuntimeError, match="bias"):
        set_weights({"bias": torch.zeros(3)}, {"bias": torch.ones(1)})
