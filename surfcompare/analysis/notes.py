"""Processing steps that describe how a result was scored, and what was left out."""

from collections.abc import Mapping, Sequence

import numpy as np

from surfcompare._runtime.user_warnings import warn_user
from surfcompare.core.hemispheres import UNKNOWN
from surfcompare.core.messages import format_name_list
from surfcompare.core.provenance import ProcessingStep, StepKind
from surfcompare.engine.label_set import NO_CODE, LabelSet, list_label_hemispheres
from surfcompare.indices.registry import INDICES
from surfcompare.nulls import NULL_MODELS

_MAX_NAME_MATCHING_STEPS = 4


def describe_exclusions(
    label_set: LabelSet, scored_counts: Mapping[str, int], lost_counts: Mapping[str, Mapping[str, int]]
) -> list[ProcessingStep]:
    """Describe the vertices and the parcels of a pair that are not scored."""
    a, b = label_set.parcellations
    steps = []
    for hemisphere, scored_count in scored_counts.items():
        prefix = "" if hemisphere == UNKNOWN else f"{hemisphere.capitalize()}: "
        description = (
            f"{prefix}{scored_count:,} vertices are scored. {a.name} loses {lost_counts[hemisphere]['a']:,} and "
            f"{b.name} {lost_counts[hemisphere]['b']:,}, masked or unlabeled in the other."
        )
        steps.append(ProcessingStep(StepKind.DETAIL, description))
    for parcellation, codes in zip((a, b), label_set.codes, strict=True):
        hemispheres = list_label_hemispheres(parcellation)
        is_scored = (label_set.maps >= 0).all(axis=0)
        is_unscored = np.bincount(parcellation.labels[is_scored], minlength=parcellation.n_parcels) == 0
        for hemisphere in parcellation.hemispheres:
            location = "" if hemisphere == UNKNOWN else f" in the {hemisphere} hemisphere"
            for is_affected, finding in [
                (codes < 0, "lie outside the mask, and are left out"),
                (is_unscored & (codes >= 0), "have no scored vertex, and overlap no parcel"),
            ]:
                labels = np.flatnonzero(is_affected & (hemispheres == hemisphere))
                if names := [parcellation.names[label] for label in labels]:
                    description = (
                        f"Parcels of {parcellation.name}{location} {finding}: {format_name_list(names)}."
                    )
                    steps.append(ProcessingStep(StepKind.EXCLUSION, description))
    return steps


def describe_method(
    label_set: LabelSet, length_scales: Mapping[str, Mapping[str, float]], reference_name: str
) -> list[ProcessingStep]:
    """Describe the reference, the length scales and the null model."""
    options, descriptions = label_set.options, []
    if asymmetric_indices := [name for name in options.indices if not INDICES[name].symmetric]:
        descriptions.append(
            f"Not symmetric: {', '.join(asymmetric_indices)}. The reference is {reference_name}."
        )
    for weighting in next(iter(length_scales.values()), {}):
        scales = [
            f"{by_weighting[weighting]:.1f} mm" + ("" if hemisphere == UNKNOWN else f" ({hemisphere})")
            for hemisphere, by_weighting in length_scales.items()
        ]
        descriptions.append(f"The {weighting} weighting's length scale is {' and '.join(scales)}.")
    if options.null:
        descriptions.append(
            NULL_MODELS[options.null].describe_chance(options.n_spins, options.seed, map_count=2)
        )
    return [ProcessingStep(StepKind.DETAIL, description) for description in descriptions]


def describe_name_matching(label_set: LabelSet) -> list[ProcessingStep]:
    """Describe how many parcels were joined or matched by name, and warn if most were not."""
    counts: dict[str, tuple[int, int]] = {}
    if label_set.options.bilateral:
        for parcellation, codes in zip(label_set.parcellations, label_set.codes, strict=True):
            left, right = (
                set(part) - {NO_CODE} for part in np.split(codes, [parcellation.parts[0].n_parcels])
            )
            counts[f"networks of {parcellation.name} are in both hemispheres"] = (
                len(left & right),
                len(left | right),
            )
    if label_set.options.match == "names":
        distinct_codes = [np.unique(codes[codes >= 0]) for codes in label_set.codes]
        is_shared = np.bincount(np.concatenate(distinct_codes)) > 1
        for parcellation, codes in zip(label_set.parcellations, distinct_codes, strict=True):
            subject = f"parcels of {parcellation.name} share their name with a parcel of another input"
            counts[subject] = is_shared[codes].sum(), len(codes)

    steps = _describe_joined_keys(label_set) if label_set.options.bilateral else []
    lowest_share_first = sorted(counts, key=lambda subject: counts[subject][0] / max(counts[subject][1], 1))
    for subject in lowest_share_first[:_MAX_NAME_MATCHING_STEPS]:
        matched_count, total_count = counts[subject]
        description = f"{matched_count:,} of the {total_count:,} {subject}."
        steps.append(ProcessingStep(StepKind.DETAIL, description))
        if 2 * matched_count < total_count:
            warn_user(f"Only {description} Check that equal names stand for equal parcels.")
    return steps


def _describe_joined_keys(label_set: LabelSet) -> list[ProcessingStep]:
    """Say which parcellations have no names, so that their keys were joined."""
    unnamed = [item for item in label_set.parcellations if all(map(str.isdecimal, item.names))]
    if not unnamed:
        return []
    names = format_name_list([parcellation.name for parcellation in unnamed])
    description = f"There are no parcel names in {names}, so parcels with the same key form one network."
    return [ProcessingStep(StepKind.ASSUMPTION, description)]


def describe_dropped_draws(dropped: Mapping[str, Mapping[str, int]], draw_count: int) -> list[ProcessingStep]:
    """Describe the draws on which an index was undefined."""
    steps = []
    for scope, counts in dropped.items():
        for dropped_count in sorted(set(counts.values())):
            names = ", ".join(name for name, count in counts.items() if count == dropped_count)
            description = (
                f"{dropped_count:,} of {draw_count:,} draws are dropped ({scope}), as these indices are "
                f"undefined on them: {names}."
            )
            steps.append(ProcessingStep(StepKind.EXCLUSION, description))
    return steps


def describe_unadjusted_indices(names: Sequence[str], location: str = "") -> list[ProcessingStep]:
    """Say which indices an adjusted null could not adjust. ``location`` continues the first sentence."""
    if not names:
        return []
    description = (
        f"Too few draws had a value to adjust the chance level of {', '.join(names)}{location}, so the unadjusted "
        "draws were used, and p may be too small."
    )
    return [ProcessingStep(StepKind.DEVIATION, description)]
