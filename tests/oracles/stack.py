"""The stack model as it is defined: one action at a time, and a sum over every sequence of them."""

import math

import torch

from semgraft.lm.scratch.actions import GENERATE
from semgraft.lm.scratch.pieces import END


def lstm_step(reader, item, state):
    output, memory = state
    show, add, keep, news = (reader.input(item) + reader.recurrent(output)).chunk(4)
    memory = keep.sigmoid() * memory + add.sigmoid() * news.tanh()
    return show.sigmoid() * memory.tanh(), memory


class Stack:
    """`entries` has an item and the LSTM's state for each depth. It is never changed."""

    def __init__(self, network, entries, in_order):
        self.network, self.entries, self.in_order = network, entries, in_order

    @classmethod
    def empty(cls, network):
        zero = torch.zeros_like(network.embeddings[0])
        return cls(network, [(None, (zero, zero))], (zero, zero)).generate(END)

    def generate(self, piece):
        item, reader = self.network.embeddings[piece], self.network.sequence
        in_order = lstm_step(reader, item, self.in_order) if reader else self.in_order
        return self._put(self.entries, item, in_order)

    def join(self, action):
        network, (lower, _), (upper, _) = self.network, *self.entries[-2:]
        right = network.joins[action - 1].dependent == "right"
        head, dependent = (lower, upper) if right else (upper, lower)
        gates = network.composition(torch.cat([head, dependent])) + network.join_biases[action]
        share, news = gates.chunk(2)
        item = share.sigmoid() * head + (1 - share.sigmoid()) * dependent + news.tanh() / 2
        return self._put(self.entries[:-2], item, self.in_order)

    def _put(self, entries, item, in_order):
        state = lstm_step(self.network.stack, item, entries[-1][1])
        return Stack(self.network, [*entries, (item, state)], in_order)

    @property
    def output(self):
        return self.entries[-1][1][0] + self.in_order[0]

    def action_log_probs(self):
        if len(self.entries) < 4 or not self.network.joins:
            return torch.zeros(1)
        return self.network.actions(self.output).log_softmax(0)

    def piece_log_probs(self):
        return (self.network.embeddings @ self.output + self.network.piece_bias).log_softmax(0)


def joint_log_prob(network, ids, actions):
    """Of a whole sentence with its tree."""
    stack, pieces, total = Stack.empty(network), iter([*ids, END]), 0
    for action in [*actions, GENERATE]:
        total = total + stack.action_log_probs()[action]
        if action == GENERATE:
            piece = next(pieces)
            total, stack = total + stack.piece_log_probs()[piece], stack.generate(piece)
        else:
            stack = stack.join(action)
    return total


def log_prob_of_all_trees(stack, ids):
    """That the next pieces are `ids`, with any joins before each."""
    if not ids:
        return torch.zeros(())
    generate, *joins = stack.action_log_probs()
    rest = log_prob_of_all_trees(stack.generate(ids[0]), ids[1:])
    ways = [generate + stack.piece_log_probs()[ids[0]] + rest]
    ways += [p + log_prob_of_all_trees(stack.join(n), ids) for n, p in enumerate(joins, 1)]
    return torch.stack(ways).logsumexp(0)


def merged_log_probs(network, ids):
    """Each piece's, when stacks with the same heads are one after each round of joins."""

    def merged(entries):
        table = {}
        for heads, weight, stack in sorted(entries, key=lambda entry: -entry[1]):
            table.setdefault(heads, [0, stack])[0] += weight
        return [(heads, *rest) for heads, rest in table.items()]

    beam, found = [((), 1.0, Stack.empty(network))], []
    for place, piece in enumerate(ids):
        ready = []
        while beam:
            joined = []
            for heads, weight, stack in beam:
                generate, *joins = (weight * stack.action_log_probs().double().exp()).tolist()
                ready.append((heads, generate, stack))
                for action, own in enumerate(joins, 1):
                    head = heads[-2] if network.head_is_lower[action] else heads[-1]
                    joined.append(((*heads[:-2], head), own, stack.join(action)))
            beam = merged(joined)
        for heads, weight, stack in merged(ready):
            weight *= float(stack.piece_log_probs()[piece].exp())
            beam.append(((*heads, place), weight, stack.generate(piece)))
        total = sum(weight for _, weight, _ in beam)
        beam = [(heads, weight / total, stack) for heads, weight, stack in beam]
        found.append(math.log(total))
    return found
