"""The report on a cohort."""

import os
from pathlib import Path

import pandas as pd

from surfcompare.analysis.cohort_analysis import SUBJECTS_PER_BLOCK
from surfcompare.analysis.cohort_result import Cohort
from surfcompare.analysis.consensus import MAX_ITERATIONS, describe_nonconvergence
from surfcompare.core.messages import format_name_list
from surfcompare.core.parcellation import Parcellation
from surfcompare.core.provenance import StepKind
from surfcompare.indices.registry import INDICES
from surfcompare.nulls import NULL_MODELS
from surfcompare.plotting.cohort import (
    build_cohort_layers,
    draw_similarity,
    plot_similarity,
    plot_variability,
)
from surfcompare.plotting.cohort_parcels import plot_parcel_sizes, plot_probability, plot_reliability
from surfcompare.plotting.formatting import SIGNIFICANCE_LEVEL, format_number, format_p_value, join_words
from surfcompare.plotting.groups import build_group_layers
from surfcompare.plotting.names import get_short_name, strip_note_paths
from surfcompare.report.groups import (
    add_group_methods,
    add_matching_method,
    build_group_section,
    describe_findings,
)
from surfcompare.report.methods import MethodsSection
from surfcompare.report.page import TemplateContext, embed_figure, render_template, write_page
from surfcompare.report.tables import build_html_table, build_scores_table
from surfcompare.report.verdict import describe_chance, describe_score, select_headline_row
from surfcompare.report.viewer import build_viewer_data
from surfcompare.stats.groups import N_PERMUTATIONS, OUTLIER_Z, count_groupings


def render_cohort_summary(cohort: Cohort) -> str:
    """Return the verdict and the scores as HTML, for a notebook. Nothing is drawn, and no more pairs are scored."""
    return render_template("summary.html", **_build_summary(cohort))


def write_cohort_report(cohort: Cohort, directory: str | os.PathLike[str]) -> None:
    """Write ``report.html`` and its figures into a staging directory."""
    directory, summary, groups = Path(directory), _build_summary(cohort), cohort.group_comparison
    summary["verdict"] += [*_describe_reliability(cohort), *_describe_contrast(cohort)]
    if groups is not None:
        summary["verdict"].append(describe_findings(groups))
    if not cohort.consensus_converged:
        summary["verdict"].append(describe_nonconvergence())
    subjects = cohort.subjects if cohort.groups is not None else cohort.subjects.drop(columns="group")
    write_page(
        directory / "report.html",
        "cohort.html",
        None if cohort.surface is None else _build_viewer(cohort),
        **summary,
        **_embed_figures(cohort, directory),
        first_index=cohort.options.indices[0],
        reference=None if cohort.reference is None else get_short_name(cohort.reference),
        subjects=build_html_table(subjects),
        reliability=None if cohort.reliability is None else build_html_table(cohort.reliability),
        contrast=None if cohort.contrast is None else build_html_table(cohort.contrast),
        parcels=build_html_table(_summarize_parcels(cohort)),
        unmatched_share=f"{cohort.unmatched_share:.1%}",
        groups=None if groups is None else build_group_section(groups, directory),
        methods=_build_methods(cohort),
    )


def _build_viewer(cohort: Cohort) -> TemplateContext:
    assert cohort.surface is not None
    layers = build_cohort_layers(cohort)
    if cohort.group_comparison is not None:
        layers |= build_group_layers(cohort.group_comparison)
        del layers["parcels"]
    return build_viewer_data(cohort.surface, layers, "agreement", {"consensus": cohort.consensus})


def _embed_figures(cohort: Cohort, directory: Path) -> TemplateContext:
    if cohort.reference is None:
        heat_map_index, heat_map = cohort.options.indices[0], plot_similarity(cohort)
    else:
        heat_map_index, heat_map = "ARI", draw_similarity(cohort, cohort.sample_matrix, INDICES["ARI"])
    context = dict.fromkeys(["surfaces", "probability", "reliability_figure"]) | {
        "heat_map_index": heat_map_index,
        "heat_map": embed_figure(heat_map, directory / "similarity.png"),
        "parcel_figure": embed_figure(plot_parcel_sizes(cohort), directory / "parcel_sizes.png"),
    }
    if cohort.surface is not None:
        context["surfaces"] = embed_figure(plot_variability(cohort), directory / "variability.png")
    if cohort.surface is not None and len(cohort.parcels):
        context["probability"] = embed_figure(plot_probability(cohort), directory / "probability.png")
    if cohort.reliability is not None:
        context["reliability_figure"] = embed_figure(plot_reliability(cohort), directory / "reliability.png")
    return context


def _list_inputs(cohort: Cohort) -> dict[str, Parcellation]:
    if cohort.reference is None:
        return cohort.parcellations
    return cohort.parcellations | {get_short_name(cohort.reference): cohort.reference}


def _build_summary(cohort: Cohort) -> TemplateContext:
    subject_count, row = len(cohort.subjects), select_headline_row(cohort.scores)
    if cohort.reference is None:
        title, opening = (
            f"{subject_count:,} subjects, each against each",
            "Averaged over all pairs of subjects, the",
        )
    else:
        title = f"{subject_count:,} subjects against {get_short_name(cohort.reference)}"
        opening = "Averaged over the subjects, the"
    return {
        "title": title,
        "verdict": [
            f"{describe_score(row, opening)} {describe_chance(row, cohort.options)}",
            _describe_outliers(cohort),
        ],
        "scores": build_scores_table(cohort.scores, cohort.options),
        "notes": strip_note_paths(cohort.notes, _list_inputs(cohort), cohort.surface),
    }


def _describe_outliers(cohort: Cohort) -> str:
    subjects, index = cohort.subjects, cohort.options.indices[0]
    if subjects["z"].isna().all():
        return f"Too few subjects have a value of {index} to detect outliers."
    if outliers := subjects.loc[subjects["outlier"], "subject"].tolist():
        return f"Outliers by {index}: {format_name_list(outliers, 10)}."
    return f"No subject is an outlier by {index}."


def _describe_contrast(cohort: Cohort) -> list[str]:
    if cohort.groups is None or cohort.contrast is None:
        return []
    row = select_headline_row(cohort.contrast, "p")
    if pd.isna(row["p"]):
        return []
    if row["p"] < SIGNIFICANCE_LEVEL:
        finding = "Subjects are"
    elif count_groupings(cohort.groups.value_counts().tolist()) <= 1 / SIGNIFICANCE_LEVEL:
        finding = "The groups are too small to tell whether subjects are"
    else:
        finding = "There is no evidence that subjects are"
    return [
        f"{finding} more alike within groups than between them ({row['index']} {format_number(row['within'])} "
        f"against {format_number(row['between'])}, p = {format_p_value(row['p'])})."
    ]


def _describe_reliability(cohort: Cohort) -> list[str]:
    if cohort.reliability is None or pd.isna(
        (row := select_headline_row(cohort.reliability, "within"))["within"]
    ):
        return []
    return [
        f"{row['index']} is {format_number(row['within'])} between two sessions of one subject, and "
        f"{format_number(row['between'])} between subjects. For {row['identification_rate']:.1%} of the maps, the "
        "best-scoring other map is the same subject's."
    ]


def _summarize_parcels(cohort: Cohort) -> pd.DataFrame:
    dice, sizes = cohort.parcel_dice, cohort.parcel_sizes
    statistics = {
        "mean Dice": dice.mean(),
        "SD": dice.std(),
        "lowest": dice.min(),
        "highest": dice.max(),
        "mean size": sizes.mean(),
        "SD of size": sizes.std(),
    }
    columns = {name: values.to_numpy() for name, values in statistics.items()}
    if cohort.parcel_reliability is not None:
        for name in ("within", "between"):
            columns[f"Dice {name} subjects"] = cohort.parcel_reliability[name].to_numpy()
    return pd.DataFrame({"parcel": dice.columns, **columns})


def _build_methods(cohort: Cohort) -> MethodsSection:
    methods, options, hemispheres, reference = (
        MethodsSection(),
        cohort.options,
        cohort.hemispheres,
        cohort.reference,
    )
    target = (
        "each other"
        if reference is None
        else methods.describe_parcellation(get_short_name(reference), reference)
    )
    methods.add_sentence(
        f"We compared {len(cohort.ids):,} parcellations against {target} "
        f"{methods.describe_software(cohort.surface, hemispheres)}."
    )
    inputs = _list_inputs(cohort)
    steps = [step for each in inputs.values() for step in each.steps]
    steps += [step for step in cohort.steps if step.kind == StepKind.DEVIATION]
    methods.add_steps(steps, inputs, cohort.surface)
    methods.add_sentence(
        f"Each pair was scored on the vertices that were labeled in both{methods.describe_mask(cohort.surface)}."
    )
    methods.add_indices(options, hemispheres, cohort.length_scales)
    if reference is not None:
        methods.add_reference(options, get_short_name(reference))
    elif asymmetric := [name for name in options.indices if not INDICES[name].symmetric]:
        methods.add_sentence(f"For {join_words(asymmetric)}, both orders of a pair were averaged.")
    if reference is None and options.n_spins:
        methods.add_sentence(
            f"The chance level is the mean score over {options.n_spins:,} "
            f"{methods.describe_null(options, hemispheres)}, applied to pairs drawn at random (seed {options.seed})."
        )
        if adjustment := NULL_MODELS[str(options.null)].describe_adjustment(options.n_spins, map_count=2):
            methods.add_sentence(adjustment)
    else:
        methods.add_chance(options, hemispheres)
    agreement = f"mean {options.indices[0]}" if reference is None else options.indices[0]
    methods.add_sentence(
        f"A subject was an outlier if the robust z score of its {agreement}, negative for worse than the median, "
        f"lay below {OUTLIER_Z}."
    )
    if cohort.sessions is not None:
        methods.add_sentence(
            f"The maps were sessions of {len(cohort.subjects):,} subjects, and were weighted so that each subject "
            "counted once. Reliability compared the mean score within subjects with that between subjects; a map "
            "was identified if its best-scoring other map was the same subject's."
        )
    sample = (
        f" in a sample of {SUBJECTS_PER_BLOCK} subjects" if len(cohort.subjects) > SUBJECTS_PER_BLOCK else ""
    )
    ending = (
        "until nothing changed"
        if cohort.consensus_converged
        else f"for {MAX_ITERATIONS} iterations, without converging"
    )
    methods.add_sentence(
        f"The consensus started from the map with the highest mean ARI{sample}; all labels were matched to it "
        f"and the most frequent was taken, {ending}."
    )
    target_name = "the consensus" if reference is None else get_short_name(reference)
    add_matching_method(methods, target_name, options.match == "names")
    if cohort.contrast is not None:
        methods.add_sentence(
            f"Agreement within groups was tested against that between them by {N_PERMUTATIONS:,} "
            "permutations of whole subjects (one-sided, uncorrected)."
        )
    if cohort.group_comparison is not None:
        add_group_methods(methods, cohort.group_comparison)
    return methods
