"""The interface of a null model: its descriptions, and the sampler that it fits to a set of label maps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

lazy import numpy as np

lazy from surfcompare._runtime.parallel import Executor
lazy from surfcompare.geodesic.hemisphere_setup import build_per_hemisphere
lazy from surfcompare.nulls.covariates import SHORT_RANGE_GAIN, CovariateBasis

if TYPE_CHECKING:
    from surfcompare.core.surface import Surface

MIN_FIT_DRAWS = 200
"""The number of draws of each map that the regression on the covariates needs."""

type CitationMarker = Callable[[str], str]
"""Adds a reference to a bibliography, and returns the mark that cites it."""


@dataclass(frozen=True, eq=False)
class NullGeometry:
    """The mesh that label maps are defined on.

    Attributes
    ----------
    surface : Surface or None
        One or both hemispheres.
    spans : list of slice
        The vertices of each hemisphere.
    n_jobs : int or None
        The number of threads on which to prepare the geometry.
    """

    surface: Surface | None
    spans: list[slice]
    n_jobs: int | None = 1

    @property
    def hemispheres(self) -> list[tuple[Surface, slice]]:
        """Each hemisphere's surface and vertices."""
        if self.surface is None:
            raise ValueError("This null model needs a surface. Pass surface=.")
        return list(zip(self.surface.parts, self.spans, strict=True))


class Sampler(ABC):
    """Randomized versions of some label maps. A draw depends only on its map, its index and the seed.

    Parameters
    ----------
    maps : ndarray of shape (maps, vertices)
        int32 labels of all hemispheres. A negative label means not labeled.
    geometry : NullGeometry
        Their mesh.
    seed : int
        Seed of the draws.
    """

    replaced = ("a", "b")
    """Which input is replaced in the first and in the second pair of `sample_pairs`."""
    is_adjusted = False
    """Whether the model has covariates, to which the draws' scores are adjusted."""

    def __init__(self, maps: np.ndarray, geometry: NullGeometry, seed: int) -> None:
        self.maps, self.spans, self.seed = maps, geometry.spans, seed
        self._bases: list[CovariateBasis] = []

    def _build_covariate_bases(self, geometry: NullGeometry, on_sphere: bool) -> None:
        self._bases = build_per_hemisphere(
            lambda hemisphere, executor: CovariateBasis.from_surface(hemisphere, on_sphere, executor),
            [hemisphere for hemisphere, _ in geometry.hemispheres],
            Executor(geometry.n_jobs),
        )

    @classmethod
    def count_required_draws(cls, requested_count: int) -> int:
        """Return how many draws of each map to make, so that ``requested_count`` of them can be adjusted."""
        return max(requested_count, MIN_FIT_DRAWS) if cls.is_adjusted and requested_count else requested_count

    def compute_covariates(self, maps: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Return ``(maps, hemispheres, covariates)`` for maps or draws. A model that is not adjusted has none."""
        if not self._bases:
            return np.empty((len(maps), len(self.spans), 0))
        by_hemisphere = [
            basis.compute_covariates([labels[span] for labels in maps])
            for basis, span in zip(self._bases, self.spans, strict=True)
        ]
        return np.stack(by_hemisphere, axis=1)

    @abstractmethod
    def sample_map(self, map_index: int, draw_index: int) -> np.ndarray:
        """Return draw ``draw_index`` of ``maps[map_index]``."""

    def sample_maps(self, map_indices: Sequence[int], draw_index: int) -> list[np.ndarray]:
        """Return draw ``draw_index`` of several maps."""
        return [self.sample_map(map_index, draw_index) for map_index in map_indices]

    def sample_pairs(self, pairs: np.ndarray, draw_index: int) -> list[np.ndarray]:
        """Return two null pairs for each of ``(n, 2)`` pairs, as four maps: a and b of one, then of the other.

        Both use the same random numbers, so swapping a and b only swaps the two null pairs.
        """
        indices = np.unique(pairs).tolist()
        drawn = dict(zip(indices, self.sample_maps(indices, draw_index), strict=True))
        return [labels for a, b in pairs for labels in (drawn[a], self.maps[b], self.maps[a], drawn[b])]

    def get_rotations(self, count: int) -> np.ndarray | None:
        """Return the first ``count`` rotation matrices, or None if the model does not rotate."""
        return None


@dataclass(frozen=True)
class NullModel:
    """A null model, with all the text that describes it.

    Attributes
    ----------
    name : str
        The value of ``null=``.
    fit : type of Sampler
        ``fit(maps, geometry, seed)`` returns the sampler.
    draw_noun : str
        Its draws, as a short plural for legends and verdicts.
    summary : str
        Its draws, as a longer plural for notes and help.
    definition : str
        Its draws, as a plural for the methods text.
    citation : str
        The reference for ``definition``.
    bilateral_definition : str
        What follows ``definition`` when both hemispheres are compared.
    details : str
        Further sentences for the methods text.
    caveat : str
        A sentence that must accompany a verdict.
    needs_surface : bool
        Whether it needs a surface.
    """

    name: str
    fit: type[Sampler]
    draw_noun: str
    summary: str
    definition: str
    citation: str = ""
    bilateral_definition: str = ""
    details: str = ""
    caveat: str = ""
    needs_surface: bool = True

    @property
    def replaced(self) -> tuple[str, str]:
        """Which input is replaced in the even and in the odd draws."""
        return self.fit.replaced

    def describe_chance(self, n_draws: int, seed: int, map_count: int = 1) -> str:
        """Return the note that says what the chance level is, if ``n_draws`` are split among ``map_count`` maps."""
        count = map_count * self.fit.count_required_draws(n_draws // map_count)
        return f"Chance is the mean of {count:,} {self.summary} (seed {seed})."

    def describe_draws(self, hemisphere_count: int, cite: CitationMarker) -> str:
        """Return the draws as a plural noun phrase for the methods text, with their citation."""
        suffix = self.bilateral_definition if hemisphere_count == 2 else ""
        return f"{self.definition}{cite(self.citation)}{suffix}"

    def describe_adjustment(self, n_draws: int, map_count: int = 1) -> str:
        """Return the sentences of the methods text that define the adjustment, or ``""`` if there is none."""
        if not self.fit.is_adjusted:
            return ""
        fitted_count = map_count * self.fit.count_required_draws(n_draws // map_count)
        fitted = "The draws' scores"
        if fitted_count > n_draws:
            fitted = f"These draws' scores, and {fitted_count - n_draws:,} more that were drawn for the fit,"
        return (
            f"{fitted} were regressed, with a ridge penalty, on covariates that measure how well each randomized "
            "map fits the cortex (how its parcels follow geodesic and Euclidean distance, vertex area, curvature "
            "and the edge of the mask, and its labeled area and entropy). They were adjusted to the covariates of "
            f"the observed map, with the short-range terms multiplied by {SHORT_RANGE_GAIN} to allow for geometry "
            "that the covariates miss. This adjustment is specific to surfcompare, whose manual defines it."
        )

    def describe_method(self, n_draws: int, seed: int, hemisphere_count: int, cite: CitationMarker) -> str:
        """Return the sentences of the methods text that define a pair's chance level and p value."""
        replaced = (
            "both parcellations in each" if "both" in self.replaced else "half replacing each parcellation"
        )
        adjusted = "adjusted " if self.fit.is_adjusted else ""
        sentences = [
            f"The chance level is the mean {adjusted}score over {n_draws:,} "
            f"{self.describe_draws(hemisphere_count, cite)} ({replaced}; seed {seed}).",
            self.details,
            self.describe_adjustment(n_draws, map_count=2),
            "Their spread was widened by the uncertainty of the adjustment." if adjusted else "",
            f"One-sided, uncorrected p values are (1 + {adjusted}draws at least as good) / (1 + draws), "
            "without the draws on which an index was undefined.",
        ]
        return " ".join(filter(None, sentences))
