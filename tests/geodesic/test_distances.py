import sys

import numpy as np
import pytest
from meshes import make_grid, make_hemisphere, make_voronoi_labels
from reference_implementations import compute_exact_distances
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

import surfcompare as sc
from surfcompare._runtime.parallel import Executor
from surfcompare.geodesic import matrix
from surfcompare.geodesic.graph import get_graph
from surfcompare.geodesic.landmarks import compute_median_distance, get_largest_distance
from surfcompare.geodesic.sweep import Sweeper

SQUARE = sc.Surface([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]])


def compute_median(surface):
    return compute_median_distance(surface, np.ones(surface.mask.sum()), Executor())


def assert_accurate(actual, exact):
    assert np.array_equal(np.isinf(actual), np.isinf(exact))
    is_positive = np.isfinite(exact) & (exact > 0)
    errors = actual[is_positive] / exact[is_positive] - 1
    assert errors.mean() <= 0.001
    assert errors.max() <= 0.015
    assert errors.min() >= -1e-6


def test_graph_distances_bound_exact_distances_from_above():
    surface = make_hemisphere(3000)
    sources = np.flatnonzero(surface.mask)[::200]
    assert_accurate(sc.geodesic_distances(surface, sources), compute_exact_distances(surface, sources))


@pytest.mark.parametrize(
    ("path", "n_sources"),
    [
        ("fs_LR_32k/fs_LR.32k.L.midthickness.surf.gii", 4),
        ("fsaverage5/surf/lh.white", 12),
        ("native/subject2/surf/lh.white", 1),
    ],
)
def test_real_meshes_are_within_the_stated_error(shared, path, n_sources):
    surface = sc.load_surface(shared / "data" / path)
    sources = np.random.default_rng(1).choice(np.unique(surface.cortex_triangles), n_sources)
    assert_accurate(sc.geodesic_distances(surface, sources), compute_exact_distances(surface, sources))


def test_sweeps_equal_dijkstra():
    graph = get_graph(make_hemisphere(2500), Executor())
    edges = sparse.csr_array((graph.lengths, graph.ends.astype(np.int32), graph.starts.astype(np.int32)))
    sweeper, rng = Sweeper(graph), np.random.default_rng(0)
    for sources in (np.arange(64), rng.choice(graph.n_nodes, 64)):
        expected = dijkstra(edges, indices=sources).T
        assert np.array_equal(sweeper.from_nodes(sources), expected)
        for targets in (np.arange(64, 200), rng.choice(graph.n_nodes, 5)):
            sweeper.sweep_within(sources, np.inf, targets)
            assert np.array_equal(sweeper.block[targets], expected[targets])
    sets = rng.choice(graph.n_nodes, (64, 9))
    nearest = np.array([dijkstra(edges, indices=vertices, min_only=True) for vertices in sets]).T
    assert np.array_equal(sweeper.from_sets(sets.ravel(), np.arange(64).repeat(9)), nearest)


def test_matrix_is_symmetric_and_independent_of_thread_count():
    serial, threaded = (sc.geodesic_distances(make_hemisphere(2500), n_jobs=n) for n in (1, 3))
    assert serial.dtype == np.float32
    assert np.array_equal(serial, serial.T)
    assert np.array_equal(serial, threaded)


@pytest.mark.parametrize("method", ["graph", "exact"])
def test_paths_avoid_masked_vertices(method):
    assert sc.geodesic_distances(make_grid(3), [1], method=method)[0, 7] == pytest.approx(2)
    assert sc.geodesic_distances(make_grid(3, mask=np.arange(9) != 4), [1], method=method)[0, 7] > 2
    perforated = sc.geodesic_distances(make_grid(7, mask=np.arange(49) != 24), [3, 24], method=method)
    assert 6.2 < perforated[0, 45] < 7
    assert np.isinf(perforated[1]).all()
    assert np.isinf(perforated[0, 24])


@pytest.mark.parametrize("method", ["graph", "exact"])
def test_distance_between_components_is_infinite(method):
    vertices = np.r_[SQUARE.vertices, SQUARE.vertices + 5, [[9, 9, 9]]]
    actual = sc.geodesic_distances(
        sc.Surface(vertices, np.r_[SQUARE.triangles, SQUARE.triangles + 4]), method=method
    )
    component = np.arange(9) // 4
    euclidean = np.linalg.norm(vertices[:, None] - vertices, axis=2)
    assert actual == pytest.approx(np.where(component[:, None] == component, euclidean, np.inf), rel=1e-5)


def test_mask_without_whole_triangles_isolates_every_vertex():
    actual = sc.geodesic_distances(SQUARE.replace(mask=[0, 1, 0, 1]))
    assert np.array_equal(np.argwhere(np.isfinite(actual)), [[1, 1], [3, 3]])


def test_distance_between_hemispheres_is_infinite():
    left, right = make_hemisphere(200), make_hemisphere(300, "right")
    actual = sc.geodesic_distances(sc.Surface.join(left, right))
    assert np.array_equal(actual[200:, 200:], sc.geodesic_distances(right))
    assert np.isinf(actual[:200, 200:]).all()


@pytest.mark.parametrize("method", ["graph", "exact"])
def test_max_distance_keeps_only_the_edges_of_a_square(method):
    actual = sc.geodesic_distances(SQUARE, max_distance=1.2, method=method)
    assert actual.nnz == 8
    assert np.array_equal(actual.toarray(), np.roll(np.eye(4), 1, 0) + np.roll(np.eye(4), -1, 0))


@pytest.mark.parametrize("radius", [0, 5, 20, np.inf])
def test_sparse_and_selected_rows_equal_the_full_matrix(radius):
    surface = make_hemisphere(2500)
    full_matrix, sources = sc.geodesic_distances(surface), np.random.default_rng(0).integers(2500, size=900)
    assert np.array_equal(sc.geodesic_distances(surface, sources), full_matrix[sources])
    expected = np.where((full_matrix <= radius) & np.isfinite(full_matrix), full_matrix, 0)[sources]
    assert np.array_equal(sc.geodesic_distances(surface, sources, max_distance=radius).toarray(), expected)


def test_matrices_on_disk_equal_those_in_memory(tmp_path):
    surface = make_hemisphere()
    assert np.array_equal(
        sc.geodesic_distances(surface, out=tmp_path / "d.npy"), sc.geodesic_distances(surface)
    )
    sparse_matrix = sc.geodesic_distances(surface, max_distance=20, out=tmp_path / "d.npz")
    assert (sparse.load_npz(tmp_path / "d.npz") != sparse_matrix).nnz == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["d.npy", "d.npz"]


@pytest.mark.parametrize(("radius", "hint"), [(None, "out="), (1000, "smaller radius")])
def test_matrix_larger_than_free_memory_raises(monkeypatch, radius, hint):
    monkeypatch.setattr(matrix, "get_free_memory", lambda: 100_000)
    with pytest.raises(ValueError, match=f"GB.*{hint}"):
        sc.geodesic_distances(make_hemisphere(), max_distance=radius)


@pytest.mark.parametrize(
    "options",
    [{"sources": [4]}, {"sources": [-1]}, {"sources": [0.5]}, {"method": "heat"}, {"max_distance": np.nan}],
)
def test_invalid_arguments_raise(options):
    with pytest.raises(ValueError, match="sources|method|max_distance"):
        sc.geodesic_distances(SQUARE, **options)


@pytest.mark.parametrize("seed", range(12))
def test_planar_meshes_give_euclidean_distances(seed):
    """Slivers, coincident vertices, and repeated, flipped and degenerate triangles leave the plane a plane."""
    from scipy.spatial import Delaunay

    rng = np.random.default_rng(seed)
    points = rng.random((250, 2)) * [1, rng.choice([1, 0.05, 30])]
    points[:20] = points[20:40] + rng.normal(size=(20, 2)) * 1e-5
    triangles = Delaunay(points).simplices
    flipped = rng.random(len(triangles)) < 0.5
    triangles[flipped] = triangles[flipped, ::-1]
    triangles = np.r_[triangles, triangles[:30], triangles[:9, [0, 0, 1]]]
    actual = sc.geodesic_distances(sc.Surface(np.c_[points, np.zeros(250)], triangles))
    euclidean = np.linalg.norm(points[:, None] - points, axis=2)
    assert (actual >= euclidean * (1 - 1e-6)).all()
    assert (actual <= euclidean * 1.015).all()


def test_paths_cross_non_manifold_edges():
    apexes = [[0, 1, 0], [0, -1, 0], [0, 0, 1]]
    non_manifold = sc.Surface([[-5, 0, 0], [5, 0, 0], *apexes], [[0, 1, 2], [0, 1, 3], [0, 1, 4]])
    assert sc.geodesic_distances(non_manifold)[2:, 2:] == pytest.approx(2 - 2 * np.eye(3), rel=1e-5)
    with pytest.raises(ValueError, match="more than two triangles"):
        sc.geodesic_distances(non_manifold, method="exact")


def test_paths_cross_degenerate_triangles():
    flat = make_grid(6)
    vertices = flat.vertices.copy()
    vertices[18:] -= [1, 0, 0]  # The third and fourth rows now coincide.
    collapsed = flat.replace(vertices=vertices)
    euclidean = np.linalg.norm(vertices[:, None] - vertices, axis=2)
    actual = sc.geodesic_distances(collapsed)
    assert (actual >= euclidean - 1e-5).all()
    assert (actual <= euclidean * 1.015).all()
    with pytest.raises(ValueError, match="no area"):
        sc.geodesic_distances(collapsed, method="exact")


@pytest.mark.parametrize("seed", range(25))
def test_triangle_soup_distances_lie_between_euclidean_and_edge_paths(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(3, 90)
    vertices = rng.integers(4, size=(n, 3)) if seed % 2 else rng.normal(size=(n, 3))
    soup = sc.Surface(vertices, rng.integers(n, size=(rng.integers(1, 400), 3)))
    euclidean = np.linalg.norm(vertices[:, None] - vertices, axis=2)
    edge_lengths = np.full((n, n), np.inf)
    u, v = soup.cortex_triangles[:, [0, 0, 1]], soup.cortex_triangles[:, [1, 2, 2]]
    edge_lengths[u, v] = euclidean[u, v]
    along_edges = dijkstra(sparse.csgraph.csgraph_from_dense(edge_lengths, null_value=np.inf), directed=False)
    actual = sc.geodesic_distances(soup)
    assert (actual >= euclidean * (1 - 1e-5) - 1e-6).all()
    assert (actual <= along_edges * 1.0002).all()
    assert np.array_equal(
        sc.geodesic_distances(soup, max_distance=1.5).toarray(), np.where(actual <= 1.5, actual, 0)
    )


def test_holes_do_not_add_to_the_error():
    surface = make_hemisphere(2000)
    perforated = surface.replace(mask=surface.mask & (make_voronoi_labels(surface, 60, 0) % 6 > 0))
    sources = np.unique(perforated.cortex_triangles)[::300]
    assert_accurate(
        sc.geodesic_distances(perforated, sources), sc.geodesic_distances(perforated, sources, method="exact")
    )


@pytest.mark.parametrize(
    "surface",
    [
        make_hemisphere(500),
        make_hemisphere(5000),
        make_grid(60),
        make_grid(60, mask=np.arange(3600) // 60 % 25 != 5),
    ],
    ids=["small", "closed", "flat", "disconnected"],
)
def test_largest_distance_is_exact_and_median_is_within_half_a_percent(surface):
    full_matrix = sc.geodesic_distances(surface)
    finite = full_matrix[np.triu(np.isfinite(full_matrix), 1)]
    assert get_largest_distance(surface, Executor()) == pytest.approx(finite.max(), rel=1e-6)
    assert compute_median(surface) == pytest.approx(np.median(finite), rel=0.005)


@pytest.mark.slow
def test_largest_distance_is_exact_on_fsaverage5():
    surface = sc.load_surface("fsaverage5", hemi="right", mask=False)
    assert get_largest_distance(surface, Executor()) == sc.geodesic_distances(surface).max()


def test_fsaverage5_length_scales_match_recorded_values(shared):
    surface = sc.load_surface(shared / "data/fsaverage5/surf/lh.white")
    assert get_largest_distance(surface, Executor()) == pytest.approx(234.11, rel=0.005)
    assert compute_median(surface) == pytest.approx(104.85, rel=0.005)


@pytest.mark.parametrize("how", ["mean", "min", "centroid"])
def test_parcel_distances_summarize_the_vertex_matrix(how):
    surface = make_hemisphere(1500)
    labels = np.where(surface.mask, make_voronoi_labels(surface, 70, 0), -1)
    full_matrix, members = sc.geodesic_distances(surface), [np.flatnonzero(labels == k) for k in range(1, 71)]
    if how == "centroid":
        members = [
            vertices[[full_matrix[np.ix_(vertices, vertices)].sum(1, dtype=float).argmin()]]
            for vertices in members
        ]
    summary = np.min if how == "min" else np.mean
    expected = np.array([[summary(full_matrix[np.ix_(a, b)]) for b in members] for a in members]) * (
        1 - np.eye(70)
    )
    table = sc.parcel_distances(labels, surface, how)
    assert list(table.index) == list(table.columns) == [str(k) for k in range(1, 71)]
    assert table.to_numpy() == pytest.approx(expected, rel=1e-5)


def test_parcel_distances_prefix_shared_names_with_the_hemisphere():
    surface = sc.Surface.join(make_hemisphere(), make_hemisphere(hemi="right"))
    table = sc.parcel_distances([make_voronoi_labels(part, 2, 0) for part in surface.parts], surface, "min")
    assert list(table.index) == ["left 1", "left 2", "right 1", "right 2"]
    assert np.isinf(table.loc["left 1", "right 1"])
    assert 0 < table.loc["right 1", "right 2"] < 10


def test_exact_method_without_pygeodesic_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygeodesic.geodesic", None)
    with pytest.raises(ValueError, match=r'pip install "\.\[exact\]"'):
        sc.geodesic_distances(SQUARE, method="exact")
