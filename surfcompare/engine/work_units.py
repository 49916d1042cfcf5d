"""Work units: the observed pairs and their null draws."""

from dataclasses import dataclass

import numpy as np

from surfcompare._runtime.simd import LANE_COUNT
from surfcompare.engine.boundaries import PAIRS_PER_SWEEP
from surfcompare.indices.contingency import LabelPairs
from surfcompare.nulls import Sampler

OBSERVED = -1
"""The draw index of a pair that is scored as it is."""
ROWS_PER_NULL_UNIT = PAIRS_PER_SWEEP // 2


class NullPairs(LabelPairs):
    """Null pairs, two for each row of ``unit``. The first replaces ``a``, and the second replaces ``b``."""

    unit: np.ndarray

    @property
    def replacements(self) -> np.ndarray:
        """``(rows, 2)``: the indices in ``maps`` of the draws that replace ``a`` and ``b``."""
        return np.c_[self.pairs[::2, 0], self.pairs[1::2, 1]]


@dataclass(frozen=True, eq=False)
class PairFactory:
    """Builds the pairs of a work unit, whose rows are ``(a, b, draw_index)``.

    A row gives two null pairs, or the pair itself if ``draw_index`` is `OBSERVED`. Consecutive rows with one draw
    index share the draws of their maps.
    """

    maps: np.ndarray
    code_count: int
    sampler: Sampler | None

    def __call__(self, unit: np.ndarray) -> LabelPairs:
        if self.sampler is None or unit[0, 2] == OBSERVED:
            return LabelPairs(self.maps, unit[:, :2], self.code_count)
        maps = []
        for rows in np.split(unit, np.flatnonzero(np.diff(unit[:, 2])) + 1):
            maps += self.sampler.sample_pairs(rows[:, :2], rows[0, 2])
        # A map that is in several pairs is listed once, so that the work on it can be shared.
        addresses = [labels.ctypes.data for labels in maps]
        by_address = dict(zip(addresses, maps, strict=True))
        indices = {address: index for index, address in enumerate(by_address)}
        pairs = np.reshape([indices[address] for address in addresses], (-1, 2))
        null_pairs = NullPairs(np.array(list(by_address.values())), pairs, self.code_count)
        null_pairs.unit = unit
        return null_pairs


def build_observed_units(pairs: np.ndarray, size: int) -> list[np.ndarray]:
    """Return units of at most ``size`` pairs that are scored as they are."""
    return _split_rows(np.c_[pairs, np.full(len(pairs), OBSERVED)], size)


def build_null_units(pairs: np.ndarray) -> list[np.ndarray]:
    """Return units in which ``pairs[k]`` gets the draw index k."""
    return _split_rows(np.c_[pairs, np.arange(len(pairs))], ROWS_PER_NULL_UNIT)


def build_shared_null_units(pairs: np.ndarray, draw_count: int) -> list[np.ndarray]:
    """Return units in which every pair gets every draw index below ``draw_count``, ordered by draw index."""
    rows = np.c_[np.tile(pairs, (draw_count, 1)), np.arange(draw_count).repeat(len(pairs))]
    # A unit's distinct draws fill the lanes in which their covariates are computed.
    return _split_rows(rows, len(pairs) * max(1, LANE_COUNT // len(np.unique(pairs))))


def _split_rows(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
