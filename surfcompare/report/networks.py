"""The report on the networks that maps overlap."""

import os
from pathlib import Path

import pandas as pd

from surfcompare import datasets
from surfcompare.analysis.network_result import CHANCE_COLUMNS, NetworkComparison
from surfcompare.nulls import NULL_MODELS
from surfcompare.plotting import plot_network_heat_map, plot_network_outlines, plot_network_ranking
from surfcompare.plotting.formatting import SIGNIFICANCE_LEVEL, format_count, format_p_value, join_words
from surfcompare.plotting.names import strip_directories
from surfcompare.report.methods import MethodsSection
from surfcompare.report.page import TemplateContext, embed_figure, render_template, write_page
from surfcompare.report.tables import build_html_table

_MAX_DESCRIBED_MAPS, _MAX_ILLUSTRATED_MAPS = 20, 4
_MAX_LISTED_NETWORKS, _MAX_LISTED_NAMES = 5, 8
_MAX_TABLE_ROWS, _MAX_NOTEBOOK_ROWS = 10_000, 40


def describe_map(result: NetworkComparison, map_name: str) -> str:
    """Return the sentences for a paper on one map: its best network, and its significant overlaps."""
    rows = result.overlaps[result.overlaps["map"] == map_name].sort_values(
        "Dice", ascending=False, kind="stable"
    )
    best = rows.iloc[0]
    family = f"{format_count(len(rows), 'network')} of {format_count(len(result.network_names), 'atlas', 'atlases')}"
    if best["Dice"] == 0:
        return f"{map_name} overlapped none of the {family}."
    sentence = f"Among {family}, {map_name} overlapped most with {_format_network_name(best)}"
    sentence += f" (Dice = {best['Dice']:.2f}"
    shares = (
        f"That network held {best['share_of_map']:.0%} of the map, and the map covered "
        f"{best['share_of_network']:.0%} of the network."
    )
    if not result.options.n_spins:
        return f"{sentence}). {shares}"
    sentence += f", chance = {best['chance']:.2f}, family-wise p = {format_p_value(best['p_corrected'])})."
    significant = rows[rows["p_corrected"] < SIGNIFICANCE_LEVEL]
    if 1 / (1 + result.options.n_spins) >= SIGNIFICANCE_LEVEL:
        return f"{sentence} {shares} {result.options.n_spins} draws are too few for p < {SIGNIFICANCE_LEVEL}."
    if significant.empty:
        return f"{sentence} {shares} No overlap exceeded chance at family-wise p < {SIGNIFICANCE_LEVEL}."
    others = significant[significant.index != best.name]
    if others.empty:
        return f"{sentence} {shares} No other overlap exceeded chance."
    phrases = [
        f"{_format_network_name(row)} (Dice = {row['Dice']:.2f}, family-wise p = {format_p_value(row['p_corrected'])})"
        for _, row in others.head(_MAX_LISTED_NETWORKS).iterrows()
    ]
    if len(others) > len(phrases):
        phrases.append(format_count(len(others) - len(phrases), "other network"))
    adverb = "also " if len(others) < len(significant) else ""
    return f"{sentence} {shares} The overlap {adverb}exceeded chance for {join_words(phrases)}."


def _format_network_name(row: pd.Series) -> str:
    return row["atlas"] if row["network"] == row["atlas"] else f"{row['network']} of {row['atlas']}"


def render_networks_summary(result: NetworkComparison) -> str:
    """Return the sentences and the best networks as HTML, for a notebook."""
    rows = result.select_summary_rows().head(_MAX_NOTEBOOK_ROWS)
    return render_template("summary.html", **_build_summary(result), scores=build_html_table(rows))


def write_networks_report(result: NetworkComparison, directory: str | os.PathLike[str]) -> None:
    """Write ``report.html`` and its figures into a staging directory."""
    directory, names = Path(directory), list(result.maps)
    is_single = len(names) == 1
    map_figures = [
        {
            "name": name,
            "outlines": embed_figure(
                plot_network_outlines(result, name), directory / "outlines.png" if is_single else None
            ),
            "ranking": embed_figure(
                plot_network_ranking(result, name), directory / "ranking.png" if is_single else None
            ),
        }
        for name in (names if len(names) <= _MAX_ILLUSTRATED_MAPS else [])
    ]
    overlaps = result.overlaps if result.options.n_spins else result.overlaps.drop(columns=CHANCE_COLUMNS)
    write_page(
        directory / "report.html",
        "networks.html",
        None,
        **_build_summary(result),
        is_tested=bool(result.options.n_spins),
        best=build_html_table(result.select_summary_rows()),
        overlaps=build_html_table(overlaps) if len(overlaps) <= _MAX_TABLE_ROWS else None,
        map_figures=map_figures,
        heat_map=None
        if is_single
        else embed_figure(plot_network_heat_map(result), directory / "heat_map.png"),
        methods=_build_methods(result),
    )


def _build_summary(result: NetworkComparison) -> TemplateContext:
    names = list(result.maps)
    verdict = [describe_map(result, name) for name in names[:_MAX_DESCRIBED_MAPS]]
    if len(names) > len(verdict):
        verdict.append(f"The table has the other {format_count(len(names) - len(verdict), 'map')}.")
    subject = names[0] if len(names) == 1 else format_count(len(names), "map")
    return {
        "title": f"Network overlap of {subject}",
        "verdict": verdict,
        "notes": [strip_directories(note, result.input_files) for note in result.notes],
    }


def _build_methods(result: NetworkComparison) -> MethodsSection:
    methods, surface, options = MethodsSection(), result.surface, result.options
    catalog_atlases = result.provenance["parameters"]["catalog_atlases"]
    methods.dataset_names += catalog_atlases.values()

    def format_cited_name(name: str) -> str:
        return name + "".join(map(methods.cite_reference, datasets.list_citations(catalog_atlases.get(name))))

    source_names = [key.removeprefix("map ") for key in result.provenance["inputs"] if key.startswith("map ")]
    origin = ""
    if len(source_names) <= _MAX_LISTED_NAMES:
        origin = f" ({join_words([format_cited_name(name) for name in source_names])})"
    methods.add_sentence(
        f"We compared {format_count(len(result.maps), 'map')}{origin} with the networks of "
        f"{join_words([format_cited_name(name) for name in result.network_names])} "
        f"{methods.describe_software(surface, surface.hemispheres)}."
    )
    methods.add_steps(result.steps, {}, surface)
    methods.sentences[:] = [strip_directories(sentence, result.input_files) for sentence in methods.sentences]
    pooling = ", pooling the hemispheres" if len(surface.hemispheres) == 2 else ""
    methods.add_sentence(
        f"Overlap was the Dice coefficient of a map and a network, counted in vertices outside the "
        f"medial wall{pooling}."
    )
    if not options.n_spins:
        methods.add_sentence("Chance levels were not estimated.")
        return methods
    network_count = sum(map(len, result.network_names.values()))
    methods.add_sentence(
        f"Each map was tested against {options.n_spins:,} {methods.describe_null(options, surface.hemispheres)} "
        f"(seed {options.seed}). Vertices under the rotated medial wall were left out of both sets."
    )
    if adjustment := NULL_MODELS[str(options.null)].describe_adjustment(options.n_spins):
        methods.add_sentence(adjustment)
    methods.add_sentence(
        "One-sided p values were corrected for the family-wise error over the "
        f"{format_count(network_count, 'network')} tested for each map, by the maximum standardized Dice "
        "coefficient of each rotation."
    )
    if len(result.maps) > 1:
        methods.add_sentence("They were not corrected for the number of maps.")
    return methods
