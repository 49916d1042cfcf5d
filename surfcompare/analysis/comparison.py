"""`compare`: one parcellation against another."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from surfcompare._runtime.parallel import DaskClient, Executor
from surfcompare.analysis import notes
from surfcompare.analysis.comparison_result import Comparison
from surfcompare.analysis.coverage import check_coverage, compute_coverage, count_scored_vertices
from surfcompare.analysis.overlap_table import OverlapTable, build_overlap_table
from surfcompare.analysis.pair_scores import score_pair
from surfcompare.analysis.parcel_tables import build_crosswalk, build_parcel_table
from surfcompare.analysis.records import build_provenance, list_input_files
from surfcompare.analysis.results import Deferred
from surfcompare.analysis.vertex_maps import MapInputs, build_comparison_maps
from surfcompare.core.arrays import lookup_values
from surfcompare.core.provenance import ProcessingStep
from surfcompare.engine.label_set import LabelSet, list_label_hemispheres
from surfcompare.engine.options import Options
from surfcompare.load import MaskLike, ParcellationLike, SurfaceLike, load_aligned_inputs


def compare(
    a: ParcellationLike,
    b: ParcellationLike,
    surface: SurfaceLike | bool | None = None,
    *,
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
    sphere: SurfaceLike | None = None,
    n_jobs: int | None = None,
    client: DaskClient | None = None,
) -> Comparison:
    """Score two parcellations against each other and against chance.

    Parameters
    ----------
    a : ParcellationLike
        Anything that `load_parcellation` takes. It is the reference for the indices that are not symmetric.
    b : ParcellationLike
        The other parcellation.
    surface : SurfaceLike or False, optional
        Anything that `load_surface` takes. By default, the template that the labels fit. False for no surface.
    hemi : str, optional
        Compares one hemisphere only, or states the hemisphere of inputs that do not record it.
    indices : str or list of str, optional
        Index names, or ``"all"``. By default ARI, NMI, MI, VI, Dice, spRI, spARI and boundary_mean.
    n_spins : int, default 1000
        The number of null draws, rounded up to an even number. 0 for no chance levels.
    null : str, optional
        The null model: ``"adjusted_spin"`` (the default with a sphere), ``"regions"`` (the default without
        one), the plain ``"spin"`` or ``"shuffle"``.
    seed : int, default 0
        The seed of the null draws.
    length_scale : float, optional
        The spatial indices' length scale in mm. By default it is derived from the surface.
    weights : {"area"}, optional
        ``"area"`` weights each vertex by its area.
    match : {"best", "names"}, default "best"
        Partners are the best one-to-one matching, or the parcels with the same name.
    bilateral : bool, default False
        Treats parcels of the same name in the two hemispheres as one network.
    mask : MaskLike, optional
        As for `load_surface`.
    sphere : SurfaceLike, optional
        As for `load_surface`.
    n_jobs : int, optional
        The number of threads. By default, every CPU that this process may use. Results do not depend on it.
    client : distributed.Client, optional
        A Dask client to score on, instead of threads.

    Returns
    -------
    Comparison
        The scores with their chance levels, the parcel tables and the vertex maps.

    Examples
    --------
    >>> result = compare("yeo7", "yeo17", hemi="left", indices="ARI", n_spins=0)
    >>> round(result["ARI"], 2)
    0.46
    """
    options = Options.from_arguments(indices, n_spins, null, seed, length_scale, weights, match, bilateral)
    executor = Executor(n_jobs, client)
    inputs = load_aligned_inputs([a, b], surface, hemi=hemi, mask=mask, sphere=sphere, names=["a", "b"])
    label_set = LabelSet.from_parcellations(inputs.parcellations, inputs.surface, options)
    return compare_label_set(label_set, inputs.steps, executor)


def compare_label_set(
    label_set: LabelSet, input_steps: Iterable[ProcessingStep], executor: Executor
) -> Comparison:
    """Compare the two parcellations of a label set. Tables and maps are computed on first use."""
    (a, b), surface, options = label_set.parcellations, label_set.surface, label_set.options
    is_scored = (label_set.maps >= 0).all(axis=0)
    scope_counts = count_scored_vertices(label_set, 0, 1)
    check_coverage(label_set, np.array([[0, 1]]), scope_counts[None])
    coverage = dict(zip(label_set.layout.scopes, compute_coverage(label_set, scope_counts), strict=True))
    scored_counts = dict(zip(a.hemispheres, scope_counts.tolist(), strict=False))
    lost_counts = {
        hemisphere: {
            "a": int((a[hemisphere].labels >= 0).sum()) - scored_count,
            "b": int((b[hemisphere].labels >= 0).sum()) - scored_count,
        }
        for hemisphere, scored_count in scored_counts.items()
    }
    pair = score_pair(label_set, executor)
    overlap_table = build_overlap_table(label_set)
    map_inputs = MapInputs(label_set, overlap_table, Executor(executor.n_jobs))
    return Comparison(
        a=a,
        b=b,
        surface=surface,
        hemispheres=a.hemispheres,
        options=options,
        scores=pair.scores.assign(coverage=pair.scores["hemisphere"].map(coverage)),
        scored=is_scored,
        n_scored=scored_counts,
        lost=lost_counts,
        dropped=pair.dropped,
        length_scales=pair.length_scales,
        rotations=pair.rotations,
        nulls=Deferred(pair.build_null_table),
        overlap_table=overlap_table,
        partners=Deferred(partial(_find_partner_labels, label_set, overlap_table)),
        parcels=Deferred(lambda: build_parcel_table(map_inputs, pair.get_parcel_p_values())),
        crosswalk=Deferred(lambda: build_crosswalk(label_set, pair.get_parcel_p_values())),
        maps=build_comparison_maps(map_inputs),
        steps=(
            *input_steps,
            *notes.describe_exclusions(label_set, scored_counts, lost_counts),
            *notes.describe_name_matching(label_set),
            *notes.describe_method(label_set, pair.length_scales, a.name),
            *notes.describe_dropped_draws(pair.dropped, options.n_spins),
            *notes.describe_unadjusted_indices(pair.unadjusted_indices),
        ),
        provenance=build_provenance({"a": a, "b": b}, surface, options.to_dict()),
        input_files=list_input_files([a, b, surface]),
        n_jobs=executor.n_jobs,
    )


def _find_partner_labels(label_set: LabelSet, overlap_table: OverlapTable) -> np.ndarray:
    """Return, for each label of ``a``, its partner's label in the same hemisphere of ``b``, or -1."""
    a = label_set.parcellations[0]
    partner_codes = lookup_values(overlap_table.partners[0], label_set.codes[0])
    label_hemispheres = list_label_hemispheres(a)
    return np.concatenate(
        [
            lookup_values(
                label_set.get_first_labels(1, hemisphere), partner_codes[label_hemispheres == hemisphere]
            )
            for hemisphere in a.hemispheres
        ]
    )
