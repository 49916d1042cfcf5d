"""The contingency table: how much of each parcel of ``a`` lies in each parcel of ``b``.

Chance levels and cohorts need thousands of tables, so a `Contingency` holds a stack of them, and each of its
quantities has one value for each table.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from surfcompare.indices.cells import add_cell_values, allocate_slots, count_cells


class LabelPairs(NamedTuple):
    """Pairs of label maps to score.

    Attributes
    ----------
    maps
        ``(maps, vertices)`` int32 labels, or `UNLABELED` or `OUTSIDE_MASK`.
    pairs
        ``(pairs, 2)``: which map is ``a``, and which is ``b``.
    n_labels
        Greater than any label.
    """

    maps: np.ndarray
    pairs: np.ndarray
    n_labels: int

    @classmethod
    def from_arrays(cls, a: np.ndarray, b: np.ndarray) -> LabelPairs:
        """Create a single pair."""
        maps = np.array([a, b], np.int32)
        return cls(maps, np.array([[0, 1]]), max(int(maps.max()), 0) + 1)


@dataclass(frozen=True, eq=False)
class Contingency:
    """Tables over the vertices that both maps label. A size is a vertex count, or a sum of weights.

    Attributes
    ----------
    starts
        Table t's cells are those from ``starts[t]`` to ``starts[t + 1]``. Empty cells are not listed.
    rows
        Each cell's parcel of ``a``.
    columns
        Each cell's parcel of ``b``.
    shared
        Each cell's size.
    sizes_a
        ``(tables, labels)``: the size of each parcel of ``a``, on the scored vertices.
    sizes_b
        The same for ``b``.
    whole_sizes_a, whole_sizes_b
        The sizes with the vertices that the other map leaves unlabeled inside the mask.
    n_scored
        How many vertices each table counts.
    squares
        The sum of their squared weights.
    same_labels
        Whether partners are the parcels of equal label, rather than the best matching.
    """

    starts: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    shared: np.ndarray
    sizes_a: np.ndarray
    sizes_b: np.ndarray
    whole_sizes_a: np.ndarray
    whole_sizes_b: np.ndarray
    n_scored: np.ndarray
    squares: np.ndarray
    same_labels: bool = False

    def __len__(self) -> int:
        return len(self.n_scored)

    def swap_inputs(self) -> Contingency:
        """Return the tables of ``b`` against ``a``."""
        return replace(
            self,
            rows=self.columns,
            columns=self.rows,
            sizes_a=self.sizes_b,
            sizes_b=self.sizes_a,
            whole_sizes_a=self.whole_sizes_b,
            whole_sizes_b=self.whole_sizes_a,
        )

    @cached_property
    def table_of_cell(self) -> np.ndarray:
        return np.arange(len(self)).repeat(self.n_cells)

    @cached_property
    def cell_dice(self) -> np.ndarray:
        """The Dice coefficient of each cell's two whole parcels."""
        sizes_a = self.whole_sizes_a[self.table_of_cell, self.rows]
        sizes_b = self.whole_sizes_b[self.table_of_cell, self.columns]
        return 2 * self.shared / (sizes_a + sizes_b)

    @cached_property
    def size(self) -> np.ndarray:
        return self.sizes_a.sum(axis=1)

    @cached_property
    def n_cells(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]

    @cached_property
    def n_parcels_a(self) -> np.ndarray:
        return (self.sizes_a > 0).sum(axis=1)

    @cached_property
    def n_parcels_b(self) -> np.ndarray:
        return (self.sizes_b > 0).sum(axis=1)

    @cached_property
    def identical(self) -> np.ndarray:
        """Whether the two partitions are the same, whatever their labels."""
        return (self.n_cells == self.n_parcels_a) & (self.n_cells == self.n_parcels_b)

    # Counts of pairs stay exact in float64 up to 90 million vertices.
    @cached_property
    def pairs(self) -> np.ndarray:
        """All pairs of scored vertices."""
        return self._count_pairs(self.size**2, 1)

    @cached_property
    def pairs_a(self) -> np.ndarray:
        """Pairs in one parcel of ``a``."""
        return self._count_pairs((self.sizes_a**2).sum(axis=1), self.n_parcels_a)

    @cached_property
    def pairs_b(self) -> np.ndarray:
        """Pairs in one parcel of ``b``."""
        return self._count_pairs((self.sizes_b**2).sum(axis=1), self.n_parcels_b)

    @cached_property
    def pairs_both(self) -> np.ndarray:
        """Pairs in one parcel of ``a`` and in one of ``b``."""
        return self._count_pairs(self._sum_cells(self.shared**2), self.n_cells)

    @cached_property
    def entropy_a(self) -> np.ndarray:
        return self._compute_entropy(_compute_x_log_x(self.sizes_a).sum(axis=1), self.n_parcels_a)

    @cached_property
    def entropy_b(self) -> np.ndarray:
        return self._compute_entropy(_compute_x_log_x(self.sizes_b).sum(axis=1), self.n_parcels_b)

    @cached_property
    def joint_entropy(self) -> np.ndarray:
        return self._compute_entropy(self._sum_cells(self.shared * np.log(self.shared)), self.n_cells)

    @cached_property
    def mutual_info(self) -> np.ndarray:
        information = np.maximum(self.entropy_a + self.entropy_b - self.joint_entropy, 0)
        return np.minimum(information, np.minimum(self.entropy_a, self.entropy_b))

    def _count_pairs(self, squared_sizes: np.ndarray, set_counts: np.ndarray | int) -> np.ndarray:
        return np.where(set_counts < self.n_scored, (squared_sizes - self.squares) / 2, 0)

    def _compute_entropy(self, x_log_x: np.ndarray, set_counts: np.ndarray) -> np.ndarray:
        size = np.where(set_counts > 1, self.size, 1)
        return np.where(set_counts > 1, np.log(size) - x_log_x / size, 0)

    def _sum_cells(self, values: np.ndarray) -> np.ndarray:
        sums, is_nonempty = np.zeros(len(self)), self.n_cells > 0
        sums[is_nonempty] = np.add.reduceat(values, self.starts[:-1][is_nonempty])
        return sums


def _compute_x_log_x(sizes: np.ndarray) -> np.ndarray:
    return sizes * np.log(np.where(sizes > 0, sizes, 1))


def build_contingency(
    labels: LabelPairs,
    weights: np.ndarray | None = None,
    span: slice = slice(None),
    same_labels: bool = False,
) -> Contingency:
    """Count the table of each pair over a span of the vertices. Weights must be positive."""
    maps, pairs, n_labels = labels
    start, stop, _ = span.indices(maps.shape[1])
    weights = np.ones(stop - start) if weights is None else np.array(weights[span], np.float64)
    capacity = len(pairs) * min(stop - start, n_labels**2)
    starts, cells = np.zeros(len(pairs) + 1, np.int64), np.empty((2, capacity), np.int32)
    shared, totals = np.empty(capacity), np.zeros((2, len(pairs)))
    sizes, unscored_sizes = np.zeros((2, 2, len(pairs), n_labels))
    count_cells(
        maps, np.array(pairs, np.int64, order="C"), start, weights, *allocate_slots(stop - start, n_labels),
        starts, cells, shared, sizes, unscored_sizes, totals,
    )  # fmt: skip
    return Contingency(
        starts=starts,
        rows=cells[0, : starts[-1]],
        columns=cells[1, : starts[-1]],
        shared=shared[: starts[-1]],
        sizes_a=sizes[0],
        sizes_b=sizes[1],
        whole_sizes_a=sizes[0] + unscored_sizes[0],
        whole_sizes_b=sizes[1] + unscored_sizes[1],
        n_scored=totals[0].astype(np.int64),
        squares=totals[1],
        same_labels=same_labels,
    )


def encode_labels(labels_a: ArrayLike, labels_b: ArrayLike) -> LabelPairs:
    """Encode two plain arrays as one pair. Every value is a label, as in scikit-learn."""
    a, b = _encode_array(labels_a, "labels_a"), _encode_array(labels_b, "labels_b")
    if len(a) != len(b):
        raise ValueError(
            f"labels_a has {len(a):,} values, but labels_b has {len(b):,}. They must have the same length."
        )
    return LabelPairs.from_arrays(a, b)


def _encode_array(labels: ArrayLike, name: str) -> np.ndarray:
    values = np.asarray(labels)
    if values.ndim != 1 or not len(values):
        raise ValueError(
            f"{name} must be a list with one label for each vertex, but has shape {values.shape}."
        )
    if np.ma.is_masked(labels) or (values != values).any():
        raise ValueError(
            f"{name} has missing values. Leave those vertices out, or use compare(), which does."
        )
    if values.dtype.kind in "iu" and values.min() >= -1 and values.max() <= len(values):
        return values.astype(np.int32) + 1
    if values.dtype.kind == "f" and (values != np.round(values)).any():
        raise ValueError(
            f"{name} has fractional values, so it is not a parcellation. Pass integers or names."
        )
    if values.dtype.kind in "OUS":
        codes: dict[object, int] = {}
        return np.array([codes.setdefault(value, len(codes)) for value in values.tolist()])
    return np.searchsorted(np.unique(values), values)


def sum_cell_values_by_vertex(
    table: Contingency, labels: LabelPairs, span: slice, cell_values: np.ndarray
) -> np.ndarray:
    """Return ``(2, vertices)``: the sum over the pairs of a vertex's cell value, and the number of terms."""
    start, stop, _ = span.indices(labels.maps.shape[1])
    out = np.zeros((2, stop - start))
    add_cell_values(
        labels.maps, np.array(labels.pairs, np.int64, order="C"), start,
        table.starts, table.rows, table.columns, np.array(cell_values, np.float64),
        *allocate_slots(stop - start, labels.n_labels), *out,
    )  # fmt: skip
    return out
