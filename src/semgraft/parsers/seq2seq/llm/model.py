"""A language model with LoRA adapters: its prompt, its greedy decoding and its loss."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from peft import LoraConfig, get_peft_model, prepare_model_for_kbit_training
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import BitsAndBytesConfig, GenerationConfig

from semgraft.errors import InputError, log, require_extra
from semgraft.graph import Graph
from semgraft.nn import hub
from semgraft.nn.checkpoints import load_weights
from semgraft.nn.devices import use_device
from semgraft.nn.optimisers import take_step, warm_cosine
from semgraft.nn.tensors import padded
from semgraft.nn.training import Batch
from semgraft.parsers.seq2seq import UNANCHORED, WritingParser, plain_words
from semgraft.parsers.seq2seq.llm import Settings
from semgraft.parsers.torch_training import ParserLearner
from semgraft.store import migrations
from semgraft.store.folder import StoredModel

_OUTPUT_FOR_EACH_INPUT = {"varfree": 5, "cogs": 16, "recogs": 14, "term": 16, "string": 48}
"""Bounds a form's length by its sentence's, so that one endless output does not hold up a batch."""
_UNSCORED = -100

PromptAndAnswer = tuple[list[int], list[int]]


class LlmParser(WritingParser):
    """The prompt is the sentence and a newline; the answer is the form with no needless spaces."""

    def __init__(self, settings: Settings, device: torch.device) -> None:
        super().__init__(settings.notation, settings.decoding_batch)
        self.settings, self.device = settings, device
        quantised = settings.four_bit and device.type == "cuda"
        self.tokenizer, base = _load(settings, device, quantised)
        # 4-bit weights are no longer those of the files.
        self.fingerprint = "" if quantised else hub.fingerprint(base)
        self.end: int = self.tokenizer.eos_token_id
        self.window: int = getattr(base.config, "max_position_embeddings", None) or 1 << 20
        modules = settings.modules
        config = LoraConfig(
            task_type="CAUSAL_LM",
            r=settings.rank,
            lora_alpha=round(settings.alpha),
            lora_dropout=settings.dropout,
            target_modules=modules if modules == "all-linear" else modules.split(","),
        )
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "fan_in_fan_out")
                self.network: Any = get_peft_model(base, config).eval()
        except ValueError:
            cause = f"has no layers named {modules}"
            raise InputError(cause, "Use --set modules=all-linear.", path=settings.lm) from None

    @classmethod
    def load(cls, stored: StoredModel, device: str) -> LlmParser:
        settings, summary = stored.settings(Settings), stored.manifest.summary
        named = summary.get("base") or migrations.base_model(settings.lm, stored.path)
        base = hub.find(named, stored.path)
        parser = cls(replace(settings, lm=base), use_device(device))
        trained_on = summary.get("base_fingerprint")
        if trained_on and parser.fingerprint and trained_on != parser.fingerprint:
            cause = f"was trained on other weights than {base} has now"
            raise InputError(cause, "Restore that model, or train again.", path=stored.path)
        load_weights(parser.network, stored)
        if not parser.settings.four_bit:
            parser.network = parser.network.merge_and_unload()
        return parser

    def prompt(self, sentence: str) -> list[int]:
        text = " ".join(plain_words(sentence))
        return list(self.tokenizer(text[:1].upper() + text[1:] + "\n").input_ids)

    def answer(self, graph: Graph) -> list[int]:
        form = graph.to(self.settings.notation)
        if self.settings.notation not in UNANCHORED:
            form = re.sub(r" ?([(),=*._;]) ?", r"\1", form)
        return [*self.tokenizer(form, add_special_tokens=False).input_ids, self.end]

    @torch.inference_mode()
    def write(self, sentences: list[str], use_cache: bool = True) -> list[str]:
        prompts = [self.prompt(sentence) for sentence in sentences]
        short_enough = [prompt for prompt in prompts if 2 * len(prompt) < self.window]
        if not short_enough:
            return [""] * len(prompts)
        ids = padded(short_enough, self.end, left=True).to(self.device)
        mask = padded([[1] * len(prompt) for prompt in short_enough], 0, left=True).to(self.device)
        room = min(self.settings.max_new_tokens, self.window - ids.shape[1])
        each = _OUTPUT_FOR_EACH_INPUT[self.settings.notation]
        limits = [min(room, each * len(prompt)) for prompt in short_enough]
        greedy = GenerationConfig(
            max_new_tokens=max(limits),
            do_sample=False,
            repetition_penalty=1.0,
            use_cache=use_cache,
            eos_token_id=self.end,
            pad_token_id=self.end,
        )
        output = self.network.generate(input_ids=ids, attention_mask=mask, generation_config=greedy)
        forms = (
            str(self.tokenizer.decode(written[:limit], skip_special_tokens=True))
            for written, limit in zip(output[:, ids.shape[1] :].tolist(), limits, strict=True)
        )
        return [next(forms) if 2 * len(prompt) < self.window else "" for prompt in prompts]


def _load(settings: Settings, device: torch.device, quantised: bool) -> tuple[Any, Any]:
    options: dict[str, Any] = {}
    if quantised:
        require_extra("bitsandbytes")
        half = torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float16
        options["device_map"] = {"": device}
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=half,
        )
    elif settings.four_bit:
        log.info("4-bit weights need CUDA; using 32-bit weights")
    tokenizer, base = hub.tokenizer(settings.lm), hub.causal_model(settings.lm, **options)
    if tokenizer.eos_token_id is None:
        fix = "Choose a model that has one."
        raise InputError("has no end token, so it cannot end a form", fix, path=settings.lm)
    if settings.gradient_checkpointing:
        # transformers is renaming this method, and we support versions on both sides.
        enable = getattr(base, "activation_checkpointing_enable", None)
        (enable or base.gradient_checkpointing_enable)()
    if quantised:
        return tokenizer, prepare_model_for_kbit_training(base, use_gradient_checkpointing=False)
    return tokenizer, base.to(device)


class LlmLearner(ParserLearner):
    parser: LlmParser
    pool = 8
    log_every = 100

    def __init__(self, train: list[Graph], settings: Settings, device: torch.device) -> None:
        self.settings, self.parser = settings, LlmParser(settings, device)
        base = hub.absolute(settings.lm)
        self.summary = {"base": base, "base_fingerprint": self.parser.fingerprint}
        self.module = self.parser.network
        adapted = [f".{layer}" for layer in self.module.targeted_module_names]
        for name in settings.modules.split(","):
            if name != "all-linear" and not any(each.endswith(f".{name}") for each in adapted):
                log.warning("'%s' in the setting 'modules' is no layer of %s", name, settings.lm)
        limit = min(settings.max_length, self.parser.window)
        examples = [(self.parser.prompt(g.text), self.parser.answer(g)) for g in train]
        self.examples = [each for each in examples if len(each[0]) + len(each[1]) <= limit]
        if not self.examples:
            raise InputError(f"every example is past {limit} tokens", "Raise max_length.")
        if long := len(examples) - len(self.examples):
            log.warning("left out %d training rows of over %d model tokens", long, limit)
        self.lengths = [len(prompt) + len(answer) for prompt, answer in self.examples]
        adapters = [weight for weight in self.module.parameters() if weight.requires_grad]
        self.optimiser = torch.optim.AdamW(
            adapters, settings.learning_rate, weight_decay=0.0, fused=True
        )

    def step(self, batch: Batch, rng: np.random.Generator, done: float) -> Mapping[str, float]:
        examples, size = [self.examples[number] for number in batch], self.settings.micro_batch
        tokens, total = sum(len(answer) for _, answer in examples), 0.0
        for at in range(0, len(examples), size):
            loss = self._summed_loss(examples[at : at + size]) / tokens
            loss.backward()
            total += loss.item()
        take_step(self.optimiser, warm_cosine(done, self.settings.warmup), clip=1.0)
        return {"loss": total}

    def _summed_loss(self, examples: list[PromptAndAnswer]) -> Tensor:
        device = self.parser.device
        ids = padded([(prompt + answer)[:-1] for prompt, answer in examples], self.parser.end)
        wanted = [[_UNSCORED] * (len(prompt) - 1) + answer for prompt, answer in examples]
        # Padding on the right needs no mask, and the shortest prompt needs no logits.
        kept = ids.shape[1] - min(len(prompt) for prompt, _ in examples) + 1
        output = self.module(input_ids=ids.to(device), logits_to_keep=kept, use_cache=False)
        targets = padded(wanted, _UNSCORED)[:, -kept:].to(device)
        logits = output.logits[:, -kept:].flatten(0, 1).float()
        return cross_entropy(logits, targets.flatten(), ignore_index=_UNSCORED, reduction="sum")
