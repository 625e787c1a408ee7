"""The `completion` command."""

from __future__ import annotations

from typing import Literal

from semgraft.cli import build_app


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print a script that completes commands and flags: source <(semgraft completion bash)"""
    print(build_app().generate_completion(shell=shell))
