"""Saving parcellations and vertex maps in the format that the path's suffix selects."""

import colorsys
import gzip
import itertools
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from surfcompare._runtime.atomic_writes import write_atomically
from surfcompare.core.hemispheres import UNKNOWN
from surfcompare.core.parcel_names import is_background_name
from surfcompare.core.parcellation import BACKGROUND, Parcellation
from surfcompare.core.surface import Surface
from surfcompare.io import annot, cifti, gifti, text
from surfcompare.io.contents import STANDARD_SIZES, Label
from surfcompare.io.filenames import PLACEHOLDER, format_hemisphere_path, parse_hemisphere

# Workbench's entry for unlabeled vertices.
_UNLABELED_TABLE = {0: Label("???", (1.0, 1.0, 1.0, 0.0))}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")
_INVALID_XML_CHARACTER = re.compile(r"[\ud800-\udfff\ufffe\uffff]")
_GOLDEN_RATIO_FRACTION = 0.618034


def write_parcellation(path: str | os.PathLike[str], parcellation: Parcellation) -> list[Path]:
    """Write labels that load back as the same partition; see `Parcellation.save`."""
    suffix = _match_suffix(path, [".label.gii", ".annot", ".dlabel.nii", ".csv", ".tsv", ".txt", ".1d"])
    if suffix in (".label.gii", ".dlabel.nii"):
        return write_parcellations(path, {Path(parcellation.name).name: parcellation})

    def encode_labels(labels: Parcellation) -> bytes:
        # Text does not record where the right hemisphere starts, but a template's length implies it.
        is_bilateral_template = list(labels.sizes.values()) in [[n, n] for n in STANDARD_SIZES.values()]
        if suffix in text.SUFFIXES and is_bilateral_template:
            return b"".join(encode_labels(part) for part in labels.parts)
        _check_single_hemisphere(labels, path, ".dlabel.nii")
        (keys,), table = _assign_keys([labels], annot.KEY_RANGE if suffix == ".annot" else text.KEY_RANGE)
        return annot.encode_annot(keys, table) if suffix == ".annot" else text.encode_text(keys)

    return _write_files(path, parcellation, encode_labels, parcellation.files)


def write_parcellations(
    path: str | os.PathLike[str], parcellations: Mapping[str, Parcellation]
) -> list[Path]:
    """Write parcellations of one mesh as the named maps of a ``.label.gii`` or ``.dlabel.nii`` file.

    The maps share one label table, in which parcels with equal key, name and color are one entry.
    """
    suffix = _match_suffix(path, [".label.gii", ".dlabel.nii"])
    if len({tuple(parcellation.sizes.items()) for parcellation in parcellations.values()}) != 1:
        raise ValueError(f"{path} needs parcellations with the same hemispheres and vertex counts.")

    def encode_labels(layout: Parcellation) -> bytes:
        parts = [labels[hemi] for labels in parcellations.values() for hemi in layout.hemispheres]
        keys, table = _assign_keys(parts, cifti.KEY_RANGE if suffix == ".dlabel.nii" else gifti.KEY_RANGE)
        key_groups = itertools.batched(keys, len(layout.hemispheres), strict=True)
        maps = {
            _sanitize_text(name): np.concatenate(group)
            for name, group in zip(parcellations, key_groups, strict=True)
        }
        if suffix == ".dlabel.nii":
            return cifti.encode_cifti(maps, layout.structure, layout.sizes, table | _UNLABELED_TABLE)
        _check_single_hemisphere(layout, path, ".dlabel.nii")
        return gifti.encode_gifti(maps, layout.structure, layout.hemispheres[0], table | _UNLABELED_TABLE)

    input_files = [file for parcellation in parcellations.values() for file in parcellation.files]
    return _write_files(path, next(iter(parcellations.values())), encode_labels, input_files)


def write_maps(
    path: str | os.PathLike[str], maps: Mapping[str, np.ndarray], layout: Surface | Parcellation
) -> list[Path]:
    """Write named per-vertex maps.

    Parameters
    ----------
    path : str or path-like
        A ``.dscalar.nii`` file stores both hemispheres. A ``.func.gii`` or ``.shape.gii`` file stores one,
        so two need ``{hemi}`` in the name.
    maps : mapping of str to ndarray
        For each name, a float or NaN for every vertex of ``layout``.
    layout : Surface or Parcellation
        Gives the hemispheres and their vertex counts.

    Returns
    -------
    list of Path
        The files that were written.

    Examples
    --------
    >>> import tempfile
    >>> layout = Parcellation([0, 0, 1], hemi="left")
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     paths = write_maps(f"{directory}/{{hemi}}.func.gii", {"depth": np.ones(3)}, layout)
    >>> paths[0].name
    'lh.func.gii'
    """
    suffix = _match_suffix(path, [".func.gii", ".shape.gii", ".dscalar.nii"])
    if not maps or any(np.shape(values) != (layout.n_vertices,) for values in maps.values()):
        raise ValueError(f"{path} needs maps with one value for each of {layout.n_vertices:,} vertices.")

    def encode_maps(part: Surface | Parcellation) -> bytes:
        part_maps = {
            _sanitize_text(name): np.concatenate(
                [layout.split(np.asarray(values))[hemi] for hemi in part.hemispheres]
            )
            for name, values in maps.items()
        }
        if suffix == ".dscalar.nii":
            return cifti.encode_cifti(part_maps, part.structure, part.sizes)
        _check_single_hemisphere(part, path, ".dscalar.nii")
        return gifti.encode_gifti(part_maps, part.structure, part.hemispheres[0])

    return _write_files(path, layout, encode_maps, layout.files)


def _match_suffix(path: str | os.PathLike[str], suffixes: list[str]) -> str:
    name = Path(path).name.lower().removesuffix(".gz")
    for suffix in suffixes:
        if name.endswith(suffix):
            return suffix
    raise ValueError(f"Cannot tell which format to write {path} in. End the name with {', '.join(suffixes)}.")


def _check_single_hemisphere(
    layout: Surface | Parcellation, path: str | os.PathLike[str], bilateral_suffix: str
) -> None:
    if len(layout.parts) > 1:
        raise ValueError(
            f"{path} can store one hemisphere, and there are two. Put {PLACEHOLDER} in the name, "
            f"or write a {bilateral_suffix} file."
        )


def _write_files[Layout: Surface | Parcellation](
    path: str | os.PathLike[str],
    layout: Layout,
    encode: Callable[[Layout], bytes],
    input_files: Sequence[Path],
) -> list[Path]:
    """Write one file, or one for each hemisphere if ``path`` has ``{hemi}``. All are encoded first."""
    pattern = os.fspath(path)
    contents = {}
    for part in layout.parts if PLACEHOLDER in pattern else [layout]:
        target = format_hemisphere_path(pattern, part.hemispheres[0])
        named_hemisphere = parse_hemisphere(target)[0]
        if named_hemisphere != UNKNOWN and part.hemispheres not in [(named_hemisphere,), (UNKNOWN,)]:
            raise ValueError(
                f"{target} is named as a {named_hemisphere} file, but would store "
                f"{' and '.join(part.hemispheres)}. Put {PLACEHOLDER} in the name."
            )
        data = encode(part)  # type: ignore[arg-type]
        contents[target] = gzip.compress(data, mtime=0) if target.suffix.lower() == ".gz" else data
    with ExitStack() as stack:
        for target, data in contents.items():
            stack.enter_context(write_atomically(target, input_files)).write_bytes(data)
    return list(contents)


def _assign_keys(
    parts: Sequence[Parcellation], key_range: range
) -> tuple[list[np.ndarray], dict[int, Label]]:
    """Return each part's vertex keys, with 0 for background, and the label table.

    A parcel keeps its key unless that is reserved, outside ``key_range`` or in use by another label.
    """
    used_keys = {key for part in parts for key in part.keys.tolist() if key in key_range} | {0}
    candidates = itertools.chain(range(max(used_keys), key_range.stop), range(1, max(used_keys)))
    free_keys = (key for key in candidates if key not in used_keys)
    table: dict[int, Label] = {}
    reassigned: dict[tuple[int, Label], int] = {}
    dtype = np.int32 if key_range.stop <= 2**31 else np.int64
    vertex_keys = []
    for part in parts:
        part_keys: dict[int, None] = {}  # An ordered set.
        for original_key, name, color in zip(
            part.keys.tolist(), part.names, part.colours.tolist(), strict=True
        ):
            label = _make_label(original_key, name, color)
            key = reassigned.get((original_key, label), original_key)
            # Two parts share a key only if it has the same label in both.
            is_in_use = key in part_keys or table.get(key, label) != label
            if key in (0, BACKGROUND) or key not in key_range or is_in_use:
                key = reassigned[original_key, label] = next(free_keys, 0)
            if not key:
                raise ValueError(f"{part.name} has more parcels than this format allows. Write a .label.gii.")
            part_keys[key], table[key] = None, label
        vertex_keys.append(np.array([*part_keys, 0], dtype)[part.labels])
    return vertex_keys, table


def _make_label(key: int, name: str, color: list[float]) -> Label:
    name = _sanitize_text(name)
    if is_background_name(name):  # The user kept it as a parcel, so it must load as one.
        name = f"{name} (parcel)"
    if any(map(math.isnan, color)):  # Golden-ratio increments give consecutive keys distant hues.
        hue, brightness = key * _GOLDEN_RATIO_FRACTION % 1, 0.95 - 0.15 * (key % 3)
        return Label(name, (*colorsys.hsv_to_rgb(hue, 0.65, brightness), 1.0))
    return Label(name, tuple(min(max(channel, 0.0), 1.0) for channel in color))


def _sanitize_text(name: str) -> str:
    """Replace what XML cannot store, including the surrogates of a file name that is not UTF-8."""
    return _INVALID_XML_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", _CONTROL_CHARACTER.sub(" ", name))
