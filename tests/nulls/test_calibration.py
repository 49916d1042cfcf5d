"""Seeded false-positive rates on small meshes. benchmarks/calibration.py measures them on real ones."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from meshes import make_hemisphere, make_voronoi_labels
from scipy.spatial.transform import Rotation
from sklearn.cluster import AgglomerativeClustering

import surfcompare as sc

SURFACE = make_hemisphere(2500)


@cache
def compute_distances():
    return sc.geodesic_distances(SURFACE)


def make_geodesic_cells(seed, parcel_count=80):
    areas = SURFACE.areas * SURFACE.mask
    seeds = np.random.default_rng(seed).choice(len(areas), parcel_count, replace=False, p=areas / areas.sum())
    return np.where(SURFACE.mask, compute_distances()[seeds].argmin(axis=0) + 1, -1)


@cache
def compare_unrelated_pairs(null, pair_count=30):
    """With 100 draws, which is fewer than the fit needs."""
    options = {"indices": "ARI NMI MI", "null": null, "n_spins": 100, "n_jobs": 1}
    return [
        sc.compare(
            make_geodesic_cells(2 * seed), make_geodesic_cells(2 * seed + 1), SURFACE, seed=seed, **options
        )
        for seed in range(pair_count)
    ]


def collect_tables(null, name):
    return pd.concat(getattr(result, name) for result in compare_unrelated_pairs(null))


@pytest.mark.slow
@pytest.mark.parametrize("null", ["adjusted_spin", "regions"])
def test_unrelated_maps_are_rarely_significant(null):
    scores = collect_tables(null, "scores")
    assert ((scores["p"] < 0.05).groupby(scores["index"]).mean() <= 0.15).all()
    assert abs(scores.loc[scores["index"] == "ARI", "above_chance"].mean()) < 0.01


@pytest.mark.slow
def test_plain_spin_fails_the_same_test():
    scores = collect_tables("spin", "scores")
    assert ((scores["p"] < 0.05).groupby(scores["index"]).mean() > 0.3).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["parcels", "crosswalk"])
def test_parcels_of_unrelated_maps_are_rarely_significant(name):
    table = collect_tables("adjusted_spin", name)
    assert 0.02 < (table["p"] < 0.05).mean() < 0.08
    assert (table["p_fdr"] < 0.05).mean() < 0.001


def test_parcels_of_identical_maps_are_significant():
    labels = make_geodesic_cells(0)
    result = sc.compare(labels, labels, SURFACE, indices="ARI", n_spins=400)
    assert (result.parcels["p_fdr"] < 0.05).all()
    assert (result.crosswalk["p_fdr"] < 0.05).all()


@pytest.mark.slow
def test_cohort_of_unrelated_maps_is_at_chance():
    maps = [make_geodesic_cells(seed) for seed in range(12)]
    adjusted, plain = (
        sc.compare_cohort(maps, SURFACE, indices="ARI", null=null).scores.iloc[0] for null in (None, "spin")
    )
    assert abs(adjusted["above_chance"]) < 0.01 < plain["above_chance"]


@pytest.mark.slow
@pytest.mark.parametrize("parcel_count", [12, 80])
def test_regions_chance_matches_independent_maps_on_an_uneven_mesh(parcel_count):
    surface = make_hemisphere(4000, wall=False)
    maps = [make_voronoi_labels(surface, parcel_count, seed) for seed in range(40)]
    scores = sc.compare_cohort(maps, surface, indices="ARI", null="regions").scores.iloc[0]
    assert scores["chance"] == pytest.approx(scores["value"], abs=0.01)


@pytest.mark.slow
def test_regions_chance_of_boundary_distance_matches_independent_maps_with_rough_borders():
    is_edge = np.zeros((SURFACE.n_vertices, SURFACE.n_vertices), bool)
    is_edge[*SURFACE.edges.T] = True
    ward = AgglomerativeClustering(80, connectivity=is_edge[np.ix_(SURFACE.mask, SURFACE.mask)])
    maps = np.full((12, SURFACE.n_vertices), -1)
    for seed, labels in enumerate(maps):
        noise = np.random.default_rng(seed).normal(size=(SURFACE.mask.sum(), 12))
        labels[SURFACE.mask] = 1 + ward.fit_predict(noise)
    scores = sc.compare_cohort(list(maps), SURFACE, indices="boundary_mean", null="regions").scores.iloc[0]
    assert scores["chance"] == pytest.approx(scores["value"], abs=2 * scores["chance_se"])


@pytest.mark.parametrize("null", ["adjusted_spin", "regions"])
def test_draws_of_symmetric_maps_are_symmetric(null):
    left, right = make_hemisphere(), make_hemisphere(hemi="right")
    right = right.replace(sphere=Rotation.from_rotvec([0.6, 0, 0.3]).apply(np.array(right.sphere)))
    a, b = (np.tile(make_voronoi_labels(left, 15, seed), 2) for seed in (0, 1))
    draws = sc.compare(a, b, sc.Surface.join(left, right), indices="ARI", null=null, n_spins=100).nulls
    by_hemisphere = draws.pivot(index="draw", columns="hemisphere", values="unadjusted")
    assert by_hemisphere["left"].corr(by_hemisphere["right"]) > 0.9


def make_small_atlas():
    return np.where(SURFACE.sphere[:, 1] > 92, make_geodesic_cells(0, 150), -1)


def test_skipped_adjustment_is_stated_in_the_notes_and_the_methods(tmp_path):
    labels = make_small_atlas()
    result = sc.compare(labels, labels, SURFACE, indices="ARI", n_spins=400)
    assert result.scores["chance"][0] == pytest.approx(result.nulls["unadjusted"].mean())
    result.save(tmp_path)
    message = "Too few draws had a value to adjust the chance level of ARI"
    assert any(message in note for note in sc.load_result(tmp_path).notes)
    assert (tmp_path / "report.html").read_text("utf-8").count(message) == 2


def test_skipped_adjustment_is_stated_for_matrices_and_cohorts():
    labels, options = make_small_atlas(), {"indices": "ARI", "n_spins": 400}
    results = [
        sc.compare_atlases({"first": labels, "second": labels // 2}, SURFACE, **options),
        sc.compare_cohort([labels, labels], SURFACE, reference=labels, **options),
    ]
    for result in results:
        assert any("Too few draws" in note for note in result.notes)


@pytest.mark.parametrize(("null", "draw_count"), [("adjusted_spin", 400), ("spin", 2)])
def test_notes_count_the_draws_of_the_fit(null, draw_count):
    result = sc.compare(
        make_geodesic_cells(0), make_geodesic_cells(1), SURFACE, indices="ARI", n_spins=2, null=null
    )
    assert any(note.startswith(f"Chance is the mean of {draw_count} ") for note in result.notes)
    assert not any("Too few draws" in note for note in result.notes)
