"""The transducer's features, hashed into a table of weights. Saved models depend on the hashes."""

import math
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, widened
from skstruct.compiled.lanes import LANES, prefetch
from skstruct.compiled.random import Hash, combine, scramble
from skstruct.estimators.transducer.templates import Templates
from skstruct.inference.transduction import History, Transduction
from skstruct.linear.gradient import Gradient
from skstruct.linear.hashing import Reader, Writer

_MULTIPLIER, _OTHER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


@compiled_methods
class Hashing(NamedTuple):
    """A feature's weight lies at its context's hash plus its label, so rivals share cache lines."""

    templates: Templates
    labels: Ints  # as `Graphones.labels`
    mask: Hash  # the number of weights, less 1

    def context(self, template: int, properties: Ints) -> Hash:
        digest = self.templates.salts[template]
        for term in range(self.templates.bounds[template], self.templates.bounds[template + 1]):
            digest = (digest + np.uint32(properties[self.templates.columns[term]])) * _MULTIPLIER
        return scramble(digest)

    def with_history(self, template: int, context: Hash, history: History) -> Hash:
        recent = np.uint64(history[0] & self.templates.masks[template, 0])
        vowels = np.uint64(history[1] & self.templates.masks[template, 1])
        return scramble(context + recent * _MULTIPLIER + vowels * _OTHER)

    def cell(self, template: int, digest: Hash, graphone: int) -> Hash:
        label = self.labels[self.templates.scored[template], np.uint64(graphone)]
        return (digest + label) & self.mask


@compiled_methods
class TransducerScores(NamedTuple):
    """The `HistoryScores` of one input."""

    unary: Floats
    contexts: Ints  # (position, template)
    digests: Ints  # (template,): with the history that was last turned to
    hashing: Hashing
    weights: Floats

    def turn_to(self, position: int, history: History) -> None:
        for template in range(self.hashing.templates.n_unary, len(self.digests)):
            context = self.contexts[position, np.uint64(template)]
            self.digests[template] = self.hashing.with_history(template, context, history)

    def after_history(self, graphone: int) -> float:
        score, reader = 0.0, Reader(self.weights)
        for template in range(self.hashing.templates.n_unary, len(self.digests)):
            score += reader.take(self.hashing.cell(template, self.digests[template], graphone))
        return score


class _Memory(NamedTuple):
    unary: Floats
    contexts: Ints
    digests: Ints


@compiled_methods
class TransducerFeatures(NamedTuple):
    hashing: Hashing
    symbols: Ints  # (place,)
    properties: Ints  # (place, property)
    choices: Ints  # these two are as in `Transduction`
    bounds: Ints

    def weights_shape(self) -> tuple[int, int]:
        return (int(self.hashing.mask) + 1) // LANES, LANES

    def typical_norm(self) -> float:
        return math.sqrt(len(self.hashing.templates.salts))

    def new_memory(self, space: Transduction) -> _Memory:
        longest, count = len(space.prefixes.links), len(self.hashing.templates.salts)
        unary = np.zeros((longest, self.choices[:, 1].max(initial=0)))
        return _Memory(unary, np.zeros((longest, count), np.uint64), np.zeros(count, np.uint64))

    def score_shared(self, weights: Floats, memory: _Memory) -> None:
        pass

    def score_example(self, example: int, weights: Floats, memory: _Memory) -> TransducerScores:
        hashing, reader, start = self.hashing, Reader(weights), self.bounds[example]
        for position in range(self.bounds[example + 1] - start):
            first = widened(self.choices[start + position, 0])
            for template in range(len(memory.digests)):
                context = hashing.context(template, self.properties[start + position])
                memory.contexts[position, template] = context
                if template < hashing.templates.n_unary:
                    prefetch(weights, widened(hashing.cell(template, context, first)) // LANES)
        for position in range(self.bounds[example + 1] - start):
            first = widened(self.choices[start + position, 0])
            for choice in range(self.choices[start + position, 1]):
                score = 0.0
                for template in range(hashing.templates.n_unary):
                    context = memory.contexts[position, template]
                    score += reader.take(hashing.cell(template, context, first + choice))
                memory.unary[position, choice] = score
        return TransducerScores(memory.unary, memory.contexts, memory.digests, hashing, weights)

    def add_unary(
        self, example: int, position: int, graphone: int, amount: float, gradient: Gradient
    ) -> None:
        own, writer = self.properties[self.bounds[example] + position], Writer(gradient, amount)
        for template in range(self.hashing.templates.n_unary):
            writer.take(self.hashing.cell(template, self.hashing.context(template, own), graphone))

    def add_part(
        self,
        example: int,
        position: int,
        nodes: tuple[int, int, int, int],
        amount: float,
        gradient: Gradient,
    ) -> None:
        hashing, (graphone, recent, vowels, _) = self.hashing, nodes
        own, writer = self.properties[self.bounds[example] + position], Writer(gradient, amount)
        for template in range(hashing.templates.n_unary, len(hashing.templates.salts)):
            context = hashing.context(template, own)
            digest = hashing.with_history(template, context, (recent, vowels))
            writer.take(hashing.cell(template, digest, graphone))

    def fingerprint(self, example: int) -> Hash:
        digest = np.uint64(0)
        for place in range(self.bounds[example], self.bounds[example + 1]):
            digest = combine(digest, self.symbols[place])
        return digest
