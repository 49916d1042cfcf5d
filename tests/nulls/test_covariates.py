import numpy as np
import pytest
from meshes import make_grid, make_hemisphere, make_voronoi_labels
from scipy.stats import entropy

import surfcompare as sc
from surfcompare._runtime.parallel import Executor
from surfcompare.nulls.covariates import CovariateBasis
from surfcompare.nulls.pair_bands import FEATURE_COUNT

SURFACE = make_hemisphere(3000)


@pytest.mark.parametrize("on_sphere", [True, False])
def test_covariates_match_their_definition(on_sphere):
    basis = CovariateBasis.from_surface(SURFACE, on_sphere, Executor(1))
    labels = make_voronoi_labels(SURFACE, 30, 0).astype(np.int32)
    labels[labels < 4] = -2
    sizes = np.bincount(labels[SURFACE.mask & (labels >= 0)])
    expected = [sizes.sum() / 3000, entropy(sizes), 0]
    for band in basis.pairs.bands:
        first, second = labels[basis.pairs.endpoints[np.array([band.first, band.second])]]
        is_labeled = (first >= 0) & (second >= 0)
        if not is_labeled.any():
            expected += [0] * (1 + FEATURE_COUNT)
            continue
        is_same = (first == second)[is_labeled]
        covariances = np.cov(is_same, band.features[:, is_labeled], bias=True)[0, 1:]
        expected += list(band.weight * np.r_[is_same.mean(), covariances])
    # The sums are in float32.
    assert basis.compute_covariates([labels])[0] == pytest.approx(expected, abs=1e-6)


def test_covariates_of_a_map_do_not_depend_on_the_other_maps():
    basis = CovariateBasis.from_surface(SURFACE, True, Executor(1))
    maps = [make_voronoi_labels(SURFACE, 5 + seed, seed).astype(np.int32) for seed in range(70)]
    together = basis.compute_covariates(maps)
    for index in (0, 7, 8, 63, 64, 69):
        assert np.array_equal(basis.compute_covariates([maps[index]])[0], together[index])


def test_first_feature_follows_the_geodesic_stretch_in_every_band():
    pairs = CovariateBasis.from_surface(SURFACE, True, Executor(1)).pairs
    distances = sc.geodesic_distances(SURFACE)
    for band in pairs.bands[1:]:
        first, second = pairs.endpoints[band.first], pairs.endpoints[band.second]
        log_chords = np.log(np.linalg.norm(SURFACE.sphere[first] - SURFACE.sphere[second], axis=1))
        log_distances = np.log(distances[first, second], dtype=float)
        stretch = log_distances - np.polyval(np.polyfit(log_chords, log_distances, 2), log_chords)
        assert np.corrcoef(stretch, band.features[0])[0, 1] > 0.99


def test_covariates_do_not_depend_on_scale_or_threads():
    labels = make_voronoi_labels(SURFACE, 30, 0).astype(np.int32)
    scaled = SURFACE.replace(vertices=SURFACE.vertices / 16)
    covariates = [
        CovariateBasis.from_surface(surface, True, Executor(n_jobs)).compute_covariates([labels])
        for surface, n_jobs in [(SURFACE, 1), (scaled, 3)]
    ]
    assert covariates[0] == pytest.approx(covariates[1], abs=1e-3)


@pytest.mark.parametrize("mask", [None, np.arange(4) < 1])
def test_covariates_are_finite_on_a_tiny_mesh(mask):
    basis = CovariateBasis.from_surface(make_grid(2, mask=mask), False, Executor(1))
    assert np.isfinite(basis.compute_covariates([np.array([0, 0, 1, -1], np.int32)])).all()
