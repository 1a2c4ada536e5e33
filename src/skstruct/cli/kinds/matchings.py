"""Matchers. They are made and run in Python, but can be inspected."""

import numpy as np

from skstruct.cli.kinds.base import Kind, Weights


class Matchings(Kind):
    def weights(self) -> list[Weights]:
        model = self.model
        pair = {f"x{i}": weight for i, weight in enumerate(model.coef_)}
        if model.partial:
            pair["bias"] = model.intercept_
        edge = {"bias": model.edge_intercept_}
        for i, (distance, product) in enumerate(model.edge_coef_):
            edge |= {f"x{i} distance": distance, f"x{i} product": product}
        return [
            Weights(("part", "feature"), [part], list(named), np.array([list(named.values())]))
            for part, named in {"pair": pair, "edge": edge}.items()
        ]

    def _own_facts(self) -> dict[str, object]:
        return {
            "partial": self.model.partial,
            "features": len(self.model.coef_),
            "edge_features": len(self.model.edge_coef_),
        }
