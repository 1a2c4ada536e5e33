"""A tagger as a user would write it. One `x` has a list of named features for each word."""

from skstruct.structures import CompiledStructure, Table


class Chain(CompiledStructure):
    def __init__(self, n_tags):
        self.n_tags = n_tags

    def read(self, x):
        return {"tag": Table(x, labels=self.n_tags), "step": Table(labels=[self.n_tags] * 2)}

    def draw(self, y, shape, rng):
        for i in range(len(y)):
            y[i] = rng.integers(self.n_tags)

    def parts(self, y, parts):
        for i in range(len(y)):
            parts.tag.add(i, y[i])
            if i > 0:
                parts.step.add(y[i - 1], y[i])

    def parts_at(self, y, place, parts):
        parts.tag.add(place, y[place])
        for i in range(max(place, 1), min(place + 2, len(y))):
            parts.step.add(y[i - 1], y[i])

    def moves(self, y, place, moves):
        for tag in range(self.n_tags):
            moves.add(place, tag)

    def distortion(self, y_true, y):
        return (y_true != y).mean()
