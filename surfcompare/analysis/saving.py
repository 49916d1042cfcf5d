"""Writing a result's output directory: tables, vertex maps and the JSON record."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from surfcompare._runtime.atomic_writes import (
    check_not_input,
    check_output_directory,
    compute_checksum,
    is_input,
    read_recorded_outputs,
    stage_directory,
)
from surfcompare.core.hemispheres import UNKNOWN, Hemispheres
from surfcompare.core.parcellation import Parcellation
from surfcompare.core.surface import Surface
from surfcompare.datasets.catalog import FS_LR
from surfcompare.io import write_maps

type Writer = Callable[[], object]

# What a spreadsheet would take for the start of a formula.
_FORMULA_START = re.compile(r"(?!-\d+$)\s*[=+\-@]")


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write tab-separated UTF-8. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    table = table.rename(columns=_escape_formula)
    for column_index, (_, column) in enumerate(table.items()):
        if column.dtype.kind == "O":
            escaped = {cell: text for cell in column.unique() if (text := _escape_formula(cell)) is not cell}
            table.isetitem(column_index, column.replace(escaped))
    # A file name that is not valid UTF-8 may be in a cell, as a subject id.
    table.to_csv(path, sep="\t", index=False, lineterminator="\n", errors="backslashreplace")


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `write_table` added."""
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell[1:]) else cell


def write_vertex_maps(
    directory: Path,
    maps: Mapping[str, np.ndarray],
    layout: Surface | Parcellation,
    surface: Surface | None,
    stem: str = "maps",
) -> None:
    """Write all the maps to one GIfTI file for each hemisphere of ``layout``, and on fs_LR to one CIFTI file too."""
    write_maps(directory / f"{stem}{get_hemisphere_placeholder(layout)}.func.gii", maps, layout)
    if surface is not None and surface.template == FS_LR and UNKNOWN not in layout.hemispheres:
        write_maps(directory / f"{stem}.dscalar.nii", maps, layout)


def get_hemisphere_placeholder(value: Hemispheres) -> str:
    """Return the part of a file name that stands for the hemisphere, or ``""`` if the hemisphere is unknown."""
    return "" if UNKNOWN in value.hemispheres else ".{hemi}"


def run_writers(main_writer: Writer, background_writers: Iterable[Writer], thread_count: int) -> None:
    """Run ``main_writer`` on this thread, and the others in turn on a second one if ``thread_count`` allows.

    No writer is still running when this returns or raises, so the caller may remove their directory.
    """
    if thread_count == 1:
        for writer in [*background_writers, main_writer]:
            writer()
        return
    pool = ThreadPoolExecutor(1)
    try:
        futures = [pool.submit(writer) for writer in background_writers]
        main_writer()
        for future in futures:
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def save_directory(
    output_directory: str | os.PathLike[str],
    input_files: Sequence[Path],
    write_files: Callable[[Path], None],
    record_name: str,
    record: Mapping[str, object],
) -> list[Path]:
    """Replace an earlier run's files with those of ``write_files`` and the record, and return their paths."""
    directory = Path(output_directory).expanduser()
    check_output_directory(directory, record_name, ())
    previous_outputs = [
        directory / name
        for name, checksum in read_recorded_outputs(directory / record_name).items()
        if compute_checksum(directory / name) == checksum
    ]
    with stage_directory(directory, input_files) as staging_directory:
        write_files(staging_directory)
        checksums = {path.name: compute_checksum(path) for path in sorted(staging_directory.iterdir())}
        record_text = json.dumps({**record, "outputs": checksums}, indent=2) + "\n"
        (staging_directory / record_name).write_text(record_text, "utf-8")
        for name in checksums:
            check_not_input(directory / name, input_files)
        check_output_directory(directory, record_name, checksums)
    for path in previous_outputs:
        if path.name not in checksums and not is_input(path, input_files):
            path.unlink()
    return [directory / name for name in [*checksums, record_name]]
