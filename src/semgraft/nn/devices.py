"""Where a model runs."""

from __future__ import annotations

import torch

from semgraft.errors import InputError
from semgraft.store.engines import check_threads


def use_device(name: str = "cpu", threads: int | None = None) -> torch.device:
    """Check that a device exists, and set the number of CPU threads if one is given."""
    check_threads(threads)
    if threads is not None:
        torch.set_num_threads(threads)
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        fix = "Use --device cpu, or install a build of torch that supports it."
        raise InputError(f"the device '{name}' is not available", fix) from None
    # The moments of rarely used weights decay into denormal numbers, which are very slow.
    torch.set_flush_denormal(True)
    return device


def computes_in_bfloat16(device: torch.device) -> bool:
    """Whether the hardware does. Elsewhere torch imitates it, more slowly than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
