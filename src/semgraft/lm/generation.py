"""Sampling text: first a slice, then a token that fits it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import msgspec
import torch
from torch import Tensor

from semgraft.errors import InputError
from semgraft.lm.models import Model, open_model
from semgraft.lm.protocol import TextModel
from semgraft.lm.texts import read_texts
from semgraft.slices.bits import name_of, parse_code
from semgraft.store.settings import several


class Step(msgspec.Struct):
    token: str
    slice: str | None = None
    fixed: bool = False
    attached_to: str | None = None
    """The earlier token that this one most likely attaches to."""
    relation: str | None = None


class Generation(msgspec.Struct, frozen=True):
    prompt: str
    text: str
    """The prompt and what follows it."""
    tokens: list[Step]


def generate(
    model: Model,
    prompt: str = "",
    *,
    tokens: int = 20,
    slices: str | Iterable[str] = (),
    temperature: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
) -> Generation:
    """Continue a sentence. A marginal model also gives each token's slice and attachment.

    Args:
        model: A model, its folder, or the name of a causal model on the Hugging Face hub.
        prompt, tokens: The sentence's beginning, and how many tokens to add at most.
        slices: The slices of the first new tokens, such as `parent+sibling`.
        temperature, seed: At a temperature of 0 the likeliest is always taken.
        threads, device: CPU threads; a torch device.

    Example:
        >>> semgraft.lm.generate("gpt2", "The cat", tokens=3).text.startswith("The cat")
        True
    """
    slices = several(slices)
    if tokens < max(1, len(slices)) or not temperature >= 0:
        fix = "Ask for a token or more, one for each fixed slice, at a temperature of 0 or more."
        raise InputError(f"cannot sample {tokens} tokens at temperature {temperature}", fix)
    model = open_model(model, device, threads)
    tokenizer = model.tokenizer
    fixed = [_number(model.slice_names, name) for name in slices]
    prompt = next(read_texts([prompt])).text
    ids, steps = tokenizer(prompt).ids, list[Step]()
    generator = torch.Generator().manual_seed(int(seed) % 2**63)

    def draw(log_probs: Tensor) -> int:
        if temperature < 1e-4:
            return int(log_probs.argmax())
        return int(torch.multinomial((log_probs / temperature).softmax(-1), 1, generator=generator))

    for number in range(tokens):
        step, joint, code = Step("", fixed=number < len(fixed)), model.joint_after(ids), 0
        if model.slice_names:
            code = fixed[number] if step.fixed else draw(joint.logsumexp(1))
            step.slice = model.slice_names[code]
        # Some embeddings are padded with rows that are no token.
        token = draw(joint[code, : len(tokenizer.backend)])
        if token == tokenizer.backend.eos_token_id:
            break
        step.token = tokenizer.decode([token])
        ids.append(token)
        steps.append(step)
    if steps and model.slice_names:
        _attach(model, ids, steps)
    text = tokenizer.decode(ids)
    if tokenizer.decode(tokenizer("a").ids) == " a":  # It puts a space before every sentence.
        text = text.removeprefix(" ")
    return Generation(prompt, text, steps)


def _attach(model: TextModel, ids: list[int], steps: list[Step]) -> None:
    new = model.score_tokens([ids])[0][-len(steps) :].columns
    for step, earlier, relation in zip(steps, new["attached_to"], new["relation"], strict=True):
        if earlier is not None:
            step.attached_to, step.relation = model.tokenizer.decode([ids[earlier]]), relation


def _number(known: Sequence[str], name: str) -> int:
    if not known:
        fix = "Use a model trained with --slices marginal."
        raise InputError("this model has no slices of its own to fix", fix)
    if not known[0].startswith("code"):  # A control's slices are only numbered.
        name = name_of(parse_code(name))
    if name not in known:
        nearest = ", ".join(get_close_matches(name, known, n=5, cutoff=0))
        cause = f"the slice '{name}' is not among the {len(known)} that this model knows"
        raise InputError(cause, f"The nearest that it knows are: {nearest}.")
    return known.index(name)
