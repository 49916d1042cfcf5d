"""``result.npz``: every field of a result, from which `load_result` rebuilds it."""

import json
import zipfile
from pathlib import Path

import numpy as np

from surfcompare.analysis.serialization import Serializer, StoredType

ARCHIVE_NAME = "result.npz"
_STRUCTURE_ENTRY = "structure"


def encode_archive(value: object, stored_types: list[StoredType]) -> dict[str, np.ndarray]:
    """Return an archive's entries: numbered arrays, and the UTF-8 JSON that says how they form ``value``."""
    serializer = Serializer(stored_types)
    structure = json.dumps(serializer.encode(value), separators=(",", ":")).encode()
    entries = {_STRUCTURE_ENTRY: np.frombuffer(structure, np.uint8)}
    return entries | {str(index): array for index, array in enumerate(serializer.arrays)}


def write_archive(path: Path, entries: dict[str, np.ndarray]) -> None:
    """Write the entries of `encode_archive` as a NumPy archive."""
    # np.savez_compressed has no compression level, and its default takes several times as long.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in entries.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def read_archive(path: Path, stored_types: list[StoredType]) -> object:
    """Return the value whose entries `write_archive` wrote."""
    with np.load(path, allow_pickle=False) as archive:
        arrays = [archive[str(index)] for index in range(len(archive.files) - 1)]
        return Serializer(stored_types, arrays).decode(json.loads(archive[_STRUCTURE_ENTRY].tobytes()))
