"""All that imports PyTorch: scores as tensors, pretrained encoders, heads and their solver."""

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError(
        "encoders and tensors need PyTorch; run pip install 'skstruct[neural]'"
    ) from error
