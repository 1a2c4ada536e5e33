"""Where networks run, and in what precision."""

import functools

import torch


@functools.cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@functools.cache
def has_bfloat16() -> bool:
    """Whether the hardware computes in it. Emulated, it is slower than single precision."""
    if device().type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def single_precision() -> torch.autocast:
    """Whatever autocast the caller is in."""
    return torch.autocast(device().type, enabled=False)


def mixed_precision() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=has_bfloat16())
