"""The result of `compare_networks`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from surfcompare.analysis.results import Field, Result
from surfcompare.analysis.saving import Writer, write_table, write_vertex_maps
from surfcompare.core.messages import format_name_list, suggest_names
from surfcompare.core.surface import Surface
from surfcompare.engine.options import Options
from surfcompare.engine.set_overlaps import unpack_set
lazy from surfcompare.plotting import plot_network_heat_map, plot_network_outlines, plot_network_ranking
lazy from surfcompare.plotting.views import Views
lazy from surfcompare.report.networks import render_networks_summary, write_networks_report

SIGNIFICANCE_LEVEL = 0.05
CHANCE_COLUMNS = ["chance", "p", "p_corrected"]
_MAX_SUMMARY_ROWS = 60


class NetworkComparison(Result):
    """The result of `compare_networks`.

    Attributes
    ----------
    overlaps : DataFrame
        A row for each map and network: ``map, atlas, network, Dice, share_of_map, share_of_network, chance, p,
        p_corrected``. Within a map and an atlas, the highest Dice comes first.
    maps : dict of str to ndarray of bool
        The vertices of each map, left hemisphere first.
    network_names : dict of str to tuple of str
        The names of each atlas's networks, in the atlas's order.
    surface : Surface
        The template on which the vertices were counted.
    options : Options
        ``n_spins``, ``null`` and ``seed`` as they were used.
    notes : tuple of str
        Sentences on what was chosen and what was left out.
    """

    RECORD_NAME = "networks.json"

    overlaps = Field[pd.DataFrame]()
    maps = Field[dict[str, np.ndarray]]()
    network_names = Field[dict[str, tuple[str, ...]]]()
    packed_networks = Field[dict[str, np.ndarray]]()
    surface = Field[Surface]()
    options = Field[Options]()

    @property
    def best(self) -> pd.DataFrame:
        """The row of ``overlaps`` with the highest Dice, for each map and atlas."""
        return self.overlaps.drop_duplicates(["map", "atlas"], ignore_index=True)

    def get_network(self, atlas: str, network: str) -> np.ndarray:
        """Return the vertices of one network.

        Parameters
        ----------
        atlas, network : str
            Names from ``overlaps``.

        Returns
        -------
        ndarray of bool
            One value per vertex of ``surface``.

        Examples
        --------
        >>> import surfcompare as sc
        >>> result = sc.compare_networks("yeo7", "yeo17", hemi="left", n_spins=0)
        >>> result.get_network("yeo17", "Default A").shape
        (32492,)
        """
        names = self.network_names[check_name("atlas", atlas, list(self.network_names))]
        row = names.index(check_name("network", network, names))
        return unpack_set(self.packed_networks[atlas][row], self.surface.n_vertices)

    def plot(
        self, map: str | None = None, *, atlases: str | Sequence[str] | None = None, views: Views = None
    ) -> Figure:
        """Draw a map with its best networks outlined, or a heat map if there are several maps and none is named.

        Parameters
        ----------
        map : str, optional
            A key of ``maps``.
        atlases : str or list of str, optional
            The atlases to show. By default, those with the highest Dice.
        views : str or list, optional
            The views of the surface, as for `surfcompare.plotting.plot_comparison`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import surfcompare as sc
        >>> result = sc.compare_networks("yeo7", "yeo17", hemi="left", n_spins=0)
        >>> figure = result.plot("Default", views="lateral")
        """
        if map is None and len(self.maps) > 1:
            return plot_network_heat_map(self, atlases=atlases)
        return plot_network_outlines(self, map, atlases=atlases, views=views)

    def plot_ranking(
        self, map: str | None = None, *, atlases: str | Sequence[str] | None = None, max_networks: int = 8
    ) -> Figure:
        """Draw a map's Dice with each atlas's best networks as bars, with chance and significance marked.

        Parameters
        ----------
        map : str, optional
            A key of ``maps``. It is required if there are several.
        atlases : str or list of str, optional
            The atlases to show. By default, all.
        max_networks : int, default 8
            The number of bars for each atlas.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import surfcompare as sc
        >>> result = sc.compare_networks("yeo7", "yeo17", hemi="left", n_spins=0)
        >>> figure = result.plot_ranking("Default")
        """
        return plot_network_ranking(self, map, atlases=atlases, max_networks=max_networks)

    def select_summary_rows(self) -> pd.DataFrame:
        """Return the best network of each map and atlas, and every other significant one.

        Returns
        -------
        DataFrame
            Rows of ``overlaps``. Without null draws, the columns of the test are omitted.

        Examples
        --------
        >>> import surfcompare as sc
        >>> len(sc.compare_networks("yeo7", "yeo17", hemi="left", n_spins=0).select_summary_rows())
        7
        """
        is_best = ~self.overlaps.duplicated(["map", "atlas"])
        rows = self.overlaps[is_best | (self.overlaps["p_corrected"] < SIGNIFICANCE_LEVEL)]
        return rows if self.options.n_spins else rows.drop(columns=CHANCE_COLUMNS)

    def format_summary(self) -> str:
        """Return `select_summary_rows` as text.

        Returns
        -------
        str
            What the command prints.

        Examples
        --------
        >>> import surfcompare as sc
        >>> sc.compare_networks("yeo7", "yeo17", hemi="left", n_spins=0).format_summary().split()[:4]
        ['map', 'atlas', 'network', 'Dice']
        """
        return _format_rows(self.select_summary_rows())

    def _build_record(self) -> dict[str, object]:
        return {
            "overlaps": self.overlaps,
            "map_sizes": {name: mask.sum() for name, mask in self.maps.items()},
        }

    def _save_files(self, directory: Path) -> None:
        write_table(directory / "overlaps.tsv", self.overlaps)
        write_networks_report(self, directory)

    def _list_background_writers(self, directory: Path) -> list[Writer]:
        maps = {name: np.where(self.surface.mask, mask, np.nan) for name, mask in self.maps.items()}
        return [partial(write_vertex_maps, directory, maps, self.surface, self.surface)]

    def __repr__(self) -> str:
        heading = f"{format_name_list(list(self.maps))} against {format_name_list(list(self.network_names))}"
        return (
            f"<NetworkComparison of {heading}>\n{_format_rows(self.select_summary_rows(), _MAX_SUMMARY_ROWS)}"
        )

    def _repr_html_(self) -> str:
        return render_networks_summary(self)


def check_name(parameter: str, name: str, known_names: Sequence[str]) -> str:
    """Return ``name``, or raise a ValueError that lists the known names."""
    if name not in known_names:
        raise ValueError(
            f"The result has no {parameter} {name!r}. {suggest_names(str(name), known_names)}"
            f"It has {format_name_list(known_names, 8)}."
        )
    return name


def _format_rows(rows: pd.DataFrame, max_rows: int | None = None) -> str:
    formatters = dict.fromkeys(("p", "p_corrected"), "{:.4f}".format)
    return rows.to_string(index=False, float_format="{:.3f}".format, formatters=formatters, max_rows=max_rows)
