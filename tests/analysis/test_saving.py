import csv
import errno
import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from meshes import make_hemisphere, make_voronoi_labels

import surfcompare as sc
from surfcompare.analysis.saving import run_writers, write_table, write_vertex_maps

SURFACE = sc.Surface.join(make_hemisphere(300), make_hemisphere(300, "right"))
A, B = ([make_voronoi_labels(part, 4, seed) for part in SURFACE.parts] for seed in (0, 1))


@pytest.fixture(scope="module")
def result():
    return sc.compare(A, B, SURFACE, n_spins=4)


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.slow
def test_rerun_replaces_only_the_previous_outputs(tmp_path, result):
    paths = result.save(tmp_path)
    assert sorted(paths) == sorted(tmp_path.iterdir())
    tables = {
        "scores.tsv",
        "parcels.tsv",
        "crosswalk.tsv",
        "disagreement.png",
        "report.html",
        "comparison.json",
        "result.npz",
    }
    assert set(read_directory(tmp_path)) == tables | {"maps.L.func.gii", "maps.R.func.gii"}
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "scores.tsv", sep="\t"), result.scores)
    maps = {array.meta["Name"]: array.data for array in nib.load(tmp_path / "maps.R.func.gii").darrays}
    assert all(np.allclose(maps[name], result.maps[name][300:], equal_nan=True) for name in result.maps)

    (tmp_path / "notes.txt").write_text("user data")
    sc.load_parcellation(A[0], hemi="left").save(tmp_path / "lh.a.annot")
    sc.compare(tmp_path / "lh.a.annot", B[0], SURFACE, n_spins=0).save(tmp_path)
    assert set(read_directory(tmp_path)) == tables | {"maps.L.func.gii", "notes.txt", "lh.a.annot"}
    record = json.loads((tmp_path / "comparison.json").read_text())
    assert (
        record["inputs"]["a"]["files"][0]["sha256"]
        == hashlib.sha256((tmp_path / "lh.a.annot").read_bytes()).hexdigest()
    )
    assert record["scores"][0]["chance"] is None


def test_full_disk_leaves_previous_files_unchanged(tmp_path, result, monkeypatch):
    sc.compare([1, 2], [1, 2], False, indices="ARI", n_spins=0).save(tmp_path)
    previous_files = read_directory(tmp_path)

    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("surfcompare.analysis.comparison_result.write_comparison_report", raise_disk_full)
    with pytest.raises(OSError, match="No space left"):
        result.save(tmp_path)
    assert read_directory(tmp_path) == previous_files


@pytest.mark.parametrize("name", ["scores.tsv", "crosswalk.tsv", "comparison.json"])
def test_unrecorded_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("user data")
    with pytest.raises(FileExistsError, match=f"{name} would be overwritten"):
        sc.compare([1, 2], [1, 2], False, indices="ARI", n_spins=0).save(tmp_path)
    assert read_directory(tmp_path) == {name: b"user data"}


@pytest.mark.slow
def test_a_comparison_does_not_replace_a_cohort(tmp_path, result):
    sc.compare_cohort([[1, 1, 2], [1, 2, 2]], False, hemi="left", indices="ARI", n_spins=0).save(tmp_path)
    previous_files = read_directory(tmp_path)
    with pytest.raises(FileExistsError):
        result.save(tmp_path)
    assert read_directory(tmp_path) == previous_files


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "parcels.tsv").write_text("1\n1\n2\n2\n")
    with pytest.raises(ValueError, match="is an input"):
        sc.compare(tmp_path / "parcels.tsv", [1, 1, 1, 2], False, indices="ARI", n_spins=0).save(tmp_path)
    assert read_directory(tmp_path) == {"parcels.tsv": b"1\n1\n2\n2\n"}


def test_names_do_not_become_formulas(tmp_path):
    names = ["=1+1", "+x", "-x", "@x", " =x", "-5", "a\tb", '"=x"', "$x_1$", None]
    write_table(tmp_path / "t.tsv", pd.DataFrame({"=name": names, "value": -1.5}))
    with (tmp_path / "t.tsv").open(newline="") as file:
        cells, values = zip(*csv.reader(file, delimiter="\t"), strict=True)
    assert cells == ("'=name", "'=1+1", "'+x", "'-x", "'@x", "' =x", "-5", "a\tb", '"=x"', "$x_1$", "")
    assert set(values[1:]) == {"-1.5"}


@pytest.mark.skipif(not shutil.which("wb_command"), reason="Workbench is not installed")
def test_workbench_opens_the_maps(tmp_path):
    result = sc.compare("glasser", "yeo7", indices="ARI", n_spins=0)
    write_vertex_maps(tmp_path, {"crossing": result.maps["crossing"]}, result.a, result.surface)
    assert set(read_directory(tmp_path)) == {"maps.L.func.gii", "maps.R.func.gii", "maps.dscalar.nii"}
    for path in tmp_path.iterdir():
        assert "crossing" in subprocess.check_output(["wb_command", "-file-information", path], text=True)


def test_rerun_stops_at_an_edited_table(tmp_path):
    result = sc.compare([1, 1, 2], [1, 2, 2], False, indices="ARI", n_spins=0)
    result.save(tmp_path)
    (tmp_path / "scores.tsv").write_text("user data")
    previous_files = read_directory(tmp_path)
    with pytest.raises(FileExistsError, match="scores.tsv would be overwritten, and it was changed"):
        result.save(tmp_path)
    assert read_directory(tmp_path) == previous_files


def test_record_has_the_checksum_of_the_bytes_that_were_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_bytes(b"1\n1\n2\n2\n")
    result = sc.compare("a.txt", [1, 1, 1, 2], False, indices="ARI", n_spins=0)
    (tmp_path / "a.txt").write_bytes(b"3\n3\n3\n4\n")
    monkeypatch.chdir(tmp_path.parent)
    expected = {"path": str(tmp_path / "a.txt"), "sha256": hashlib.sha256(b"1\n1\n2\n2\n").hexdigest()}
    assert result.to_dict()["inputs"]["a"]["files"] == [expected]


def test_write_removes_the_staging_directory_of_a_killed_process_only(tmp_path):
    program = (
        "import sys; from surfcompare._runtime.atomic_writes import stage_directory\n"
        "with stage_directory(sys.argv[1]) as path: (path / 'partial').touch(); print(flush=True); input()"
    )
    command = [sys.executable, "-c", program, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        sc.Parcellation([0, 1]).save(tmp_path / "labels.txt")
        assert len(list(tmp_path.iterdir())) == 2
        process.kill()
    sc.Parcellation([0, 1]).save(tmp_path / "labels.txt")
    assert [path.name for path in tmp_path.iterdir()] == ["labels.txt"]


@pytest.mark.slow
def test_latin_1_file_name_and_noncharacter_parcel_name_are_saved(tmp_path):
    path = tmp_path / os.fsdecode(b"lh.caf\xe9.txt")
    np.savetxt(path, A[0], "%d")
    b = sc.Parcellation(B[0] - 1, names=["x\ufffe", "y", "z", "w"], hemi="left")
    sc.compare(path, b, SURFACE, indices="ARI", n_spins=0).save(tmp_path / "out")
    assert sc.load_result(tmp_path / "out").a.name == str(path)
    assert "x\ufffe" in set(pd.read_csv(tmp_path / "out/parcels.tsv", sep="\t")["name"])


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_background_write_error_leaves_no_file(tmp_path, monkeypatch, n_jobs):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("surfcompare.analysis.results.write_archive", raise_disk_full)
    result = sc.compare([1, 1, 2], [1, 2, 2], indices="ARI", n_spins=0, n_jobs=n_jobs)
    with pytest.raises(OSError, match="No space left"):
        result.save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_interrupt_waits_for_running_writer():
    has_started, has_finished = threading.Event(), threading.Event()

    def write_slowly():
        has_started.set()
        time.sleep(0.05)
        has_finished.set()

    def raise_interrupt():
        has_started.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_writers(raise_interrupt, [write_slowly], 2)
    assert has_finished.is_set()


def test_one_thread_runs_every_writer_on_calling_thread():
    threads = []

    def record_thread():
        threads.append(threading.current_thread())

    run_writers(record_thread, [record_thread], 1)
    assert threads == [threading.current_thread()] * 2
