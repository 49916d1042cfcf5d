"""Each headline job beside the fastest other way to do it, in one run of about 12 minutes.

    python benchmarks/peers.py [--workbench SECONDS] [JOB ...]

Workbench's distance matrix is timed once, on the left hemisphere. Two matrices count as twice that. To tune without
waiting for it, pass that time.

Commit 814334e takes longer on the cohort of 250 than this whole run, so `cohort` estimates its time: it is measured
on the left hemispheres of 32 and 96 subjects, extrapolated linearly in the number of pairs, and doubled. The job
`cohort-full`, which is not run by default, measures it outright.
"""

import argparse
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache

from inputs import FS_LR
from measure import (
    BENCHMARK_DIRECTORY,
    COMMAND,
    format_duration,
    measure_command,
    measure_median,
    measure_statement,
    measure_statements,
    print_header,
    print_row,
)
from numpy._core._multiarray_umath import __cpu_features__

BASELINE_COMMIT = "814334e"
LEFT_PAIR = (
    "warm_up(); s = load_midthickness('left'); a, b = load_atlas('{}', 'left'), load_atlas('{}', 'left')\n"
)
PARCEL_PAIR, NETWORK_PAIR = LEFT_PAIR.format("glasser", "schaefer400"), LEFT_PAIR.format("yeo7", "yeo17")
BILATERAL_PAIR = "warm_up(); s, a, b = load_midthickness(), load_atlas('glasser'), load_atlas('yeo17')"
SPARI = "sc.compare(a, b, s, indices='spARI', n_spins=0)"
SAVED_COHORT = "sc.compare_cohort(c, s).save('report')"
SKLEARN = "from sklearn import metrics as m\n"
SKLEARN_SCORES = (
    "k = (x >= 0) & (y >= 0); m.adjusted_rand_score(x[k], y[k]), m.normalized_mutual_info_score(x[k], y[k])"
)
# A laptop's instruction set, for numba and for numpy.
NO_AVX512 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


@cache
def measure_workbench(*options):
    mesh, mask = FS_LR / "fs_LR.32k.L.midthickness.surf.gii", FS_LR / "L.atlasroi.32k_fs_LR.shape.gii"
    operation = "-surface-geodesic-distance-all-to-all"
    return measure_command("wb_command", operation, mesh, "d.dconn.nii", "-roi", mask, *options)[0].seconds


def print_cost(job, cost, *comparison):
    cells = comparison or ("", "", "", "")
    print_row(job, format_duration(cost.seconds), f"{cost.gigabytes:.2f} GB", *cells)


def print_speedup(job, cost, peer, peer_seconds, target):
    print_cost(
        job, cost, peer, format_duration(peer_seconds), f"{peer_seconds / cost.seconds:,.1f}×", f"{target}×"
    )


def print_against_workbench(job, cost, matrix_count, target):
    peer = "Workbench, one matrix" if matrix_count == 1 else "Workbench, two matrices"
    print_speedup(job, cost, peer, matrix_count * (arguments.workbench or measure_workbench()), target)


def print_growth(job, cost, smaller_job, smaller_cost, target):
    ratio = f"{cost.seconds / smaller_cost.seconds:.1f} times as long"
    print_cost(job, cost, smaller_job, format_duration(smaller_cost.seconds), ratio, target)


def run_spari():
    for job, setup in [("Glasser against Schaefer-400", PARCEL_PAIR), ("Yeo-7 against Yeo-17", NETWORK_PAIR)]:
        first, repeated = measure_median(measure_statements, [(SPARI, 1), (SPARI, 1)], setup)
        print_against_workbench(f"spARI, {job}", first, 1, 200)
        print_against_workbench("… again on the same `Surface`", repeated, 1, 200)
        if __cpu_features__.get("AVX512F"):
            print_against_workbench("… without AVX-512", measure_statement(SPARI, setup, **NO_AVX512), 1, 200)


def run_compare():
    job = "sc.compare(a, b, s)"
    cost = measure_median(measure_statement, job, BILATERAL_PAIR)
    print_against_workbench("Default `compare`, Glasser against Yeo-17, both hemispheres", cost, 2, 50)
    if __cpu_features__.get("AVX512F"):
        print_against_workbench(
            "… without AVX-512", measure_statement(job, BILATERAL_PAIR, **NO_AVX512), 2, 50
        )


def run_readme():
    command = [*COMMAND, "compare", "glasser", "yeo17", "--out", "report"]
    measure_command(*command, "--spins", "2", "--hemi", "left")  # Compiles the kernels.
    print_against_workbench("The README's command", measure_median(measure_command, *command)[0], 2, 30)


def run_all_pairs():
    job = "sc.compare_cohort(c, s, hemi='left', indices='spARI', n_spins=0)"
    for count, cohort, target in [(24, "COHORT", 10), (200, "make_cohort(200, 'left')", 25)]:
        cost = measure_statement(job, f"warm_up(); s, c = load_midthickness('left'), {cohort}")
        print_against_workbench(f"All-pairs spARI, {count} subjects", cost, 1, target)


@contextmanager
def extract_baseline():
    """Yield the environment variables that select the baseline commit's package."""
    with tempfile.TemporaryDirectory() as directory:
        archive = subprocess.check_output(
            ["git", "archive", BASELINE_COMMIT, "surfcompare"], cwd=BENCHMARK_DIRECTORY.parent
        )
        subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)
        yield {"PYTHONPATH": directory}


def measure_saved_cohort(subject_count, hemi=None, **environment):
    setup = f"warm_up(); s, c = load_midthickness({hemi!r}), make_cohort({subject_count}, {hemi!r})"
    return measure_statement(SAVED_COHORT, setup, **environment)


def run_cohort(estimate_baseline=True):
    with extract_baseline() as baseline:
        if estimate_baseline:
            small, large = (measure_saved_cohort(count, "left", **baseline).seconds for count in (32, 96))
            small_pairs, large_pairs, all_pairs = (count * (count + 1) / 2 for count in (32, 96, 250))
            seconds = 2 * (small + (large - small) * (all_pairs - small_pairs) / (large_pairs - small_pairs))
        else:
            seconds = measure_saved_cohort(250, **baseline).seconds
    peer = f"commit {BASELINE_COMMIT}, extrapolated" if estimate_baseline else f"commit {BASELINE_COMMIT}"
    print_speedup(
        "A cohort of 250, default indices, both hemispheres, saved",
        measure_saved_cohort(250),
        peer,
        seconds,
        8,
    )


def run_mesh_growth():
    setup = "warm_up(); s = mirror_hemisphere(load_mesh('{}'))\n"
    # The labels cover the wall too: a right hemisphere with the left's wall would be rejected as swapped.
    setup += "a = [make_parcels(part, 180, 0).clip(1) for part in s.parts]\n"
    setup += "b = [make_networks(part, 17, 1).clip(1) for part in s.parts]"
    small, large = (
        measure_statement("sc.compare(a, b, s).save('report')", setup.format(name))
        for name in ("32k", "164k")
    )
    job = "Default `compare` of 180 parcels and 17 networks on both 164k hemispheres, saved"
    print_growth(job, large, "the same at 32k", small, "8 times, 2 GB")


def run_partial_atlas_growth():
    setup = "warm_up(); s = load_mesh('{}'); a, b = transfer_atlas('wang', s), transfer_atlas('glasser', s)"
    small, large = (
        measure_statement("sc.compare(a, b, s).save('report')", setup.format(name))
        for name in ("32k", "164k")
    )
    job = "Default `compare` of Wang against Glasser on one 164k hemisphere, saved"
    print_growth(job, large, "the same at 32k", small, "8 times, 2 GB")


def run_reference_growth():
    setup = "warm_up(); s, r, c = load_midthickness('left'), load_atlas('yeo17', 'left'), make_cohort(1000, 'left')\n"
    job = "sc.compare_cohort(c[:{}], s, reference=r, n_spins=0).save('report{}')"
    # The first run builds the geometry, which would otherwise flatter the ratio.
    _, small, large = measure_statements([(job.format(count, count), 1) for count in (3, 100, 1000)], setup)
    job = "A cohort of 1,000 with `reference=`, no null draws, saved"
    print_growth(job, large, "the same for 100", small, "12 times")


def run_distances():
    cost = measure_statement("sc.geodesic_distances(s, max_distance=20, out='d.npz')", PARCEL_PAIR)
    print_speedup(
        "Distances within 20 mm, to a file", cost, "Workbench `-limit`", measure_workbench("-limit", "20"), 5
    )
    job = "sc.geodesic_distances(s, [5000])"
    setup = f"""{PARCEL_PAIR}{job}
from pygeodesic.geodesic import PyGeodesicAlgorithmExact
used, t = np.unique(s.cortex_triangles, return_inverse=True)
solver = PyGeodesicAlgorithmExact(s.vertices[used], t.reshape(-1, 3).astype('i4'))"""
    cost, peer = measure_statements(
        [(job, 20), ("solver.geodesicDistances(np.array([5000]), None)", 1)], setup
    )
    print_speedup("One source, graph built", cost, "pygeodesic", peer.seconds, 20)


def run_matrix():
    setup = """warm_up(); from scipy.spatial.distance import cdist
s = load_mesh('fsaverage5'); v = s.vertices[:9000]
d, x, y = cdist(v, v), make_parcels(s, 50, 0)[:9000], make_parcels(s, 17, 1)[:9000]"""
    cost = measure_statement("sc.spatial_rand_index(x, y, distance=d)", setup, 5)
    peer = measure_statement("compute_spari_with_numpy(x, y, d)", setup)
    print_speedup("spARI from a 9,000-vertex matrix", cost, "numpy", peer.seconds, 20)


def run_classical():
    setup = f"""{SKLEARN}{PARCEL_PAIR}tree, x, y = cKDTree(s.sphere), a.labels, b.labels
x100, y100 = x[::325].copy(), y[::325].copy()
x_both, y_both = load_atlas('glasser').labels, load_atlas('schaefer400').labels"""
    # The job, our call, scikit-learn's call, the repeats and the target.
    rows = [
        ("ARI, 32k", "adjusted_rand_index(x, y)", "adjusted_rand_score(x, y)", 100, 5),
        ("NMI, 32k", "normalized_mutual_info(x, y)", "normalized_mutual_info_score(x, y)", 100, 5),
        ("ARI, 100 vertices", "adjusted_rand_index(x100, y100)", "adjusted_rand_score(x100, y100)", 300, 1),
        (
            "NMI, 100 vertices",
            "normalized_mutual_info(x100, y100)",
            "normalized_mutual_info_score(x100, y100)",
            300,
            1,
        ),
        (
            "AMI, 360 against 400 parcels",
            "adjusted_mutual_info(x_both, y_both)",
            "adjusted_mutual_info_score(x_both, y_both)",
            2,
            20,
        ),
    ]
    statements = [
        (call, repeats) for _, ours, peer, repeats, _ in rows for call in (f"sc.{ours}", f"m.{peer}")
    ]
    spin = f"x = a.labels[tree.query(s.sphere @ Rotation.random().as_matrix())[1]]; {SKLEARN_SCORES}"
    statements += [("sc.compare(a, b, s, indices='ARI NMI', null='spin')", 1), (spin, 50)]
    *costs, spins, peer_spin = measure_statements(statements, setup)
    for (job, *_, target), cost, peer in zip(rows, costs[::2], costs[1::2], strict=True):
        print_speedup(job, cost, "scikit-learn", peer.seconds, target)
    print_speedup(
        "1,000 plain spins of ARI and NMI", spins, "cKDTree, scikit-learn", 1000 * peer_spin.seconds, 20
    )

    count, pair = 400, f"x, y = (c[i].parts[_ % 2].labels for i in (_ // 20, 10 + _ % 14)); {SKLEARN_SCORES}"
    cost, peer = measure_statements(
        [("sc.compare_cohort(c, s, indices='ARI NMI', null='spin').pairs", 1), (pair, 200)],
        f"{SKLEARN}warm_up(); s, c = load_midthickness(), make_cohort({count})",
    )
    job = f"All-pairs ARI and NMI, {count} subjects, both hemispheres"
    print_speedup(job, cost, "scikit-learn", count * (count - 1) * peer.seconds, 50)


def run_native():
    setup = """warm_up(); s = sc.load_surface(DATA / 'native/subject1/surf/lh.white.gz')
a = sc.load_parcellation(DATA / 'native/subject1/label/lh.aparc.annot.gz')
b = cKDTree(s.vertices[::1500]).query(s.vertices)[1] + 1"""
    print_cost("spARI on a native hemisphere of 149,244 vertices", measure_statement(SPARI, setup))


def run_startup():
    peer = min(measure_command(sys.executable, "-c", "import pandas")[0].seconds for _ in range(3))
    cost = min(measure_command(*COMMAND, "--help")[0] for _ in range(3))
    print_speedup("`surfcompare --help`", cost, "`import pandas`", peer, 1)
    with tempfile.TemporaryDirectory() as directory:
        first, second = (measure_statement("warm_up()", NUMBA_CACHE_DIR=directory) for _ in range(2))
    print_cost("Compiling, once", first._replace(seconds=first.seconds - second.seconds))


JOBS = {
    "spari": run_spari,
    "compare": run_compare,
    "readme": run_readme,
    "all-pairs": run_all_pairs,
    "cohort": run_cohort,
    "mesh-growth": run_mesh_growth,
    "partial-atlas-growth": run_partial_atlas_growth,
    "reference-growth": run_reference_growth,
    "distances": run_distances,
    "matrix": run_matrix,
    "classical": run_classical,
    "native": run_native,
    "startup": run_startup,
}
OPTIONAL_JOBS = {"cohort-full": lambda: run_cohort(estimate_baseline=False)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--workbench", type=float, metavar="SECONDS")
    parser.add_argument("jobs", nargs="*", choices=[*JOBS, *OPTIONAL_JOBS])
    arguments = parser.parse_args()
    print_header("job", "time", "memory", "peer", "its time", "ratio", "target")
    for name in arguments.jobs or JOBS:
        (JOBS | OPTIONAL_JOBS)[name]()
