"""How much of the mask a pair's scores rest on, and the limits under which they would mislead."""

from collections.abc import Sequence

import numpy as np

from surfcompare._runtime.user_warnings import warn_user
from surfcompare.core.arrays import divide_or_nan
from surfcompare.core.hemispheres import UNKNOWN
from surfcompare.core.messages import format_name_list
from surfcompare.engine.label_set import LabelSet

# Limits on the scored share of the smaller input's labeled vertices.
WARNING_SHARE = 0.5
ERROR_SHARE = 0.01
OVERLAP_HINT = "Check the hemisphere, the mask and what counts as background with 'surfcompare info'."


def compute_coverage(label_set: LabelSet, scored_counts: np.ndarray) -> np.ndarray:
    """Divide ``(..., scopes)`` counts of scored vertices by the number of vertices in each scope's mask."""
    surface, layout = label_set.surface, label_set.layout
    mask = np.ones(label_set.maps.shape[1], bool) if surface is None else surface.mask
    return scored_counts / np.array(
        [mask[layout.spans.get(scope, slice(None))].sum() for scope in layout.scopes]
    )


def count_scored_vertices(label_set: LabelSet, index_a: int, index_b: int) -> np.ndarray:
    """Return ``(scopes,)``: how many vertices both parcellations label inside the mask."""
    is_scored = (label_set.maps[index_a] >= 0) & (label_set.maps[index_b] >= 0)
    layout = label_set.layout
    return np.array([is_scored[layout.spans.get(scope, slice(None))].sum() for scope in layout.scopes])


def compute_scored_shares(label_set: LabelSet, pairs: np.ndarray, scored_counts: np.ndarray) -> np.ndarray:
    """Return each pair's scored share of its smaller input. The parameters are those of `check_coverage`."""
    smaller_counts = _count_labeled_vertices(label_set)[pairs].min(axis=1)
    return np.nan_to_num(divide_or_nan(scored_counts[:, -1], smaller_counts))


def _count_labeled_vertices(label_set: LabelSet) -> np.ndarray:
    return np.array([np.count_nonzero(codes >= 0) for codes in label_set.maps])


def describe_overlap(label_set: LabelSet, index_a: int, index_b: int, names: Sequence[str]) -> str:
    """Return a sentence with the number of vertices that each of two parcellations labels, and that both do."""
    in_a, in_b = label_set.maps[[index_a, index_b]] >= 0
    location = "" if label_set.surface is None else " inside the mask"
    return (
        f"{names[index_a]} labels {in_a.sum():,} vertices{location} and {names[index_b]} labels "
        f"{in_b.sum():,}, with {(in_a & in_b).sum():,} in common."
    )


def check_coverage(
    label_set: LabelSet, pairs: np.ndarray, scored_counts: np.ndarray, names: Sequence[str] | None = None
) -> None:
    """Raise if a pair has almost no scored vertex, and warn if it has few, or if an input has one parcel.

    Parameters
    ----------
    pairs : ndarray of shape (pairs, 2)
        Indices into the label set.
    scored_counts : ndarray of shape (pairs, scopes)
        Each pair's scored vertices.
    names : list of str, optional
        What to call each parcellation of the label set. By default, its own name.
    """
    names = names or [parcellation.name for parcellation in label_set.parcellations]
    shares = compute_scored_shares(label_set, pairs, scored_counts)
    if shares.min() < WARNING_SHARE:
        index_a, index_b = pairs[shares.argmin()]
        description = describe_overlap(label_set, index_a, index_b, names)
        if shares.min() < ERROR_SHARE:
            raise ValueError(f"There is almost no vertex to score: {description} {OVERLAP_HINT}")
        other_count = np.count_nonzero(shares < WARNING_SHARE) - 1
        others = f" {other_count:,} more pairs have low coverage too." if other_count else ""
        warn_user(
            f"Coverage is low, and most indices use only the common vertices: {description}{others} {OVERLAP_HINT}"
        )
    _warn_of_empty_hemispheres(label_set, pairs, scored_counts, names)
    _warn_of_single_parcels(label_set, np.unique(pairs), names)


def _warn_of_empty_hemispheres(
    label_set: LabelSet, pairs: np.ndarray, scored_counts: np.ndarray, names: Sequence[str]
) -> None:
    for hemisphere, counts in zip(label_set.layout.spans, scored_counts.T, strict=False):
        if hemisphere != UNKNOWN and (counts == 0).any():
            pair_names = [
                f"{names[index_a]} against {names[index_b]}" for index_a, index_b in pairs[counts == 0]
            ]
            warn_user(
                f"The {hemisphere} hemisphere has no scored vertex for {format_name_list(pair_names, 3)}, so it "
                "has no scores, and it is left out of the averages for both hemispheres."
            )


def _warn_of_single_parcels(label_set: LabelSet, input_indices: np.ndarray, names: Sequence[str]) -> None:
    single_parcel_names = []
    for input_index in input_indices:
        left_label_count = label_set.parcellations[input_index].parts[0].n_parcels
        codes_by_hemisphere = np.split(label_set.codes[input_index], [left_label_count])
        if all(len(np.unique(codes[codes >= 0])) <= 1 for codes in codes_by_hemisphere):
            single_parcel_names.append(names[input_index])
    if single_parcel_names:
        warn_user(
            f"{format_name_list(single_parcel_names)} has only one parcel in a hemisphere, so indices of "
            "partitions, such as ARI, say nothing about it. To measure how a map overlaps the parcels of an atlas, "
            "use compare_networks ('surfcompare networks')."
        )
