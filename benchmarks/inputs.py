"""The meshes, atlases and cohorts that the benchmarks run on."""

import os
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

import surfcompare as sc

DATA = (
    Path(os.environ.get("SURFCOMPARE_SHARED", Path(__file__).resolve().parents[2] / "shared")).resolve()
    / "data"
)
FS_LR = DATA / "fs_LR_32k"
COHORT = str(DATA / "cohort/*/mdtb1002_wb_17.32k.{hemi}.label.gii")
ATLASES = {
    "glasser": "Glasser_2016",
    "schaefer400": "Schaefer2018_7Networks_400",
    "schaefer100": "Schaefer2018_7Networks_100",
    "schaefer1000": "Schaefer2018_7Networks_1000",
    "desikan": "Desikan",
    "gordon": "Gordon",
    "wang": "Wang2015",
    "yeo7": "Yeo_JNeurophysiol11_7Networks",
    "yeo17": "Yeo_JNeurophysiol11_17Networks",
}


def load_atlas(name, hemi=None):
    return sc.load_parcellation(FS_LR / f"{ATLASES[name]}.32k.{{hemi}}.label.gii", hemi=hemi)


def load_midthickness(hemi=None):
    mask = FS_LR / "{hemi}.atlasroi.32k_fs_LR.shape.gii"
    return sc.load_surface(FS_LR / "fs_LR.32k.{hemi}.midthickness.surf.gii", hemi=hemi, mask=mask)


def load_mesh(name):
    """A left hemisphere with its sphere. The 164k one is fsaverage6's white surface on fsaverage's triangles."""
    if name == "32k":
        return load_midthickness("left")
    if name == "164k":
        from surfcompare.io import read_mesh
        from surfcompare.spheres.resampling_weights import compute_barycentric_weights

        coarse, fine = (
            read_mesh(next(DATA.glob(f"registration/{n}_std_sphere.L.*")))
            for n in ("fsaverage6", "fsaverage")
        )
        white = read_mesh(DATA / "fsaverage6/surf/lh.white").vertices
        vertices = (
            compute_barycentric_weights(sc.Surface(coarse.vertices, coarse.triangles), fine.vertices) @ white
        )
        mask = sc.load_parcellation(DATA / "fsaverage/label/lh.aparc.annot").labels >= 0
        return sc.Surface(vertices, fine.triangles, hemi="left", sphere=fine.vertices, mask=mask)
    return sc.load_surface(
        DATA / {"fsaverage5": "fsaverage5", "native": "native/subject2"}[name] / "surf/lh.white"
    )


def transfer_atlas(name, surface):
    """Return a left atlas's labels, from 1, at the nearest vertices of another sphere, in whatever register."""
    labels = load_atlas(name, "left").labels[cKDTree(load_mesh("32k").sphere).query(surface.sphere)[1]]
    return np.where(surface.mask & (labels >= 0), labels + 1, -1)


def mirror_hemisphere(left):
    """Both hemispheres, from a left one."""
    flip = np.array([-1, 1, 1])
    right = sc.Surface(
        left.vertices * flip, left.triangles[:, ::-1], hemi="right", mask=left.mask, sphere=left.sphere * flip
    )
    return sc.Surface.join(left, right)


def make_parcels(surface, n, seed):
    """Labels from 1: the cells of random seeds on the sphere."""
    seeds = np.random.default_rng(seed).choice(np.flatnonzero(surface.mask), n, replace=False)
    return np.where(surface.mask, cKDTree(surface.sphere[seeds]).query(surface.sphere)[1] + 1, -1)


def make_networks(surface, n, seed):
    """Labels that each come in five patches, as networks do."""
    cells = make_parcels(surface, 5 * n, seed)
    return np.where(cells > 0, cells % n + 1, -1)


def make_cohort(n, hemi=None):
    """Repeat the 24 real subjects, each copy rotated by a few degrees, so that their unlabeled vertices differ."""
    surface, rng = load_midthickness(hemi), np.random.default_rng(0)
    real_subjects = [
        sc.load_parcellation(COHORT.replace("*", s.name), hemi=hemi)
        for s in sorted((DATA / "cohort").iterdir())
    ]
    trees, subjects = [cKDTree(part.sphere) for part in surface.parts], []
    for k in range(n):
        rotation = Rotation.from_rotvec(rng.normal(size=3) * 0.03).as_matrix()
        parts = [
            part.replace(
                labels=part.labels[tree.query(tree.data @ rotation, workers=-1)[1]], name=f"subject {k}"
            )
            for part, tree in zip(real_subjects[k % 24].parts, trees, strict=True)
        ]
        subjects.append(parts[0] if hemi else sc.Parcellation.join(*parts))
    return subjects


def warm_up():
    """Import the libraries and load the compiled code, on a mesh that nothing else uses."""
    hemisphere = sc.load_surface("fsaverage5", hemi="right")
    cap = hemisphere.replace(mask=hemisphere.sphere[:, 2] > 45)
    a, b = make_parcels(cap, 5, 0), make_parcels(cap, 6, 1)
    sc.compare(a, b, cap, n_spins=2, indices="ARI AMI Dice spARI boundary_mean").maps["spatial_loss"]
    sc.geodesic_distances(cap, np.flatnonzero(cap.mask)[:2])
    sc.geodesic_distances(cap, np.flatnonzero(cap.mask)[:2], max_distance=5)
    sc.spatial_rand_index(a[:9], b[:9], cap.vertices[:9])


def compute_spari_with_numpy(a, b, distance):
    """spARI directly from its definition."""
    g = np.exp(-((distance / distance.max()) ** 2))
    f, h, upper = 0.8 * g, 0.8 * (1 - g), np.triu(np.ones(distance.shape, bool), 1)
    in_a, in_b = a[:, None] == a, b[:, None] == b
    spri = np.where(in_a == in_b, 1, np.where(in_b, f, h))[upper].mean()
    p, q = in_a[upper].mean(), in_b[upper].mean()
    expected = p * q + (1 - p) * (1 - q) + (1 - p) * q * f[upper].mean() + p * (1 - q) * h[upper].mean()
    return (spri - expected) / (1 - expected)
