"""Where the networks run, and in which floats."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from wholeroom.errors import InputError


def choose_device(device: str | torch.device | None = None) -> torch.device:
    """The device that was asked for, checked; otherwise CUDA where there is a GPU, else the CPU."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return _tried(torch.device(device))
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise InputError(
            f"PyTorch cannot use the device '{device}' here. Give `device=\"cpu\"`, or leave it out."
        ) from error


@cache  # trying makes the host wait for the device
def _tried(device: torch.device) -> torch.device:
    torch.zeros(1, device=device).cpu()
    return device


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
        native = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Keep a GPU's convolutions to those that give the same bits every time, whatever the caller set."""
    if device.type == "cpu":
        yield
        return
    cudnn = torch.backends.cudnn
    before = cudnn.benchmark, cudnn.deterministic
    cudnn.benchmark, cudnn.deterministic = False, True
    try:
        yield
    finally:
        cudnn.benchmark, cudnn.deterministic = before
