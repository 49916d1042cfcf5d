"""Parcel colors."""

import numpy as np
from matplotlib.colors import to_rgba_array
lazy from scipy.spatial.distance import pdist

from surfcompare.core.parcel_names import normalize_names
from surfcompare.core.parcellation import Parcellation

GRAY = (0.78, 0.78, 0.78)
WHITE = (1.0, 1.0, 1.0)
# Okabe and Ito's colors, which readers with any common color vision deficiency can distinguish.
BLUE, ORANGE, GREEN, VERMILION = "#0072b2", "#e69f00", "#009e73", "#d55e00"
INDIGO = "#25154d"
_OKABE_ITO = [BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", VERMILION, "#f0e442"]
# RGB to lightness, blue-yellow and red-green. Red-green has a low weight, since many readers cannot see it.
_OPPONENT_AXES = np.array([[0.45, 0.9, 0.15], [-0.3, -0.3, 0.6], [0.25, -0.25, 0]])
_MAX_FILE_COLORS = 100
_MIN_COLOR_DISTANCE = 0.06
# The fraction of white in the color of a parcel without a partner.
_TINT, _TINT_RANGE = 0.66, (0.35, 0.8)


def generate_distinct_colors(count: int) -> np.ndarray:
    """Return ``(count, 3)`` saturated colors, each as far as possible from the preceding ones."""
    grid = np.indices((12, 12, 12)).reshape(3, -1).T / 13 + 0.08
    lightness, chroma = grid @ _OPPONENT_AXES[0] / 1.5, np.ptp(grid, axis=1)
    grid = grid[(np.abs(chroma - 0.45) < 0.2) & (lightness > 0.25) & (lightness < 0.68)]
    candidates = np.r_[to_rgba_array(_OKABE_ITO)[:, :3], grid]
    coordinates = candidates @ _OPPONENT_AXES.T
    squared_distances = np.full(len(candidates), np.inf)
    selected = []
    for rank in range(min(count, len(candidates))):
        index = rank if rank < len(_OKABE_ITO) else int(squared_distances.argmax())
        selected.append(index)
        squared_distances = np.minimum(
            squared_distances, ((coordinates - coordinates[index]) ** 2).sum(axis=1)
        )
    return candidates[np.resize(np.array(selected, int), count)]


def get_parcel_colors(parcellation: Parcellation, use_file_colors: bool = True) -> np.ndarray:
    """Return RGB by label: the file's colors if it has them all, else one color per name in both hemispheres."""
    if use_file_colors and np.isfinite(parcellation.colours).all():
        return parcellation.colours[:, :3]
    names_by_hemisphere = [normalize_names(part.names) for part in parcellation.parts]
    if any(len(set(names)) < len(names) for names in names_by_hemisphere):
        identities = parcellation.keys.tolist()
    else:
        identities = [name for names in names_by_hemisphere for name in names]
    ranks = {identity: rank for rank, identity in enumerate(dict.fromkeys(identities))}
    return generate_distinct_colors(len(ranks))[[ranks[identity] for identity in identities]]


def has_distinct_colors(parcellation: Parcellation) -> bool:
    """Return whether the file's colors differ visibly from each other and from gray, in each hemisphere."""
    return all(
        0 < part.n_parcels <= _MAX_FILE_COLORS
        and pdist(np.vstack([part.colours[:, :3], GRAY])).min() > _MIN_COLOR_DISTANCE
        for part in parcellation.parts
    )


def get_partner_colors(
    colors: np.ndarray, partners: np.ndarray, best_matches: np.ndarray, vary_tints: bool = False
) -> np.ndarray:
    """Give each parcel its partner's color; else a tint of its best match's; else white.

    ``partners`` and ``best_matches`` index ``colors``, with -1 for none. With ``vary_tints``, parcels that
    share a best match get different tints, so that a legend can distinguish them.
    """
    palette = np.vstack([colors, WHITE])
    tints = np.full((len(partners), 1), _TINT)
    if vary_tints:
        for best_match in np.unique(best_matches[partners < 0]):
            siblings = np.flatnonzero((partners < 0) & (best_matches == best_match))
            if len(siblings) > 1:
                tints[siblings, 0] = np.linspace(*_TINT_RANGE, len(siblings))
    return np.where(partners[:, None] >= 0, palette[partners], tints + (1 - tints) * palette[best_matches])
