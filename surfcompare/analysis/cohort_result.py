"""The result of `compare_cohort`."""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from surfcompare.analysis.cohort_matrices import compute_matrices
from surfcompare.analysis.cohort_members import CohortMembers
from surfcompare.analysis.cohort_parcels import MatchedMaps, ParcelMatching
from surfcompare.analysis.group_comparison import build_group_design, compare_matched_groups
from surfcompare.analysis.group_comparison_result import GroupComparison
from surfcompare.analysis.results import Field, Result
from surfcompare.analysis.saving import Writer, get_hemisphere_placeholder, write_table, write_vertex_maps
from surfcompare.analysis.score_tables import format_scores, get_overall_value, has_index, select_overall_rows
from surfcompare.analysis.vertex_maps import VertexMaps
from surfcompare.core.hemispheres import normalize_hemisphere
from surfcompare.core.parcellation import Parcellation
from surfcompare.core.surface import Surface
from surfcompare.datasets.catalog import FS_LR
from surfcompare.engine.label_set import LabelSet
from surfcompare.engine.layout import BOTH
from surfcompare.engine.options import Options
from surfcompare.indices.registry import find_index
from surfcompare.io import write_parcellations
from surfcompare.load import SurfaceLike
from surfcompare.load.covariates import CovariatesLike, load_covariates, select_loaded_covariates
from surfcompare.load.subject_tables import TableLike, read_columns
lazy from surfcompare.plotting import plot_similarity, plot_variability
lazy from surfcompare.plotting.cohort_parcels import plot_parcel_sizes, plot_probability, plot_reliability
lazy from surfcompare.plotting.panels import AxesLike
lazy from surfcompare.plotting.views import Views
lazy from surfcompare.report import render_cohort_summary, write_cohort_report


class Cohort(Result):
    """The result of `compare_cohort`. ``cohort["ARI"]`` is the mean over its pairs.

    Attributes
    ----------
    ids : list of str
        The ids of the maps. Without sessions, they are the subjects' ids.
    parcellations : dict of Parcellation
        The maps by id, on the mesh that was used.
    reference : Parcellation or None
        The reference.
    sessions : DataFrame or None
        The ``subject`` and ``session`` of each map, by id. None if each map is a subject.
    groups : Series or None
        Each subject's group, by subject id.
    surface : Surface or None
        The surface.
    hemispheres : tuple of str
        The hemispheres that were compared.
    options : Options
        The options as they were used.
    scores : DataFrame
        The mean over the pairs of subjects, or over the subjects against the reference:
        ``hemisphere, index, value, swapped, chance, chance_se, above_chance, coverage``.
    pairs : DataFrame
        ``a, b, hemisphere, index, value, coverage`` for each pair of maps, in both orders for an index that is not
        symmetric. With a reference, that is ``a``, and the columns are those of `compare`'s scores.
    subjects : DataFrame
        ``subject, group, agreement, z, outlier``, by the first index. ``agreement`` is the mean score with the
        other subjects, or the score against the reference. ``z`` is its robust z score, negative for worse than
        the median; an outlier lies below −3.5.
    contrast : DataFrame or None
        ``index, within, between, difference, p``: whether subjects are more alike within groups than between
        them. None unless there are two groups or more, and one of them has two subjects.
    group_comparison : GroupComparison or None
        `compare_groups` with the covariates given to `compare_cohort`. None unless there are from 2 to 20 groups.
    reliability : DataFrame or None
        With sessions: ``hemisphere, index, within, between, difference, identification_rate``.
    parcel_reliability : DataFrame or None
        With sessions: ``parcel, within, between, difference``, the mean Dice coefficients of each matched parcel.
    consensus : Parcellation
        The majority's parcellation, with the keys, names and colors of the most typical map.
    consensus_converged : bool
        False if the vote was still changing at its last iteration.
    maps : VertexMaps
        The ``agreement`` with the consensus, the ``entropy`` of the matched labels in nats, and the mean
        ``disagreement`` of the pairs. ``maps.image(name)`` converts one for nilearn.
    parcel_sizes : DataFrame
        Subjects × parcels: each matched parcel's area, in percent of the area inside the mask.
    parcel_dice : DataFrame
        Subjects × parcels: the Dice coefficient of each parcel of the consensus, or of the reference, with its
        partner. It is 0 with no partner. Like the sizes, it is averaged over a subject's sessions.
    length_scales : dict
        The spatial indices' length scales in mm, by hemisphere and weighting.
    dropped : dict
        By hemisphere and index, the number of draws that were dropped because the index was undefined.
    notes : tuple of str
        Sentences on what was chosen and what was left out.

    Examples
    --------
    >>> import surfcompare as sc
    >>> cohort = sc.compare_cohort([[1, 1, 2, 2], [5, 5, 3, 3], [1, 1, 1, 2]], indices="ARI", n_spins=0)
    >>> cohort.maps["agreement"].round(2).tolist()
    [1.0, 1.0, 0.67, 1.0]
    """

    RECORD_NAME = "cohort.json"
    FIELD_CLASSES = (CohortMembers, ParcelMatching, GroupComparison)

    members = Field[CohortMembers]()
    parcellations = Field[dict[str, Parcellation]]()
    reference = Field[Parcellation | None]()
    sessions = Field[pd.DataFrame | None]()
    groups = Field[pd.Series | None]()
    covariates = Field[pd.DataFrame | None]()
    surface = Field[Surface | None]()
    hemispheres = Field[tuple[str, ...]]()
    options = Field[Options]()
    scores = Field[pd.DataFrame]()
    pairs = Field[pd.DataFrame]()
    matrices = Field[dict[str, np.ndarray]]()
    """By index, ``(maps, maps, scopes)``. Empty with a reference, unless there are sessions."""
    sample_matrix = Field[pd.DataFrame]()
    """The ARI of each pair of maps, for at most 100 subjects."""
    subjects = Field[pd.DataFrame]()
    contrast = Field[pd.DataFrame | None]()
    group_comparison = Field[GroupComparison | None]()
    consensus = Field[Parcellation]()
    consensus_converged = Field[bool | None]()
    maps = Field[VertexMaps]()
    matching = Field[ParcelMatching]()
    parcel_sizes = Field[pd.DataFrame]()
    parcel_dice = Field[pd.DataFrame]()
    reliability = Field[pd.DataFrame | None]()
    parcel_reliability = Field[pd.DataFrame | None]()
    length_scales = Field[dict[str, dict[str, float]]]()
    dropped = Field[dict[str, dict[str, int]]]()

    # Not a field: participants tables may hold personal data, and a saved result is shared.
    _participant_tables: tuple[pd.DataFrame, ...] = ()

    @property
    def ids(self) -> list[str]:
        """The ids of the maps."""
        return list(self.members.ids)

    def __getitem__(self, index: str) -> float:
        return get_overall_value(self.scores, index)

    def __contains__(self, index: object) -> bool:
        return has_index(self.scores, index)

    def matrix(self, index: str | None = None, hemi: str | None = None) -> pd.DataFrame:
        """Return an index for each pair of maps.

        An index that was not asked for, or any index if there is a reference, is computed on first use.

        Parameters
        ----------
        index : str, optional
            By default, the first of the cohort's indices.
        hemi : str, optional
            One hemisphere. By default, the scores for both.

        Returns
        -------
        DataFrame
            By id, with rows as ``a``.

        Examples
        --------
        >>> import surfcompare as sc
        >>> cohort = sc.compare_cohort({"x": [1, 1, 2, 2], "y": [4, 4, 3, 3]}, indices="ARI", n_spins=0)
        >>> float(cohort.matrix("NMI").loc["x", "y"])
        1.0
        """
        scopes = self.scores["hemisphere"].unique().tolist()
        scope = scopes[-1] if hemi is None else BOTH if hemi == BOTH else normalize_hemisphere(hemi)
        if scope not in scopes:
            raise ValueError(f"The cohort has no scores for hemi={hemi!r}. Choose from: {', '.join(scopes)}.")
        name = find_index(index or self.options.indices[0]).name
        if name not in self._known_matrices:
            self._known_matrices[name] = self._compute_matrix(name)
        return pd.DataFrame(self._known_matrices[name][..., scopes.index(scope)], self.ids, self.ids)

    @cached_property
    def _known_matrices(self) -> dict[str, np.ndarray]:
        return dict(self.matrices)

    def _compute_matrix(self, name: str) -> np.ndarray:
        references = [] if self.reference is None else [self.reference]
        parcellations = [*self.parcellations.values(), *references]
        label_set = LabelSet.from_parcellations(parcellations, self.surface, self.options)
        matrix = compute_matrices(label_set, [name], self.members.map_order, self._executor)[name]
        positions = np.argsort(self.members.map_order)
        return matrix[np.ix_(positions, positions)]

    @cached_property
    def _matched_maps(self) -> MatchedMaps:
        target = self.consensus if self.reference is None else self.reference
        return MatchedMaps.from_parcellations(
            self.parcellations.values(), self.matching, target, self.surface
        )

    @property
    def parcels(self) -> pd.DataFrame:
        """The parcels that labels are matched to: ``hemisphere, name, key``, indexed by the names that tables use."""
        return self.matching.parcels

    @cached_property
    def matched(self) -> dict[str, Parcellation]:
        """By id, each map with the keys, names and colors of its parcels' partners in `parcels`.

        A parcel with no partner is background.
        """
        return {
            map_id: self._matched_maps.build_parcellation(map_index, parcellation)
            for map_index, (map_id, parcellation) in enumerate(self.parcellations.items())
        }

    @cached_property
    def probability(self) -> pd.DataFrame:
        """Parcels × vertices: the share of the subjects that have that matched label at the vertex."""
        values = self._matched_maps.compute_probability(self.members.vote_weights)
        return pd.DataFrame(values, self.parcels.index, copy=False)

    @cached_property
    def unmatched_share(self) -> float:
        """Of the vertices that the maps label inside the mask, the share in parcels that have no partner."""
        mask = True if self.surface is None else self.surface.mask
        labeled_count = sum(
            np.count_nonzero(mask & (each.labels >= 0)) for each in self.parcellations.values()
        )
        return 1 - sum(np.count_nonzero(labels >= 0) for labels in self._matched_maps.labels) / labeled_count

    def compare_groups(
        self,
        covariates: CovariatesLike | None = None,
        *,
        table: TableLike | None = None,
        n_permutations: int = 5000,
    ) -> GroupComparison:
        """Test which parcels differ in size between the groups, and at which vertices membership differs.

        Whole subjects are permuted, and both tests are corrected family-wise by the maximum statistic.

        Parameters
        ----------
        covariates : str, list of str or DataFrame, optional
            Columns of the participants table, such as ``"age,sex"``, or a data frame indexed by subject id. A
            column of numbers is a linear term, and a column of text is a category. By default, the covariates
            given to `compare_cohort`; ``[]`` for none.
        table : path or DataFrame, optional
            A table with an id column, from which the named columns are read. By default, the table that gave the
            files or the groups. A reopened cohort does not hold that table.
        n_permutations : int, default 5000
            The number of permutations. They are seeded by the cohort's ``seed``.

        Returns
        -------
        GroupComparison

        Examples
        --------
        >>> import surfcompare as sc
        >>> labels = [[1] * size + [2] * (20 - size) for size in [6, 7, 8, 7, 6, 12, 13, 12, 14, 13]]
        >>> cohort = sc.compare_cohort(labels, groups=5 * ["control"] + 5 * ["patient"], indices="ARI", n_spins=0)
        >>> result = cohort.compare_groups()
        >>> result.parcels["difference"].round().tolist()
        [30.0, -30.0]
        >>> result.significant_vertex_count
        4
        """
        values = self.covariates
        if covariates is not None:
            tables = self._participant_tables if table is None else (read_columns(table),)
            values = None if tables else select_loaded_covariates(covariates, self.covariates)
            if values is None:
                values = load_covariates(covariates, tables, self.members.subject_by_id)
        design = build_group_design(self.members, self.groups, values, n_permutations, self.options.seed)
        table_files = (Path(table).expanduser(),) if isinstance(table, str | os.PathLike) else ()
        return compare_matched_groups(
            self._matched_maps, design, self.provenance, self.input_files + table_files, self._executor
        )

    def plot(self, *, views: Views = None, axes: AxesLike = None, mesh: SurfaceLike | None = None) -> Figure:
        """Draw the consensus parcellation and each of the maps, one to a row.

        Parameters
        ----------
        views, axes, mesh
            As for `surfcompare.plotting.plot_comparison`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import surfcompare as sc
        >>> cohort = sc.compare_cohort(["yeo7", "yeo17"], hemi="left", indices="ARI", n_spins=0)
        >>> figure = cohort.plot(views="lateral")
        """
        return plot_variability(self, views=views, axes=axes, mesh=mesh)

    def plot_similarity(
        self, index: str | None = None, *, hemi: str | None = None, max_names: int = 60
    ) -> Figure:
        """Draw the matrix of an index as a clustered heat map.

        Parameters
        ----------
        index, hemi, max_names
            As for `surfcompare.plotting.plot_similarity`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import surfcompare as sc
        >>> cohort = sc.compare_cohort([[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2]], indices="ARI", n_spins=0)
        >>> figure = cohort.plot_similarity()
        """
        return plot_similarity(self, index, hemi=hemi, max_names=max_names)

    def plot_probability(
        self,
        parcels: str | Sequence[str] | None = None,
        *,
        views: Views = None,
        mesh: SurfaceLike | None = None,
    ) -> Figure:
        """Draw the probability map of each parcel.

        Parameters
        ----------
        parcels, views, mesh
            As for `surfcompare.plotting.plot_probability`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import surfcompare as sc
        >>> cohort = sc.compare_cohort(["yeo7", "yeo17"], hemi="left", indices="ARI", n_spins=0)
        >>> figure = cohort.plot_probability(cohort.parcels.index[0], views="lateral")
        """
        return plot_probability(self, parcels, views=views, mesh=mesh)

    def plot_parcel_sizes(self, *, max_parcels: int = 40) -> Figure:
        """Draw each parcel's size and Dice across the subjects.

        Parameters
        ----------
        max_parcels : int, default 40
            With more parcels, the largest are shown.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import surfcompare as sc
        >>> cohort = sc.compare_cohort([[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2]], indices="ARI", n_spins=0)
        >>> figure = cohort.plot_parcel_sizes()
        """
        return plot_parcel_sizes(self, max_parcels=max_parcels)

    def plot_reliability(self, index: str | None = None, *, max_parcels: int = 40) -> Figure:
        """Draw agreement within subjects against agreement between them.

        Parameters
        ----------
        index, max_parcels
            As for `surfcompare.plotting.plot_reliability`.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import surfcompare as sc
        >>> maps = {"sub-1_ses-1": [1, 1, 2, 2], "sub-1_ses-2": [1, 1, 2, 2], "sub-2_ses-1": [1, 2, 2, 2]}
        >>> figure = sc.compare_cohort(maps, indices="ARI", n_spins=0).plot_reliability()
        """
        return plot_reliability(self, index, max_parcels=max_parcels)

    def format_summary(self) -> str:
        """Format the mean scores, the outliers, the reliability and the group tests as the command prints them.

        Returns
        -------
        str

        Examples
        --------
        >>> import surfcompare as sc
        >>> cohort = sc.compare_cohort([[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2]], indices="ARI", n_spins=0)
        >>> cohort.format_summary().splitlines()[-1]
        'Outliers by ARI: none'
        """
        outliers = self.subjects.loc[self.subjects["outlier"], "subject"]
        sections = [
            format_scores(self.scores),
            f"Outliers by {self.options.indices[0]}: {', '.join(outliers) or 'none'}",
        ]
        if self.reliability is not None:
            reliability = format_scores(select_overall_rows(self.reliability))
            sections.append(f"Within subjects against between them:\n{reliability}")
        if self.contrast is not None:
            sections.append(f"Within groups against between them:\n{format_scores(self.contrast)}")
        if self.group_comparison is not None:
            sections.append(self.group_comparison.format_summary())
        return "\n\n".join(sections)

    summary = format_summary

    def _build_record(self) -> dict[str, object]:
        return {
            "scores": self.scores,
            "subjects": self.subjects,
            "contrast": self.contrast,
            "reliability": self.reliability,
            "group_comparison": None
            if self.group_comparison is None
            else self.group_comparison._build_record(),
            "consensus_converged": self.consensus_converged,
            "dropped": self.dropped,
            "length_scales": self.length_scales,
        }

    def _save_files(self, directory: Path) -> None:
        self._write_tables(directory)
        if self.group_comparison is not None:
            self.group_comparison._write_tables_and_maps(directory)
        write_cohort_report(self, directory)

    def _write_tables(self, directory: Path) -> None:
        tables = {
            "scores": self.scores,
            "pairs": self.pairs,
            "subjects": self.subjects,
            "contrast": self.contrast,
            "sessions": None if self.sessions is None else self.sessions.reset_index(names="id"),
            "reliability": self.reliability,
            "parcel_reliability": self.parcel_reliability,
        }
        wide_tables = {f"matrix_{name}": self.matrix(name) for name in self.matrices}
        wide_tables |= {"parcel_sizes": self.parcel_sizes, "parcel_dice": self.parcel_dice}
        for name, wide_table in wide_tables.items():
            tables[name] = wide_table.reset_index(names="subject", allow_duplicates=True)
        for name, table in tables.items():
            if table is not None:
                write_table(directory / f"{name}.tsv", table)

    def _list_background_writers(self, directory: Path) -> list[Writer]:
        hemisphere = get_hemisphere_placeholder(self.consensus)
        suffixes = [f"{hemisphere}.label.gii"]
        if hemisphere and self.surface is not None and self.surface.template == FS_LR:
            suffixes.append(".dlabel.nii")
        writers: list[Writer] = []
        for suffix in suffixes:
            writers.append(partial(self.consensus.save, directory / f"consensus{suffix}"))
            writers.append(partial(write_parcellations, directory / f"matched{suffix}", self.matched))
        writers.append(partial(write_vertex_maps, directory, dict(self.maps), self.consensus, self.surface))
        # Two parcels of one hemisphere may share a name, and each map needs its own.
        names = self.parcels.index.where(
            ~self.parcels.index.duplicated(False),
            self.parcels.index + " (" + self.parcels["key"].astype(str) + ")",
        )
        if probability_maps := dict(zip(names, self.probability.to_numpy(), strict=True)):
            writers.append(
                partial(
                    write_vertex_maps,
                    directory,
                    probability_maps,
                    self.consensus,
                    self.surface,
                    "probability",
                )
            )
        return writers

    def __repr__(self) -> str:
        reference = self.provenance["reference"]
        design = "all pairs" if reference is None else f"against {reference['name']}"
        size = f"{len(self.members.subject_ids):,} subjects"
        if self.members.has_sessions:
            size += f" with {len(self.ids):,} maps"
        return f"<Cohort of {size}, {design}>\n{format_scores(select_overall_rows(self.scores))}"

    def _repr_html_(self) -> str:
        return render_cohort_summary(self)
