"""The low-rank and the exact path, against the definition on a full distance matrix."""

from functools import cache, partial

import numpy as np
import pytest
import reference_implementations
from meshes import make_hemisphere, make_voronoi_labels
from threadpoolctl import threadpool_limits

import surfcompare as sc
from surfcompare._runtime.parallel import Executor
from surfcompare.engine.exact_sums import ExactSums
from surfcompare.engine.hemisphere_sums import HemisphereSums
from surfcompare.engine.layout import VertexLayout
from surfcompare.engine.scale_sums import score_length_scales
from surfcompare.engine.scoring import Scorer
from surfcompare.engine.vertex_statistics import compute_spatial_loss
from surfcompare.indices.contingency import LabelPairs
from surfcompare.indices.spatial import Weighting

VERTEX_COUNT = 2600  # Enough that the landmarks are a sample.
EXECUTOR = Executor(1)


@cache
def make_mesh(kind="connected"):
    surface = make_hemisphere(VERTEX_COUNT)
    if kind == "disconnected":
        # Two large components, a small island and isolated vertices.
        is_gap = (np.abs(surface.sphere[:, 2]) < 5) | (np.abs(surface.sphere[:, 2] - 97) < 2)
        surface = surface.replace(mask=(surface.mask & ~is_gap) | (np.arange(VERTEX_COUNT) % 97 == 0))
    return surface, sc.geodesic_distances(surface, n_jobs=1)


def make_maps(surface):
    """Networks, parcels, speckles, and two maps with gaps, of which one labels a small region only."""
    networks, parcels = make_voronoi_labels(surface, 30, 0) % 5, make_voronoi_labels(surface, 200, 1)
    speckles = np.random.default_rng(0).integers(40, size=VERTEX_COUNT)
    gaps = np.where(parcels % 4 == 0, -1, make_voronoi_labels(surface, 12, 2))
    region = np.where(surface.sphere[:, 1] > 85, make_voronoi_labels(surface, 90, 3), -1)
    return np.where(surface.mask, [networks, parcels, speckles, gaps, region], -2).astype(np.int32)


def score_pairs(surface, maps, pairs, length_scale=None, weights=None, executor=EXECUTOR, index="spARI"):
    layout = VertexLayout.from_hemispheres(surface, weights)
    scorer = Scorer.from_indices((index,), layout, surface, length_scale, executor)
    scores = scorer.score(lambda unit: LabelPairs(maps, unit, maps.max() + 1), [np.array(pairs)], executor)
    (scale,) = scorer.length_scales["left"].values()
    return scores.values[index][:, 0], scores.swapped[index][:, 0], scale


def compute_expected_spari(a, b, scaled_distances, weights=None, weighting="published"):
    is_scored = (a >= 0) & (b >= 0)
    return reference_implementations.compute_spatial_rand(
        a[is_scored],
        b[is_scored],
        scaled_distances[np.ix_(is_scored, is_scored)],
        weighting,
        None if weights is None else weights[is_scored],
    )[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "length_scale", "use_areas"),
    [
        ("connected", None, False),
        ("connected", 60, True),
        ("connected", 8, False),
        ("connected", 1e5, False),
        ("disconnected", None, True),
    ],
)
def test_spari_is_within_tolerance_of_the_definition(kind, length_scale, use_areas):
    surface, distances = make_mesh(kind)
    maps, weights = make_maps(surface), surface.areas if use_areas else None
    pairs = [(0, 1), (1, 2), (3, 0), (4, 1)]
    values, swapped, scale = score_pairs(surface, maps, pairs, length_scale, weights)
    expected = [compute_expected_spari(maps[i], maps[j], distances / scale, weights) for i, j in pairs]
    assert values == pytest.approx(expected, abs=1e-4)
    assert swapped[0] == pytest.approx(
        compute_expected_spari(*maps[[1, 0]], distances / scale, weights), abs=1e-4
    )


@pytest.mark.parametrize(("index", "weighting"), [("spARI", "published"), ("spARI_exp", "exponential")])
def test_cutoff_radius_does_not_change_exact_scores(index, weighting):
    surface, distances = make_mesh()
    maps = make_maps(surface)
    values = score_pairs(surface, maps, [(3, 0)], length_scale=4, index=index)[0]
    expected = compute_expected_spari(maps[3], maps[0], distances / 4, weighting=weighting)
    assert values == pytest.approx([expected], abs=1e-6)


@pytest.mark.parametrize("kind", ["connected", "disconnected"])
@pytest.mark.parametrize("length_scale", [1500, 3000])
def test_nodes_that_share_distances_keep_spari_and_row_sums(kind, length_scale, monkeypatch):
    """These scales are as many edge lengths as the default one is on a mesh of 164,000 vertices and finer."""
    surface, distances = make_mesh(kind)
    maps, pairs = make_maps(surface), [(0, 1), (1, 2), (3, 0), (4, 1)]
    monkeypatch.setattr("surfcompare.engine.hemisphere_sums.SPARI_TOLERANCE", -1)
    values = score_pairs(surface, maps, pairs, length_scale)[0]
    expected = [compute_expected_spari(maps[i], maps[j], distances / length_scale) for i, j in pairs]
    assert values == pytest.approx(expected, abs=2e-5)

    exact = HemisphereSums.from_surface(
        surface, surface.areas, Weighting.from_option("published"), length_scale, EXECUTOR
    ).exact
    assert len(exact._list_units()[0][0]) > 1
    vertices = exact.graph.vertices
    labels = maps[0, vertices]
    terms = (labels[:, None] == labels) * ~np.eye(len(labels), dtype=bool) * exact.weights
    kernel = np.exp(-np.square(distances[np.ix_(vertices, vertices)] / length_scale))
    errors = exact.sum_rows(labels[None], EXECUTOR)[0, 0] - (terms * kernel).sum(axis=1)
    assert np.abs(errors / terms.sum(axis=1)).max() < 0.005


def test_scales_that_share_a_pass_score_as_they_do_alone():
    surface = make_mesh()[0]
    maps, scales = make_maps(surface), [3.0, 8.0, 30.0, 45.0, 200.0]
    labels, layout = (
        LabelPairs(maps, np.array([[1, 3]]), maps.max() + 1),
        VertexLayout.from_hemispheres(surface),
    )
    expected = [score_pairs(surface, maps, [(1, 3)], scale)[0][0] for scale in scales]
    actual = score_length_scales(surface, layout, labels, scales, EXECUTOR).values["spARI"][:, 0]
    assert actual == pytest.approx(expected, abs=1e-6)


def test_networks_need_no_pass_over_the_distances(monkeypatch):
    surface = make_mesh()[0]
    maps = make_maps(surface)
    monkeypatch.setattr(ExactSums, "_sum_from_patches", None)
    assert np.isfinite(score_pairs(surface, maps, [(0, 1), (0, 3)])[0]).all()
    losses = compute_spatial_loss(surface, VertexLayout.from_hemispheres(surface), maps[:2], None, EXECUTOR)
    assert np.isfinite(losses[surface.mask]).all()


def test_identical_partitions_score_exactly_one():
    surface = make_mesh()[0]
    maps = make_maps(surface)
    renumbered = np.where(maps >= 0, maps.max() - maps, maps)
    pairs = [(index, index + len(maps)) for index in range(len(maps))]
    assert (score_pairs(surface, np.vstack([maps, renumbered]), pairs)[0] == 1).all()


def test_score_does_not_depend_on_other_pairs_in_the_unit():
    surface = make_mesh()[0]
    maps, pairs = make_maps(surface), [(0, 3), (4, 1), (3, 1), (1, 0)]
    separately = [score_pairs(surface, maps, [pair])[0][0] for pair in pairs]
    assert score_pairs(surface, maps, pairs)[0] == pytest.approx(separately, abs=1e-12)


def test_scores_do_not_depend_on_thread_counts():
    results = []
    for thread_count in (1, 3):
        surface = make_hemisphere(VERTEX_COUNT)
        with threadpool_limits(thread_count):
            results.append(
                score_pairs(surface, make_maps(surface), [(0, 1), (4, 1)], executor=Executor(thread_count))
            )
    assert np.array_equal(results[0][:2], results[1][:2])


@pytest.mark.slow
def test_scores_on_a_cluster_equal_those_on_threads():
    distributed = pytest.importorskip("distributed")
    surface = make_mesh()[0]
    maps, units = make_maps(surface), [np.array([[0, 1]]), np.array([[4, 1], [3, 0]])]
    layout, make_pairs = (
        VertexLayout.from_hemispheres(surface),
        partial(LabelPairs, maps, n_labels=maps.max() + 1),
    )
    scorer = Scorer.from_indices(("spARI",), layout, surface, None, EXECUTOR)
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        actual = scorer.score(make_pairs, units, Executor(client=client))
    assert np.array_equal(actual.values["spARI"], scorer.score(make_pairs, units, EXECUTOR).values["spARI"])


def test_evicted_geometry_is_rebuilt_identically(monkeypatch):
    maps = make_maps(make_mesh()[0])
    expected = score_pairs(make_mesh()[0], maps, [(0, 1)])
    monkeypatch.setattr("surfcompare.geodesic.cache._MAX_BYTES", 0)
    assert score_pairs(make_hemisphere(VERTEX_COUNT), maps, [(0, 1)]) == expected


@pytest.mark.parametrize(
    ("kind", "length_scale"), [("connected", 200), ("connected", 10), ("disconnected", 200)]
)
@pytest.mark.parametrize("pair", [[3, 0], [1, 4]])
def test_spatial_loss_is_within_one_percent_of_its_range(kind, length_scale, pair):
    surface, distances = make_mesh(kind)
    maps, layout = make_maps(surface)[pair], VertexLayout.from_hemispheres(surface, surface.areas)
    is_scored = (maps >= 0).all(axis=0)
    credits = reference_implementations.compute_credits(
        distances[np.ix_(is_scored, is_scored)] / length_scale
    )
    weights = surface.areas[is_scored]
    pair_losses = 1 - reference_implementations.score_pairs(*maps[:, is_scored], *credits)
    expected = pair_losses @ weights / (weights.sum() - weights)
    actual = compute_spatial_loss(surface, layout, maps, length_scale, EXECUTOR)
    assert np.array_equal(np.isfinite(actual), is_scored)
    assert actual[is_scored] == pytest.approx(expected, abs=0.01 * np.ptp(expected))
