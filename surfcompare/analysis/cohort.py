"""`compare_cohort`: one parcellation, or several sessions, for each of many subjects."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from typing import Literal

import numpy as np
import pandas as pd

from surfcompare._runtime.parallel import DaskClient, Executor
from surfcompare._runtime.user_warnings import warn_user
from surfcompare.analysis import notes
from surfcompare.analysis.cohort_analysis import SUBJECTS_PER_BLOCK, CohortAnalysis
from surfcompare.analysis.cohort_members import CohortMembers
from surfcompare.analysis.cohort_memory import check_cohort_memory
from surfcompare.analysis.cohort_result import Cohort
from surfcompare.analysis.cohort_scores import score_against_reference, score_all_pairs
from surfcompare.analysis.group_comparison import (
    DEFAULT_PERMUTATION_COUNT,
    build_group_design,
    compare_matched_groups,
    has_comparable_groups,
)
from surfcompare.analysis.group_comparison_result import GroupComparison
from surfcompare.analysis.records import JsonObject, build_provenance, describe_input, list_input_files
from surfcompare.analysis.results import Deferred
from surfcompare.analysis.vertex_maps import VertexMaps
from surfcompare.core.messages import format_name_list
from surfcompare.core.parcellation import Parcellation
from surfcompare.core.provenance import ProcessingStep, StepKind
from surfcompare.engine.label_set import LabelSet
from surfcompare.engine.options import Options
from surfcompare.load import MaskLike, ParcellationLike, SphereLike, SurfaceLike
from surfcompare.load.cohort_inputs import CohortLike, PerSubject, SessionsLike, find_subjects, load_cohort
from surfcompare.load.covariates import CovariatesLike, load_covariates
from surfcompare.load.sessions import build_session_table
from surfcompare.load.subject_tables import SubjectTable, TableLike


def compare_cohort(
    parcellations: CohortLike,
    surface: SurfaceLike | Literal[False] | None = None,
    *,
    reference: ParcellationLike | None = None,
    groups: PerSubject[object] | TableLike | None = None,
    covariates: CovariatesLike | None = None,
    sessions: SessionsLike | None = None,
    annot: str | None = None,
    spheres: PerSubject[SphereLike] | None = None,
    registration: str | None = None,
    client: DaskClient | None = None,
    hemi: str | None = None,
    indices: str | Iterable[str] | None = None,
    n_spins: int = 1000,
    null: str | None = None,
    seed: int = 0,
    length_scale: float | None = None,
    weights: str | None = None,
    match: str = "best",
    bilateral: bool = False,
    mask: MaskLike | None = None,
    sphere: SphereLike | None = None,
    n_jobs: int | None = None,
) -> Cohort:
    """Score every pair of subjects' parcellations, or each against a reference. Labels need not correspond.

    Parameters
    ----------
    parcellations : CohortLike
        A list of sources, a mapping from id to source, file patterns, a participants table, a FreeSurfer subjects
        directory, a file of several maps, or a subjects × vertices array.
    surface : SurfaceLike or False, optional
        As for `compare`. Subjects on their own meshes are resampled to this template, or else to fsaverage5.
    reference : ParcellationLike, optional
        An atlas to score each subject against, as ``a``, instead of all pairs.
    groups : list, mapping, path or str, optional
        Each subject's group: a list, a mapping by id, a table's path, or a column of the participants table.
        None or NaN leaves a subject out of the group tests.
    covariates : str, list of str or DataFrame, optional
        The covariates of the group comparison that the result saves and prints; see `Cohort.compare_groups`.
    sessions : list, mapping, str or False, optional
        Each map's ``(subject, session)``, as a list or by id; or the participants table's session column. By
        default, a column named ``session``, or the ``sub-``, ``ses-`` and ``run-`` entities of the ids or paths.
        False treats every map as a subject.
    annot : str, optional
        The annotation to read from a subjects directory, such as ``"aparc"``.
    spheres : list or mapping, optional
        The registered spheres of subjects on their own meshes. A FreeSurfer subject's ``sphere.reg`` is found
        without this.
    registration : {"fsaverage", "fsLR", "shared"}, optional
        The template that ``spheres`` are in register with, where their files do not show it; see `resample`.
    client : distributed.Client, optional
        A Dask client to score on, instead of threads.
    hemi, indices, n_spins, null, seed, length_scale, weights, match, bilateral, mask, sphere, n_jobs
        As for `compare`.

    Returns
    -------
    Cohort
        The scores, outliers, consensus, matched labels and maps. All but the scores are computed on first use.

    Examples
    --------
    >>> subjects = {"s1": [1, 1, 2, 2, 3, 3], "s2": [7, 7, 5, 5, 6, 6], "s3": [1, 1, 1, 2, 3, 3]}
    >>> cohort = compare_cohort(subjects, indices="ARI", n_spins=0)
    >>> cohort.matrix("ARI").loc["s1"].round(2).tolist()
    [1.0, 1.0, 0.44]
    """
    options = Options.from_arguments(indices, n_spins, null, seed, length_scale, weights, match, bilateral)
    executor = Executor(n_jobs, client)
    subject_table = find_subjects(
        parcellations, annot=annot, groups=groups, sessions=sessions, spheres=spheres, hemi=hemi
    )
    if len(subject_table.sources) < 2:
        raise ValueError(
            f"A cohort needs two subjects or more; found {len(subject_table.sources)}. "
            "A left and a right file count as one subject."
        )
    session_table = build_session_table(subject_table.sessions)
    covariate_values = None
    if covariates is not None:
        covariate_values = load_covariates(covariates, subject_table.columns, subject_table.subject_by_id)
    needs_all_pairs = reference is None or session_table is not None
    check_cohort_memory(subject_table, hemi, len(options.indices) if needs_all_pairs else 0)
    inputs = load_cohort(
        subject_table, reference, surface, hemi=hemi, mask=mask, sphere=sphere, registration=registration
    )
    label_set = LabelSet.from_parcellations(inputs.parcellations, inputs.surface, options)
    return _build_cohort(label_set, subject_table, session_table, covariate_values, inputs.steps, executor)


def _build_cohort(
    label_set: LabelSet,
    subject_table: SubjectTable,
    sessions: pd.DataFrame | None,
    covariates: pd.DataFrame | None,
    input_steps: Iterable[ProcessingStep],
    executor: Executor,
) -> Cohort:
    ids, surface, options = list(subject_table.sources), label_set.surface, label_set.options
    parcellations = dict(zip(ids, label_set.parcellations, strict=False))
    reference = label_set.parcellations[-1] if len(label_set.maps) > len(ids) else None
    _check_labeled(label_set, ids)
    members = CohortMembers.from_sessions(ids, sessions, label_set.maps)
    groups = members.build_subject_series(subject_table.groups, "group") if subject_table.groups else None
    # The design is checked before the long part begins.
    design = None
    if covariates is not None or has_comparable_groups(groups):
        design = build_group_design(members, groups, covariates, DEFAULT_PERMUTATION_COUNT, options.seed)
    scored = (score_all_pairs if reference is None else score_against_reference)(label_set, members, executor)
    analysis = CohortAnalysis(label_set, members, groups, scored, Executor(executor.n_jobs))
    provenance = _build_cohort_provenance(label_set, parcellations, reference)
    input_files = (*subject_table.table_files, *list_input_files([*label_set.parcellations, surface]))

    def compare_default_groups() -> GroupComparison | None:
        if design is None:
            return None
        return compare_matched_groups(
            analysis.matched_maps, design, provenance, input_files, analysis.executor
        )

    map_sources: dict[str, Callable[[], np.ndarray]] = {
        "agreement": partial(attrgetter("vote.agreement"), analysis),
        "entropy": partial(attrgetter("vote.entropy"), analysis),
        "disagreement": analysis.compute_disagreement,
    }
    cohort = Cohort(
        members=members,
        parcellations=parcellations,
        reference=reference,
        sessions=None if sessions is None else sessions[["subject", "session"]],
        groups=groups,
        covariates=covariates,
        surface=surface,
        hemispheres=label_set.parcellations[0].hemispheres,
        options=options,
        scores=scored.scores,
        pairs=Deferred(scored.build_pair_table),
        matrices=Deferred(analysis.build_matrices),
        sample_matrix=Deferred(analysis.build_sample_matrix),
        subjects=Deferred(analysis.build_subject_table),
        contrast=Deferred(analysis.build_contrast_table),
        group_comparison=Deferred(compare_default_groups),
        consensus=Deferred(lambda: analysis.consensus),
        consensus_converged=Deferred(lambda: analysis.vote.converged),
        maps=VertexMaps(map_sources, surface),
        matching=Deferred(lambda: analysis.matching),
        parcel_sizes=Deferred(analysis.build_parcel_size_table),
        parcel_dice=Deferred(analysis.build_parcel_dice_table),
        reliability=Deferred(analysis.build_reliability_table),
        parcel_reliability=Deferred(analysis.build_parcel_reliability_table),
        length_scales=scored.length_scales,
        dropped=scored.dropped,
        steps=(
            *input_steps,
            _describe_scored_counts(scored.scored_counts),
            *_describe_sessions(members),
            *_describe_groups(groups),
            *_describe_contrast_blocks(groups, reference),
            *(design.steps if design else ()),
            *notes.describe_unadjusted_indices(scored.unadjusted_indices, " for some subjects"),
            *notes.describe_name_matching(label_set),
            *notes.describe_method(
                label_set, scored.length_scales, reference.name if reference else "each pair's a"
            ),
            *notes.describe_dropped_draws(scored.dropped, scored.draw_count),
        ),
        provenance=provenance,
        input_files=input_files,
        n_jobs=executor.n_jobs,
    )
    cohort._participant_tables = subject_table.columns
    return cohort


def _build_cohort_provenance(
    label_set: LabelSet, parcellations: dict[str, Parcellation], reference: Parcellation | None
) -> JsonObject:
    provenance = build_provenance(parcellations, label_set.surface, label_set.options.to_dict())
    return provenance | {"reference": None if reference is None else describe_input(reference)}


def _check_labeled(label_set: LabelSet, ids: list[str]) -> None:
    has_reference = len(label_set.maps) > len(ids)
    is_scorable = label_set.maps[-1] >= 0 if has_reference else np.ones(label_set.maps.shape[1], bool)
    empty_ids = [
        map_id
        for map_id, codes in zip(ids, label_set.maps, strict=False)
        if not (is_scorable & (codes >= 0)).any()
    ]
    if empty_ids:
        condition = " and labeled in the reference" if has_reference else ""
        raise ValueError(
            f"There is no vertex to score for {format_name_list(empty_ids, 30)}: none is labeled, inside the "
            f"mask{condition}. Check them with 'surfcompare info'."
        )


def _describe_scored_counts(counts: np.ndarray) -> ProcessingStep:
    description = (
        f"Each pair is scored on the vertices that both label: from {counts.min():,} to {counts.max():,}."
    )
    return ProcessingStep(StepKind.DETAIL, description)


def _describe_sessions(members: CohortMembers) -> list[ProcessingStep]:
    if not members.has_sessions:
        return []
    fewest, most = members.session_counts.min(), members.session_counts.max()
    description = (
        f"The {len(members.ids):,} maps are sessions of {len(members.subject_ids):,} subjects "
        f"({most if fewest == most else f'{fewest} to {most}'} each). Each subject counts once."
    )
    return [ProcessingStep(StepKind.ASSUMPTION, description)]


def _describe_contrast_blocks(
    groups: pd.Series | None, reference: Parcellation | None
) -> list[ProcessingStep]:
    if reference is None or groups is None or groups.count() <= SUBJECTS_PER_BLOCK:
        return []
    description = (
        f"With a reference, the contrast uses the pairs within blocks of at most {SUBJECTS_PER_BLOCK} subjects, "
        "which are chosen without regard to the groups."
    )
    return [ProcessingStep(StepKind.DETAIL, description)]


def _describe_groups(groups: pd.Series | None) -> list[ProcessingStep]:
    """List the groups and their sizes, so that a mistyped one is noticed."""
    if groups is None:
        return []
    sizes, ungrouped_count = groups.value_counts(sort=False), groups.isna().sum()
    listed = format_name_list([f"{name} ({size:,})" for name, size in sizes.items()], 20) or "none"
    description = (
        f"Groups: {listed}; {ungrouped_count:,} in none." if ungrouped_count else f"Groups: {listed}."
    )
    if not 1 < len(sizes) < sizes.sum():
        description += " There is no contrast: it needs two groups or more, and two subjects in one of them."
    if len(sizes) < 2 or sizes.min() < 2:
        warn_user(f"{description} Check the column, and the spelling of its groups.")
    return [ProcessingStep(StepKind.ASSUMPTION, description)]
