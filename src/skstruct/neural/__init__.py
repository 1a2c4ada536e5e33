"""All that imports PyTorch: scores as tensors, pretrained encoders, heads and their solver."""

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError("this needs PyTorch; run pip install 'skstruct[neural]'") from error
