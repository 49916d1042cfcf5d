"""A cohort's consensus parcellation, by matching labels and voting, and the agreement at each vertex."""

from functools import partial
from typing import NamedTuple

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare._runtime.parallel import Executor
from surfcompare.core.arrays import lookup_values
from surfcompare.core.parcellation import BACKGROUND, Parcellation
from surfcompare.engine.label_set import NO_CODE, LabelSet
from surfcompare.engine.layout import BOTH
from surfcompare.indices.contingency import LabelPairs
from surfcompare.load.sources import join_hemispheres

MAX_ITERATIONS = 100
_MAPS_PER_UNIT = 16
# Not a power of two: the rows of a unit would then compete for the same sets of the CPU cache.
_VERTICES_PER_UNIT = 2000


class Vote(NamedTuple):
    """The outcome of the majority vote.

    Attributes
    ----------
    codes : ndarray
        Each vertex's winning code, or -1.
    agreement : ndarray
        Of the subjects that label a vertex, the share whose matched code is the winner.
    entropy : ndarray
        The entropy of the matched codes at each vertex, in nats.
    converged : bool
        Whether the last iteration changed no vertex.
    """

    codes: np.ndarray
    agreement: np.ndarray
    entropy: np.ndarray
    converged: bool


def compute_consensus_vote(
    label_set: LabelSet, voters: np.ndarray, weights: np.ndarray, executor: Executor
) -> Vote:
    """Start from the first voter's map; match every map to it and take the majority, until nothing changes.

    A parcel with no partner has no vote, and counts in the entropy as a label that no other map gives. A vertex
    that most voters leave unlabeled is background.

    Parameters
    ----------
    label_set : LabelSet
        Holds the maps.
    voters : ndarray
        The indices of the maps that vote.
    weights : ndarray
        Each voter's weight, as a whole number so that ties are exact.
    executor : Executor
        Runs the work units.
    """
    codes = np.maximum(label_set.maps[voters[0]], NO_CODE)
    for _ in range(MAX_ITERATIONS):
        partners = match_to_codes(label_set, voters, codes, executor)
        count_votes = partial(_count_votes_in_span, label_set.maps, voters, weights, partners, codes)
        starts = range(0, len(codes), _VERTICES_PER_UNIT)
        winners, agreement, entropy = np.hstack(list(executor.map(count_votes, starts, "Voting")))
        if converged := np.array_equal(winners, codes):
            break
        codes = winners.astype(np.int32)
    return Vote(codes, agreement, entropy, converged)


def describe_nonconvergence() -> str:
    """Return the sentence for a vote whose last iteration still changed a vertex."""
    return f"The consensus did not converge in {MAX_ITERATIONS} iterations; it is that of the last iteration."


def match_to_codes(
    label_set: LabelSet, map_indices: np.ndarray, target_codes: np.ndarray, executor: Executor
) -> np.ndarray:
    """Return ``(maps, codes)``: the partner in ``target_codes`` of each map's codes, or -1."""
    if label_set.layout.same_labels:
        return np.tile(np.arange(label_set.code_count), (len(map_indices), 1))

    def match_unit(start: int) -> np.ndarray:
        maps = np.vstack([label_set.maps[map_indices[start : start + _MAPS_PER_UNIT]], target_codes])
        target_index = len(maps) - 1
        pairs = np.c_[np.arange(target_index), np.full(target_index, target_index)]
        return label_set.find_partners(LabelPairs(maps, pairs, label_set.code_count))

    return np.vstack(list(executor.map(match_unit, range(0, len(map_indices), _MAPS_PER_UNIT), "Matching")))


def _count_votes_in_span(
    maps: np.ndarray,
    voters: np.ndarray,
    weights: np.ndarray,
    partners: np.ndarray,
    current_codes: np.ndarray,
    start: int,
) -> np.ndarray:
    span = slice(start, start + _VERTICES_PER_UNIT)
    outcome = np.empty((3, len(current_codes[span])))
    tallies, candidates = np.zeros(partners.shape[1], np.int64), np.empty(len(voters), np.int64)
    _count_votes(maps[voters, span], weights, partners, current_codes[span], tallies, candidates, outcome)
    return outcome


@compile_kernel
def _count_votes(
    codes: np.ndarray,
    weights: np.ndarray,
    partners: np.ndarray,
    current_codes: np.ndarray,
    tallies: np.ndarray,
    candidates: np.ndarray,
    outcome: np.ndarray,
) -> None:
    """Fill ``outcome`` with each vertex's winner, agreement and entropy. ``codes`` is ``(voters, vertices)``.

    Ties go to the current code, then to the lowest: neither depends on the voters' order or keys.
    """
    total_weight = weights.sum()
    weight_terms = weights * np.log(weights)
    for vertex in range(codes.shape[1]):
        labeled_weight, x_log_x, candidate_count = 0, 0.0, 0
        for voter in range(len(partners)):
            if codes[voter, vertex] >= 0:
                labeled_weight += weights[voter]
                code = partners[voter, codes[voter, vertex]]
                if code >= 0:
                    # Only a code's first vote keeps its entry. A branch here would often be mispredicted.
                    candidates[candidate_count] = code
                    candidate_count += tallies[code] == 0
                    tallies[code] += weights[voter]
                else:
                    x_log_x += weight_terms[voter]
        winner, winner_tally, current = -1, 0, current_codes[vertex]
        for code in candidates[:candidate_count]:
            tally, tallies[code] = tallies[code], 0
            x_log_x += tally * np.log(tally)
            wins_tie = winner != current and (code == current or code < winner)
            if tally > winner_tally or (tally == winner_tally and wins_tie):
                winner, winner_tally = code, tally
        if winner < 0 or 2 * labeled_weight < total_weight:
            outcome[0, vertex], outcome[1, vertex], outcome[2, vertex] = -1, np.nan, np.nan
        else:
            is_unanimous = winner_tally == labeled_weight
            outcome[0, vertex] = winner
            outcome[1, vertex] = winner_tally / labeled_weight
            outcome[2, vertex] = 0.0 if is_unanimous else np.log(labeled_weight) - x_log_x / labeled_weight


def find_label_donors(
    label_set: LabelSet, map_indices: np.ndarray, codes: np.ndarray, scope: str
) -> dict[int, tuple[int, int]]:
    """Return, for each code, the first of the maps that has it and its label there, in the order of those labels.

    A label in ``scope`` is preferred to the same map's label in the other hemisphere.
    """
    remaining_codes = set(np.unique(codes[codes >= 0]).tolist())
    donors: dict[int, tuple[int, int]] = {}
    for map_index in map_indices:
        for candidate_scope in (scope, BOTH):
            labels = label_set.get_first_labels(map_index, candidate_scope)
            donors |= {code: (map_index, labels[code]) for code in remaining_codes if labels[code] >= 0}
            remaining_codes -= donors.keys()
        if not remaining_codes:
            break
    return dict(sorted(donors.items(), key=lambda item: item[1][1]))


def build_consensus_parcellation(label_set: LabelSet, voters: np.ndarray, codes: np.ndarray) -> Parcellation:
    """Return the winning codes, each with the key, name and color that it has in the first voter that has it."""
    parts = []
    for hemisphere, span in label_set.layout.spans.items():
        donors = find_label_donors(label_set, voters, codes[span], hemisphere)
        label_by_code = np.full(label_set.code_count, BACKGROUND)
        label_by_code[list(donors)] = np.arange(len(donors))
        entries = [(label_set.parcellations[map_index], label) for map_index, label in donors.values()]
        parts.append(
            Parcellation(
                lookup_values(label_by_code, codes[span]),
                names=[donor.names[label] for donor, label in entries],
                keys=np.array([donor.keys[label] for donor, label in entries], int),
                colours=np.reshape([donor.colours[label] for donor, label in entries], (-1, 4)),
                hemi=hemisphere,
                name="consensus",
                space=label_set.surface.template if label_set.surface else None,
                structure=label_set.parcellations[0].structure,
            )
        )
    return join_hemispheres(parts, "consensus")
