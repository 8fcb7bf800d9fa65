"""The device to compute on, and the cheapest floats that it handles natively."""

from contextlib import AbstractContextManager
from typing import Any

import torch


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if is_native else torch.float16
    # Where bfloat16 is emulated, it is slower than float32.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def computing_in(dtype: torch.dtype, device: torch.device) -> AbstractContextManager[Any]:
    is_mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if is_mixed else torch.bfloat16, enabled=is_mixed)
