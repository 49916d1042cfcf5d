"""How often unrelated parcellations get p < 0.05, with the default 1,000 draws.

    python benchmarks/calibration.py [SCORES.tsv]

It takes about 80 minutes of CPU time. With a file name, each group's scores are appended to that file, and the
groups that it already holds are not run again.
"""

import sys
import warnings
import zlib
from functools import cache
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from inputs import load_mesh, load_midthickness
from measure import print_header, print_row
from random_maps import MapGenerator, make_mirrored_cells

import surfcompare as sc
from surfcompare._runtime.parallel import Executor
from surfcompare.analysis.pair_scores import score_label_pairs
from surfcompare.engine.label_set import LabelSet
from surfcompare.engine.options import Options
from surfcompare.indices.registry import DEFAULT_INDICES, INDICES
from surfcompare.load import load_aligned_inputs

LEVEL = 0.05
# All 15 pairs of a group's maps are scored, which shares the maps' draws. Each group has its own seed.
MAPS_PER_GROUP = 6
CLASSICAL = ("ARI", "NMI", "MI", "VI", "Dice")
# These were not used to choose the covariates or any constant.
HELD_OUT_KINDS = ("watersheds", "grown_regions")


class Condition(NamedTuple):
    """``full_groups`` of the groups are scored by every default index, and the others by the classical ones."""

    mesh: str
    kind: str
    parcel_count: int
    groups: int
    full_groups: int
    null: str = "adjusted_spin"
    weights: str | None = None

    def get_seed(self, group):
        return zlib.crc32(
            f"{self.mesh} {self.kind} {self.parcel_count} {self.null} {self.weights} {group}".encode()
        )


KINDS = ("sphere_cells", "geodesic_cells", "euclidean_cells", "lloyd_cells", "ward_clusters", *HELD_OUT_KINDS)
PARCEL_COUNTS = (20, 200, 500)
GRID = list(product(KINDS, PARCEL_COUNTS))
CONDITIONS = [
    *(Condition("fsaverage5", kind, count, 5, 2) for kind, count in GRID),
    Condition("fsaverage5", "networks", 20, 10, 5),
    *(Condition("fsaverage5 both", "mirrored_cells", count, 4, 2) for count in PARCEL_COUNTS),
    Condition("fsaverage5", "geodesic_cells", 200, 2, 1, weights="area"),
    Condition("fsaverage5", "lloyd_cells", 200, 2, 1, weights="area"),
    *(Condition("32k", kind, count, 1, int(count == 200)) for kind, count in GRID),
    Condition("32k", "networks", 20, 1, 1),
    *(Condition("32k both", "mirrored_cells", count, 1, int(count == 200)) for count in PARCEL_COUNTS),
    # Maps from smooth noise are slow to make on the native mesh, so they have one size there.
    *(
        Condition("native", kind, count, 1, int(count == 200 and kind in ("euclidean_cells", "lloyd_cells")))
        for kind, count in GRID
        if count == 200 or kind.endswith("_cells")
    ),
    Condition("native", "networks", 20, 1, 0),
    *(Condition("fsaverage5", kind, count, 2, 1, "regions") for kind, count in GRID),
    Condition("fsaverage5", "networks", 20, 4, 2, "regions"),
    *(Condition("fsaverage5 both", "mirrored_cells", count, 2, 1, "regions") for count in PARCEL_COUNTS),
    Condition("32k", "euclidean_cells", 200, 1, 0, "regions"),
    Condition("native", "geodesic_cells", 200, 1, 0, "regions"),
]


@cache
def load_surface(mesh):
    if mesh == "fsaverage5 both":
        return sc.load_surface("fsaverage5")
    if mesh == "32k both":
        return load_midthickness()
    if mesh == "native":
        # The subject has no cortex label, so the mask omits the 8 % of the sphere around its medial pole.
        surface = load_mesh(mesh)
        return surface.replace(mask=surface.sphere[:, 0] < np.quantile(surface.sphere[:, 0], 0.92))
    return load_mesh(mesh)


@cache
def create_generators(mesh):
    return [MapGenerator(part) for part in load_surface(mesh).parts]


def make_map(condition, seed):
    generators = create_generators(condition.mesh)
    if condition.kind == "mirrored_cells":
        return make_mirrored_cells(*generators, condition.parcel_count, seed)
    return generators[0].make_labels(condition.kind, condition.parcel_count, seed)


def score_group(condition, group, executor):
    """Return a row for each pair and index, with the p value and the chance level before and after adjustment."""
    seed = condition.get_seed(group)
    maps = [make_map(condition, [seed, index]) for index in range(MAPS_PER_GROUP)]
    inputs = load_aligned_inputs(maps, load_surface(condition.mesh))
    indices = DEFAULT_INDICES if group < condition.full_groups else CLASSICAL
    options = Options.from_arguments(indices, 1000, condition.null, seed, weights=condition.weights)
    label_set = LabelSet.from_parcellations(inputs.parcellations, inputs.surface, options)
    scope, rows = label_set.layout.scopes[-1], []
    for pair in score_label_pairs(label_set, np.array(list(combinations(range(len(maps)), 2))), executor):
        all_draws = pair.build_null_table().query("hemisphere == @scope")
        for row in pair.scores[pair.scores["hemisphere"] == scope].to_dict("records"):
            draws = all_draws[all_draws["index"] == row["index"]]
            sign = -1 if INDICES[row["index"]].lower_is_better else 1
            rows.append(
                row
                | {
                    "plain_p": (1 + (sign * (draws["unadjusted"] - row["value"]) >= 0).sum())
                    / (1 + len(draws)),
                    "plain_chance": draws["unadjusted"].mean(),
                    "plain_deviation": draws["unadjusted"].std(),
                    "deviation": draws["value"].std(),
                }
            )
    return pd.DataFrame(rows).assign(group=seed, **condition._asdict())


def collect_scores(conditions, path=None):
    frames = [pd.read_csv(path, sep="\t")] if path and path.exists() else []
    completed = set(frames[0]["group"]) if frames else set()
    for group in range(max(condition.groups for condition in conditions)):
        for condition in conditions:
            if group < condition.groups and condition.get_seed(group) not in completed:
                frames.append(score_group(condition, group, Executor()))
                if path:
                    frames[-1].to_csv(path, sep="\t", index=False, mode="a", header=not path.exists())
    return pd.concat(frames, ignore_index=True)


def estimate_standard_error(values, groups):
    """Return the standard error of the mean, from the variation between the independent groups."""
    return values.groupby(groups).mean().sem()


def print_rates(name, rows):
    """Print the pair counts, each index's unadjusted and adjusted percentage, and ARI's mean ``above_chance``."""
    by_index = dict(iter(rows.groupby("index")))
    ari, full_count = by_index["ARI"], len(by_index.get("spARI", []))
    rates = [
        f"{100 * (scores['plain_p'] < LEVEL).mean():.0f} → {100 * (scores['p'] < LEVEL).mean():.1f}"
        if (scores := by_index.get(index)) is not None
        else ""
        for index in DEFAULT_INDICES
    ]
    plain_excess = ((ari["value"] - ari["plain_chance"]) / (1 - ari["plain_chance"])).mean()
    error = estimate_standard_error(ari["above_chance"], ari["group"])
    excess = f"{plain_excess:z.3f} → {ari['above_chance'].mean():z.3f}"
    excess += "" if np.isnan(error) else f" ± {error:.3f}"
    print_row(name, f"{len(ari)} ({full_count})", *rates, excess)


def print_tables(scores):
    is_held_out = scores["kind"].isin(HELD_OUT_KINDS)
    for null, null_rows in scores.groupby("null"):
        print_header(null, "pairs", *DEFAULT_INDICES, "ARI `above_chance`")
        print_rates("**all**", null_rows)
        for kind, rows in null_rows[~is_held_out[null_rows.index]].groupby("kind", sort=False):
            print_rates(kind.replace("_", " "), rows)
        for kind, rows in null_rows[is_held_out[null_rows.index]].groupby("kind", sort=False):
            print_rates(f"{kind.replace('_', ' ')} (held out)", rows)
        for mesh, rows in null_rows.groupby(null_rows["mesh"].str.removesuffix(" both"), sort=False):
            print_rates(f"on {mesh}", rows)
        for parcel_count, rows in null_rows.groupby("parcel_count"):
            print_rates(f"{parcel_count} parcels", rows)
        if null_rows["weights"].notna().any():
            print_rates("area weights", null_rows[null_rows["weights"].notna()])
        errors = {
            index: estimate_standard_error(rows["p"] < LEVEL, rows["group"])
            for index, rows in null_rows.groupby("index", sort=False)
        }
        print(
            "\nStandard errors of the first row:", ", ".join(f"{k} {100 * v:.1f}" for k, v in errors.items())
        )
        ari = null_rows[null_rows["index"] == "ARI"]
        print(f"Median chance_se of ARI: {(ari['chance_se'] / ari['plain_deviation']).median():.2f} plain SD")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_tables(collect_scores(CONDITIONS, Path(sys.argv[1]) if len(sys.argv) > 1 else None))
