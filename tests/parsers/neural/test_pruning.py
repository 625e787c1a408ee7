import torch
from torch import nn

from semgraft.parsers.neural.pruning import _Block


def test_units_that_others_can_stand_in_for_go_first_and_at_no_cost():
    torch.manual_seed(0)
    maker, reader, inputs = nn.Linear(8, 48), nn.Linear(48, 4), torch.randn(500, 8)
    with torch.no_grad():
        maker.weight[32:], maker.bias[32:] = maker.weight[0], maker.bias[0]
    network, block = nn.Sequential(maker, nn.ReLU(), reader), _Block([maker], reader)
    (before := network(inputs)).square().sum().backward()
    with torch.no_grad():
        block.prepare()
        assert block.cut() == 16 * (8 + 4)
        block.apply()
    assert reader.weight.shape == (4, 32)
    assert torch.allclose(network(inputs), before, atol=0.01)
