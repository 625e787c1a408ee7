"""Commands that make models for ONNX Runtime."""

from __future__ import annotations

from semgraft.cli.options import DataArgument, FromFormat
from semgraft.errors import log
from semgraft.parsers import exporting


def export(model: str, /, *, dev: DataArgument, out: str, format: FromFormat = None) -> None:
    """Store a `neural` model in 8 bits for ONNX Runtime, where it parses without torch.

    Parameters
    ----------
    model
        The folder that `train neural` wrote.
    out
        The exported model's folder.
    """
    exporting.export(model, dev, out=out, format=format)
    log.info("the model is in %s", out)


def reproduce_english(*, out: str, threads: int | None = None, device: str = "cpu") -> None:
    """Train, distil and export en-ud and en-eds. The same command resumes.

    Parameters
    ----------
    out
        A folder for the teacher, the student and the exported models.
    threads
        CPU threads.
    device
        A torch device, such as cpu or cuda.
    """
    from semgraft.experiments.english import reproduce

    log.info("the models are in %s", reproduce(out, threads=threads, device=device))
