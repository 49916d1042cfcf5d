"""The Dice coefficients of binary maps with networks, their chance levels, and family-wise p values."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain

import numpy as np

from surfcompare._runtime.parallel import Executor, limit_blas_threads
from surfcompare.core.surface import Surface
from surfcompare.engine.layout import VertexLayout
from surfcompare.engine.options import Options
from surfcompare.engine.set_overlaps import count_intersections, pack_sets
from surfcompare.indices.cells import OUTSIDE_MASK
from surfcompare.nulls import NullGeometry, Sampler
from surfcompare.nulls.adjusted_spin import AdjustedSpinSampler
from surfcompare.nulls.spin import SpinSampler
from surfcompare.stats.chance import NullDraws, estimate_chance
from surfcompare.stats.family_wise import compute_family_wise_p_values

_DRAWS_PER_UNIT = 50
# Maps are tested in batches that share their rotations. This bounds the null Dice values held at a time.
_MAX_BATCH_VALUES = 8_000_000
_MAX_BATCH_MAPS = 64
MAX_VALUES_PER_MAP = 20_000_000


@dataclass(frozen=True)
class NetworkTest:
    """One map's test against every network. Each array has one value per network."""

    chance: np.ndarray
    p: np.ndarray
    p_corrected: np.ndarray


class _MirroredSpinSampler(AdjustedSpinSampler):
    """Spins with the fitted mirror but no covariates. A flip of x is 17 degrees off on the fsaverage spheres."""

    is_adjusted = False

    def __init__(self, maps: np.ndarray, geometry: NullGeometry, seed: int) -> None:
        SpinSampler.__init__(self, maps, geometry, seed)


SAMPLERS: dict[str, type[Sampler]] = {"spin": _MirroredSpinSampler, "adjusted_spin": AdjustedSpinSampler}


def compute_overlaps(maps: np.ndarray, networks: np.ndarray, is_counted: np.ndarray) -> dict[str, np.ndarray]:
    """Return ``Dice``, ``share_of_map`` and ``share_of_network``, each of shape (n_maps, n_networks).

    ``maps`` is boolean, and ``networks`` comes from `pack_sets`. Only the vertices in ``is_counted`` count.
    An empty set has an overlap of 0 with anything.
    """
    maps = maps & is_counted
    counts = count_intersections(pack_sets(np.vstack([maps, is_counted])), networks)
    shared_counts, network_sizes = counts[:-1], counts[-1]
    map_sizes = np.array([np.count_nonzero(row) for row in maps])[:, None]
    return {
        "Dice": 2 * shared_counts / np.maximum(map_sizes + network_sizes, 1),
        "share_of_map": shared_counts / np.maximum(map_sizes, 1),
        "share_of_network": shared_counts / np.maximum(network_sizes, 1),
    }


def run_network_tests(
    maps: np.ndarray, networks: np.ndarray, surface: Surface, options: Options, executor: Executor
) -> Iterator[NetworkTest]:
    """Yield each map's test against its null draws. A map's result does not depend on the other maps."""
    if options.n_spins * len(networks) > MAX_VALUES_PER_MAP:
        raise ValueError(
            f"n_spins={options.n_spins} with {len(networks):,} networks exceeds the limit of "
            f"{MAX_VALUES_PER_MAP:,} null values per map. Use fewer draws or fewer atlases."
        )
    geometry = NullGeometry(surface, list(VertexLayout.from_hemispheres(surface).spans.values()))
    fit_sampler = SAMPLERS[str(options.null)]
    draw_indices = range(fit_sampler.count_required_draws(options.n_spins))
    units = [draw_indices[first : first + _DRAWS_PER_UNIT] for first in draw_indices[::_DRAWS_PER_UNIT]]
    batch_size = int(np.clip(_MAX_BATCH_VALUES // (len(draw_indices) * len(networks)), 1, _MAX_BATCH_MAPS))
    for start in range(0, len(maps), batch_size):
        batch = maps[start : start + batch_size]
        labels = np.where(surface.mask, batch, OUTSIDE_MASK).astype(np.int32)
        sampler = fit_sampler(labels, geometry, options.seed)
        observed = _compute_dice(list(labels), networks, surface.mask)
        observed_covariates = sampler.compute_covariates(labels)
        unit_results = executor.map(
            partial(_score_draws, sampler, networks, surface.mask), units, "Null draws"
        )
        dice, covariates = map(np.concatenate, zip(*unit_results, strict=True))
        # Setting the limit takes milliseconds, so it is set once for the batch.
        with limit_blas_threads():
            tests = [
                _run_test(
                    observed[index],
                    NullDraws(dice[:, index], covariates[:, index], observed_covariates[index]),
                    options.n_spins,
                )
                for index in range(len(batch))
            ]
        yield from tests


def _score_draws(
    sampler: Sampler, networks: np.ndarray, mask: np.ndarray, draw_indices: range
) -> tuple[np.ndarray, np.ndarray]:
    """Return the Dice values and the covariates, each by draw and map."""
    map_indices = list(range(len(sampler.maps)))
    dice, covariates = [], []
    # Covariates are computed for many maps at once, but the draws of a whole unit may be large.
    for indices in batched(draw_indices, -(-_DRAWS_PER_UNIT // len(map_indices)), strict=False):
        draws = [sampler.sample_maps(map_indices, index) for index in indices]
        dice += [_compute_dice(labels, networks, mask) for labels in draws]
        covariates += np.split(sampler.compute_covariates(list(chain.from_iterable(draws))), len(draws))
    return np.array(dice), np.array(covariates)


def _compute_dice(labels: list[np.ndarray], networks: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return each map's Dice values, for the observed maps or for one draw."""
    # The maps share a rotation, and the rotated medial wall is outside the mask for the networks too.
    is_counted = mask & (labels[0] >= 0)
    return compute_overlaps(np.array([row == 1 for row in labels]), networks, is_counted)["Dice"]


def _run_test(observed: np.ndarray, draws: NullDraws, draw_count: int) -> NetworkTest:
    estimate = estimate_chance(observed, [draws], draw_count=draw_count)
    p_corrected = compute_family_wise_p_values(observed, estimate.draws, estimate.chance)
    return NetworkTest(estimate.chance, estimate.p, p_corrected)
