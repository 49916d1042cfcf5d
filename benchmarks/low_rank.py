"""The error of the default spatial scores against the exact path, and how often they fall back to it.

    python benchmarks/low_rank.py [CASE ...]

Each case scores every ordered pair of its maps. The exact sums take several minutes, most of it on the native mesh.
"""

import sys
import warnings
from dataclasses import replace

import numpy as np
from inputs import (
    ATLASES,
    DATA,
    load_atlas,
    load_mesh,
    make_cohort,
    make_networks,
    make_parcels,
    transfer_atlas,
)
from measure import print_header, print_row
from scipy.spatial import cKDTree

import surfcompare as sc
from surfcompare._runtime.parallel import Executor
from surfcompare.engine.layout import VertexLayout
from surfcompare.engine.pair_sums import PairSumProvider
from surfcompare.indices.contingency import LabelPairs
from surfcompare.indices.spatial import Weighting, adjusted_for_two_shuffles

HIPPOCAMPUS = DATA / "formats/tpl-avg_space-canonical_den-0p5mm_label-hipp_midthickness.surf.gii"


def load_atlas_maps():
    return [load_atlas(name, "left").labels for name in ATLASES]


def make_synthetic_maps(surface, parcel_counts=(30, 100, 500)):
    return [make_networks(surface, 7, 0), *(make_parcels(surface, count, count) for count in parcel_counts)]


def make_speckled_case():
    """Three individual network maps, and two atlases with 30 % of their labels shuffled."""
    surface, rng = load_mesh("32k"), np.random.default_rng(0)
    maps = [subject.labels for subject in make_cohort(3, "left")]
    for name in ("yeo17", "schaefer1000"):
        labels = load_atlas(name, "left").labels
        maps.append(np.where(rng.random(len(labels)) < 0.3, rng.permutation(labels), labels))
    return surface, maps


def make_hippocampus_case():
    surface, rng = sc.load_surface(HIPPOCAMPUS, mask=False), np.random.default_rng(0)
    centers = [rng.choice(surface.vertices, count, replace=False) for count in (5, 7, 20, 100)]
    return surface, [cKDTree(points).query(surface.vertices)[1] for points in centers]


def make_disconnected_case():
    """The 32k hemisphere, cut by two masked rings into two large components and a small one."""
    surface = load_mesh("32k")
    height = surface.sphere[:, 2]
    return surface.replace(
        mask=surface.mask & (np.abs(height) > 3) & (np.abs(height - 98) > 1)
    ), load_atlas_maps()


def make_mesh_case(name):
    surface = load_mesh(name)
    return surface, make_synthetic_maps(surface)


def make_partial_atlas_case():
    surface = load_mesh("164k")
    wang = transfer_atlas("wang", surface)
    others = [transfer_atlas(name, surface) for name in ("glasser", "yeo17", "schaefer1000")]
    return surface, [wang, *(np.where(wang > 0, labels, -1) for labels in others)]


# Name: description, a function that returns the surface and the maps, and options.
CASES = {
    "atlases": (
        "9 atlases of 7 to 1,000 parcels, fs_LR 32k",
        lambda: (load_mesh("32k"), load_atlas_maps()),
        {},
    ),
    "areas": ("… with area weights", lambda: (load_mesh("32k"), load_atlas_maps()), {"use_areas": True}),
    "scale": (
        "… at a length scale of 50 mm",
        lambda: (load_mesh("32k"), load_atlas_maps()),
        {"length_scale": 50},
    ),
    "disconnected": ("… on a mesh cut into three components", make_disconnected_case, {}),
    "speckled": ("speckled maps, fs_LR 32k", make_speckled_case, {}),
    "fsaverage5": (
        "random maps of 7 to 500 parcels, fsaverage5",
        lambda: make_mesh_case("fsaverage5"),
        {},
    ),
    "hippocampus": ("random maps of 5 to 100 parcels, a hippocampus", make_hippocampus_case, {}),
    "native": (
        "random maps of 7 to 500 parcels, native 102k",
        lambda: make_mesh_case("native"),
        {},
    ),
    "partial": ("4 atlases within the region of Wang's, 164k", make_partial_atlas_case, {}),
}


def compute_spari(provider, labels, executor):
    (sums,) = provider.compute_sums(labels, executor)
    return np.array([adjusted_for_two_shuffles(sums), adjusted_for_two_shuffles(sums.swap_inputs())])


def measure_errors(surface, maps, use_areas=False, length_scale=None):
    """Return the rank, the pair count, the count of exact pairs, and the largest errors."""
    executor, layout = (
        Executor(),
        VertexLayout.from_hemispheres(surface, surface.areas if use_areas else None),
    )
    maps = np.where(surface.mask, maps, -1).astype(np.int32)
    labels = LabelPairs(maps, np.transpose(np.triu_indices(len(maps), 1)), int(maps.max()) + 1)
    provider = PairSumProvider.from_surface(
        surface, layout, Weighting.from_option("published"), length_scale, executor
    )
    (default,) = provider.hemispheres
    exact, node_maps = replace(default, features=None), maps[:, default.graph.vertices]
    table = layout.build_table(labels, surface.hemispheres[0])
    exact_count = default.estimate_sums(node_maps, labels.pairs, table).needs_exact.any(axis=0).sum()
    expected = compute_spari(replace(provider, hemispheres=[exact]), labels, executor)
    spari_error = np.abs(compute_spari(provider, labels, executor) - expected).max()
    # The exact map costs a pass for each pair, so it is checked on the pair with the smallest parcels.
    finest = node_maps[np.argsort(maps.max(axis=1))[-2:]]
    expected = exact.compute_losses(finest, executor)
    loss_error = np.nanmax(np.abs(default.compute_losses(finest, executor) - expected))
    loss_range = np.nanmax(expected) - np.nanmin(expected)
    return len(default.features.signs), len(labels.pairs), exact_count, spari_error, loss_error / loss_range


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_header(
        "maps", "rank", "pairs", "on the exact path", "spARI (target 1e-4)", "`spatial_loss` (target 1 %)"
    )
    for name in sys.argv[1:] or CASES:
        description, make_case, options = CASES[name]
        *counts, spari_error, loss_error = measure_errors(*make_case(), **options)
        print_row(description, *counts, f"{spari_error:.1e}", f"{100 * loss_error:.2f} %")
