"""Language models that read or predict graph slices. There is a call for each `lm` command.

Names are imported on first use, so that importing this package does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "LanguageModel": "models.pretrained",
    "TextModel": "protocol",
    "TokenScores": "protocol",
    "compare": "evaluation.comparison",
    "evaluate": "evaluation.scoring",
    "generate": "evaluation.generation",
    "judge": "bench.judging",
    "load": "models.loading",
    "noise": "studies.noise",
    "probe": "studies.probe",
    "reading": "bench.reading_times",
    "surprisal": "bench.surprisal",
    "train": "training.fitting",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from semgraft.lm.bench.judging import judge as judge
    from semgraft.lm.bench.reading_times import reading as reading
    from semgraft.lm.bench.surprisal import surprisal as surprisal
    from semgraft.lm.evaluation.comparison import compare as compare
    from semgraft.lm.evaluation.generation import generate as generate
    from semgraft.lm.evaluation.scoring import evaluate as evaluate
    from semgraft.lm.models.loading import load as load
    from semgraft.lm.models.pretrained import LanguageModel as LanguageModel
    from semgraft.lm.protocol import TextModel as TextModel
    from semgraft.lm.protocol import TokenScores as TokenScores
    from semgraft.lm.studies.noise import noise as noise
    from semgraft.lm.studies.probe import probe as probe
    from semgraft.lm.training.fitting import train as train
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
