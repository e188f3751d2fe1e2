"""Made-up rows while they are being drawn, and the forms in which a model may accept them."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from firkin._proof.rows import Rows

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

# Of a table wider than this, there are fewer rows.
_USUAL_WIDTH = 128
# Of a wider table, most columns are left at zero, which takes no room.
_MOST_COLUMNS = 2048


class Dice:
    """The same draws in any process: numpy has frozen the streams of RandomState."""

    def __init__(self, width: int, most: int) -> None:
        self.rows = min(most, max(2, most * _USUAL_WIDTH // max(width, 1)))
        self.random = np.random.RandomState(0)

    def between(self, low: Any, high: Any) -> Array:
        """A column for each pair of bounds."""
        low, high = np.broadcast_arrays(np.ravel(low).astype(float), np.ravel(high).astype(float))
        return np.asarray(low + (high - low) * self.random.random_sample((self.rows, len(low))))

    def around(self, center: Any, spread: Any) -> Array:
        center = np.ravel(center).astype(float)
        spread = np.where(np.ravel(spread) > 0, np.ravel(spread), np.abs(center) / 4 + 0.5)
        return self.between(center - spread, center + spread)

    def pick(self, choices: Any) -> Array:
        """One column, in which no choice is repeated until each has had its turn."""
        turns = np.resize(self.random.permutation(min(len(choices), 1 << 16)), self.rows)
        return np.asarray(np.asarray(choices)[turns])

    def near_cuts(self, features: Array, cuts: Array, width: int) -> Array:
        """Values on either side of the thresholds at which trees split their features."""
        usable = (features >= 0) & (np.abs(cuts) < 1e30)
        features, cuts = features[usable].astype(np.intp), cuts[usable]
        if not len(cuts):
            return np.full((self.rows, width), np.nan)
        cuts = cuts[np.argsort(features, kind="stable")]
        counts = np.bincount(features, minlength=width)
        starts = np.cumsum(counts) - counts
        one, other = (
            cuts[np.minimum(self.between(starts, starts + counts).astype(int), len(cuts) - 1)]
            for _ in range(2)
        )
        step = np.where(one != other, np.abs(one - other), np.abs(one) / 2 + 1e-3) / 2
        return np.where(counts > 0, one + step * self.between(-np.ones(width), 1), np.nan)


class Table:
    """What is known so far of each column of a model's input."""

    def __init__(self, dice: Dice, width: int) -> None:
        self.dice = dice
        self.width = width
        self.numbers = np.full((dice.rows, width), np.nan)
        """NaN where nothing is known."""
        self.exact: dict[int, Array] = {}
        """Columns of categories or text, which are used as they are."""
        self.holes: dict[int, object] = {}
        """Columns that may lack a value, and what marks that."""
        self.by_name = False
        """Whether the model picks its columns by their names."""

    def offer(self, numbers: Array, columns: Any = slice(None)) -> None:
        """Takes `numbers` for those of `columns` that are still unknown."""
        known = self.numbers[:, columns]
        if numbers.shape == known.shape:
            self.numbers[:, columns] = np.where(np.isfinite(known), known, numbers)

    def merge(self, part: "Table", columns: Sequence[int]) -> None:
        self.offer(part.numbers, columns)
        self.exact = {columns[i]: each for i, each in part.exact.items()} | self.exact
        self.holes = {columns[i]: each for i, each in part.holes.items()} | self.holes

    def candidates(self, names: Sequence[str] | None) -> Iterator[Rows]:
        """The likeliest rows first, and then some for models that take only certain numbers."""
        numbers = self._completed()
        counts = np.where(numbers != 0, self.dice.random.randint(2, size=numbers.shape), 0.0)
        forms = [None] if names is None else [names, None] if self.by_name else [None, names]
        for values in (numbers, np.abs(numbers), numbers.astype(np.float32), counts):
            for form in forms:
                yield self._rows(values, form)
            self.holes = {}

    def _completed(self) -> Array:
        self.offer(self.dice.between(np.full(self.width, 0.1), 2))
        # A coarse binary grid leaves most bytes of each number zero.
        span = np.maximum(np.ptp(self.numbers, axis=0), np.abs(self.numbers[0]) * 1e-6 + 1e-30)
        step = np.ldexp(1.0, np.frexp(span)[1] - 8)
        numbers: Array = np.round(self.numbers / step) * step
        if self.width > _MOST_COLUMNS:
            numbers[self.dice.random.random_sample(numbers.shape) > 512 / self.width] = 0
        return numbers

    def _rows(self, numbers: Array, names: Sequence[str] | None) -> Rows:
        kinds = {column.dtype.kind for column in self.exact.values()}
        plain = kinds <= set("biuf") and all(
            isinstance(x, int | float) for x in self.holes.values()
        )
        cells = numbers.astype(numbers.dtype if plain else object)
        for position, column in self.exact.items():
            cells[:, position] = column
        # The last row has a hole in every other column that may have one.
        holes = dict(sorted(self.holes.items())[:64:2])
        for position, marker in holes.items():
            cells[-1, position] = marker
        if names is None:
            return Rows("value", cells)

        def column_at(position: int) -> Array:
            if position in holes:
                return cells[:, position].copy()
            return self.exact.get(position, numbers[:, position].copy())

        return Rows("frame", {str(name): column_at(i) for i, name in enumerate(names)})
