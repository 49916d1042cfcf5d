"""Indices of fit against a few lines of numpy and the recorded values, and the forms of their inputs."""

import json
import weakref

import nibabel
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from commands import run_command
from meshes import make_hemisphere, make_voronoi_labels
from nibabel import gifti
from scipy.sparse import csr_array

import surfcompare as sc
from surfcompare.analysis import evaluation
from surfcompare.core.vertex_data import VertexData

SURFACE = make_hemisphere(600)
BILATERAL = sc.Surface.join(SURFACE, make_hemisphere(500, "right"))
LABELS = {f"cells{count}": make_voronoi_labels(SURFACE, count, count) for count in (6, 40)}
NO_DRAWS = {"n_spins": 0, "bin_width": 5}


def simulate_smooth_noise(surface, seed, feature_count=12, step_count=4):
    edges = np.r_[
        surface.edges, surface.edges[:, ::-1], np.c_[range(surface.n_vertices), range(surface.n_vertices)]
    ]
    adjacency = csr_array((np.ones(len(edges)), edges.T))
    values = np.random.default_rng(seed).normal(size=(surface.n_vertices, feature_count))
    for _ in range(step_count):
        values = adjacency @ values / adjacency.sum(axis=1)[:, None]
    return values / values.std()


def simulate_planted_data(labels, seed):
    profiles = np.random.default_rng(seed + 1000).normal(size=(labels.max() + 1, 12))
    return profiles[labels] + simulate_smooth_noise(SURFACE, seed)


def write_metric_file(path, values):
    gifti.GiftiImage(darrays=[gifti.GiftiDataArray(np.float32(column)) for column in values.T]).to_filename(
        path
    )
    return path


def get_values(result, index):
    return result.scores.loc[result.scores["index"] == index, "value"].to_numpy()


def compute_expected_scores(labels, values, distances, bin_width, max_distance):
    is_scored = SURFACE.mask & (labels > 0) & np.isfinite(values).all(axis=1) & (np.ptp(values, axis=1) > 0)
    labels, values, distances = labels[is_scored], values[is_scored], distances[np.ix_(is_scored, is_scored)]
    covariance = np.cov(values)
    scale, is_within = np.sqrt(np.outer(*[np.diag(covariance)] * 2)), labels[:, None] == labels
    weights, differences = [], []
    for low in np.arange(0, max_distance, bin_width):
        in_bin = (distances > low) & (distances <= min(low + bin_width, max_distance))
        within, between = in_bin & is_within, in_bin & ~is_within
        if within.any() and between.any():
            weights.append(within.sum() * between.sum() / in_bin.sum())
            differences.append(
                covariance[within].sum() / scale[within].sum()
                - covariance[between].sum() / scale[between].sum()
            )
    parcels = [values[labels == label] for label in np.unique(labels)]
    sizes = list(map(len, parcels))
    return [
        np.average(differences, weights=weights),
        np.average([compute_mean_correlation(rows) for rows in parcels], weights=sizes),
        np.average([rows.std(axis=0).mean() for rows in parcels], weights=sizes),
    ]


def compute_mean_correlation(rows):
    return np.corrcoef(rows)[np.triu_indices(len(rows), 1)].mean() if len(rows) > 1 else 0


@pytest.mark.parametrize(
    ("max_distance", "bin_width", "feature_count"), [(35, 1, 5), (22, 4, 70), (500, 50, 3)]
)
@pytest.mark.slow
def test_indices_match_numpy(max_distance, bin_width, feature_count):
    rng = np.random.default_rng(0)
    # Seven parcellations need two tables of joint states. Each leaves different vertices unlabeled.
    maps = [
        np.where(rng.random(600) < 0.1, -1, make_voronoi_labels(SURFACE, count, 0))
        for count in (2, 5, 9, 20, 50, 120, 300)
    ]
    subjects = {
        str(seed): 1e4 + simulate_smooth_noise(SURFACE, seed, feature_count) * rng.uniform(1, 9, (600, 1))
        for seed in range(2)
    }
    subjects["0"][100, 1], subjects["0"][101], subjects["1"][300, 0] = np.nan, 7, np.inf
    result = sc.evaluate_parcellations(
        maps, subjects, SURFACE, max_distance, bin_width, indices="all", n_spins=0
    )
    distances = sc.geodesic_distances(SURFACE)
    expected = [
        compute_expected_scores(labels, values, distances, bin_width, max_distance)
        for labels in maps
        for values in subjects.values()
    ]
    np.testing.assert_allclose(result.scores["value"], np.ravel(expected), atol=1e-6)
    assert list(result.scores)[:7] == [
        "parcellation",
        "subject",
        "hemisphere",
        "index",
        "value",
        "chance",
        "p",
    ]
    assert any("left out: 1 to 2 in each subject" in note for note in result.notes)


def test_parcel_table_and_map_match_numpy():
    labels, values = LABELS["cells6"], simulate_smooth_noise(SURFACE, 0)
    result = sc.evaluate_parcellations({"atlas": labels}, values, SURFACE, **NO_DRAWS)
    for row in result.parcels.itertuples():
        is_member = (labels == row.key) & SURFACE.mask
        expected = compute_mean_correlation(values[is_member])
        assert row.n_vertices == is_member.sum() and row.parcel_homogeneity == pytest.approx(
            expected, abs=1e-6
        )
        assert result.maps["parcel_homogeneity"]["atlas"][is_member] == pytest.approx(expected, abs=1e-6)
    assert (
        len(result.parcels) == 6 and np.isnan(result.maps["parcel_homogeneity"]["atlas"][~SURFACE.mask]).all()
    )


def test_hemispheres_are_scored_separately_and_averaged_by_vertices():
    labels = tuple(make_voronoi_labels(part, 8, 1) for part in BILATERAL.parts)
    values = tuple(simulate_smooth_noise(part, 2) for part in BILATERAL.parts)
    both = sc.evaluate_parcellations([labels], np.concatenate(values), BILATERAL, indices="all", **NO_DRAWS)
    separate = [
        sc.evaluate_parcellations([labels], values, BILATERAL, hemi=hemi, indices="all", **NO_DRAWS).scores[
            "value"
        ]
        for hemi in ("left", "right")
    ]
    combined = np.average(separate, axis=0, weights=[part.mask.sum() for part in BILATERAL.parts])
    np.testing.assert_allclose(both.scores["value"], np.ravel([*separate, combined]), atol=1e-12)
    assert both.summary["n_parcels"].tolist() == [8] * 6 + [16] * 3


@pytest.mark.slow
def test_planted_parcellation_ranks_first_although_finer_one_is_more_homogeneous():
    planted = LABELS["cells6"]
    subjects = {f"s{seed}": simulate_planted_data(planted, seed) for seed in range(4)}
    candidates = {
        "fine": make_voronoi_labels(SURFACE, 90, 1),
        "planted": planted,
        "coarse": make_voronoi_labels(SURFACE, 6, 2),
    }
    result = sc.evaluate_parcellations(candidates, subjects, SURFACE, indices="all", n_spins=200, bin_width=5)
    assert result.summary.loc[result.summary["rank"] == 1, "parcellation"].tolist() == ["planted"] * 3
    homogeneity = result.summary[result.summary["index"] == "parcel_homogeneity"].set_index("parcellation")
    assert homogeneity["value"].idxmax() == "fine"
    scores = result.scores[result.scores["parcellation"] == "planted"]
    assert (scores.loc[scores["index"] != "DCBC", "p"] < 0.05).all()
    assert (scores.loc[scores["index"] == "DCBC", "chance"] == 0).all()


def test_paired_differences_match_scipy():
    subjects = {seed: simulate_smooth_noise(SURFACE, seed) for seed in range(5)}
    result = sc.evaluate_parcellations(LABELS, subjects, SURFACE, indices="DCBC", bin_width=5)
    expected = scipy.stats.ttest_rel(*get_values(result, "DCBC").reshape(2, 5))
    (row,) = result.differences.itertuples()
    assert (row.a, row.b, row.n_subjects) == ("cells6", "cells40", 5)
    assert [row.p, row.ci_low, row.ci_high] == pytest.approx(
        [expected.pvalue, *expected.confidence_interval()]
    )


def test_each_subject_is_scored_with_own_parcellation(tmp_path):
    subjects = {name: simulate_planted_data(labels, 0) for name, labels in LABELS.items()}
    options = {"surface": SURFACE, "indices": "all", "n_spins": 20, "null": "spin", "bin_width": 5}
    expected = pd.concat(
        [sc.evaluate_parcellations([LABELS[name]], subjects[name], **options).scores for name in LABELS]
    )
    for name, labels in LABELS.items():
        np.save(tmp_path / f"{name}_labels.npy", labels)
        np.save(tmp_path / f"{name}_data.npy", subjects[name])
    for parcellations, data in [
        ({"own": dict(reversed(LABELS.items()))}, subjects),
        (LABELS, subjects),
        ([tmp_path / "{subject}_labels.npy"], tmp_path / "{subject}_data.npy"),
        ([tmp_path / "{subject}_labels.npy"], tmp_path / "*_data.npy"),
    ]:
        scores = sc.evaluate_parcellations(parcellations, data, **options).scores
        scores = scores.sort_values("subject", ascending=False, kind="stable")
        np.testing.assert_allclose(
            scores[["value", "chance", "p"]], expected[["value", "chance", "p"]], atol=1e-12
        )


def test_batches_bound_memory_and_change_no_result(monkeypatch):
    subjects = {seed: simulate_smooth_noise(SURFACE, seed) for seed in range(5)}
    options = {"surface": SURFACE, "n_spins": 20, "null": "spin", "bin_width": 5}
    expected = sc.evaluate_parcellations(LABELS, subjects, n_jobs=1, **options)
    references, live_counts, prepare_subject = [], [], evaluation._Evaluator._prepare_subject

    def track_subject(*arguments):
        subject = prepare_subject(*arguments)
        references.append(weakref.ref(subject[0]))
        live_counts.append(sum(reference() is not None for reference in references))
        return subject

    monkeypatch.setattr(evaluation, "_BATCH_BYTES", 60_000)
    monkeypatch.setattr(evaluation._Evaluator, "_prepare_subject", track_subject)
    actual = sc.evaluate_parcellations(LABELS, subjects, n_jobs=2, **options)
    assert live_counts == [1, 2, 1, 2, 1]
    for table in ("scores", "bins", "parcels", "summary"):
        pd.testing.assert_frame_equal(getattr(actual, table), getattr(expected, table), rtol=1e-12)


@pytest.mark.slow
def test_dask_gives_same_result():
    distributed = pytest.importorskip("distributed")
    arguments = (LABELS, {seed: simulate_smooth_noise(SURFACE, seed) for seed in range(2)}, SURFACE)
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        actual = sc.evaluate_parcellations(*arguments, null="spin", n_spins=20, client=client)
    pd.testing.assert_frame_equal(
        actual.scores, sc.evaluate_parcellations(*arguments, null="spin", n_spins=20).scores, check_exact=True
    )


def test_single_contrast_has_task_inhomogeneity_without_surface():
    result = sc.evaluate_parcellations(
        [1, 1, 2, 2, 2], np.array([0, 2, 5, 5, 5]), indices="task_inhomogeneity", n_spins=0
    )
    assert get_values(result, "task_inhomogeneity") == pytest.approx([2 / 5])


def test_dcbc_of_single_parcel_is_undefined():
    result = sc.evaluate_parcellations(
        [np.ones(600)], simulate_smooth_noise(SURFACE, 0), SURFACE, indices="DCBC"
    )
    assert np.isnan(get_values(result, "DCBC")).all() and any("undefined" in note for note in result.notes)
    assert "undefined" in result._repr_html_()


VALUES = simulate_smooth_noise(SURFACE, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": VALUES[:, :2]}, "3 or more features"),
        ({"data": VALUES[:-1]}, "599 vertices"),
        ({"data": {"a": VALUES, "b": VALUES[:-1]}}, "data of b has 599 vertices"),
        ({"data": {"a": VALUES, "b": VertexData(VALUES, hemi="right")}}, "no left hemisphere"),
        ({"data": np.c_[VALUES, np.full(600, np.nan)]}, "constant or has a NaN"),
        ({"data": [VALUES, VALUES]}, "two subjects or two hemispheres"),
        ({"data": {}}, "at least one"),
        ({"parcellations": []}, "empty"),
        (
            {"parcellations": {"own": {"a": LABELS["cells6"]}}, "data": {"a": VALUES, "b": VALUES}},
            "no parcellation for 'b'",
        ),
        ({"parcellations": [np.where(SURFACE.mask, -1, 1)]}, "labels no vertex"),
        ({"surface": False}, "no surface"),
        ({"indices": "homogeneity"}, "Did you mean .*parcel_homogeneity"),
        ({"bin_width": 0}, "bin_width="),
        ({"bin_width": 1e-6}, "1,000 bins"),
        ({"max_distance": np.inf}, "max_distance="),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_input_names_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        sc.evaluate_parcellations(
            **{"parcellations": LABELS, "data": VALUES, "surface": SURFACE, "n_spins": 0} | arguments
        )


def test_missing_file_of_later_subject_fails_first(tmp_path):
    with pytest.raises(FileNotFoundError, match="data of 'b'"):
        sc.evaluate_parcellations(LABELS, {"a": VALUES[:, :1], "b": tmp_path / "absent.npy"}, SURFACE)


def test_data_in_other_vertex_order_warns():
    with pytest.warns(UserWarning, match="vertex order"):
        sc.evaluate_parcellations(LABELS, np.random.default_rng(0).permutation(VALUES), SURFACE, **NO_DRAWS)


@pytest.mark.slow
def test_labels_are_resampled_to_data_mesh():
    surface = sc.load_surface("fsaverage5", hemi="left")
    labels, values = make_voronoi_labels(surface, 30, 0), simulate_smooth_noise(surface, 0)
    options = {"hemi": "left", "indices": "parcel_homogeneity", "n_spins": 0}
    result = sc.evaluate_parcellations(
        {"fsaverage6": np.resize(labels, 40962), "fsaverage5": labels}, values, **options
    )
    assert result.surface.template == "fsaverage5" and any("resampled" in note for note in result.notes)
    assert len(set(result.scores["value"])) == 1
    with pytest.raises(ValueError, match="never resampled"):
        sc.evaluate_parcellations([labels], np.resize(values, (40962, 12)), "fsaverage5", **options)


@pytest.mark.slow
def test_command_saves_result_that_loads_back(tmp_path):
    mesh = gifti.GiftiImage(
        darrays=[
            gifti.GiftiDataArray(np.float32(SURFACE.vertices), "pointset"),
            gifti.GiftiDataArray(np.int32(SURFACE.triangles), "triangle"),
        ]
    )
    mesh.to_filename(tmp_path / "lh.mesh.gii")
    paths = [tmp_path / name for name in ("lh.<b>$x$.npy", "lh.=1+1.npy")]
    for path, labels in zip(paths, LABELS.values(), strict=True):
        np.save(path, labels)
    for seed in range(3):
        write_metric_file(tmp_path / f"sub-{seed}.L.func.gii", simulate_planted_data(LABELS["cells6"], seed))
    output = run_command(
        "evaluate", *paths, "--data", tmp_path / "{subject}.L.func.gii", "--surface", tmp_path / "lh.mesh.gii",
        "--indices", "all", "--spins", 10, "--null", "shuffle", "--bin-width", 5, "--json", "--out", tmp_path / "out",
    )  # fmt: skip
    record, result = json.loads(output.stdout), sc.load_result(tmp_path / "out")
    assert (
        result.subjects == ("sub-0", "sub-1", "sub-2")
        and len(record["data"]["sub-0"]["files"][0]["sha256"]) == 64
    )
    assert [row["value"] for row in record["scores"]] == result.scores["value"].tolist()
    assert [len(figure.axes) for figure in (result.plot(), result.plot_distance_bins())] == [3, 2]
    report = (tmp_path / "out/report.html").read_text()
    assert "lh.&lt;b&gt;$x$ ranks first" in report and "<b>$x$" not in report and str(tmp_path) not in report
    assert "Zhi D" in report and "bins of 5 mm" in report and "paired t tests" in report
    with pytest.raises(ValueError, match="was not evaluated"):
        result.plot_parcel_fit("other")


@pytest.mark.parametrize("index", ["DCBC", "parcel_homogeneity"])
def test_verdict_without_chance_levels_states_the_resolution_bias(index):
    data = simulate_smooth_noise(SURFACE, 0)
    result = sc.evaluate_parcellations(LABELS, data, SURFACE, indices=index, **NO_DRAWS)
    assert ("this ranking favors" in result._repr_html_()) == (index != "DCBC")


def test_dcbc_matches_authors_code(shared):
    data = shared / "data"
    (atlas,) = (data / "fs_LR_32k").glob("Power2011*.L.*")
    result = sc.evaluate_parcellations(
        [atlas],
        data / "task/{subject}.L.wbeta.32k.func.gii",
        data / "fs_LR_32k/fs_LR.32k.L.midthickness.surf.gii",
        mask=data / "task/fs_LR.32k.L.mask.label.gii",
        indices="DCBC",
    )
    assert get_values(result, "DCBC") == pytest.approx([0.1664405, 0.1533030, 0.1027217], abs=1e-4)
    expected, actual = (
        pd.read_csv(shared / "reference/dcbc_bins.tsv", sep="\t"),
        result.bins.query("subject == 's02'"),
    )
    np.testing.assert_allclose(
        actual[["r_within", "r_between"]], expected[["r_within", "r_between"]], atol=1e-4, rtol=0
    )
    np.testing.assert_allclose(
        actual[["n_within", "n_between"]], expected[["n_within", "n_between"]], rtol=1e-4
    )


def test_homogeneity_of_real_time_series_matches_corrcoef(shared):
    path, atlas = (
        shared / "data/rest/lh.subj01_sess1_rest_fs5.nii.gz",
        shared / "data/fsaverage5/label/lh.aparc.annot",
    )
    result = sc.evaluate_parcellations([atlas], path, indices="parcel_homogeneity", n_spins=0)
    values = nibabel.load(path).get_fdata().reshape(10242, -1, order="F")
    labels = np.where(
        result.surface.mask & (np.ptp(values, axis=1) > 0), sc.load_parcellation(atlas).labels, -1
    )
    parcels = [values[labels == label] for label in np.unique(labels[labels >= 0])]
    expected = list(map(compute_mean_correlation, parcels))
    np.testing.assert_allclose(result.parcels["parcel_homogeneity"], expected, atol=1e-6, rtol=0)
    assert result.scores["value"][0] == pytest.approx(
        np.average(expected, weights=list(map(len, parcels))), abs=1e-6
    )


def test_random_parcels_are_at_chance_on_real_data_with_uneven_noise(shared):
    surface = sc.load_surface("fsLR32k", hemi="left")
    maps = [make_voronoi_labels(surface, 200, seed) for seed in range(4)]
    data = shared / "data/task/{subject}.L.wbeta.32k.func.gii"
    scores = sc.evaluate_parcellations(maps, data, indices="task_inhomogeneity", n_spins=200).scores
    assert abs((scores["value"] - scores["chance"]).mean()) < 0.01 * scores["value"].mean()


@pytest.fixture(scope="module")
def template():
    return sc.load_surface("fsaverage5", hemi="left")


def simulate_geodesic_noise(surface, subject_count):
    """Smooth white noise with a Gaussian of 4 mm along the cortex."""
    kernel = csr_array(sc.geodesic_distances(surface, max_distance=14))
    kernel.data = np.exp(-(kernel.data**2) / (2 * 4**2))
    noise = np.random.default_rng(0).normal(size=(subject_count, surface.n_vertices, 20))
    return {
        subject: kernel @ values + values
        for subject, values in enumerate(noise * np.sqrt(surface.areas)[:, None])
    }


MESH_NOISE_BIAS = pytest.mark.xfail(
    strict=True,
    reason="Noise that is smoothed over mesh edges shares the sphere's distortion with these parcels.",
)


@pytest.mark.slow
@pytest.mark.parametrize("smoothing", ["geodesic", pytest.param("mesh", marks=MESH_NOISE_BIAS)])
def test_dcbc_of_smooth_noise_is_zero(template, smoothing):
    maps = [make_voronoi_labels(template, count, count) for count in (20, 100, 500)]
    if smoothing == "geodesic":
        subjects = simulate_geodesic_noise(template, 8)
    else:
        subjects = {seed: simulate_smooth_noise(template, seed) for seed in range(8)}
    assert (
        sc.evaluate_parcellations(maps, subjects, template, indices="DCBC").summary["value"].abs().max()
        < 0.01
    )


@pytest.mark.slow
def test_homogeneity_of_smooth_noise_is_rarely_significant(template):
    maps = [make_voronoi_labels(template, count, count) for count in (20, 100, 500)]
    subjects = simulate_geodesic_noise(template, 40)
    scores = sc.evaluate_parcellations(
        maps, subjects, template, indices="parcel_homogeneity", n_spins=200
    ).scores
    assert (scores["p"] < 0.05).mean() <= 0.08
