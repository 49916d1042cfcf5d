"""The kernels that find each vertex's cell of a contingency table.

A cell is a pair of codes, which is looked up in a hash table with linear probing. Time and memory are therefore
linear in the vertices, whatever the number of labels, and a speckled map is as fast as a smooth one.
"""

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare.core.grouping import sort_by_key

UNLABELED = -1
"""The code of a vertex that lies inside the mask and in no parcel."""
OUTSIDE_MASK = -2
"""The code of a vertex outside the mask. It is left out of the other map of the pair too."""

_EMPTY = -1
_CODE_BITS = 32
# Fibonacci hashing: 2⁶⁴ over the golden ratio.
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
# A sparse table makes collisions, and so mispredicted branches, rare.
_SLOTS_PER_CELL = 32


def allocate_slots(vertex_count: int, label_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return an empty hash table's keys and values, and a buffer for the slots in use."""
    max_cell_count = min(vertex_count, (label_count - OUTSIDE_MASK) ** 2)
    slot_count = 1 << int(min(_SLOTS_PER_CELL * max_cell_count, 2 * vertex_count)).bit_length()
    return np.full(slot_count, _EMPTY), np.empty(slot_count), np.empty(max_cell_count, np.int64)


@compile_kernel
def _encode_key(row: int, column: int) -> int:
    return (row - OUTSIDE_MASK) << _CODE_BITS | (column - OUTSIDE_MASK)


@compile_kernel
def _decode_key(key: int) -> tuple[int, int]:
    return (key >> _CODE_BITS) + OUTSIDE_MASK, (key & ((1 << _CODE_BITS) - 1)) + OUTSIDE_MASK


@compile_kernel
def _find_slot(keys: np.ndarray, key: int) -> np.uint64:
    """Return the slot that holds ``key``, or else the empty one where it belongs."""
    mask = np.uint64(len(keys) - 1)
    slot = (np.uint64(key) * _HASH_FACTOR >> np.uint64(_CODE_BITS)) & mask
    while keys[slot] != key and keys[slot] != _EMPTY:
        slot = (slot + np.uint64(1)) & mask
    return slot


@compile_kernel
def count_cells(
    maps: np.ndarray,
    pairs: np.ndarray,
    start: int,
    weights: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    used_slots: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    shared: np.ndarray,
    sizes: np.ndarray,
    unscored_sizes: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Fill the arrays of `build_contingency` from the vertices that ``weights`` covers, from ``start`` on.

    Each table's cells are listed by row, and within a row by their first vertex.
    """
    rows, order = np.empty(len(used_slots), np.int32), np.empty(len(used_slots), np.int32)
    row_starts = np.empty(sizes.shape[2] + 2, np.int32)
    for pair in range(len(pairs)):
        a, b = maps[pairs[pair, 0]][start:], maps[pairs[pair, 1]][start:]
        used_count = 0
        for vertex in range(len(weights)):
            key = _encode_key(a[vertex], b[vertex])
            slot = _find_slot(keys, key)
            if keys[slot] != key:
                keys[slot], values[slot], used_slots[used_count] = key, 0.0, slot
                used_count += 1
            values[slot] += weights[vertex]
        scored_count, squares = 0, 0.0
        for vertex in range(len(weights)):
            is_scored = (a[vertex] | b[vertex]) >= 0
            scored_count, squares = scored_count + is_scored, squares + is_scored * weights[vertex] ** 2
        totals[0, pair], totals[1, pair] = scored_count, squares

        for i in range(used_count):
            row, column = _decode_key(keys[used_slots[i]])
            rows[i] = row if column >= 0 else UNLABELED
            if row >= 0 and column == UNLABELED:
                unscored_sizes[0, pair, row] = values[used_slots[i]]
            elif row == UNLABELED and column >= 0:
                unscored_sizes[1, pair, column] = values[used_slots[i]]
        sort_by_key(rows[:used_count], row_starts, order)
        starts[pair + 1] = starts[pair] + row_starts[sizes.shape[2]]
        for cell in range(starts[pair], starts[pair + 1]):
            used_slot = used_slots[order[cell - starts[pair]]]
            row, column = _decode_key(keys[used_slot])
            cells[0, cell], cells[1, cell], shared[cell] = row, column, values[used_slot]
            sizes[0, pair, row] += shared[cell]
            sizes[1, pair, column] += shared[cell]
        for i in range(used_count):
            keys[used_slots[i]] = _EMPTY


@compile_kernel
def add_cell_values(
    maps: np.ndarray,
    pairs: np.ndarray,
    start: int,
    starts: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    cell_values: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    used_slots: np.ndarray,
    sums: np.ndarray,
    term_counts: np.ndarray,
) -> None:
    """For each pair, add the value of each scored vertex's cell to ``sums``, and 1 to ``term_counts``."""
    for pair in range(len(pairs)):
        a, b = maps[pairs[pair, 0]][start:], maps[pairs[pair, 1]][start:]
        for cell in range(starts[pair], starts[pair + 1]):
            key = _encode_key(rows[cell], columns[cell])
            slot = _find_slot(keys, key)
            keys[slot], values[slot], used_slots[cell - starts[pair]] = key, cell_values[cell], slot
        for vertex in range(len(sums)):
            if (a[vertex] | b[vertex]) >= 0:
                sums[vertex] += values[_find_slot(keys, _encode_key(a[vertex], b[vertex]))]
                term_counts[vertex] += 1
        for i in range(starts[pair + 1] - starts[pair]):
            keys[used_slots[i]] = _EMPTY
