import io
import subprocess
import tempfile

import hypothesis
import nibabel
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from meshes import make_hemisphere
from nilearn.surface import load_surf_data
from samples import needs_workbench, vertex_names

from surfcompare import Parcellation, Surface, load_parcellation
from surfcompare.core.parcel_names import is_background_name
from surfcompare.io import write_maps, write_parcellations
from surfcompare.io.npy import read_npy
from surfcompare.load import load_map, load_maps


def is_same_partition(a, b):
    pairs = set(zip(a.labels.tolist(), b.labels.tolist(), strict=True))
    is_bijection = len(pairs) == len(set(a.labels)) == len(set(b.labels))
    return is_bijection and np.array_equal(a.labels < 0, b.labels < 0)


PATHS = [
    "{hemi}.label.gii",
    "{hemi}.x.annot",
    "x.dlabel.nii",
    "{hemi}.dlabel.nii",
    "{hemi}.csv",
    "{hemi}.annot.gz",
]
MARKUP_NAMES = ["<b>x</b>", "a&b", "=1+1", "視覚", "two words", "]]>", "007", "duplicate"]
EXTREME_KEYS = [0, -1, -7, 1, 2, 2**14 - 1, 2**24, 2**24 + 1, 2**31 - 1, 2**40, 2**60]
PARCEL_NAMES = st.sampled_from(MARKUP_NAMES) | st.text(
    st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6
).filter(lambda name: not is_background_name(name))
seeded = hypothesis.settings(max_examples=15, derandomize=True, database=None, deadline=None)


@st.composite
def generate_hemisphere(draw, hemi, key_strategy):
    keys = draw(st.lists(key_strategy, min_size=1, max_size=8, unique=True))
    names = [draw(PARCEL_NAMES) for _ in keys]
    levels = draw(arrays(int, (len(keys), 3), elements=st.sampled_from([0, 1, 128, 255])))
    labels = draw(st.lists(st.integers(-1, len(keys) - 1), min_size=1, max_size=60))
    return Parcellation(
        labels, names=names, keys=keys, colours=np.c_[levels / 255, np.ones(len(keys))], hemi=hemi
    )


def generate_parcellation(left_keys, right_keys):
    return st.builds(
        Parcellation.join, generate_hemisphere("left", left_keys), generate_hemisphere("right", right_keys)
    )


def save_and_load(parcellation, name):
    with tempfile.TemporaryDirectory() as directory:
        parcellation.save(f"{directory}/{name}")
        return load_parcellation(f"{directory}/{name}")


@pytest.mark.parametrize("path", PATHS)
@seeded
@hypothesis.given(saved=generate_parcellation(st.integers(1, 39), st.integers(40, 400)))
def test_round_trip_preserves_keys_names_and_colors(path, saved):
    loaded = save_and_load(saved, path)
    assert is_same_partition(saved, loaded) and loaded.sizes == saved.sizes
    assert np.array_equal(loaded.keys, np.concatenate([np.sort(part.keys) for part in saved.parts]))
    is_labeled = saved.labels >= 0
    saved_labels, loaded_labels = saved.labels[is_labeled], loaded.labels[is_labeled]
    assert np.array_equal(saved.keys[saved_labels], loaded.keys[loaded_labels])
    if "csv" not in path:
        assert vertex_names(loaded) == vertex_names(saved)
        error = np.abs(saved.colours[saved_labels] - loaded.colours[loaded_labels])
        assert error.max(initial=0) <= (1.01 / 255 if "annot" in path else 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS[:5])
@hypothesis.settings(seeded, max_examples=8)
@hypothesis.given(saved=generate_parcellation(st.sampled_from(EXTREME_KEYS), st.sampled_from(EXTREME_KEYS)))
def test_round_trip_preserves_partition_with_unsupported_keys(path, saved):
    loaded = save_and_load(saved, path)
    assert is_same_partition(saved, loaded)
    assert "csv" in path or vertex_names(loaded) == vertex_names(saved)


@pytest.mark.parametrize("name", ["x.label.gii", "x.annot", "x.dlabel.nii"])
def test_parcel_with_background_name_stays_parcel(tmp_path, name):
    saved = Parcellation([0, 1, -1], names=["unknown", "a"], hemi="left")
    assert is_same_partition(saved, load_parcellation(*saved.save(tmp_path / name)))


def test_nibabel_and_nilearn_read_same_keys_names_and_colors(tmp_path):
    colors = [[1, 0, 0, 1], [1, 0, 0, 1]]
    saved = Parcellation([-1, 0, 1], names=["A", "B"], keys=[7, 300], colours=colors, hemi="right")
    (gii,), (annot,), (nii,) = (
        saved.save(tmp_path / name) for name in ["x.label.gii", "x.annot", "x.dlabel.nii"]
    )
    image = nibabel.load(gii)
    assert image.agg_data("label").tolist() == [0, 7, 300] and image.agg_data().dtype == np.int32
    assert image.labeltable.get_labels_as_dict() == {0: "???", 7: "A", 300: "B"}
    labels, table, names = nibabel.freesurfer.read_annot(annot)
    assert [names[label] for label in labels] == [b"unknown", b"A", b"B"] and table[7, :3].tolist() == [
        255,
        0,
        0,
    ]
    assert load_surf_data(gii).tolist() == load_surf_data(annot).tolist() == [0, 7, 300]
    assert nibabel.load(nii).get_fdata().tolist() == [[0, 7, 300]]
    assert nibabel.load(nii).header.get_axis(0).label[0][300] == ("B", (1, 0, 0, 1))


def test_text_file_stores_both_template_hemispheres(tmp_path):
    saved = load_parcellation("yeo7")
    loaded = load_parcellation(*saved.save(tmp_path / "yeo.txt"))
    assert loaded.hemispheres == ("left", "right") and is_same_partition(saved, loaded)


@pytest.mark.parametrize("path", ["{hemi}.func.gii", "{hemi}.shape.gii", "x.dscalar.nii"])
def test_vertex_maps_round_trip(tmp_path, path):
    surface = Surface.join(make_hemisphere(50), make_hemisphere(60, "right"))
    maps = {"first": np.linspace(0, 1, 110), "second": np.where(surface.mask, 2.5, np.nan)}
    write_maps(tmp_path / path, maps, surface)
    for name, values in maps.items():
        loaded = load_map(tmp_path / path, map=name)
        assert list(loaded) == ["left", "right"]
        np.testing.assert_allclose(np.r_[loaded["left"], loaded["right"]], values, rtol=1e-6)


@pytest.mark.slow
@needs_workbench
def test_workbench_opens_gifti_and_cifti_output(tmp_path):
    atlas = load_parcellation("yeo7")
    maps = {"Default": np.where(atlas.labels < 0, np.nan, 0.5)}
    paths = [*atlas.save(tmp_path / "{hemi}.label.gii"), *atlas.save(tmp_path / "x.dlabel.nii")]
    paths += [
        *write_maps(tmp_path / "{hemi}.func.gii", maps, atlas),
        *write_maps(tmp_path / "x.dscalar.nii", maps, atlas),
    ]
    for path in paths:
        run = subprocess.run(
            ["wb_command", "-file-information", path], capture_output=True, text=True, check=True
        )
        assert (
            "Default" in run.stdout and ("CortexRight" if "rh" in path.name else "CortexLeft") in run.stdout
        )
        assert "WARNING" not in run.stderr


def test_rejected_save_changes_no_file(tmp_path):
    bilateral = load_parcellation(([1, 2], [1, 1]))
    invalid_saves = [
        (bilateral, "x.annot", "{hemi}"),
        (bilateral, "x.csv", "{hemi}"),
        (bilateral, "x.png", "which format"),
    ]
    invalid_saves += [
        (bilateral["right"], "lh.x.annot", "named as a left"),
        (load_parcellation([1]), "x.dlabel.nii", "hemi="),
    ]
    for parcellation, name, message in invalid_saves:
        with pytest.raises(ValueError, match=message):
            parcellation.save(tmp_path / name)
    assert not list(tmp_path.iterdir())
    (path,) = bilateral["left"].save(tmp_path / "x.annot")
    with pytest.raises(ValueError, match="is an input"):
        load_parcellation(path).save(path)


@seeded
@hypothesis.given(
    values=arrays(
        st.sampled_from(["u1", ">i2", "<i8", "f4", ">f8"]), st.tuples(st.integers(4, 9), st.integers(1, 3))
    ),
    order=st.sampled_from("CF"),
)
def test_npy_round_trip(values, order):
    stream = io.BytesIO()
    np.save(stream, np.asarray(values, order=order))
    columns = [vertex_map.values["unknown"] for vertex_map in read_npy(stream.getvalue())]
    np.testing.assert_array_equal(np.transpose(columns), values)


@pytest.mark.parametrize("path", ["{hemi}.label.gii", "x.dlabel.nii"])
def test_several_parcellations_share_one_file(tmp_path, path):
    sources = {"first": (["A", "A", "B"], ["A", "B"]), "second": (["B", None, "A"], ["C", "C"])}
    saved = {name: load_parcellation(source) for name, source in sources.items()}
    write_parcellations(tmp_path / path, saved)
    loaded = load_maps(tmp_path / path)
    assert {name: vertex_names(labels) for name, labels in loaded.items()} == {
        name: left + right for name, (left, right) in sources.items()
    }
    assert loaded["first"]["left"].keys.tolist() == loaded["second"]["left"].keys.tolist()


@pytest.mark.parametrize("suffix", ["dscalar.nii", "dlabel.nii"])
def test_cifti_file_equals_nibabel_serialization(tmp_path, suffix):
    labels = Parcellation([0, 1, -1, 1, 0], names=["<b>&", "視覚"], hemi="left")
    path = tmp_path / f"maps.{suffix}"
    if "label" in suffix:
        write_parcellations(path, {"a&b": labels, "視覚": labels})
    else:
        write_maps(path, {"a&b": np.arange(5.0), "視覚": np.full(5, np.nan)}, labels)
    assert nibabel.load(path).to_bytes() == path.read_bytes()
