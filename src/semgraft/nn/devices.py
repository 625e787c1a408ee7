"""Where a model runs."""

from __future__ import annotations

import ctypes
import platform

import torch

from semgraft.errors import InputError
from semgraft.store.engines import check_threads

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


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


def keep_freed_memory() -> None:
    """glibc returns each step's tensors to the system, and getting them back takes a sixth."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((_TRIM_THRESHOLD, 2**29), (_MMAP_THRESHOLD, 2**25)):
            ctypes.CDLL(None).mallopt(option, size)


def computes_in_bfloat16(device: torch.device) -> bool:
    """Whether the hardware does. Elsewhere torch imitates it, more slowly than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
