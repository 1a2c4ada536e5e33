"""Models that label graphs. They are made and run in Python, but can be inspected."""

from skstruct.cli.kinds.base import Kind, Weights


class GraphLabels(Kind):
    def weights(self) -> list[Weights]:
        labels = list(map(str, self.model.classes_))
        nodes, edges = self.model.coef_, self.model.edge_coef_
        tables = [Weights(("label", "feature"), labels, _names(nodes.shape[1]), nodes)]
        if edges.shape[2] == 1:
            is_symmetric = not self.model.settings_["directed"]
            pairs = Weights(("label", "neighbour"), labels, labels, edges[..., 0], is_symmetric)
            return [*tables, pairs]
        partners = [f"{label}, {name}" for label in labels for name in _names(edges.shape[2])]
        headings = "label", "neighbour, edge feature"
        return [*tables, Weights(headings, labels, partners, edges.reshape(len(labels), -1))]

    def _own_facts(self) -> dict[str, object]:
        return {
            "labels": len(self.model.classes_),
            "node_features": self.model.coef_.shape[1] - 1,
            "edge_features": self.model.edge_coef_.shape[2] - 1,
        }


def _names(n_weights: int) -> list[str]:
    return [*(f"x{column}" for column in range(n_weights - 1)), "bias"]
