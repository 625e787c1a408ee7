"""The adapted language model, its prompt, and greedy decoding."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from msgspec.structs import replace
from peft import LoraConfig, get_peft_model, prepare_model_for_kbit_training
from transformers import BitsAndBytesConfig, GenerationConfig

from semgraft.errors import InputError, log, require_extra
from semgraft.graph import Graph
from semgraft.nn import hub
from semgraft.nn.checkpoints import load_weights
from semgraft.nn.devices import use_device
from semgraft.nn.tensors import padded
from semgraft.parsers.llm.settings import Settings
from semgraft.parsers.logical.seq2seq import (
    UNANCHORED,
    parse_by_writing,
    plain_words,
    printed_notation,
)
from semgraft.store.folder import StoredModel

MAX_TOKENS = 200

_OUTPUT_FOR_EACH_INPUT = {"varfree": 5, "cogs": 16, "recogs": 14, "term": 16, "string": 48}
"""Bounds a form's length by its sentence's, so that one endless output does not hold up a batch."""


class LlmParser:
    """The prompt is the sentence and a newline; the answer is the form with no needless spaces."""

    def __init__(self, settings: Settings, device: torch.device) -> None:
        self.settings, self.device = settings, device
        self.tokenizer, base = _load(settings, device)
        self.notation = printed_notation(settings.notation)
        # 4-bit weights are no longer those of the files.
        self.fingerprint = "" if _quantised(settings, device) else hub.fingerprint(base)
        self.end: int = self.tokenizer.eos_token_id
        self.window: int = getattr(base.config, "max_position_embeddings", None) or 1 << 20
        modules = (
            settings.modules if settings.modules == "all-linear" else settings.modules.split(",")
        )
        config = LoraConfig(
            task_type="CAUSAL_LM",
            r=settings.rank,
            lora_alpha=round(settings.alpha),
            lora_dropout=settings.dropout,
            target_modules=modules,
        )
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "fan_in_fan_out")
                self.network: Any = get_peft_model(base, config).eval()
        except ValueError:
            cause = f"has no layers named {settings.modules}"
            raise InputError(cause, "Use --set modules=all-linear.", path=settings.lm) from None

    @classmethod
    def load(cls, stored: StoredModel, device: str) -> LlmParser:
        settings, summary = stored.settings(Settings), stored.manifest.summary
        base = hub.find(
            summary.get("base") or _find_relative(settings.lm, stored.path), stored.path
        )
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

    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        notation, batch = self.settings.notation, self.settings.decoding_batch
        return parse_by_writing(sentences, self.write, notation, batch, MAX_TOKENS)

    @torch.inference_mode()
    def write(self, sentences: list[str], use_cache: bool = True) -> list[str]:
        prompts = [self.prompt(sentence) for sentence in sentences]
        short_enough = [prompt for prompt in prompts if 2 * len(prompt) < self.window]
        if not short_enough:
            return [""] * len(prompts)
        ids = padded(short_enough, self.end, left=True).to(self.device)
        mask = padded([[1] * len(prompt) for prompt in short_enough], 0, left=True).to(self.device)
        room = min(self.settings.max_new_tokens, self.window - ids.shape[1])
        limits = [
            min(room, _OUTPUT_FOR_EACH_INPUT[self.settings.notation] * len(p)) for p in short_enough
        ]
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


def _find_relative(name: str, folder: Path) -> str:
    """Older models name their base as it was typed, mostly in a directory above their own."""
    places = (above / name for above in (Path(), *folder.resolve().parents))
    return next((str(place) for place in places if (place / "config.json").is_file()), name)


def _quantised(settings: Settings, device: torch.device) -> bool:
    return settings.four_bit and device.type == "cuda"


def _load(settings: Settings, device: torch.device) -> tuple[Any, Any]:
    options: dict[str, Any] = {}
    quantised = _quantised(settings, device)
    if quantised:
        require_extra("bitsandbytes", "cuda")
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
