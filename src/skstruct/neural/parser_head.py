"""A parser's network over the encoder: factors of parts, relations, tags and features."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from skstruct.inference.tree.factors import ARC_RANK, DISTANCES, PART_RANK, ROLE_COLUMNS
from skstruct.neural.heads import Head, padded, zeroed

_RELATION_RANK = 192
_SIDE_WEIGHTS = 2.0, 1.0, 1.0, 1.0
_ROLE_SCALE = 0.3  # so that products of random factors start small beside the scores of arcs


class ParserHead(Head):
    """Each sentence gains an item for its root, before its words."""

    n_extra_items = 1

    def __init__(self, n_relations: int, n_tags: int, n_features: int, **sizes: int) -> None:
        super().__init__(**sizes)
        width = sizes["width"]
        self.root = nn.Parameter(torch.zeros(width))
        self.as_dependent, self.as_head = (nn.Linear(width, _RELATION_RANK) for _ in range(2))
        self.relation = zeroed(nn.Linear(2 * _RELATION_RANK, n_relations))
        self.tag, self.features = (zeroed(nn.Linear(width, n)) for n in (n_tags, n_features))

    def _output_layer(self, width: int, n_outputs: int) -> nn.Module:
        return FactorLayer(width, n_outputs)

    def _with_extra_items(self, states: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        sentences = states.split(lengths.tolist())
        rows = [part for words in sentences for part in (self.root[None], words)]
        return torch.cat(rows), lengths + 1

    def score_relations(self, dependents: Tensor, heads: Tensor) -> Tensor:
        """(word, relation), from the states of words and of their heads."""
        own, above = self.as_dependent(dependents), self.as_head(heads)
        both = torch.cat([functional.gelu(own + above), own * above], 1)
        scores: Tensor = self.relation(self.drop(both))
        return scores

    def best_relations(self, dependents: Tensor, heads: Tensor) -> Tensor:
        return self.score_relations(dependents, heads).argmax(1)

    def best_tags(self, states: Tensor) -> Tensor:
        """(item, 2): the tag and the features."""
        return torch.stack([self.tag(states).argmax(1), self.features(states).argmax(1)], 1)

    def side_losses(
        self, states: Tensor, outputs: Tensor, lengths: Tensor, targets: Tensor
    ) -> Tensor:
        """Cross-entropies, for `targets` of (item, 4): head, relation, tag and features, or -1.

        That of each word's head teaches the scores of arcs to rank the heads worth a search.
        """
        heads, relations, tags, features = targets.T
        sizes = lengths + 1
        starts = (sizes.cumsum(0) - sizes).repeat_interleave(sizes)
        above = states[starts + heads.clamp(min=0)]
        pairs = [
            (_arc_scores(outputs, sizes), heads),
            (self.score_relations(states, above), relations),
            (self.tag(states), tags),
            (self.features(states), features),
        ]
        losses = [
            functional.cross_entropy(*pair, ignore_index=-1, reduction="none") for pair in pairs
        ]
        return states.new_tensor(_SIDE_WEIGHTS) @ torch.stack(losses)


class FactorLayer(nn.Module):
    """The columns that `inference.tree.factors` describes. Arcs are scored by a biaffine form."""

    def __init__(self, width: int, n_outputs: int) -> None:
        super().__init__()
        self.dependent, self.head = nn.Linear(width, ARC_RANK), nn.Linear(width, ARC_RANK)
        self.form = zeroed(nn.Linear(ARC_RANK, ARC_RANK))
        self.distances = zeroed(nn.Linear(ARC_RANK, 2 * len(DISTANCES)))
        n_roles = (n_outputs - ROLE_COLUMNS) // PART_RANK
        self.roles = nn.ModuleList([nn.Linear(width, n_roles * PART_RANK)] if n_roles else [])

    def forward(self, states: Tensor) -> Tensor:
        dependent, head = (functional.gelu(own(states)) for own in (self.dependent, self.head))
        roles = [_ROLE_SCALE * layer(states) for layer in self.roles]
        return torch.cat([dependent, self.form(head), self.distances(dependent), *roles], 1)


def _arc_scores(factors: Tensor, sizes: Tensor) -> Tensor:
    """(item, head), as the compiled code scores arcs."""
    table, is_item = padded(factors[:, :ROLE_COLUMNS], sizes)
    dependent, head, distances = table.split([ARC_RANK, ARC_RANK, 2 * len(DISTANCES)], 2)
    places = torch.arange(table.shape[1], device=table.device)
    offsets = places - places[:, None]
    steps = torch.bucketize(offsets.abs(), table.new_tensor(DISTANCES), right=True) - 1
    columns = (2 * steps.clamp(min=0) + (offsets > 0)).expand(len(table), -1, -1)
    scores: Tensor = dependent @ head.transpose(1, 2) + distances.gather(2, columns)
    return scores.masked_fill(~is_item[:, None] | (offsets == 0), -torch.inf)[is_item]
