"""Estimators without a file format. They are trained and run in Python, but can be inspected."""

import numpy as np

from skstruct.cli.adapters.base import Adapter, Weights


class GraphLabelerAdapter(Adapter):
    _PURPOSE = "a label for each node of a graph"

    def weights(self) -> list[Weights]:
        labels = list(map(str, self.model.classes_))
        nodes, edges = self.model.coef_, self.model.edge_coef_
        tables = [Weights(("label", "feature"), labels, _names(nodes.shape[1]), nodes)]
        if edges.shape[2] == 1:
            is_symmetric = not self.model.settings_["directed"]
            pairs = Weights(("label", "neighbour"), labels, labels, edges[..., 0], is_symmetric)
            return [*tables, pairs]
        features = [f"{label}, {name}" for label in labels for name in _names(edges.shape[2])]
        headings = "label", "neighbour, edge feature"
        return [*tables, Weights(headings, labels, features, edges.reshape(len(labels), -1))]

    def _own_summary(self) -> dict[str, object]:
        return {
            "labels": len(self.model.classes_),
            "node_features": self.model.coef_.shape[1] - 1,
            "edge_features": self.model.edge_coef_.shape[2] - 1,
        }


class MatcherAdapter(Adapter):
    _PURPOSE = "a matching between two sets of items"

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

    def _own_summary(self) -> dict[str, object]:
        return {
            "partial": self.model.partial,
            "features": len(self.model.coef_),
            "edge_features": len(self.model.edge_coef_),
        }


class StructuredAdapter(Adapter):
    _PURPOSE = "an output of the structure below"

    def weights(self) -> list[Weights]:
        parts = {"element": self.model.coef_, "pair": self.model.pair_coef_}
        return [
            Weights(("part", "feature"), [part], [f"x{i}" for i in range(len(row))], row[None])
            for part, row in parts.items()
        ]

    def _own_summary(self) -> dict[str, object]:
        return {
            "structure": self.model.structure,
            "features": len(self.model.coef_),
            "pair_features": len(self.model.pair_coef_),
        }


class TransducerAdapter(Adapter):
    _PURPOSE = "a string of symbols for each string"

    def weights(self) -> list[Weights]:
        return []  # features are hashed, so they have no names to show

    def _own_summary(self) -> dict[str, object]:
        return {"graphones": len(self.model._fitted_task().graphones.sources)}


def _names(n_weights: int) -> list[str]:
    return [*(f"x{column}" for column in range(n_weights - 1)), "bias"]
