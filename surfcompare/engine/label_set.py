"""Loaded parcellations prepared for scoring: masked, and numbered so that their keys cannot affect a result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from surfcompare._runtime.parallel import Executor
from surfcompare.core.arrays import lookup_values
from surfcompare.core.grouping import order_by_first_vertex
from surfcompare.core.hemispheres import UNKNOWN
from surfcompare.core.parcel_names import is_placeholder_name, normalize_names
from surfcompare.core.parcellation import BACKGROUND, Parcellation
from surfcompare.core.surface import Surface
from surfcompare.engine.layout import VertexLayout
from surfcompare.engine.options import Options
from surfcompare.engine.scoring import Scorer
from surfcompare.indices.cells import OUTSIDE_MASK, UNLABELED
from surfcompare.indices.contingency import LabelPairs
from surfcompare.indices.matching import find_partners
from surfcompare.load.bilateral_names import check_bilateral_names
from surfcompare.nulls import NULL_MODELS, NullGeometry, Sampler

NO_CODE = -1
# A vertex in no triangle has no area, but weights must be positive.
_MIN_RELATIVE_AREA = 1e-9


@dataclass(frozen=True, eq=False)
class LabelSet:
    """Any number of parcellations on one mesh, with the options that they are compared under.

    Attributes
    ----------
    parcellations : list of Parcellation
        As loaded.
    surface : Surface or None
        Their surface.
    options : Options
        With the null model resolved.
    layout : VertexLayout
        The hemispheres and the vertex weights.
    maps : ndarray of shape (parcellations, vertices)
        Each vertex's code, or `UNLABELED`, or `OUTSIDE_MASK`. Codes follow the parcels' first
        vertices, or their names where those are matched. A network has one code in both hemispheres.
    codes : list of ndarray
        For each parcellation, each label's code, or -1 if the parcel lies outside the mask.
    code_count : int
        Greater than any code.
    """

    parcellations: list[Parcellation]
    surface: Surface | None
    options: Options
    layout: VertexLayout
    maps: np.ndarray
    codes: list[np.ndarray]
    code_count: int

    @classmethod
    def from_parcellations(
        cls, parcellations: Sequence[Parcellation], surface: Surface | None, options: Options
    ) -> Self:
        """Mask and number parcellations that are already on the same vertices."""
        options, first = options.resolve_for_surface(surface), parcellations[0]
        if options.bilateral and len(first.parts) == 1:
            raise ValueError(
                f"bilateral=True joins two hemispheres, but only one ({first.hemispheres[0]}) is compared."
            )
        weights = None
        if surface is not None and options.weights:
            weights = surface.areas.clip(_MIN_RELATIVE_AREA * surface.areas.mean() or 1)
        layout = VertexLayout.from_hemispheres(
            first, weights, pooled=options.bilateral, same_labels=options.match == "names"
        )
        maps, codes = np.empty((len(parcellations), first.n_vertices), np.int32), []
        for input_index, label_codes in enumerate(_assign_identities(parcellations, options)):
            labels = parcellations[input_index].labels
            if surface is not None:
                labels = np.where(surface.mask, labels, BACKGROUND)
            if options.match == "best":
                label_codes = _renumber_by_first_vertex(label_codes, labels)
            maps[input_index] = lookup_values(label_codes, labels, UNLABELED)
            is_present = np.bincount(labels - BACKGROUND, minlength=len(label_codes) + 1)[1:] > 0
            codes.append(np.where(is_present, label_codes, NO_CODE))
        if surface is not None:
            maps[:, ~surface.mask] = OUTSIDE_MASK
        return cls(list(parcellations), surface, options, layout, maps, codes, max(int(maps.max()), 0) + 1)

    def select_pairs(self, pairs: ArrayLike) -> LabelPairs:
        """Return some pairs of the maps, by their indices."""
        return LabelPairs(self.maps, np.reshape(pairs, (-1, 2)), self.code_count)

    def create_scorer(self, executor: Executor, indices: tuple[str, ...] | None = None) -> Scorer:
        """Create a scorer for ``indices``, or for those of the options."""
        return Scorer.from_indices(
            indices or self.options.indices, self.layout, self.surface, self.options.length_scale, executor
        )

    def create_null(self, n_jobs: int | None = 1) -> Sampler | None:
        """Fit the null model to the maps, or return None if no draws are requested."""
        if self.options.null is None:
            return None
        geometry = NullGeometry(self.surface, list(self.layout.spans.values()), n_jobs)
        return NULL_MODELS[self.options.null].fit(self.maps, geometry, self.options.seed)

    def find_partners(self, labels: LabelPairs) -> np.ndarray:
        """Return ``(pairs, codes)``: each code of a's partner in b, or -1."""
        tables = (self.layout.build_table(labels, scope) for scope in self.layout.matching_spans)
        return np.max([find_partners(table) for table in tables], axis=0)

    def get_first_labels(self, input_index: int, scope: str) -> np.ndarray:
        """Return each code's first label in one hemisphere (or ``both``) of one parcellation, or -1."""
        parcellation, codes = self.parcellations[input_index], self.codes[input_index]
        is_in_scope = codes >= 0
        if scope in parcellation.hemispheres:
            is_in_scope &= list_label_hemispheres(parcellation) == scope
        labels = np.flatnonzero(is_in_scope)
        distinct_codes, first_indices = np.unique(codes[labels], return_index=True)
        first_labels = np.full(self.code_count, BACKGROUND)
        first_labels[distinct_codes] = labels[first_indices]
        return first_labels


def list_label_hemispheres(parcellation: Parcellation) -> np.ndarray:
    """Return each label's hemisphere."""
    return np.repeat(parcellation.hemispheres, [part.n_parcels for part in parcellation.parts])


def _renumber_by_first_vertex(identities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each label's rank among the identities in use, in the order of their first vertices."""
    ordered_identities = order_by_first_vertex(lookup_values(identities, labels))
    ranks = np.full(len(identities), NO_CODE)
    ranks[ordered_identities] = np.arange(len(ordered_identities))
    return ranks[identities]


def _assign_identities(parcellations: Sequence[Parcellation], options: Options) -> list[np.ndarray]:
    """Return, for each parcellation, a number for each label. Labels with equal numbers count as one parcel."""
    if not options.bilateral and options.match == "best":
        return [np.arange(parcellation.n_parcels) for parcellation in parcellations]
    build_keys = _build_network_keys if options.bilateral else _build_parcel_keys
    name_keys = [build_keys(parcellation) for parcellation in parcellations]
    if options.match == "best":
        return [np.unique(np.array(keys, str), return_inverse=True)[1] for keys in name_keys]
    input_counts = Counter(key for keys in name_keys for key in set(keys))
    for input_index, keys in enumerate(name_keys):
        is_shared = np.array([input_counts[key] > 1 for key in keys], bool)
        _check_shared_names(parcellations[input_index], parcellations[0 if input_index else 1], is_shared)
    identities = {key: identity for identity, key in enumerate(sorted(input_counts))}
    return [np.array([identities[key] for key in keys], int) for keys in name_keys]


def _check_shared_names(parcellation: Parcellation, other: Parcellation, is_shared: np.ndarray) -> None:
    for hemisphere in parcellation.hemispheres:
        shared_in_hemisphere = is_shared[list_label_hemispheres(parcellation) == hemisphere]
        if len(shared_in_hemisphere) and other[hemisphere].n_parcels and not shared_in_hemisphere.any():
            location = "" if hemisphere == UNKNOWN else f" on the {hemisphere}"
            raise ValueError(
                f"{parcellation.name} shares no parcel name with {other.name}{location}, so they cannot be "
                "matched by name. Use match='best', or give both the same lookup table."
            )


def _build_network_keys(parcellation: Parcellation) -> list[str]:
    """Return each label's normalized name, which is the same in both hemispheres unless it is a placeholder.

    Converters number each hemisphere's parcels ``label-1``, ``label-2`` and so on, whatever they are.
    """
    left_keys, right_keys = (
        [
            f"{part.hemispheres[0]}\0{key}" if is_placeholder_name(name) and not name.isdecimal() else key
            for name, key in zip(part.names, normalize_names(part.names), strict=True)
        ]
        for part in parcellation.parts
    )
    if not set(left_keys) & set(right_keys):
        placeholder = next((name for name in parcellation.names if is_placeholder_name(name)), None)
        detail = (
            ""
            if placeholder is None or placeholder.isdecimal()
            else f" other than placeholders such as {placeholder!r}"
        )
        raise ValueError(
            f"bilateral=True joins parcels of the same name, but the hemispheres of {parcellation.name} have no "
            f"name in common{detail}. Compare without it, or name the networks with lookup=."
        )
    check_bilateral_names(parcellation)
    return left_keys + right_keys


def _build_parcel_keys(parcellation: Parcellation) -> list[str]:
    """Return each label's normalized name, prefixed so that the hemispheres stay distinct."""
    parcel_keys = []
    for hemisphere_index, part in enumerate(parcellation.parts):
        keys = normalize_names(part.names)
        key_counts = Counter(keys)
        if repeated := [name for name, key in zip(part.names, keys, strict=True) if key_counts[key] > 1]:
            raise ValueError(
                f"{part.name} has several parcels named {repeated[0]!r} in one hemisphere, so they cannot be "
                "matched by name. Use match='best', or supply distinct names with a lookup table."
            )
        parcel_keys += [f"{hemisphere_index} {key}" for key in keys]
    return parcel_keys
