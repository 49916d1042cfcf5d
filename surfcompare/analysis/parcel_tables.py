"""The crosswalk of overlapping parcels, and the table with a row for each parcel."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from surfcompare._runtime.parallel import Executor
from surfcompare.analysis.overlap_table import OverlapTable, build_overlap_table
from surfcompare.analysis.parcel_p_values import PValues
from surfcompare.analysis.vertex_maps import MapInputs
from surfcompare.core.arrays import divide_or_nan, lookup_values
from surfcompare.engine.label_set import LabelSet
from surfcompare.engine.vertex_statistics import compute_partner_distances


def build_crosswalk(label_set: LabelSet, p_values: Mapping[str, PValues]) -> pd.DataFrame:
    """Return a row for each overlapping pair of parcels, in the order of a's labels, largest overlap first."""
    frames = []
    for scope in label_set.layout.table_spans:
        table = build_overlap_table(label_set, [scope])
        codes_a, codes_b = table.cells
        columns = {
            "hemisphere": scope,
            "a": table.names[0, codes_a],
            "b": table.names[1, codes_b],
            "shared": table.shared if label_set.options.weights else table.shared.astype(np.int64),
            "share_of_a": table.shares[0],
            "share_of_b": table.shares[1],
            "Dice": table.dice,
            "p": p_values[scope].cells,
            "p_fdr": p_values[scope].cells_fdr,
            "key_a": label_set.parcellations[0].keys[table.first_labels[0, codes_a]],
            "key_b": label_set.parcellations[1].keys[table.first_labels[1, codes_b]],
        }
        order = np.lexsort([codes_b, -table.shared, table.first_labels[0, codes_a]])
        frames.append(pd.DataFrame(columns).iloc[order])
    return _concatenate_frames(frames)


def build_parcel_table(inputs: MapInputs, p_values: Mapping[str, PValues]) -> pd.DataFrame:
    """Return a row for each parcel of either input, in the order of its labels."""
    label_set, executor = inputs.label_set, inputs.executor
    surface, layout, maps = label_set.surface, label_set.layout, label_set.maps
    boundary_distances = inputs.boundary_distances
    tables = {scope: build_overlap_table(label_set, [scope]) for scope in layout.table_spans}

    def measure_partner_distances(scope: str) -> np.ndarray:
        if surface is None:
            return np.full((2, label_set.code_count), np.nan)
        # The scopes share the threads. The boundary distances have built the graphs.
        return compute_partner_distances(surface, layout, maps, tables[scope].partners[0], Executor(1))[scope]

    frames = []
    scope_distances = executor.map(measure_partner_distances, list(tables), "Partner distances")
    for (scope, table), partner_distances in zip(tables.items(), scope_distances, strict=True):
        for input_index in (0, 1):
            frames.append(
                _build_parcel_rows(
                    label_set,
                    table,
                    scope,
                    input_index,
                    p_values[scope],
                    boundary_distances[input_index],
                    partner_distances,
                )
            )
    return _concatenate_frames(frames)


def _build_parcel_rows(
    label_set: LabelSet,
    table: OverlapTable,
    scope: str,
    input_index: int,
    p_values: PValues,
    boundary_distances: np.ndarray,
    partner_distances: np.ndarray,
) -> pd.DataFrame:
    """Return the rows of one input and scope. ``partner_distances`` is by the code of the parcel of ``a``."""
    first_labels, other_names = table.first_labels[input_index], table.names[1 - input_index]
    codes = np.flatnonzero(table.sizes[input_index])
    codes = codes[np.argsort(first_labels[codes])]
    dice = table.partner_dice[input_index, codes]
    codes_in_a = codes if input_index == 0 else table.partners[1, codes]

    span = label_set.layout.table_spans[scope]
    vertices = np.arange(label_set.maps.shape[1])[span][label_set.maps[input_index, span] >= 0]

    def sum_by_parcel(values: np.ndarray) -> np.ndarray:
        vertex_codes = label_set.maps[input_index, vertices]
        return np.bincount(vertex_codes, values[vertices], label_set.code_count)[codes]

    boundary_weights = np.where(np.isnan(boundary_distances), 0, label_set.layout.weights)
    boundary_sizes = sum_by_parcel(boundary_weights)
    distance_sums = sum_by_parcel(np.nan_to_num(boundary_distances) * boundary_weights)
    return pd.DataFrame(
        {
            "hemisphere": scope,
            "side": "ab"[input_index],
            "name": table.names[input_index, codes],
            "key": label_set.parcellations[input_index].keys[first_labels[codes]],
            "size": sum_by_parcel(np.ones(label_set.maps.shape[1])).astype(np.int64),
            "area": np.nan if label_set.surface is None else sum_by_parcel(label_set.surface.areas),
            "partner": lookup_values(other_names, table.partners[input_index, codes], None),
            "Dice": dice,
            "Jaccard": dice / (2 - dice),
            "boundary_distance": divide_or_nan(distance_sums, boundary_sizes),
            "split_over": np.bincount(table.cells[input_index], minlength=label_set.code_count)[codes],
            "best_match": lookup_values(other_names, table.best_matches[input_index, codes], None),
            "share_in_best_match": lookup_values(
                table.shares[input_index], table.best_cells[input_index, codes], 0
            ),
            "p": p_values.parcels[input_index, codes],
            "p_fdr": p_values.parcels_fdr[input_index, codes],
            "surface_distance": lookup_values(partner_distances[0], codes_in_a, np.nan),
            "hausdorff_distance": lookup_values(partner_distances[1], codes_in_a, np.nan),
        }
    )


def _concatenate_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Leave out the empty frames, whose text columns have no type and would change the result's."""
    return pd.concat([frame for frame in frames if len(frame)], ignore_index=True)
