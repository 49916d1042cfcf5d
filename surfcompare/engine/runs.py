"""Partitions as runs of consecutive nodes, so that a sum over a parcel costs one subtraction for each run.

In patch order a parcel is a few long runs. With running sums down each patch of a block of distances, the sum over
a run is the difference of two rows, for 64 sources at once.
"""

from typing import NamedTuple

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare._runtime.simd import LANE_COUNT, allocate_block, broadcast_scalar, load_row, store_row
from surfcompare.core.grouping import group_by_key, sort_by_key
from surfcompare.indices.spatial import Curve

# A run's code holds its patch, the lane of its first node and its length less one, from the high bits to the low.
_NODE_SHIFT = LANE_COUNT.bit_length() - 1
_PATCH_SHIFT = 2 * _NODE_SHIFT
_LANE_MASK = LANE_COUNT - 1
# The columns of `Runs.visits`. All but the first are indices into `Runs.codes`.
PARTITION, FIRST_RUN, FIRST_RUN_IN_PATCH, END_RUN = range(4)
# A strip of this many rows fits in the processor's cache.
_ROWS_PER_STRIP = 24 * LANE_COUNT


class Runs(NamedTuple):
    """A stack of partitions of one graph's nodes.

    Attributes
    ----------
    codes
        The code of each run, ordered by partition, parcel and node. No run spans two patches.
    visits
        One row for each parcel in each patch that it intersects, ordered by patch.
    patch_starts
        Patch k's visits are those from ``patch_starts[k]`` to ``patch_starts[k + 1]``.
    partition_count
        The number of partitions.
    """

    codes: np.ndarray
    visits: np.ndarray
    patch_starts: np.ndarray
    partition_count: int


def find_runs(partitions: list[tuple[np.ndarray, np.ndarray]], node_count: int) -> Runs:
    """Encode partitions, each given as two maps: a parcel is where both are constant and neither is negative."""
    scratch, new_visits = np.empty((5, node_count), np.int32), np.empty((node_count, 4), np.int32)
    codes, visits, offset = [], [], 0
    for index, (x, y) in enumerate(partitions):
        bins = np.empty(max(x.max(), y.max(), 0) + 3, np.int32)
        run_count, visit_count = _encode_partition(x, y, index, offset, scratch, bins, new_visits)
        codes.append(scratch[0, :run_count].copy())
        visits.append(new_visits[:visit_count].copy())
        offset += run_count
    all_codes, all_visits = np.concatenate(codes), np.concatenate(visits)
    patches = all_codes[all_visits[:, FIRST_RUN_IN_PATCH]] >> _PATCH_SHIFT
    patch_starts, order = group_by_key(patches, -(-node_count // LANE_COUNT))
    return Runs(all_codes, all_visits.take(order, axis=0), patch_starts, len(partitions))


@compile_kernel
def _encode_partition(
    x: np.ndarray,
    y: np.ndarray,
    partition: int,
    offset: int,
    scratch: np.ndarray,
    bins: np.ndarray,
    visits: np.ndarray,
) -> tuple[int, int]:
    codes, unsorted_codes, keys, by_y, by_x = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    run_count, heads = 0, by_x
    for base in range(0, len(x), LANE_COUNT):
        # List the runs' first nodes without a branch: runs are too short for one to be predicted.
        patch_end, head_count = min(base + LANE_COUNT, len(x)), 1
        heads[0] = base
        for v in range(np.uint64(base + 1), np.uint64(patch_end)):
            heads[np.uint64(head_count)] = v
            head_count += (x[v] != x[v - np.uint64(1)]) | (y[v] != y[v - np.uint64(1)])
        for i in range(head_count):
            head, end = heads[i], heads[i + 1] if i + 1 < head_count else patch_end
            unsorted_codes[run_count], keys[run_count] = head << _NODE_SHIFT | end - head - 1, y[head]
            run_count += (x[head] | y[head]) >= 0
    sort_by_key(keys[:run_count], bins, by_y)
    for i in range(run_count):
        keys[i] = x[unsorted_codes[by_y[i]] >> _NODE_SHIFT]
    sort_by_key(keys[:run_count], bins, by_x)
    for i in range(run_count):
        codes[i] = unsorted_codes[by_y[by_x[i]]]
    visit_count, begin = 0, 0
    while begin < run_count:
        head, end = codes[begin] >> _NODE_SHIFT, begin
        while end < run_count:
            node = codes[end] >> _NODE_SHIFT
            if x[node] != x[head] or y[node] != y[head]:
                break
            end += 1
        for i in range(begin, end):
            visit = visits[visit_count]
            visit[PARTITION], visit[FIRST_RUN] = partition, offset + begin
            visit[FIRST_RUN_IN_PATCH], visit[END_RUN] = offset + i, offset + end
            visit_count += (i == begin) | (codes[i] >> _PATCH_SHIFT != codes[i - 1] >> _PATCH_SHIFT)
        begin = end
    return run_count, visit_count


def allocate_running_sums(patch_count: int) -> np.ndarray:
    """Allocate a block for `fill_running_sums`."""
    return allocate_block(patch_count * (LANE_COUNT + 1))


def fill_running_sums(
    block: np.ndarray,
    rows: np.ndarray,
    curve: Curve,
    scale: float,
    weights: np.ndarray,
    running_sums: np.ndarray,
) -> None:
    """For each patch among ``rows`` of ``block``, store the curve's weighted sums over its first 0 to 64 nodes."""
    for first in range(0, len(rows), _ROWS_PER_STRIP):
        strip = slice(first, first + _ROWS_PER_STRIP)
        distances = block.take(rows[strip], axis=0)
        distances *= np.float32(1 / scale)
        _accumulate_rows(curve(distances), weights[strip], running_sums[first + first // LANE_COUNT :])


@compile_kernel
def _accumulate_rows(values: np.ndarray, weights: np.ndarray, running_sums: np.ndarray) -> None:
    for base in range(0, len(values), LANE_COUNT):
        total, shift = broadcast_scalar(0.0), base // LANE_COUNT
        store_row(running_sums, base + shift, total)
        for row in range(base, min(base + LANE_COUNT, len(values))):
            total = total + load_row(values, row) * broadcast_scalar(weights[row])
            store_row(running_sums, row + shift + 1, total)


@compile_kernel
def mark_patches(codes: np.ndarray, visits: np.ndarray, start_column: int, is_marked: np.ndarray) -> None:
    """Mark the patches of the visited parcels' runs, from the run in ``start_column`` of each visit on."""
    for i in range(len(visits)):
        for run in range(np.uint64(visits[i, start_column]), np.uint64(visits[i, END_RUN])):
            is_marked[np.uint32(codes[run] >> _PATCH_SHIFT)] = True


@compile_kernel
def sum_parcels(
    codes: np.ndarray,
    visits: np.ndarray,
    start_column: int,
    slots: np.ndarray,
    running_sums: np.ndarray,
    first_node: int,
    lanes: np.ndarray,
    self_terms: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set ``out[partition, i]`` to the sum over the parcel of node ``first_node + i``, less ``self_terms[i]``.

    That node's distances are in lane ``lanes[i]``. The running sums of patch k are in slot ``slots[k]``, and a patch
    with a negative slot adds nothing. From `FIRST_RUN_IN_PATCH` on, the node's own patch counts half.
    """
    own_share = np.float32(0.5 if start_column == FIRST_RUN_IN_PATCH else 1)
    for i in range(len(visits)):
        total, patch = broadcast_scalar(0.0), codes[visits[i, FIRST_RUN_IN_PATCH]] >> _PATCH_SHIFT
        for run in range(np.uint64(visits[i, start_column]), np.uint64(visits[i, END_RUN])):
            code = codes[run]
            slot = slots[np.uint32(code >> _PATCH_SHIFT)]
            if slot >= 0:
                start = slot * (LANE_COUNT + 1) + (code >> _NODE_SHIFT & _LANE_MASK)
                end = start + (code & _LANE_MASK) + 1
                share = broadcast_scalar(own_share if code >> _PATCH_SHIFT == patch else np.float32(1))
                total = total + share * (load_row(running_sums, end) - load_row(running_sums, start))
        store_row(scratch, 0, total)
        for index in range(visits[i, FIRST_RUN_IN_PATCH], visits[i, END_RUN]):
            if codes[index] >> _PATCH_SHIFT != patch:
                break
            first = (codes[index] >> _NODE_SHIFT) - first_node
            for node in range(np.uint64(first), np.uint64(first + (codes[index] & _LANE_MASK) + 1)):
                out[np.uint32(visits[i, PARTITION]), node] = (
                    scratch[0, lanes[node]] - own_share * self_terms[node]
                )
