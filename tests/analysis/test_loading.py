"""Saved results reopen as they were."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from examples import MARKUP_NAMES, make_bilateral_surface, make_cohort, make_parcellation
from hypothesis import given, settings, strategies
from saved_results import assert_same_value, write_without_figures

import surfcompare as sc
from surfcompare.analysis.archive import encode_archive, read_archive, write_archive
from surfcompare.plotting.figure import render_png

# Written by surfcompare 0.1.0 from synthetic labels. The reports and figures were then deleted, for their size.
FORMAT_1 = Path(__file__).with_name("format_1")
SURFACE = make_bilateral_surface(120)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A comparison, and its directory after it was moved and its input files were deleted."""
    directory = tmp_path_factory.mktemp("saved")
    paths = make_parcellation(SURFACE, 7, 0, names=MARKUP_NAMES).save(directory / "{hemi}.a.label.gii")
    result = sc.compare(tuple(paths), make_parcellation(SURFACE, 5, 1), SURFACE, n_spins=10)
    result.save(directory / "first")
    for path in paths:
        path.unlink()
    return result, (directory / "first").rename(directory / "moved")


@pytest.fixture
def directory(saved, tmp_path):
    return Path(shutil.copytree(saved[1], tmp_path / "copy"))


def test_moved_directory_reopens_without_its_inputs(saved):
    result, directory = saved
    assert_same_value(sc.load_result(directory), result)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["plot", "plot_nulls", "plot_crosswalk", "plot_scale_profile"])
def test_reopened_result_draws_the_same_figure(saved, method):
    result, directory = saved
    assert render_png(getattr(sc.load_result(directory), method)()) == render_png(getattr(result, method)())


@pytest.mark.slow
def test_reopened_result_saves_the_same_files(saved, tmp_path):
    sc.load_result(saved[1]).save(tmp_path)
    for path in saved[1].iterdir():
        assert (tmp_path / path.name).read_bytes() == path.read_bytes(), path.name


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=8)
@given(
    names=strategies.lists(strategies.text(min_size=1, max_size=6), min_size=4, max_size=4),
    seed=strategies.integers(0, 100),
    hemi=strategies.sampled_from([None, "left", "right"]),
    weights=strategies.sampled_from([None, "area"]),
    n_spins=strategies.sampled_from([0, 4]),
)
def test_any_comparison_equals_its_reopened_copy(tmp_path_factory, names, seed, hemi, weights, n_spins):
    a, b = make_parcellation(SURFACE, 4, seed, names[0], names), make_parcellation(SURFACE, 6, seed + 1)
    result = sc.compare(
        a, b, SURFACE, hemi=hemi, weights=weights, n_spins=n_spins, indices="ARI Dice", null="spin"
    )
    directory = write_without_figures(result, tmp_path_factory.mktemp("result"))
    assert_same_value(sc.load_result(directory), result)


def test_comparison_and_cohort_can_be_sent_to_another_process():
    a, b = make_parcellation(SURFACE, 4, 0), make_parcellation(SURFACE, 5, 1)
    for result in sc.compare(a, b, SURFACE, indices="ARI", n_spins=4, null="spin"), make_cohort(4, n_spins=0):
        assert_same_value(pickle.loads(pickle.dumps(result)), result)


def test_archive_keeps_table_types_and_missing_values(tmp_path):
    index = pd.MultiIndex.from_product([["left", "right"], ["NA", "007"]], names=["hemisphere", None])
    frame = pd.DataFrame(
        {
            "text": pd.array(["x", None, "", "nan"], "str"),
            "mixed": pd.Series(["a", 1, None, 2.5], index, object),
            "category": pd.Categorical(["u", "v", None, "u"]),
            "nullable": pd.array([1, None, 3, 4], "Int64"),
            "large": [1, 2**40, -3, 4],
            "flag": [True, False, True, True],
            "value": [np.nan, np.inf, 0.1, -0.0],
        },
        index,
    )
    value = [frame, frame.iloc[:0], frame["text"], frame[["value"]].T, {(1, "x"): Path("a\udce9"), 2: np.nan}]
    write_archive(tmp_path / "archive.npz", encode_archive(value, []))
    assert_same_value(read_archive(tmp_path / "archive.npz", []), value)


@pytest.mark.parametrize("name", ["result.npz", "comparison.json"])
@pytest.mark.parametrize("damage", ["truncate", "delete", "overwrite"])
def test_damaged_directory_raises(directory, name, damage):
    path = directory / name
    if damage == "delete":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:300] if damage == "truncate" else b"[1, 2]")
    with pytest.raises((ValueError, OSError), match="damaged|no saved result"):
        sc.load_result(directory)


def test_newer_format_raises(directory):
    record = json.loads((directory / "comparison.json").read_text())
    (directory / "comparison.json").write_text(json.dumps({"format": record["format"] + 1}))
    with pytest.raises(ValueError, match="Upgrade surfcompare"):
        sc.load_result(directory)


def test_edited_table_warns_and_is_not_read(saved, directory):
    (directory / "scores.tsv").write_text("edited")
    with pytest.warns(UserWarning, match="scores.tsv was changed"):
        assert sc.load_result(directory)["ARI"] == saved[0]["ARI"]


def test_format_1_comparison_opens_with_its_tables_and_maps():
    record = json.loads((FORMAT_1 / "comparison/comparison.json").read_text())
    with pytest.warns(UserWarning, match="report.html"):
        result = sc.load_result(FORMAT_1 / "comparison")
    assert {key: result.to_dict()[key] for key in record.keys() - {"format", "outputs"}} == {
        key: record[key] for key in record.keys() - {"format", "outputs"}
    }
    assert list(result.parcels["name"][:4]) == ["=1+1", "NA", "007", "V1"]
    assert result.crosswalk["shared"].sum() == sum(result.n_scored.values())
    assert len(result.maps) == 6
    assert np.isfinite(result.maps["crossing"]).sum() == sum(result.n_scored.values())
    assert "first against second" in repr(result)
    with pytest.raises(ValueError, match="format 1"):
        result.plot_nulls()


def test_rerun_replaces_a_format_1_directory(saved, tmp_path):
    directory = shutil.copytree(FORMAT_1 / "comparison", tmp_path / "old")
    write_without_figures(saved[0], directory)
    assert_same_value(sc.load_result(directory), saved[0])
