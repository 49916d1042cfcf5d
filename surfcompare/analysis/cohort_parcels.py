"""A cohort's labels, matched to one list of parcels, and the sizes, probabilities and Dice that follow."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from surfcompare._runtime.parallel import Executor
from surfcompare.analysis.consensus import find_label_donors, match_to_codes
from surfcompare.analysis.overlap_table import list_parcel_names
from surfcompare.core.arrays import divide_or_nan, lookup_values
from surfcompare.core.parcel_names import disambiguate_names
from surfcompare.core.parcellation import BACKGROUND, Parcellation
from surfcompare.core.surface import Surface
from surfcompare.engine.label_set import NO_CODE, LabelSet
from surfcompare.engine.layout import BOTH
from surfcompare.indices.contingency import LabelPairs, build_contingency
from surfcompare.load.sources import join_hemispheres

_MAPS_PER_UNIT = 16


@dataclass(frozen=True, eq=False)
class ParcelMatching:
    """The parcels that a cohort's labels are matched to, and which of them each label is.

    Attributes
    ----------
    parcels : DataFrame
        ``hemisphere, name, key``, indexed by a name that is unique across the hemispheres.
    colors : ndarray of shape (parcels, 4)
        Their RGBA colors, NaN where the inputs give none.
    target : ndarray
        Each vertex's parcel in the consensus or the reference, or -1.
    parcel_indices : list of ndarray
        For each map, the parcel of each of its labels, or -1 for a label with no partner.
    """

    parcels: pd.DataFrame
    colors: np.ndarray
    target: np.ndarray
    parcel_indices: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class MatchedMaps:
    """A cohort's maps, relabeled by a matching.

    Attributes
    ----------
    target : Parcellation
        The consensus or the reference.
    labels : ndarray of shape (maps, vertices)
        Each vertex's row in ``matching.parcels``, or -1 if it has none or is masked.
    """

    matching: ParcelMatching
    target: Parcellation
    surface: Surface | None
    labels: np.ndarray

    @classmethod
    def from_parcellations(
        cls,
        parcellations: Iterable[Parcellation],
        matching: ParcelMatching,
        target: Parcellation,
        surface: Surface | None,
    ) -> Self:
        dtype = np.int16 if len(matching.parcels) < np.iinfo(np.int16).max else np.int32
        labels = np.empty((len(matching.parcel_indices), len(matching.target)), dtype)
        for row, parcellation, indices in zip(labels, parcellations, matching.parcel_indices, strict=True):
            row[:] = lookup_values(indices, parcellation.labels)
        if surface is not None:
            labels[:, ~surface.mask] = BACKGROUND
        return cls(matching, target, surface, labels)

    @property
    def parcel_count(self) -> int:
        return len(self.matching.parcels)

    def build_parcellation(self, map_index: int, original: Parcellation) -> Parcellation:
        """Return one map with the parcels' keys, names and colors."""
        names, keys = self.matching.parcels["name"].tolist(), self.matching.parcels["key"].to_numpy()
        parts = [
            part.replace(labels=labels, names=names, keys=keys, colours=self.matching.colors)
            for part, labels in zip(
                original.parts, original.split(self.labels[map_index]).values(), strict=True
            )
        ]
        return join_hemispheres(parts, original.name)

    def compute_sizes(self) -> np.ndarray:
        """Return ``(maps, parcels)``: percent of the area inside the mask, or without a surface of the vertices."""
        areas = (
            np.ones(self.labels.shape[1]) if self.surface is None else self.surface.areas * self.surface.mask
        )
        return 100 * sum_parcel_weights(self.labels, areas, self.parcel_count) / areas.sum()

    def compute_probability(self, map_weights: np.ndarray) -> np.ndarray:
        """Return ``(parcels, vertices)``: the weighted share of the maps that give the vertex that parcel."""
        # The extra first row collects the label -1. The weights are whole numbers, so their order does not matter.
        vertex_count = self.labels.shape[1]
        totals = np.zeros((self.parcel_count + 1, vertex_count))
        offsets = vertex_count + np.arange(vertex_count)
        for labels, weight in zip(self.labels, map_weights, strict=True):
            np.add.at(totals.ravel(), labels.astype(np.int64) * vertex_count + offsets, float(weight))
        totals /= map_weights.sum()
        return totals[1:]

    def compute_target_dice(self, vertex_weights: np.ndarray) -> np.ndarray:
        """Return ``(maps, parcels)``: each parcel's Dice between the target and each map."""
        blocks = []
        for start in range(0, len(self.labels), _MAPS_PER_UNIT):
            maps = np.vstack([self.matching.target, self.labels[start : start + _MAPS_PER_UNIT]])
            pairs = np.c_[np.zeros(len(maps) - 1, int), np.arange(1, len(maps))]
            sizes = sum_parcel_weights(maps, vertex_weights, self.parcel_count)
            blocks.append(compute_pair_dice(maps, sizes, vertex_weights, pairs))
        return np.vstack(blocks)


def match_to_reference(label_set: LabelSet, executor: Executor) -> ParcelMatching:
    """Match every map to the label set's last, with the partners that `compare` gives."""
    reference_index = len(label_set.maps) - 1
    map_indices = np.arange(reference_index)

    def match_unit(start: int) -> np.ndarray:
        unit = map_indices[start : start + _MAPS_PER_UNIT]
        if label_set.layout.same_labels:
            return np.tile(np.arange(label_set.code_count), (len(unit), 1))
        partners = label_set.find_partners(
            label_set.select_pairs(np.c_[np.full(len(unit), reference_index), unit])
        )
        rows, reference_codes = np.nonzero(partners >= 0)
        inverse = np.full(partners.shape, NO_CODE)
        inverse[rows, partners[rows, reference_codes]] = reference_codes
        return inverse

    partners = np.vstack(
        list(executor.map(match_unit, range(0, reference_index, _MAPS_PER_UNIT), "Matching"))
    )
    target_codes = label_set.maps[reference_index]
    return _build_matching(label_set, partners, target_codes, target_codes[None], np.array([reference_index]))


def match_to_consensus(
    label_set: LabelSet, voters: np.ndarray, consensus_codes: np.ndarray, executor: Executor
) -> ParcelMatching:
    """Match every map to the consensus. Parcels that are matched by name are kept even if they win no vertex."""
    partners = match_to_codes(label_set, np.arange(len(voters)), consensus_codes, executor)
    listed_codes = label_set.maps if label_set.layout.same_labels else consensus_codes[None]
    return _build_matching(label_set, partners, consensus_codes, listed_codes, voters)


def _build_matching(
    label_set: LabelSet,
    partners: np.ndarray,
    target_codes: np.ndarray,
    listed_codes: np.ndarray,
    donors: np.ndarray,
) -> ParcelMatching:
    """List the parcels in the maps ``listed_codes``, each named as in the first of ``donors`` that has it."""
    codes, rows, colors = [], [], []
    for scope, span in label_set.layout.matching_spans.items():
        present_codes = np.unique(np.concatenate([np.unique(row[span]) for row in listed_codes]))
        labels_by_code = find_label_donors(label_set, donors, present_codes, scope)
        donor_indices = {map_index for map_index, _ in labels_by_code.values()}
        names = {
            map_index: list_parcel_names(label_set, map_index, scope == BOTH) for map_index in donor_indices
        }
        for code, (map_index, label) in labels_by_code.items():
            donor = label_set.parcellations[map_index]
            codes.append(code)
            rows.append((scope, names[map_index][label], donor.keys[label]))
            colors.append(donor.colours[label])
    index = pd.Index(disambiguate_names([(scope, name) for scope, name, _ in rows]))
    parcel_by_code = np.full(label_set.code_count, BACKGROUND)
    parcel_by_code[codes] = np.arange(len(codes))
    parcel_indices = [
        lookup_values(lookup_values(parcel_by_code, map_partners), label_codes)
        for map_partners, label_codes in zip(partners, label_set.codes, strict=False)
    ]
    return ParcelMatching(
        pd.DataFrame(rows, index, ["hemisphere", "name", "key"]),
        np.reshape(colors, (-1, 4)),
        lookup_values(parcel_by_code, target_codes).astype(np.int32),
        parcel_indices,
    )


def sum_parcel_weights(labels: Iterable[np.ndarray], weights: np.ndarray, parcel_count: int) -> np.ndarray:
    """Return ``(maps, parcels)``: the summed weights of each parcel's vertices."""
    return np.array([np.bincount(row + 1, weights, parcel_count + 1)[1:] for row in labels])


def compute_pair_dice(
    labels: np.ndarray, sizes: np.ndarray, weights: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Return ``(pairs, parcels)``: each parcel's Dice between two matched maps, NaN if neither has it.

    ``sizes`` is `sum_parcel_weights` of ``labels``.
    """
    map_indices, positions = np.unique(pairs, return_inverse=True)
    maps = labels[map_indices].astype(np.int32)
    table = build_contingency(LabelPairs(maps, positions, max(sizes.shape[1], 1)), weights)
    is_diagonal = table.rows == table.columns
    shared = np.zeros((len(pairs), sizes.shape[1]))
    shared[table.table_of_cell[is_diagonal], table.rows[is_diagonal]] = table.shared[is_diagonal]
    return divide_or_nan(2 * shared, sizes[pairs].sum(axis=1))
