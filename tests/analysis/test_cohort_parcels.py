"""Matched labels, and the probabilities, sizes and Dice coefficients that follow from them."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from examples import make_bilateral_surface, make_parcellation
from saved_results import assert_same_value, write_without_figures

import surfcompare as sc
from surfcompare.io import read_maps
from surfcompare.load import load_maps

SURFACE = make_bilateral_surface(300)
NAMES = ["visual", "motor", "default", "limbic", "control"]
ATLAS = make_parcellation(SURFACE, 5, 0, "atlas", NAMES)
FORMAT_1 = Path(__file__).with_name("format_1")

pytestmark = pytest.mark.filterwarnings("ignore:.*like noise")


def make_true_labels(count):
    """Return noisy copies of the atlas's labels, with some vertices unlabeled."""
    rng = np.random.default_rng(0)
    noise = rng.integers(5, size=(count, 600)) + 5 * (np.arange(600) >= 300)
    labels = np.where(rng.random((count, 600)) < 0.15, noise, ATLAS.labels)
    return np.where((rng.random((count, 600)) < 0.05) | ~SURFACE.mask, -1, labels)


def shuffle_keys(true_labels):
    rng = np.random.default_rng(1)
    return np.array([np.where(row < 0, -1, 1 + rng.permutation(5)[row % 5]) for row in true_labels])


def run_cohort(subjects, surface=SURFACE, **options):
    return sc.compare_cohort(subjects, surface, **{"indices": "ARI", "n_spins": 0} | options)


def get_vertex_names(parcellation):
    return np.array([*parcellation.names, ""])[parcellation.labels]


def test_matching_to_reference_recovers_true_labels():
    true_labels = make_true_labels(6)
    cohort = run_cohort(shuffle_keys(true_labels), reference=ATLAS)
    assert list(cohort.parcels.index) == [f"{side} {name}" for side in ("left", "right") for name in NAMES]
    for matched, labels in zip(cohort.matched.values(), true_labels, strict=True):
        assert np.array_equal(get_vertex_names(matched), np.array([*ATLAS.names, ""])[labels])

    is_member, is_in_atlas = true_labels[:, None] == np.c_[:10], (ATLAS.labels == np.c_[:10]) & SURFACE.mask
    np.testing.assert_allclose(cohort.probability, is_member.mean(axis=0))
    np.testing.assert_allclose(
        cohort.parcel_sizes, 100 * is_member @ SURFACE.areas / SURFACE.areas[SURFACE.mask].sum()
    )
    dice = 2 * (is_member & is_in_atlas).sum(axis=2) / (is_member.sum(axis=2) + is_in_atlas.sum(axis=1))
    np.testing.assert_allclose(cohort.parcel_dice, dice)


@pytest.mark.parametrize("weights", [None, "area"])
def test_dice_with_consensus_equals_compare(weights):
    cohort = run_cohort(shuffle_keys(make_true_labels(7)), weights=weights)
    pair = sc.compare(
        cohort.consensus, cohort.parcellations["3"], SURFACE, indices="ARI", n_spins=0, weights=weights
    )
    np.testing.assert_allclose(cohort.parcel_dice.loc["3"], pair.parcels.query("side == 'a'")["Dice"])


def test_probability_of_consensus_parcel_is_agreement():
    labels = shuffle_keys(make_true_labels(7))
    cohort = run_cohort(labels)
    vertices = np.flatnonzero(cohort.consensus.labels >= 0)
    expected = cohort.maps["agreement"] * (labels >= 0).mean(axis=0)
    np.testing.assert_allclose(
        cohort.probability.to_numpy()[cohort.consensus.labels[vertices], vertices], expected[vertices]
    )


def test_bilateral_networks_are_single_parcels():
    true_labels = make_true_labels(4)
    subjects = [sc.load_parcellation(np.split(labels, 2)) for labels in shuffle_keys(true_labels)]
    named = [
        sc.Parcellation.join(
            *(part.replace(names=[f"net {'abcde'[key - 1]}" for key in part.keys]) for part in each.parts)
        )
        for each in subjects
    ]
    cohort = run_cohort(dict(zip("wxyz", named, strict=True)), reference=ATLAS, bilateral=True)
    assert list(cohort.parcel_sizes.columns) == NAMES
    is_member = (true_labels[:, None] % 5 == np.c_[:5]) & (true_labels[:, None] >= 0)
    np.testing.assert_allclose(cohort.probability, is_member.mean(axis=0))


def test_parcel_without_partner_is_background():
    cohort = run_cohort(
        {"x": [1, 1, 1, 2, 2, 2], "y": [1, 1, 3, 2, 2, 2]}, False, reference=[1, 1, 1, 2, 2, 2]
    )
    assert list(cohort.matched["y"].labels) == [0, 0, -1, 1, 1, 1]
    assert list(cohort.parcel_sizes.loc["y"]) == pytest.approx([100 / 3, 50])
    assert cohort.unmatched_share == pytest.approx(1 / 12)


def test_named_parcel_that_wins_no_vertex_keeps_its_size():
    rows = [[0, 0, 2, 1, 1, 1], [0, 0, 0, 1, 2, 1], [2, 0, 0, 1, 1, 1]]
    subjects = {str(index): sc.Parcellation(row, names=NAMES[:3]) for index, row in enumerate(rows)}
    cohort = run_cohort(subjects, False, match="names")
    assert "default" not in cohort.consensus.names
    assert list(cohort.parcel_sizes["default"]) == pytest.approx([100 / 6] * 3)


@pytest.mark.parametrize("reference", [None, ATLAS])
def test_reopened_cohort_equals_original(reference, tmp_path):
    ids = [f"sub-{subject}_ses-{session}" for subject in range(8) for session in "ab"]
    participants = pd.DataFrame(
        {"id": range(8), "group": list("xyxyxyxy"), "age": np.arange(8) ** 2, "name": "Private"}
    )
    subjects = dict(zip(ids, shuffle_keys(make_true_labels(16)), strict=True))
    cohort = run_cohort(subjects, reference=reference, groups=participants, covariates="age")
    reopened = sc.load_result(write_without_figures(cohort, tmp_path))
    assert_same_value(reopened, cohort)
    assert_same_value(reopened.probability, cohort.probability)
    assert_same_value(reopened.matched, cohort.matched)
    assert_same_value(reopened.matrix("NMI"), cohort.matrix("NMI"))
    assert_same_value(reopened.compare_groups(), cohort.group_comparison)
    assert_same_value(
        reopened.compare_groups("age", table=participants).parcels, cohort.group_comparison.parcels
    )
    assert_same_value(reopened.compare_groups("Age").parcels, cohort.group_comparison.parcels)
    with pytest.raises(ValueError, match="no participants table"):
        reopened.compare_groups("name")


@pytest.mark.slow
def test_saved_maps_load_back_and_open_in_workbench(tmp_path):
    cohort = sc.compare_cohort({"x": "yeo7", "y": "yeo17"}, reference="yeo7", indices="ARI", n_spins=0)
    for writer in cohort._list_background_writers(tmp_path):
        writer()
    for source in ("matched.dlabel.nii", "matched.{hemi}.label.gii"):
        for map_id, loaded in load_maps(tmp_path / source).items():
            assert np.array_equal(get_vertex_names(loaded), get_vertex_names(cohort.matched[map_id]))
    maps = read_maps(tmp_path / "probability.dscalar.nii")
    assert [vertex_map.name for vertex_map in maps] == list(cohort.probability.index)
    np.testing.assert_array_equal(
        [np.concatenate([*each.values.values()]) for each in maps], cohort.probability
    )
    if shutil.which("wb_command"):
        for path in tmp_path.iterdir():
            subprocess.run(["wb_command", "-file-information", path], check=True, capture_output=True)


@pytest.mark.parametrize("name", ["cohort", "reference_cohort"])
def test_format_1_cohort_opens_with_its_tables_and_maps(name):
    record = json.loads((FORMAT_1 / name / "cohort.json").read_text())
    with pytest.warns(UserWarning, match="report.html"):
        cohort = sc.load_result(FORMAT_1 / name)
    keys = record.keys() - {"format", "outputs"}
    assert {key: cohort.to_dict()[key] for key in keys} == {key: record[key] for key in keys}
    assert cohort.ids == ["001", "002", "NA", "=x"]
    assert "Cohort of 4 subjects" in repr(cohort)
    assert "Outliers" in cohort.summary()
    assert np.array_equal(cohort.consensus.labels >= 0, np.isfinite(cohort.maps["agreement"]))
    if name == "reference_cohort":
        assert cohort.parcel_dice.loc["NA", "left 1"] == 0.5882352941176471
        assert cohort.groups is None
    else:
        assert list(cohort.groups[:3]) == ["a", "a", "b"]
        for row in cohort.pairs.itertuples():
            assert cohort.matrix(row.index, row.hemisphere).loc[row.a, row.b] == row.value
        assert cohort.matrix("ARI", "left").loc["NA", "001"] == cohort.matrix("ARI", "left").loc["001", "NA"]
        assert len(cohort.plot_similarity().axes) == 4
