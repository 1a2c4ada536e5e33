"""The base class of the structures that users choose from."""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.inference.given import Scored, scored
from skstruct.inference.shapes import LABELS, Axes, Shapes
from skstruct.inference.space import Space
from skstruct.inference.tables import NO_PART, Tables
from skstruct.inference.targets import Masks
from skstruct.validation.partial import is_mask, read_entries


@dataclasses.dataclass(repr=False, eq=False)
class BuiltIn:
    """Ties a space to the tables and outputs that users see.

    A subclass is a dataclass of its options, with `_axes`, `_space` and `_encode`. `given` and
    `StructuredModel` need nothing else. The other private members suit outputs that choose
    elements, where any two elements make a pair.
    """

    _axes: ClassVar[Axes]  # of the unary table, whose entries fill `Scores.unary` in order
    _names: ClassVar[tuple[str, str]] = "scores", "pairs"  # of the two tables, in messages
    _part_name: ClassVar[str] = "part"
    _is_confident_by_part: ClassVar[bool] = False  # whether `parts_of` fills the unary table

    def given(
        self, scores: Any, pairs: Any = None, *, lengths: Any = None, n_jobs: int | None = None
    ) -> Scored:
        """The structure under a batch of scores, as arrays or tensors that are padded on the right.

        scores
            (batch, *elements): the score of choosing each element. -inf forbids it.
        pairs
            (batch, *elements, *elements). Choosing a and b adds `pairs[a, b] + pairs[b, a]`.
        lengths
            (batch,): how much of the padded axes each example uses. By default, all.
        n_jobs
            Threads, or -1 for every core. Results do not depend on it.
        """
        return scored(self, dict(zip(self._names, (scores, pairs), strict=True)), lengths, n_jobs)

    def _space(self, shapes: Shapes) -> Space:
        """Check the options, and make the space of a batch."""
        raise NotImplementedError

    def _under(self, space: Any, tables: Tables) -> Any:
        """The space for given scores, if what it can do exactly depends on them."""
        return space

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        """Check that `y` is an output for a unary table of this shape, and make it a vector."""
        raise NotImplementedError

    def _values(self, shape: tuple[int, ...]) -> range:
        """What an entry of `y` may be, if `y` is its own vector. Then `y` may be partial."""
        return range(0)

    def _read(self, y: Any, shape: tuple[int, ...], size: int, name: str) -> Any:
        """`_encode`, or for a partial output, a vector of objects that are its entries."""
        if values := self._values(shape):
            if self._axes[1:] == (LABELS,) and is_mask(y, shape):
                y = [set(np.flatnonzero(row).tolist()) for row in y]
            own_shape = self._decode(np.zeros(size, np.int32)).shape
            if (entries := read_entries(y, own_shape, values, name)) is not None:
                return entries
        return self._encode(y, shape, name)

    def _latent(self, truths: Ints, sizes: Ints) -> Masks | None:
        """If several vectors decode alike, masks that allow those of these truths, end to end."""
        return None

    def _encode_all(self, y: Ints, shapes: Shapes) -> Ints | None:
        """A quicker `_encode` of a padded array of integers; or `None`, to check each output."""
        return None

    def _decode(self, y: Ints) -> Ints:
        return y.astype(int)

    def _vector(self, y: Ints, shape: tuple[int, ...]) -> Ints:
        """The reverse of `_decode`."""
        return y.ravel()

    def _by_entry(self, y: Ints, values: Floats) -> Floats:
        """From a number for each place of the vector `y` to one for each entry that users see."""
        return values.reshape(self._decode(y).shape)

    def _output_shapes(self, shapes: Shapes) -> Ints:
        """(example, axis): the shape of each output. An example that has none is refused."""
        return shapes.of(self._axes[:1])

    def _unflattened(self, n_entries: int) -> tuple[int, ...]:
        """The shape of a unary table of about this many entries, if that can be told."""
        n_axes = len(self._axes) if len(set(self._axes)) == 1 else 1
        return (round(n_entries ** (1 / n_axes)),) * n_axes

    def _pair_forms(self) -> list[Axes]:
        """The axes that the table of pairs may have."""
        return [self._axes * 2]

    def _forms_of(self, name: str) -> list[Axes]:
        """The same, for a structure whose `given` takes several such tables."""
        return self._pair_forms()

    def _are_pairs_in_order(self, shapes: Shapes) -> bool:
        """Whether their entries fill `Scores.pair` in order, so that `given` needs no cells."""
        return False

    def _pair_cells(self, space: Any, shapes: Shapes, examples: Ints, entries: Ints) -> Ints:
        """`Layout.pair_cells`, for entries that are given by example and by flat index."""
        first, second = np.divmod(entries, shapes.of(self._axes).prod(axis=1)[examples])
        low, high = np.minimum(first, second), np.maximum(first, second)
        return np.column_stack([np.where(low == high, NO_PART, low), high, high, low])

    # These two let scikit-learn clone a structure, and search over `structure__option`.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name in sorted(params.keys() - self.get_params().keys()):
            raise ValueError(f"{type(self).__name__} has no option {name!r}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        usual = {field.name: repr(field.default) for field in dataclasses.fields(self)}
        given = sorted((name, repr(value)) for name, value in self.get_params().items())
        changed = (f"{name}={value}" for name, value in given if value != usual[name])
        return f"{type(self).__name__}({', '.join(changed)})"
