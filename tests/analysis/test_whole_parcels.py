"""Parcels count all their vertices inside the mask, and results say how much of the mask they rest on."""

import numpy as np
import pandas as pd
import pytest
import reference_implementations as reference
from hypothesis import given, strategies
from meshes import make_hemisphere, make_voronoi_labels

import surfcompare as sc
from surfcompare.indices.cells import OUTSIDE_MASK
from surfcompare.indices.contingency import LabelPairs, build_contingency

WITHOUT_SURFACE = {"surface": False, "indices": "ARI Dice overlap", "n_spins": 0}


def test_parcel_that_lost_most_vertices_has_low_dice():
    a = np.repeat([1, 2], 100)
    b = np.r_[np.full(90, -1), a[90:]]
    result = sc.compare(a, b, **WITHOUT_SURFACE)
    first = result.parcels.iloc[0]
    assert (first["size"], first["Dice"], first["Jaccard"]) == pytest.approx((100, 2 / 11, 0.1))
    assert first["share_in_best_match"] == 0.1
    assert list(result.crosswalk.loc[0, ["share_of_a", "share_of_b"]]) == [0.1, 1]
    assert list(result.scores["value"]) == pytest.approx([1, (2 / 11 + 1) / 2, 110 / 200])
    assert list(result.scores["coverage"]) == [0.55] * 3
    assert result.maps["disagreement"][95] == pytest.approx(9 / 11)
    assert result.maps["crossing"][95] == 0


@pytest.mark.parametrize("match", ["best", "names"])
def test_parcel_that_the_other_input_leaves_unlabeled_counts_with_dice_zero(match):
    a = sc.Parcellation([0, 0, 1, 1, 2, 2], names=["x", "y", "z"], hemi="right")
    result = sc.compare(a, a.replace(labels=[0, 0, 1, 1, -1, -1]), match=match, **WITHOUT_SURFACE)
    assert result["Dice"] == pytest.approx(2 / 3)
    missing = result.parcels.query("name == 'z'").iloc[0]
    assert list(missing[["size", "Dice", "split_over", "share_in_best_match"]]) == [2, 0, 0, 0]
    assert missing[["partner", "best_match"]].isna().all()
    assert any("in the right hemisphere have no scored vertex" in note for note in result.notes)


@given(strategies.lists(strategies.tuples(*2 * [strategies.integers(-2, 3)]), min_size=1, max_size=40))
def test_whole_sizes_exclude_only_vertices_outside_either_mask(pairs):
    a, b = np.array(pairs).T
    weights = 1 + np.arange(len(a)) / 8
    table = build_contingency(LabelPairs(np.array([a, b], np.int32), np.array([[0, 1], [1, 0]]), 4), weights)
    for sizes, labels, other in [(table.whole_sizes_a[0], a, b), (table.whole_sizes_b[0], b, a)]:
        assert list(sizes) == [weights[(labels == code) & (other != OUTSIDE_MASK)].sum() for code in range(4)]
    np.testing.assert_array_equal(table.whole_sizes_a[1], table.whole_sizes_b[0])


def test_spins_count_whole_parcels_outside_the_rotated_wall():
    surface = make_hemisphere(500)
    a, b = make_voronoi_labels(surface, 8, 0), make_voronoi_labels(surface, 6, 1)
    a[a == 2], b[b == 3] = -1, -1
    result = sc.compare(a, b, surface, indices="Dice", n_spins=6, null="spin")
    for rotation, value in zip(result.rotations, result.nulls["value"][::2], strict=True):
        rotated = reference.rotate_labels(surface, a, rotation)
        mask = surface.mask & (reference.rotate_labels(surface, np.ones(500, int), rotation) > 0)
        dice = reference.compute_dice_table(rotated[mask], b[mask])[1:, 1:]
        assert value == pytest.approx(reference.sum_best_matching(dice) / max(dice.shape))


def test_coverage_is_the_scored_share_of_the_mask():
    surface = sc.Surface.join(make_hemisphere(300), make_hemisphere(200, "right"))
    a = np.concatenate([make_voronoi_labels(part, 5, 0) for part in surface.parts])
    result = sc.compare(a, np.where(a == 1, -1, a), surface, indices="ARI", n_spins=0)
    is_labeled, mask = a != 1, surface.mask
    expected = [is_labeled[span][mask[span]].mean() for span in (slice(300), slice(300, None), slice(None))]
    assert list(result.scores["coverage"]) == pytest.approx(expected)


def make_offset_labels(common_count):
    """Two inputs that label 200 vertices each."""
    labels = np.r_[np.arange(200) // 4 + 1, np.full(200, -1)]
    return labels, np.roll(labels, 200 - common_count)


@pytest.mark.filterwarnings("error")
def test_half_coverage_of_the_smaller_input_is_accepted():
    assert sc.compare(*make_offset_labels(100), **WITHOUT_SURFACE).n_scored == {"unknown": 100}


def test_coverage_under_half_warns():
    with pytest.warns(UserWarning, match="Coverage is low.* 99 in common"):
        sc.compare(*make_offset_labels(99), **WITHOUT_SURFACE)


def test_coverage_under_one_percent_raises():
    with pytest.raises(ValueError, match="almost no vertex to score.* 1 in common"):
        sc.compare(*make_offset_labels(1), **WITHOUT_SURFACE)


def test_single_parcel_warning_names_compare_networks():
    with pytest.warns(UserWarning, match="b has only one parcel.*compare_networks"):
        sc.compare([1, 1, 2, 2], [1, 1, 1, -1], **WITHOUT_SURFACE)


def test_parcellation_matches_itself_by_name():
    parcellation = sc.Parcellation([0, 0, 1, 1], names=["V1", "V2"])
    result = sc.compare(parcellation, parcellation, match="names", **WITHOUT_SURFACE)
    assert result["Dice"] == 1


def test_membership_tests_whether_an_index_was_computed():
    result = sc.compare([1, 1, 2, 2], [1, 1, 2, 2], **WITHOUT_SURFACE)
    assert ["ARI" in result, "ari" in result, "NMI" in result, 0 in result] == [True, True, False, False]


def test_crosswalk_keys_distinguish_parcels_of_one_name():
    a = sc.Parcellation([0, 0, 1, 1], names=["V", "V"], keys=[7, 9])
    crosswalk = sc.compare(a, [3, 3, 3, 5], **WITHOUT_SURFACE).crosswalk
    assert crosswalk[["key_a", "key_b"]].to_numpy().tolist() == [[7, 3], [9, 3], [9, 5]]


def test_whole_network_dice_equals_the_toolbox(shared):
    recorded = pd.read_csv(shared / "reference/network_dice_whole.tsv", sep="\t")
    files = (shared / f"data/networks/fs_LR_32k/{name}.mat" for name in ("EG17", "TY17"))
    crosswalk = sc.compare(*files, bilateral=True, **WITHOUT_SURFACE).crosswalk.query("hemisphere == 'both'")
    actual, expected = (
        table.set_index(keys)["Dice"].to_dict()
        for table, keys in [(crosswalk, ["key_a", "key_b"]), (recorded, ["EG17", "TY17"])]
    )
    assert actual == pytest.approx(expected, abs=1e-9)


def make_named_pair(names):
    return sc.Parcellation.join(
        *(sc.Parcellation([0, 1, 2], names=names, hemi=hemi) for hemi in ("left", "right"))
    )


def test_bilateral_refuses_only_placeholder_names():
    parcellation = make_named_pair(["label-1", "label-2", "label-3"])
    with pytest.raises(ValueError, match="other than placeholders such as 'label-1'"):
        sc.compare(parcellation, parcellation, bilateral=True, **WITHOUT_SURFACE)


def test_bilateral_keeps_placeholder_parcels_separate():
    parcellation = make_named_pair(["Visual", "Default", "label-3"])
    parcels = sc.compare(parcellation, parcellation, bilateral=True, **WITHOUT_SURFACE).parcels
    assert list(parcels.query("hemisphere == 'both' and side == 'a'")["size"]) == [2, 2, 1, 1]
