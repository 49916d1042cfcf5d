"""The null for meshes without a sphere: each draw is a random contiguous parcellation like the map."""

from collections.abc import Sequence

lazy import numpy as np

from surfcompare.nulls.model import NullGeometry, NullModel, Sampler
lazy from surfcompare.indices.cells import OUTSIDE_MASK, UNLABELED
lazy from surfcompare.nulls.covariates import BORDER_COVARIATE
lazy from surfcompare.nulls.regrowth import RegionGrower
lazy from surfcompare.spheres.mirror import find_mirror_vertices


class RegionSampler(Sampler):
    """Grows as many parcels as a map has from random seeds, with similar sizes and compactness.

    The right hemisphere's seeds are the mirror images of the left one's.
    """

    is_adjusted = True

    def __init__(self, maps: np.ndarray, geometry: NullGeometry, seed: int) -> None:
        super().__init__(maps, geometry, seed)
        self._build_covariate_bases(geometry, on_sphere=False)
        hemispheres = [hemisphere for hemisphere, _ in geometry.hemispheres]
        self._growers = [RegionGrower.from_surface(hemisphere) for hemisphere in hemispheres]
        # For each hemisphere, its counterpart of each masked vertex of the first hemisphere.
        cortex = self._growers[0].cortex
        self._counterparts = [cortex]
        self._counterparts += [
            find_mirror_vertices(hemispheres[0], right, cortex) for right in hemispheres[1:]
        ]

    def compute_covariates(self, maps: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Fill in `BORDER_COVARIATE` too: regrown borders are smoother than many real ones, with fewer vertices."""
        covariates = super().compute_covariates(maps)
        covariates[..., BORDER_COVARIATE] = [
            [
                grower.compute_log_border_share(labels[span])
                for span, grower in zip(self.spans, self._growers, strict=True)
            ]
            for labels in maps
        ]
        return covariates

    def sample_map(self, map_index: int, draw_index: int) -> np.ndarray:
        labels = self.maps[map_index]
        regrown = np.empty_like(labels)
        for span, grower, counterparts in zip(self.spans, self._growers, self._counterparts, strict=True):
            rng = np.random.default_rng([self.seed, draw_index])
            regrown[span] = grower.regrow_parcels(np.maximum(labels[span], UNLABELED), counterparts, rng)
        return np.where(labels == OUTSIDE_MASK, labels, regrown)


REGIONS = NullModel(
    name="regions",
    fit=RegionSampler,
    draw_noun="random parcellations",
    summary="random contiguous parcellations, adjusted for the mesh's distortion",
    definition="random contiguous parcellations with as many parcels, of similar sizes and compactness",
    bilateral_definition=", grown from mirrored seeds in the two hemispheres",
)
