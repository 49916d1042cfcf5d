"""Giving one parcellation the keys, names and colors of another."""

from itertools import count
from typing import NamedTuple

import numpy as np

from surfcompare import datasets
from surfcompare.analysis.coverage import OVERLAP_HINT, describe_overlap
from surfcompare.analysis.overlap_table import build_overlap_table
from surfcompare.core.arrays import lookup_values
from surfcompare.core.parcellation import Parcellation
from surfcompare.engine.label_set import LabelSet
from surfcompare.engine.options import Options
from surfcompare.load import ParcellationLike, SurfaceLike, load_aligned_inputs, load_parcellation
from surfcompare.load.parcellations import is_loaded
from surfcompare.load.source_types import to_source_spec
from surfcompare.load.sources import join_hemispheres


class _LabelEntry(NamedTuple):
    """One row of a lookup table."""

    key: int
    name: str
    color: np.ndarray

    @classmethod
    def from_label(cls, parcellation: Parcellation, label: int) -> _LabelEntry:
        return cls(int(parcellation.keys[label]), parcellation.names[label], parcellation.colours[label])


def relabel(
    b: ParcellationLike,
    to: ParcellationLike,
    surface: SurfaceLike | None = None,
    *,
    hemi: str | None = None,
    bilateral: bool = False,
) -> Parcellation:
    """Give each parcel of ``b`` the key, name and color of its partner in ``to``. No vertex changes its parcel.

    A parcel without a partner keeps its key, name and color, except those that ``to`` also uses.

    Parameters
    ----------
    b : parcellation source
        Anything that `load_parcellation` takes.
    to : parcellation source
        The parcellation whose labels to take. Partners are those of ``compare(to, b, surface)``.
    surface, hemi
        As for `compare`.
    bilateral : bool, default False
        Match networks over both hemispheres at once.

    Returns
    -------
    Parcellation
        ``b``, on its own mesh.

    Examples
    --------
    >>> atlas = Parcellation([0, 0, 1, 1], names=["visual", "motor"])
    >>> relabel([2, 2, 1, 1], to=atlas).names
    ('motor', 'visual')
    """
    inputs = load_aligned_inputs([to, b], surface, hemi=hemi, names=["to", "b"])
    options = Options(("Dice",), 0, None, 0, None, None, "best", bilateral)
    label_set = LabelSet.from_parcellations(inputs.parcellations, inputs.surface, options)
    target, source = inputs.parcellations
    overlaps = build_overlap_table(label_set)
    if (overlaps.partners < 0).all():
        description = describe_overlap(label_set, 0, 1, [target.name, source.name])
        raise ValueError(f"There is no vertex to score: {description} {OVERLAP_HINT}")

    allocator, parts = _LabelAllocator(target, source), []
    partner_codes = np.split(
        lookup_values(overlaps.partners[1], label_set.codes[1]), [source.parts[0].n_parcels]
    )
    for part, part_partner_codes in zip(source.parts, partner_codes, strict=False):
        (hemisphere,) = part.hemispheres
        # A network takes its label in the same hemisphere, if it has one there.
        hemisphere_labels = label_set.get_first_labels(0, hemisphere)
        target_labels = np.where(hemisphere_labels >= 0, hemisphere_labels, overlaps.first_labels[0])
        partner_labels = dict(zip(part.keys, lookup_values(target_labels, part_partner_codes), strict=True))
        if part.space and not datasets.resolve_atlas_name(to_source_spec(b).source):
            original = load_parcellation(b, hemi=hemisphere)  # It may have been matched on another mesh.
            is_volume = original.space is not None and not is_loaded(to_source_spec(b).source)
            part = part if is_volume else original
        entries = [
            _LabelEntry.from_label(target, partner_labels[key])
            if partner_labels.get(key, -1) >= 0
            else allocator.allocate_entry(_LabelEntry.from_label(part, label))
            for label, key in enumerate(part.keys)
        ]
        first_labels: dict[int, int] = {}
        merged_labels = [first_labels.setdefault(entry.key, label) for label, entry in enumerate(entries)]
        parts.append(
            part.replace(
                labels=lookup_values(np.array(merged_labels, int), part.labels),
                keys=[entry.key for entry in entries],
                names=[entry.name for entry in entries],
                colours=[entry.color for entry in entries],
                files=(*part.files, *target.files),
            )
        )
    return join_hemispheres(parts, source.name)


class _LabelAllocator:
    """Provides keys, names and colors that the target does not use, for parcels without a partner."""

    def __init__(self, target: Parcellation, source: Parcellation) -> None:
        self._used_keys, self._used_names = set(target.keys.tolist()), set(target.names)
        self._used_colors = {_round_color(color) for color in target.colours if np.isfinite(color).all()}
        self._free_keys = count(max(self._used_keys | set(source.keys.tolist())) + 1)
        self._rng = np.random.default_rng(0)
        self._allocated: dict[tuple[int, str], _LabelEntry] = {}

    def allocate_entry(self, original: _LabelEntry) -> _LabelEntry:
        """Return a free entry. The same key and name get the same entry, so the hemispheres stay consistent."""
        if (original.key, original.name) not in self._allocated:
            key, name, color = original
            while key in self._used_keys:
                key = next(self._free_keys)
            self._used_keys.add(key)
            if name == str(original.key):
                name = str(key)
            while name in self._used_names:
                name += " (unmatched)"
            if self._used_colors:
                while np.isnan(color).any() or _round_color(color) in self._used_colors:
                    color = np.append(self._rng.integers(30, 226, 3) / 255, 1)
                self._used_colors.add(_round_color(color))
            self._allocated[original.key, original.name] = _LabelEntry(key, name, color)
        return self._allocated[original.key, original.name]


def _round_color(color: np.ndarray) -> tuple[int, ...]:
    return tuple(np.round(color[:3] * 255).astype(int))
