"""`compare_atlases`: every pair of several atlases, each scored as `compare` would score it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, compress, product
from typing import Literal

import numpy as np
import pandas as pd

from surfcompare._runtime.parallel import DaskClient, Executor
from surfcompare._runtime.progress import track_progress
from surfcompare._runtime.user_warnings import warn_user
from surfcompare.analysis import notes
from surfcompare.analysis.atlas_matrix_result import AtlasMatrix, mark_overall_rows
from surfcompare.analysis.coverage import (
    ERROR_SHARE,
    check_coverage,
    compute_coverage,
    compute_scored_shares,
    count_scored_vertices,
)
from surfcompare.analysis.pair_scores import score_label_pairs
from surfcompare.analysis.records import build_provenance, describe_input, list_input_files
from surfcompare.core.hemispheres import UNKNOWN
from surfcompare.core.messages import format_name_list
from surfcompare.core.parcellation import Parcellation
from surfcompare.core.provenance import ProcessingStep, StepKind
from surfcompare.core.surface import Surface
from surfcompare.engine.label_set import LabelSet
from surfcompare.engine.options import Options
from surfcompare.indices.registry import INDICES
from surfcompare.load import MaskLike, ParcellationLike, SphereLike, SurfaceLike, load_aligned_inputs
from surfcompare.load.alignment import ReadCache
from surfcompare.load.atlas_inputs import AtlasCollection, name_atlases
from surfcompare.stats.p_values import adjust_false_discovery_rate

type IndexPair = tuple[int, int]

_PAIR_COLUMNS = [
    "a",
    "b",
    "hemisphere",
    "index",
    "value",
    "chance",
    "above_chance",
    "p",
    "p_fdr",
    "coverage",
    "space",
    "chance_se",
]


def compare_atlases(
    atlases: AtlasCollection,
    surface: SurfaceLike | Literal[False] | None = None,
    *,
    reference: ParcellationLike | None = None,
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
    client: DaskClient | None = None,
) -> AtlasMatrix:
    """Score every pair of several atlases against its own chance level.

    Each pair gets the scores that `compare` gives it, in the space that `compare` chooses for it. Only ``p_fdr``
    depends on which other atlases are listed.

    Parameters
    ----------
    atlases : list or mapping of ParcellationLike
        From 2 to 100 atlas names, paths, patterns or objects. The keys of a mapping name them in the result.
    surface : SurfaceLike or False, optional
        One surface for all pairs, or False for none. By default, the template that fits each pair.
    reference : ParcellationLike, optional
        Compare each atlas with this one only. It may be one of ``atlases``.
    hemi, indices, n_spins, null, seed, length_scale, weights, match, bilateral, mask, sphere, n_jobs, client
        As for `compare`.

    Returns
    -------
    AtlasMatrix

    Examples
    --------
    >>> import surfcompare as sc
    >>> result = sc.compare_atlases(["glasser", "yeo7", "yeo17"], hemi="left", indices="ARI", n_spins=0)
    >>> print(result.matrix("ARI", "value").loc["yeo7", "yeo17"].round(2))
    0.46
    """
    options = Options.from_arguments(indices, n_spins, null, seed, length_scale, weights, match, bilateral)
    executor = Executor(n_jobs, client)
    sources, reference_name = name_atlases(atlases, reference)
    name_pairs = [pair for pair in combinations(sources, 2) if reference_name in (None, pair[0])]

    # Every pair is loaded and checked before any is scored, so that bad input fails early.
    groups_by_key: dict[object, _MeshInputs] = {}
    steps: list[ProcessingStep] = []
    read_cache: ReadCache = {}
    for names in track_progress(name_pairs, "Loading pairs", len(name_pairs)):
        pair_sources = [sources[name] for name in names]
        inputs = load_aligned_inputs(
            pair_sources, surface, hemi=hemi, mask=mask, sphere=sphere, names=names, cache=read_cache
        )
        mesh_key = (_name_space(inputs.surface), *inputs.parcellations[0].sizes.items())
        # Matching by name numbers the parcels of a label set jointly, so such pairs cannot share one.
        group_key = names if options.match == "names" else mesh_key
        groups_by_key.setdefault(group_key, _MeshInputs(inputs.surface)).add_pair(names, inputs.parcellations)
        steps += inputs.steps
    groups = [_prepare_group(group, options) for group in groups_by_key.values()]
    if not any(group.scorable_pairs for group in groups):
        raise ValueError(
            "No two atlases label enough vertices in common. Check them with 'surfcompare info'."
        )

    passes = [(options.indices, False)]
    asymmetric_indices = tuple(name for name in options.indices if not INDICES[name].symmetric)
    if asymmetric_indices and reference_name is None:
        passes.append((asymmetric_indices, True))
    tables = []
    for group, (pass_indices, reverse) in product(groups, passes):
        group_tables, group_steps = _score_group(group, pass_indices, reverse, executor)
        tables += group_tables
        steps += group_steps
    return _build_result(
        groups, _combine_tables(tables, list(sources)), list(sources), reference_name, steps, executor
    )


@dataclass
class _MeshInputs:
    """Pairs on one mesh. An atlas is stored once for all of them, so that they share its null draws."""

    surface: Surface | None
    names: list[str] = field(default_factory=list)
    parcellations: list[Parcellation] = field(default_factory=list)
    pairs: list[IndexPair] = field(default_factory=list)

    def add_pair(self, names: tuple[str, str], parcellations: Sequence[Parcellation]) -> None:
        index_a, index_b = map(self._add_atlas, names, parcellations, strict=True)
        self.pairs.append((index_a, index_b))

    def _add_atlas(self, name: str, parcellation: Parcellation) -> int:
        # An atlas can reach one mesh in two ways, such as by resampling from two of its published spaces.
        for index, stored in enumerate(self.parcellations):
            if self.names[index] == name and np.array_equal(stored.labels, parcellation.labels):
                return index
        self.names.append(name)
        self.parcellations.append(parcellation)
        return len(self.names) - 1


@dataclass(frozen=True)
class _PairGroup:
    """Pairs on one mesh, ready to score. ``coverage`` has every pair's coverage in each scope."""

    label_set: LabelSet
    names: list[str]
    coverage: dict[IndexPair, np.ndarray]
    scorable_pairs: list[IndexPair]
    steps: list[ProcessingStep]


def _name_space(surface: Surface | None) -> str:
    return "none" if surface is None else surface.template or "native"


def _prepare_group(inputs: _MeshInputs, options: Options) -> _PairGroup:
    """Check the pairs as `compare` does, but only warn of a pair with too little overlap, and leave it out."""
    label_set = LabelSet.from_parcellations(inputs.parcellations, inputs.surface, options)
    pairs = np.array(inputs.pairs)
    scored_counts = np.array([count_scored_vertices(label_set, *pair) for pair in inputs.pairs])
    is_scorable = compute_scored_shares(label_set, pairs, scored_counts) >= ERROR_SHARE
    if is_scorable.any():
        check_coverage(label_set, pairs[is_scorable], scored_counts[is_scorable], inputs.names)
    steps = notes.describe_name_matching(label_set)
    if not is_scorable.all():
        pair_names = [f"{inputs.names[a]} against {inputs.names[b]}" for a, b in pairs[~is_scorable]]
        description = (
            f"These pairs share almost no labeled vertex, and have no scores: {format_name_list(pair_names)}."
        )
        warn_user(description)
        steps.append(ProcessingStep(StepKind.DETAIL, description))
    coverage = dict(zip(inputs.pairs, compute_coverage(label_set, scored_counts), strict=True))
    return _PairGroup(label_set, inputs.names, coverage, list(compress(inputs.pairs, is_scorable)), steps)


def _score_group(
    group: _PairGroup, indices: tuple[str, ...], reverse: bool, executor: Executor
) -> tuple[list[pd.DataFrame], list[ProcessingStep]]:
    """Return a table for each pair, in listed or in ``reverse`` order, and the steps on its draws."""
    label_set = replace(group.label_set, options=replace(group.label_set.options, indices=indices))
    scopes, direction = label_set.layout.scopes, -1 if reverse else 1
    scores, steps = {}, []
    if group.scorable_pairs:
        results = score_label_pairs(label_set, np.array(group.scorable_pairs)[:, ::direction], executor)
        for pair, result in zip(group.scorable_pairs, results, strict=True):
            scores[pair] = result.scores
            prefix = " against ".join(group.names[index] for index in pair[::direction])
            steps += [
                replace(step, description=f"{prefix}: {step.description}")
                for step in notes.describe_dropped_draws(result.dropped, label_set.options.n_spins)
            ]
            steps += notes.describe_unadjusted_indices(result.unadjusted_indices, f" for {prefix}")

    tables, unscored_table = [], pd.DataFrame(product(scopes, indices), columns=["hemisphere", "index"])
    for pair, scope_coverage in group.coverage.items():
        table, (name_a, name_b) = (
            scores.get(pair, unscored_table),
            (group.names[index] for index in pair[::direction]),
        )
        coverage = table["hemisphere"].map(dict(zip(scopes, scope_coverage, strict=True)))
        tables.append(
            table.assign(a=name_a, b=name_b, coverage=coverage, space=_name_space(label_set.surface))
        )
    return tables, steps


def _combine_tables(tables: list[pd.DataFrame], names: list[str]) -> pd.DataFrame:
    """Join the pairs' tables in the order of ``names``, and add ``p_fdr``."""
    positions = {name: position for position, name in enumerate(names)}
    pairs = pd.concat(tables).sort_values(
        ["a", "b"], key=lambda column: column.map(positions), ignore_index=True
    )
    # The tests that one heat map shows are one family.
    scopes = pairs["hemisphere"].mask(mark_overall_rows(pairs), "overall")
    pairs["p_fdr"] = pairs.groupby([scopes, "index"])["p"].transform(
        lambda p: adjust_false_discovery_rate(p.to_numpy())
    )
    return pairs[_PAIR_COLUMNS]


def _build_result(
    groups: Sequence[_PairGroup],
    pairs: pd.DataFrame,
    names: list[str],
    reference_name: str | None,
    input_steps: Iterable[ProcessingStep],
    executor: Executor,
) -> AtlasMatrix:
    parcellations: dict[str, Parcellation] = {}
    parcel_counts = dict.fromkeys(names, 0)
    surfaces: dict[str, Surface] = {}
    length_scales: dict[str, dict[str, dict[str, float]]] = {}
    # Where pairs differ in their hemispheres, the groups that have both come first and take precedence.
    for group in sorted(groups, key=lambda group: -len(group.label_set.layout.spans)):
        label_set, space = group.label_set, _name_space(group.label_set.surface)
        if label_set.surface and space not in surfaces:
            surfaces[space] = label_set.surface
            length_scales[space] = label_set.create_scorer(executor).length_scales
        for name, parcellation, codes in zip(
            group.names, label_set.parcellations, label_set.codes, strict=True
        ):
            parcellations.setdefault(name, parcellation)
            parcel_counts[name] = max(parcel_counts[name], len(np.unique(codes[codes >= 0])))

    options = groups[0].label_set.options
    parcellations = {name: parcellations[name] for name in names}
    steps = [*input_steps, *(step for group in groups for step in group.steps)]
    steps += _describe_method(groups[0].label_set, length_scales, reference_name)
    surface_records = {space: describe_input(surface) for space, surface in surfaces.items()}
    return AtlasMatrix(
        pairs=pairs,
        atlases=pd.DataFrame({"atlas": names, "parcel_count": list(parcel_counts.values())}),
        reference=reference_name,
        parcellations=parcellations,
        surfaces=surfaces,
        length_scales=length_scales,
        options=options,
        steps=tuple(dict.fromkeys(steps)),
        provenance=build_provenance(parcellations, None, options.to_dict()) | {"surface": surface_records},
        input_files=list_input_files(
            value for group in groups for value in (group.label_set.surface, *group.label_set.parcellations)
        ),
        n_jobs=executor.n_jobs,
    )


def _describe_method(
    label_set: LabelSet,
    length_scales: Mapping[str, Mapping[str, Mapping[str, float]]],
    reference_name: str | None,
) -> list[ProcessingStep]:
    scales_by_scope = {
        space if hemisphere == UNKNOWN else f"{space}, {hemisphere}": scales
        for space, by_hemisphere in length_scales.items()
        for hemisphere, scales in by_hemisphere.items()
    }
    return notes.describe_method(label_set, scales_by_scope, reference_name or "the atlas in column a")
