import numpy as np
import pytest

from surfcompare.indices.cells import OUTSIDE_MASK, UNLABELED
from surfcompare.indices.contingency import LabelPairs, build_contingency, sum_cell_values_by_vertex

VERTEX_COUNT = 900
PAIRS = np.array([[0, 1], [3, 0], [2, 2], [1, 3], [1, 0]])
# With 2,000 labels nearly every vertex has its own cell, so that keys collide in the hash table.
LABEL_COUNTS = pytest.mark.parametrize("label_count", [1, 3, 40, 2000])


def make_inputs(label_count):
    rng = np.random.default_rng(label_count)
    maps = rng.integers(OUTSIDE_MASK, label_count, (4, VERTEX_COUNT), dtype=np.int32)
    maps[3, :400] = UNLABELED
    return LabelPairs(maps, PAIRS, label_count), rng.uniform(0.5, 2, VERTEX_COUNT)


@LABEL_COUNTS
@pytest.mark.parametrize("span", [slice(0, 400), slice(400, None)])
def test_cells_match_a_dictionary_in_values_and_order(label_count, span):
    labels, weights = make_inputs(label_count)
    table = build_contingency(labels, weights, span)
    for index, (a, b) in enumerate(labels.maps[PAIRS][..., span]):
        sizes = {}
        for row, column, weight in zip(a, b, weights[span], strict=True):
            sizes[row, column] = sizes.get((row, column), 0) + weight
        expected = sorted((cell for cell in sizes if min(cell) >= 0), key=lambda cell: cell[0])
        cells = slice(*table.starts[index : index + 2])
        assert list(zip(table.rows[cells], table.columns[cells], strict=True)) == expected
        assert table.shared[cells] == pytest.approx([sizes[cell] for cell in expected])
        is_scored = (a >= 0) & (b >= 0)
        assert table.n_scored[index] == is_scored.sum()
        assert table.squares[index] == pytest.approx((weights[span][is_scored] ** 2).sum())
        for whole_sizes, codes, other_codes in [(table.whole_sizes_a, a, b), (table.whole_sizes_b, b, a)]:
            is_counted = (codes >= 0) & (other_codes != OUTSIDE_MASK)
            expected_sizes = np.bincount(codes[is_counted], weights[span][is_counted], label_count)
            np.testing.assert_allclose(whole_sizes[index], expected_sizes)


@LABEL_COUNTS
def test_vertex_sums_match_numpy(label_count):
    labels, weights = make_inputs(label_count)
    span, expected = slice(400, None), np.zeros((2, 500))
    for a, b in labels.maps[PAIRS][..., span]:
        shared = ((a[:, None] == a) & (b[:, None] == b)) @ weights[span]
        expected += np.array([shared, np.ones(500)]) * ((a >= 0) & (b >= 0))
    table = build_contingency(labels, weights, span)
    np.testing.assert_allclose(sum_cell_values_by_vertex(table, labels, span, table.shared), expected)
