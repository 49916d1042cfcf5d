"""The power of the adjusted nulls, their results on real atlases, and the rates of the parcels' p values.

python benchmarks/power.py
"""

import warnings

import numpy as np
import pandas as pd
from inputs import load_mesh
from measure import print_header, print_row
from random_maps import MapGenerator
from scipy.spatial import KDTree

import surfcompare as sc

LEVEL = 0.05
RELATED_PAIR_COUNT = 60
UNRELATED_PAIR_COUNT = 3
ABSORPTION_MAP_COUNT = 12
ATLAS_PAIRS = [
    ("glasser", "schaefer400-7"),
    ("glasser", "yeo17"),
    ("desikan", "destrieux"),
    ("yeo7", "yeo17"),
]


def measure_power(surface):
    """Pairs of 100 cells on the sphere that share 40 of their seeds."""
    p_values = []
    for seed in range(RELATED_PAIR_COUNT):
        seeds = np.random.default_rng(seed).choice(np.flatnonzero(surface.mask), 160, replace=False)
        a, b = (
            KDTree(surface.sphere[cells]).query(surface.sphere)[1] + 1 for cells in (seeds[:100], seeds[60:])
        )
        result = sc.compare(a, b, surface, indices="ARI", seed=seed)
        plain_p = (1 + (result.nulls["unadjusted"] >= result["ARI"]).sum()) / (1 + len(result.nulls))
        p_values.append([plain_p, result.scores["p"][0]])
    print_header("related pairs", "p < 0.05, plain", "adjusted", "target")
    print_row(
        RELATED_PAIR_COUNT, *(f"{rate:.0%}" for rate in (np.array(p_values) < LEVEL).mean(axis=0)), "85 %"
    )


def compare_real_atlases():
    print_header("left hemisphere", "ARI", "plain: chance, p", "adjusted: chance ± SE, p")
    surface = sc.load_surface("fsLR32k", hemi="left")
    for names in ATLAS_PAIRS:
        result = sc.compare(*names, surface, indices="ARI")
        row, plain = result.scores.iloc[0], result.nulls["unadjusted"]
        print_row(
            ", ".join(names),
            f"{row['value']:.3f}",
            f"{plain.mean():.3f}, {(1 + (plain >= row['value']).sum()) / (1 + len(plain)):.3f}",
            f"{row['chance']:.3f} ± {row['chance_se']:.3f}, {row['p']:.3f}",
        )


def measure_absorption(surface):
    """The chance level of a map against itself, which shares all its geometry, and against an unrelated one."""
    print_header("geodesic cells", "chance, unrelated", "chance, identical")
    generator = MapGenerator(surface)
    for count in (2, 7, 20, 200):
        maps = [generator.make_labels("geodesic_cells", count, seed) for seed in range(ABSORPTION_MAP_COUNT)]
        levels = [
            [sc.compare(a, b, surface, indices="ARI").scores["chance"][0] for b in (maps[index - 1], a)]
            for index, a in enumerate(maps)
        ]
        print_row(count, *(f"{level:.2f}" for level in np.mean(levels, axis=0)))


def measure_parcel_rates(surface):
    print_header(
        "unrelated maps", "parcels: p < 0.05", "crosswalk: p < 0.05", "rows with p_fdr < 0.05, adjusted"
    )
    generator = MapGenerator(surface)
    for kind, count in [
        ("lloyd_cells", 20),
        ("geodesic_cells", 200),
        ("ward_clusters", 200),
        ("euclidean_cells", 500),
    ]:
        seeds = range(UNRELATED_PAIR_COUNT * (3 if count < 100 else 1))
        pairs = [[generator.make_labels(kind, count, [seed, index]) for index in (0, 1)] for seed in seeds]
        plain, adjusted = (
            [sc.compare(*pair, surface, indices="ARI", null=null) for pair in pairs]
            for null in ("spin", None)
        )
        cells, discovery_count = [], 0
        for name in ("parcels", "crosswalk"):
            tables = [pd.concat(getattr(result, name) for result in results) for results in (plain, adjusted)]
            cells.append(
                " → ".join(f"{(table['p'] < LEVEL).mean():.1%}" for table in tables)
                + f" of {len(tables[1]):,}"
            )
            discovery_count += (tables[1]["p_fdr"] < LEVEL).sum()
        print_row(f"{count} {kind.replace('_', ' ')}", *cells, discovery_count)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    compare_real_atlases()
    fsaverage5 = load_mesh("fsaverage5")
    measure_parcel_rates(fsaverage5)
    measure_absorption(fsaverage5)
    measure_power(fsaverage5)
