"""Sampling text: first a slice, then a token that fits it."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches

import msgspec
import torch
from torch import Tensor

from semgraft.errors import InputError
from semgraft.lm.examples import Example
from semgraft.lm.marginal import MarginalHead
from semgraft.lm.model import LanguageModel, Model, load
from semgraft.lm.texts import read_texts
from semgraft.nn.devices import use_device
from semgraft.slices.attachments import RELATIONS
from semgraft.slices.bits import name_of, parse_code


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


@torch.no_grad()
def generate(
    model: Model,
    prompt: str = "",
    *,
    tokens: int = 20,
    slices: Sequence[str] = (),
    temperature: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
) -> Generation:
    """Continue `prompt` by `tokens` tokens at most. `slices` fixes the first ones' slices."""
    if tokens < max(1, len(slices)) or not temperature >= 0:
        fix = "Ask for a token or more, one for each fixed slice, at a temperature of 0 or more."
        raise InputError(f"cannot sample {tokens} tokens at temperature {temperature}", fix)
    use_device(device, threads)
    model = load(model, device)
    tokenizer = model.backbone.tokenizer
    fixed = [_number(model, name) for name in slices]
    prompt = next(read_texts([prompt])).text
    ids, steps = tokenizer(prompt).ids, list[Step]()
    generator = torch.Generator().manual_seed(seed % 2**63)

    def draw(log_probs: Tensor) -> int:
        if temperature < 1e-4:
            return int(log_probs.argmax())
        return int(torch.multinomial((log_probs / temperature).softmax(-1), 1, generator=generator))

    for number in range(tokens):
        step = Step("", fixed=number < len(fixed))
        if isinstance(model.head, MarginalHead):
            joint = model.head.last_joint(model.batch_after(ids), model.backbone.output).cpu()
            code = fixed[number] if step.fixed else draw(joint.logsumexp(1))
            step.slice, log_probs = model.slice_name(code), joint[code]
        else:
            log_probs = model.log_probs_after(ids)
        # Some embeddings are padded with rows that are no token.
        token = draw(log_probs[: len(tokenizer.backend)])
        if token == tokenizer.backend.eos_token_id:
            break
        step.token = tokenizer.decode([token])
        ids.append(token)
        steps.append(step)
    _attach(model, ids, steps)
    return Generation(prompt, tokenizer.decode(ids), steps)


def _attach(model: LanguageModel, ids: list[int], steps: list[Step]) -> None:
    if not (steps and isinstance(model.head, MarginalHead)):
        return
    reading = model.head.read(model.feed().batch([Example(ids)]), model.backbone.output)
    for step, link in zip(steps, reading.likeliest_attachments()[-len(steps) :], strict=True):
        if link:
            step.attached_to = model.backbone.tokenizer.decode([ids[link[0]]])
            step.relation = RELATIONS[link[1]]


def _number(model: LanguageModel, name: str) -> int:
    if not isinstance(model.head, MarginalHead):
        fix = "Use a model trained with --slices marginal."
        raise InputError("this model has no slices of its own to fix", fix)
    known = [model.slice_name(number) for number in range(len(model.inventory.codes))]
    if model.settings.control == "none":
        name = name_of(parse_code(name))
    if name not in known:
        nearest = ", ".join(get_close_matches(name, known, n=5, cutoff=0))
        cause = f"the slice '{name}' is not among the {len(known)} that this model knows"
        raise InputError(cause, f"The nearest that it knows are: {nearest}.")
    return known.index(name)
