"""A language model, plain or with a trained head, and its folder."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from semgraft.errors import InputError
from semgraft.lm.backbone import LAST, Backbone
from semgraft.lm.examples import Batch, Example, Reader
from semgraft.lm.feed import Feed
from semgraft.lm.heads import BinaryHead, FullHead, Head, PredictedHead
from semgraft.lm.marginal import MarginalHead
from semgraft.lm.settings import Design, Settings
from semgraft.lm.tagger import tagger_layer
from semgraft.nn.checkpoints import WEIGHTS_FILE, learned_weights
from semgraft.nn.devices import use_device
from semgraft.runs.folder import MODEL_FILE, RUN_FILE, StoredModel
from semgraft.slices.bits import name_of
from semgraft.slices.files import TaggedSlices

KIND = "lm"

_INVENTORY_FILE = "inventory.json"


class Inventory(msgspec.Struct, frozen=True):
    """What a model took from its training graphs, besides weights."""

    labels: list[str] = []
    codes: list[int] = []


class LanguageModel(nn.Module):
    def __init__(
        self, backbone: Backbone, design: Design, settings: Settings, inventory: Inventory
    ) -> None:
        super().__init__()
        self.backbone, self.design = backbone, design
        self.settings, self.inventory = settings, inventory
        self.head = _head(backbone.width, design, settings, inventory).to(backbone.device)
        self.layers = [LAST]
        if isinstance(self.head, PredictedHead | MarginalHead):
            self.layers = list(dict.fromkeys([tagger_layer(backbone, settings.layer), LAST]))
        self.eval()

    @property
    def oracle(self) -> bool:
        """Whether its scores read the gold graph of the word being predicted."""
        return self.design.slices in ("full", "binary")

    def slice_name(self, number: int) -> str:
        """The name of one of the marginal model's codes. A control's codes mean nothing."""
        control = self.settings.control != "none"
        return f"code{number}" if control else name_of(self.inventory.codes[number])

    def next_log_probs(self, prefix: str = "") -> Tensor:
        """Natural logs over the whole vocabulary, for the token after a sentence's beginning."""
        return self.log_probs_after(self.backbone.tokenizer.prefix(prefix))

    @torch.no_grad()
    def log_probs_after(self, ids: Sequence[int]) -> Tensor:
        if not self.backbone.linear_output:
            return self.backbone.own_logits([*ids, 0])[-1].log_softmax(-1).cpu()
        return self.head.last_log_probs(self.batch_after(ids), self.backbone.output).cpu()

    def batch_after(self, ids: Sequence[int]) -> Batch:
        """The prefix, and a last token that stands for whichever comes next."""
        if self.oracle or self.design.tagged:
            raise InputError(
                "this model needs the slice of the next token, so it cannot continue plain text",
                "Use a model trained with --slices marginal, predicted or none.",
            )
        return self.feed().batch([Example([*ids, 0])])

    def token_log_probs(self, batch: Batch) -> Tensor:
        """`[tokens]`."""
        if self.backbone.linear_output:
            return self.head.log_probs(batch, self.backbone.output)
        logits = (self.backbone.own_logits(example.ids) for example in batch.examples)
        pairs = zip(logits, batch.ids.split(batch.lengths), strict=True)
        return torch.cat([own.log_softmax(-1).gather(1, ids[:, None])[:, 0] for own, ids in pairs])

    def feed(self, cached: bool = False, rivals: int = 0) -> Feed:
        return Feed(self.backbone, self.layers, cached and not self.design.finetune, rivals)

    def reader(self, tagged: TaggedSlices | None = None) -> Reader:
        """Makes examples for scoring. They hold gold slices only if this is an oracle."""
        if tagged and type(self.head) is not BinaryHead:
            fix = "Leave out --tagged, or use a model trained with --slices binary or --tagged."
            raise InputError("this model cannot take slices from a file", fix)
        if self.design.tagged and not tagged:
            fix = "Give that tagger's slices of these sentences with --tagged FILE."
            raise InputError("this model was trained on a tagger's slices", fix)
        labels = {label: number for number, label in enumerate(self.inventory.labels)}
        full = self.design.slices == "full"
        return Reader(self.backbone.tokenizer, self.oracle, labels if full else None, tagged)

    def weights(self) -> dict[str, Tensor]:
        """The head, and the language model too if it is being tuned."""
        head = self.head.state_dict(prefix="head.")
        return learned_weights(self) | {name: value.cpu() for name, value in head.items()}

    def files(self) -> dict[str, bytes]:
        inventory = msgspec.json.encode(self.inventory)
        return {WEIGHTS_FILE: save(self.weights()), _INVENTORY_FILE: inventory}


Model = LanguageModel | str | Path
"""A model, its folder, or the name or folder of a plain Hugging Face model."""


def load(model: Model, device: str = "cpu") -> LanguageModel:
    """Open a trained model's folder, or a plain model from the hub or a folder."""
    if isinstance(model, LanguageModel):
        return model
    place = use_device(device)
    if not any(Path(model, name).is_file() for name in (MODEL_FILE, RUN_FILE)):
        backbone = Backbone(model, place)
        return LanguageModel(
            backbone, Design(backbone.name), Settings(adapter_width=0), Inventory()
        )
    stored = StoredModel(model)
    if stored.recipe.kind != KIND:
        cause = f"holds a {stored.recipe.kind} run, not a language model"
        raise InputError(cause, "Give the folder that `semgraft lm train` wrote.", path=model)
    return restore(stored, Backbone(_find(stored.settings(Design).lm, stored.path), place))


def restore(stored: StoredModel, backbone: Backbone) -> LanguageModel:
    if backbone.fingerprint != stored.recipe.data.get("model"):
        cause = f"was trained on other weights than {backbone.name} has now"
        raise InputError(cause, "Restore that model, or train again.", path=stored.path)
    inventory = stored.json(_INVENTORY_FILE, Inventory)
    model = LanguageModel(backbone, stored.settings(Design), stored.settings(Settings), inventory)
    path = stored.file(WEIGHTS_FILE)
    wanted = model.head.state_dict(prefix="head.")
    if model.design.finetune:
        wanted |= dict(backbone.named_parameters(prefix="backbone"))
    try:
        weights = load_file(path)
        with torch.no_grad():
            for name, tensor in wanted.items():
                tensor.copy_(weights[name])
    except (KeyError, RuntimeError, SafetensorError) as error:
        cause = f"does not fit the settings stored beside it ({error})"
        raise InputError(cause, "Restore the folder, or train again.", path=path) from None
    return model.requires_grad_(False)


def _find(name: str, folder: Path) -> str | Path:
    """A pretrained model's folder that has moved is looked for in and beside the model's own."""
    if not Path(name).is_absolute():
        return name
    places = (Path(name), folder / Path(name).name, folder.resolve().parent / Path(name).name)
    return next((place for place in places if (place / "config.json").is_file()), name)


def _head(width: int, design: Design, settings: Settings, inventory: Inventory) -> Head:
    if design.slices == "marginal":
        return MarginalHead(width, len(inventory.codes), settings)
    if design.slices == "full":
        return FullHead(width, len(inventory.labels), settings)
    if design.slices == "binary" or design.tagged:
        return BinaryHead(width, settings)
    if settings.control == "wide":
        wanted = sum(p.numel() for p in MarginalHead(width, settings.codes, settings).parameters())
        wider = math.ceil((wanted - width) / (2 * width + 1))
        return Head(width, msgspec.structs.replace(settings, adapter_width=wider))
    return (PredictedHead if design.slices == "predicted" else Head)(width, settings)
