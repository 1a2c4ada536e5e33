"""Images as graphs, for `GraphLabeler`."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from skstruct.compiled.arrays import Floats, Ints
from skstruct.validation import options
from skstruct.validation.checks import require

__all__ = ["grid_graph"]

_STEPS = (0, 1), (1, 0), (1, 1), (1, -1)  # rows down and columns right
_EDGE_FEATURES = None, "direction", "contrast", "ends"


def grid_graph(
    image: Any, *, neighbours: int = 4, window: int = 1, edge_features: str | None = None
) -> tuple[Any, ...]:
    """One `x` for `GraphLabeler`, from an array (height, width) or (height, width, channels).

    Its node features have the shape (height, width, features), so its labels go in and come out
    with the shape (height, width).

    neighbours
        4 for edges that point right and down; 8 adds down-right and down-left.
    window
        A pixel's features are the channels of the square of this odd side around it, row by row.
        Past the border, the nearest pixel is repeated.
    edge_features
        A block of columns for each direction, which is zero for the edges of the others. It holds
        a 1 for "direction"; a 1 and each channel's absolute difference between the two pixels for
        "contrast"; and the node features of both for "ends".

    >>> nodes, edges = grid_graph([[0.1, 0.9], [0.2, 0.8]])
    >>> nodes.shape, edges.tolist()
    ((2, 2, 1), [[0, 1], [2, 3], [0, 2], [1, 3]])
    """
    require(neighbours in (4, 8), f"neighbours must be 4 or 8, not {neighbours!r}")
    require(options.count("window", window) % 2, f"window must be odd, not {window}")
    is_known = isinstance(edge_features, str | None) and edge_features in _EDGE_FEATURES
    require(is_known, f"edge_features must be one of {_EDGE_FEATURES}, not {edge_features!r}")
    pixels = _read_image(image)
    nodes = _windows(pixels, window)
    by_step = [_edges(pixels.shape[:2], step) for step in _STEPS[: int(neighbours) // 2]]
    if edge_features is None:
        return nodes, np.concatenate(by_step)
    blocks = [sparse.coo_array(_describe(edges, edge_features, pixels, nodes)) for edges in by_step]
    return nodes, np.concatenate(by_step), sparse.block_diag(blocks, format="csr")


def _read_image(image: Any) -> Floats:
    pixels = np.asarray(image)
    require(pixels.dtype.kind in "biuf", f"an image must hold numbers, not {pixels.dtype}")
    fault = "an image must have the shape (height, width) or (height, width, channels)"
    require(pixels.ndim in (2, 3) and pixels.size, f"{fault}, none of them 0, not {pixels.shape}")
    return np.atleast_3d(pixels).astype(np.result_type(pixels, np.float32))


def _windows(pixels: Floats, side: int) -> Floats:
    padded = np.pad(pixels, [(side // 2, side // 2)] * 2 + [(0, 0)], mode="edge")
    windows = sliding_window_view(padded, (side, side, pixels.shape[2]))
    return np.array(windows).reshape(*pixels.shape[:2], -1)


def _edges(shape: tuple[int, ...], step: tuple[int, int]) -> Ints:
    (height, width), (down, right) = shape, step
    numbers = np.arange(height * width).reshape(shape)
    sources = numbers[: height - down, max(-right, 0) : width - max(right, 0)].ravel()
    return np.column_stack([sources, sources + down * width + right])


def _describe(edges: Ints, name: str, pixels: Floats, nodes: Floats) -> Floats:
    if name == "ends":
        return np.hstack([nodes.reshape(-1, nodes.shape[2])[end] for end in edges.T])
    ones = np.ones((len(edges), 1), pixels.dtype)
    if name == "direction":
        return ones
    sources, targets = pixels.reshape(-1, pixels.shape[2])[edges.T]
    return np.hstack([ones, np.abs(sources - targets)])
