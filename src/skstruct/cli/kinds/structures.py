"""Models of any structure. They are made and run in Python, but can be inspected."""

from skstruct.cli.kinds.base import Kind, Weights


class Structures(Kind):
    def weights(self) -> list[Weights]:
        parts = {"element": self.model.coef_, "pair": self.model.pair_coef_}
        return [
            Weights(("part", "feature"), [part], [f"x{i}" for i in range(len(row))], row[None])
            for part, row in parts.items()
        ]

    def _own_facts(self) -> dict[str, object]:
        return {
            "structure": self.model.structure,
            "features": len(self.model.coef_),
            "pair_features": len(self.model.pair_coef_),
        }
