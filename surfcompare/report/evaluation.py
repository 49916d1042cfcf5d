"""The report on how well parcellations fit data."""

from pathlib import Path

import pandas as pd

from surfcompare.analysis.evaluation_result import Evaluation
from surfcompare.analysis.score_tables import select_overall_rows
from surfcompare.indices.data_fit import DCBC, FIT_INDICES
from surfcompare.nulls import NULL_MODELS
from surfcompare.plotting.evaluation import plot_distance_bins, plot_evaluation, plot_parcel_fit
from surfcompare.plotting.formatting import format_count, format_number, format_p_value, join_words
from surfcompare.plotting.names import strip_directories, strip_note_paths
from surfcompare.report.methods import MethodsSection
from surfcompare.report.page import TemplateContext, embed_figure, render_template, write_page
from surfcompare.report.tables import build_html_table

_SIGNIFICANCE_LEVEL = 0.05
_CIRCULARITY_NOTE = (
    "A parcellation that was derived from these data fits them better than it would fit new data."
)


def render_evaluation_summary(result: Evaluation) -> str:
    """Return the verdict and the ranking as HTML, for a notebook."""
    return render_template("summary.html", **_build_summary(result))


def write_evaluation_report(result: Evaluation, directory: Path) -> None:
    """Write ``report.html`` and its figures into a staging directory."""
    differences = result.differences
    write_page(
        directory / "report.html",
        "evaluation.html",
        None,
        **_build_summary(result),
        ranking=embed_figure(plot_evaluation(result), directory / "ranking.png"),
        curves=embed_figure(plot_distance_bins(result), directory / "distance_bins.png")
        if DCBC in result.indices
        else None,
        surfaces=embed_figure(plot_parcel_fit(result), directory / "parcel_fit.png")
        if result.surface
        else None,
        differences=build_html_table(select_overall_rows(differences)) if len(differences) else None,
        subject_scores=build_html_table(result.scores.dropna(axis="columns", how="all")),
        methods=_build_methods(result),
    )


def _build_summary(result: Evaluation) -> TemplateContext:
    overview = result.overview
    notes = strip_note_paths(result.notes, result.parcellations, result.surface)
    verdict = [
        _describe_ranking(result, index, overview[overview["index"] == index]) for index in result.indices
    ]
    return {
        "title": f"Fit of {format_count(len(result.names), 'parcellation')} to "
        f"the data of {format_count(len(result.subjects), 'subject')}",
        "verdict": [*verdict, _CIRCULARITY_NOTE],
        "scores": build_html_table(overview),
        "notes": [strip_directories(note, result.input_files) for note in notes],
    }


def _describe_ranking(result: Evaluation, index: str, rows: pd.DataFrame) -> str:
    description = DCBC if index == DCBC else FIT_INDICES[index].description
    if rows["rank"].isna().all():
        return f"The {description} is undefined."
    best, *others = rows.dropna(subset="rank").to_dict("records")
    if not others:
        return f"The {description} of {best['parcellation']} is {_describe_score(best)}."
    second = others[0]
    basis = (
        description if index == DCBC or pd.isna(best.get("chance")) else f"{description} relative to chance"
    )
    sentence = (
        f"By {basis}, {best['parcellation']} ranks first with {_describe_score(best)}, and "
        f"{second['parcellation']} {'ties' if second['rank'] == best['rank'] else 'second'} "
        f"with {_describe_score(second)}."
    )
    pair = [best["parcellation"], second["parcellation"]]
    for test in result.differences.to_dict("records"):
        is_match = (test["hemisphere"], test["index"]) == (best["hemisphere"], index) and {
            test["a"],
            test["b"],
        } == set(pair)
        if is_match and pd.notna(test["p_fdr"]):
            outcome = "is" if test["p_fdr"] < _SIGNIFICANCE_LEVEL else "is not"
            sentence += (
                f" Their difference {outcome} significant across {test['n_subjects']:,} subjects "
                f"(FDR-corrected p = {format_p_value(test['p_fdr'])})."
            )
    if index != DCBC and not result.options.n_spins:
        sentence += " Without chance levels, this ranking favors the parcellation with the most parcels."
    return sentence


def _describe_score(row: TemplateContext) -> str:
    if row["index"] == DCBC or pd.isna(row.get("chance")):
        return format_number(row["value"])
    p_text = f", p = {format_p_value(row['p'])}" if pd.notna(row.get("p")) else ""
    return f"{format_number(row['value'])} (chance {format_number(row['chance'])}{p_text})"


def _build_methods(result: Evaluation) -> MethodsSection:
    methods, options, parameters = MethodsSection(), result.options, result.provenance["parameters"]
    parcellations = [
        methods.describe_parcellation(name, result.parcellations[name])
        if name in result.parcellations
        else f"each subject's own parcellation ({name})"
        for name in result.names
    ]
    feature_counts = [record["features"] for record in result.provenance["data"].values()]
    features = format_count(max(feature_counts), "feature")
    if min(feature_counts) < max(feature_counts):
        features = f"{min(feature_counts):,} to {features}"
    methods.add_sentence(
        f"We evaluated the fit of {join_words(parcellations)} to the data of "
        f"{format_count(len(result.subjects), 'subject')} ({features} at each vertex) "
        f"{methods.describe_software(result.surface, result.hemispheres)}."
    )
    methods.add_steps(result.steps, result.parcellations, result.surface)
    methods.add_sentence(
        "For each parcellation, we scored the labeled vertices whose data were finite and not constant"
        f"{methods.describe_mask(result.surface).replace(' and ', ' and that ', 1)}."
    )
    for index in map(FIT_INDICES.__getitem__, result.indices):
        abbreviation = f" ({DCBC})" if index.name == DCBC else ""
        methods.add_sentence(
            f"The {index.description}{abbreviation}{methods.cite_reference(index.citation)} is {index.definition}."
        )
        if index.name == DCBC:
            methods.add_sentence(
                f"Pairs up to {parameters['max_distance']:g} mm apart were grouped in bins of "
                f"{parameters['bin_width']:g} mm, which were weighted by n_w n_b / (n_w + n_b), "
                "where n_w and n_b count the pairs within and between parcels."
            )
            methods.add_distances()
    if len(result.hemispheres) == 2:
        methods.add_sentence(
            "Each hemisphere was scored separately, and the two were averaged with their scored vertices as weights."
        )
    if options.n_spins:
        descriptions = [
            FIT_INDICES[name].description for name in result.indices if FIT_INDICES[name].is_parcel_mean
        ]
        methods.add_sentence(
            f"For {join_words(descriptions)}, chance levels and one-sided, uncorrected p values came from "
            f"{options.n_spins:,} {methods.describe_null(options, result.hemispheres)} of each parcellation "
            f"(seed {options.seed}), and parcellations were ranked by their difference from chance."
        )
        model = NULL_MODELS[str(options.null)]
        methods.sentences += filter(None, [model.details, model.describe_adjustment(options.n_spins)])
        if model.fit.is_adjusted:
            methods.add_sentence(
                "Before that regression, each draw's score was corrected for the vertices that it left out, using "
                "each vertex's mean parcel value under the null."
            )
    if len(result.differences):
        error = (
            ", whose standard error included the Monte Carlo error of the chance levels"
            if options.n_spins
            else ""
        )
        methods.add_sentence(
            f"Parcellations were compared across subjects with two-sided paired t tests{error}; the false discovery "
            "rate was controlled over the pairs of parcellations (Benjamini-Hochberg)."
        )
    return methods
