import itertools

import numpy as np
import pytest

from skstruct.grids import grid_graph

STEPS = [(0, 1), (1, 0), (1, 1), (1, -1)]


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (3, 1), (3, 4)])
@pytest.mark.parametrize("neighbours", [4, 8])
@pytest.mark.parametrize("kind", ["direction", "contrast", "ends"])
def test_edges_and_features_pixel_by_pixel(shape, neighbours, kind):
    image = np.random.default_rng(0).integers(256, size=(*shape, 2), dtype=np.uint8)
    nodes, edges, features = grid_graph(image, neighbours=neighbours, window=3, edge_features=kind)
    places, steps = list(np.ndindex(shape)), STEPS[: neighbours // 2]
    for place in places:
        offsets = itertools.product([-1, 0, 1], repeat=2)
        around = np.clip(np.add(place, list(offsets)), 0, np.subtract(shape, 1))
        assert nodes[place].tolist() == image[*around.T].ravel().tolist()
    pairs = [(a, b) for a in places for b in places if tuple(np.subtract(b, a)) in steps]
    assert sorted((places[a], places[b]) for a, b in edges) == pairs
    for (source, target), row in zip(edges, features.toarray(), strict=True):
        a, b = places[source], places[target]
        own = {
            "direction": [1],
            "contrast": [1, *abs(image[a].astype(int) - image[b])],
            "ends": [*nodes[a], *nodes[b]],
        }[kind]
        block = [step == tuple(np.subtract(b, a)) for step in steps]
        assert row.tolist() == np.kron(block, own).tolist()


@pytest.mark.parametrize(
    ("image", "options", "fault"),
    [
        ([1, 2], {}, "must have the shape"),
        ([[]], {}, "none of them 0"),
        ([["a"]], {}, "must hold numbers"),
        ([[1]], {"neighbours": 6}, "4 or 8"),
        ([[1]], {"window": 2}, "must be odd"),
        ([[1]], {"window": 0}, "at least 1"),
        ([[1]], {"edge_features": True}, "must be one of"),
    ],
)
def test_mistakes_are_refused(image, options, fault):
    with pytest.raises(ValueError, match=fault):
        grid_graph(image, **options)
