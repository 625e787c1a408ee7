"""DEAR as its paper and program have it: one derivation at a time, every pair rescored each step.

It shares only its weights and tables with the fast path. The tests hold the two equal, and the
benchmark times one against the other.
"""

from typing import NamedTuple

import torch

from semgraft.parsers.reinforce.dear.network import DISTANCE_SCALE
from semgraft.parsers.reinforce.dear.tables import ARGUMENT, NO_ROLE, PREDICATE, RELATIVE_CLAUSE


class Choices(NamedTuple):
    arcs: list  # (head, dependent), in order
    roles: dict  # (head, dependent) to role, gaps included


class Derivation(NamedTuple):
    choices: Choices
    composer: torch.Tensor
    solver: torch.Tensor
    entropy: torch.Tensor


def encode(network, sentence):
    encoder, size = network.encoder, network.settings.size
    inputs = encoder.from_input(encoder.embedding[torch.from_numpy(sentence.tokens)])
    directions = []
    for direction, given in enumerate(inputs.split(4 * size, 1)):
        hidden = cell = given.new_zeros(size)
        states, weight = [], encoder.from_hidden[direction]
        for row in given.flip(0) if direction else given:
            enter, forget, output, candidate = (row + hidden @ weight).split(size)
            cell = enter.sigmoid() * candidate.tanh() + forget.sigmoid() * cell
            hidden = output.sigmoid() * cell.tanh()
            states.append(hidden)
        directions.append(torch.stack(states[::-1] if direction else states))
    states = network.projection(torch.cat(directions, 1)).tanh()
    return [tuple(state.split(size)) for state in states[torch.from_numpy(sentence.content)]]


def compose(network, heads, dependents, keep):
    (h1, c1), (h2, c2) = (map(torch.stack, zip(*side, strict=True)) for side in (heads, dependents))
    gates = network.cell.first(h1) + network.cell.second(h2)
    enter, forget1, forget2, output, candidate = gates.split(network.settings.size, 1)
    cell = enter.sigmoid() * candidate.tanh() * keep
    cell = cell + forget1.sigmoid() * c1 + forget2.sigmoid() * c2
    return output.sigmoid() * cell.tanh(), cell


def open_arcs(parent, count, attached_heads):
    def root(word):
        return root(parent[word]) if word in parent else word

    return [
        (head, dependent)
        for head in range(count)
        for dependent in range(count)
        if dependent not in parent
        and root(head) != dependent
        and (attached_heads or head not in parent)
    ]


def distance_scores(network, types, spans, arcs):
    reach, indices = network.settings.distance_bias, []
    for head, dependent in arcs:
        offset = dependent - head
        if network.settings.distance_between == "phrases":
            (a, b), (c, d) = spans[head], spans[dependent]
            offset = c - b if c > b else d - a if d < a else 0
        indices.append(
            (2 * types[head] + types[dependent], max(-reach, min(reach, offset)) + reach)
        )
    return DISTANCE_SCALE * network.by_distance[tuple(torch.tensor(indices).T)]


def derive(network, sentence, leaves, keep=1.0, given=None):
    """Sample one derivation, or follow the `given` choices."""
    settings, types = network.settings, sentence.types.tolist()
    states, spans = list(leaves), [(word, word) for word in range(len(leaves))]
    parent, when_attached, chosen, log_prob = {}, {}, [], 0.0
    while arcs := open_arcs(parent, len(states), settings.attached_heads):
        sides = [states[h] for h, _ in arcs], [states[d] for _, d in arcs]
        hidden, cell = compose(network, *sides, keep)
        scores = hidden @ network.query
        if settings.distance_bias:
            scores = scores + distance_scores(network, types, spans, arcs)
        log_probs = scores.log_softmax(0)
        pick = arcs.index(given.arcs[len(chosen)]) if given else int(log_probs.exp().multinomial(1))
        head, dependent = arcs[pick]
        log_prob = log_prob + log_probs[pick]
        when_attached[dependent] = states[head][0], states[dependent][0]
        parent[dependent], states[head] = head, (hidden[pick], cell[pick])
        spans[head] = min(*spans[head], *spans[dependent]), max(*spans[head], *spans[dependent])
        chosen.append(arcs[pick])
    read = leaves if settings.solver_reads == "encoder" else states
    inputs = {d: (read[h][0], read[d][0]) for d, h in parent.items()}
    inputs = when_attached if settings.solver_reads == "attached" else inputs
    roles, solver, entropy = solve(network, types, parent, inputs, given)
    return Derivation(Choices(chosen, roles), log_prob, solver, entropy)


def solve(network, types, parent, inputs, given):
    settings, tables = network.settings, network.tables
    in_turn = parent.items() if settings.role_order == "attachment" else sorted(parent.items())
    edges = [(h, d, 2 * types[h] + types[d], inputs[d], True) for d, h in in_turn]
    way = -1 if settings.gap_reads == "verb-noun" else 1
    sampled = settings.gap_role == "sampled"
    edges += [
        (d, h, ARGUMENT, s[::way], sampled) for h, d, t, s, _ in edges if t == RELATIVE_CLAUSE
    ]
    roles, log_prob, entropy = {}, torch.zeros(()), torch.zeros(())
    for head, dependent, pair, states, is_sampled in edges:
        options, joined = tables.choices[pair], torch.cat(states)
        joined = joined if settings.solver_trains_encoder else joined.detach()
        scores = network.solver[pair](joined) if len(options) > 1 else joined.new_zeros(1)
        used = {role for (other, _), role in roles.items() if other == head}
        free = [at for at, role in enumerate(options) if role not in used]
        if settings.distinct_roles and types[head] == PREDICATE and free:
            options, scores = [options[at] for at in free], scores[free]
        log_probs = scores.log_softmax(0)
        if given:
            pick = options.index(given.roles[head, dependent])
        else:
            pick = int(log_probs.exp().multinomial(1) if is_sampled else log_probs.argmax())
        roles[head, dependent] = options[pick]
        if is_sampled:
            log_prob = log_prob + log_probs[pick]
            entropy = entropy - (log_probs.exp() * log_probs).sum()
    return roles, log_prob, entropy


def force_controllers(edges, tree, link, outer, noun_roles):
    controlled = {d for (_, d), role in edges.items() if role == link}
    for head in {h for (h, _), role in edges.items() if role == link} - controlled:
        own = sorted((arc for arc in edges if arc[0] == head), key=lambda a: (a not in tree, a))
        nouns = [arc for arc in own if edges[arc] in noun_roles]
        if nouns and all(edges[arc] != outer for arc in own):
            edges[nouns[0]] = outer


def post_process(choices, network):
    edges, tables = dict(choices.roles), network.tables
    for link, inner, outer in tables.control:
        if network.settings.force_controller:
            force_controllers(edges, choices.arcs, link, outer, tables.choices[ARGUMENT])
        in_turn = sorted(edges, key=lambda arc: (arc not in choices.arcs, arc), reverse=True)
        fillers = {h: d for h, d in in_turn if edges[h, d] == outer}
        waiting = [arc for arc in choices.arcs if edges[arc] == link]
        while ready := [(head, clause) for head, clause in waiting if head in fillers]:
            shared = {clause: fillers[head] for head, clause in ready}
            edges |= dict.fromkeys(shared.items(), inner)
            fillers |= shared if inner == outer else {}
            waiting = [arc for arc in waiting if arc not in ready]
    return edges


def rewards(network, example, choices):
    edges = {arc: choices.roles[arc] for arc in choices.arcs}
    if network.settings.reward_reentrancies:
        edges = post_process(choices, network)
    gold = example.roles.reshape(len(example.sentence.content), -1)
    attached = [arc for arc in edges if gold[arc] != NO_ROLE]
    labelled = [arc for arc in attached if gold[arc] == edges[arc]]
    structure = 2 * len(attached) / (len(edges) + example.edge_count)
    return structure, len(labelled) / len(attached) if attached else 0.0


def loss(network, examples, derivations):
    """Equation 5, over `derivations[sentence][sample]`."""
    settings = network.settings
    earned = torch.tensor(
        [
            [rewards(network, example, each.choices) for each in samples]
            for example, samples in zip(examples, derivations, strict=True)
        ],
        dtype=torch.float64,
    )
    over = 1 if settings.baseline == "sentence" else (0, 1)
    advantages = (earned - earned.mean(over, keepdim=True)).tolist()
    total = 0.0
    for samples, gains, own in zip(derivations, advantages, earned, strict=True):
        bonus = settings.entropy * bool((own[:, 1] < 1).any())
        for each, (structure, labels) in zip(samples, gains, strict=True):
            total = total - structure * each.composer - labels * each.solver - bonus * each.entropy
    return total / (len(examples) * settings.samples)


def train_step(learner, batch, rng):
    network, settings = learner.module, learner.settings
    examples = [learner.examples[number] for number in batch]
    _, sentences, masks = learner.add_noise(examples, rng)
    derivations = []
    for number, sentence in enumerate(sentences):
        leaves = encode(network, sentence)
        keep = 1.0 if masks is None else torch.from_numpy(masks[number])
        derivations.append(
            [derive(network, sentence, leaves, keep) for _ in range(settings.samples)]
        )
    loss(network, examples, derivations).backward()
    learner.update(0.0)
