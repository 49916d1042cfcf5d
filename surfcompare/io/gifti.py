"""GIfTI meshes, labels and per-vertex values."""

import base64
import math
import zlib
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import override

import numpy as np
from nibabel import gifti
from nibabel.gifti.parse_gifti_fast import GiftiImageParser

from surfcompare.core.hemispheres import CORTEX, LEFT, RIGHT, UNKNOWN
from surfcompare.io.arrays import split_array
from surfcompare.io.contents import (
    BILATERAL,
    NO_COLOR,
    Label,
    Mesh,
    VertexMap,
    format_structure,
    parse_structure,
)
from surfcompare.io.files import FileFormatError, check_size

KEY_RANGE = range(-(2**31), 2**31)
_STRUCTURE_KEY = "AnatomicalStructurePrimary"
_VECTOR_INTENT, _POINTSET_INTENT, _TRIANGLE_INTENT, _NODE_INDEX_INTENT = 1007, 1008, 1009, 2002
_GEOMETRY_INTENTS = (_POINTSET_INTENT, _TRIANGLE_INTENT, _NODE_INDEX_INTENT)
_MAX_DIMENSIONS = 6
_PARSER_BUFFER_BYTES = 2**16  # nibabel's default allocates 35 MB for each file.


class _BoundedParser(GiftiImageParser):
    """nibabel's parser, which raises before it decompresses more than an array declares or the limit allows."""

    total_bytes = 0

    @override
    def StartElementHandler(self, name: str, attrs: dict[str, str]) -> None:
        if not 0 <= int(attrs.get("Dimensionality", 0)) <= _MAX_DIMENSIONS:
            raise ValueError("an array has an invalid number of dimensions")
        super().StartElementHandler(name, attrs)
        self.text_chunks: list[str] = []

    @override
    def CharacterDataHandler(self, data: str) -> None:
        self.text_chunks.append(data)
        super().CharacterDataHandler(data)

    @override
    def EndElementHandler(self, name: str) -> None:
        if name == "Data":
            self._check_array_size()
        if name == "GIFTI" and getattr(self, "expected_numDA", self.img.numDA) != self.img.numDA:
            raise ValueError(f"it declares {self.expected_numDA} arrays and contains {self.img.numDA}")
        super().EndElementHandler(name)

    def _check_array_size(self) -> None:
        if min(self.da.dims) < 1:
            raise ValueError("an array is empty")
        size = math.prod(self.da.dims) * gifti.gifti.data_type_codes.dtype[self.da.datatype].itemsize
        self.total_bytes += size
        check_size(self.total_bytes)
        if gifti.gifti.gifti_encoding_codes.label[self.da.encoding] == "B64GZ":
            compressed = base64.b64decode("".join(self.text_chunks))
            if len(zlib.decompressobj().decompress(compressed, size + 1)) != size:
                raise ValueError("an array does not have the size that it declares")


def read_gifti(data: bytes, path: Path) -> Mesh | list[VertexMap]:
    """Read a mesh or maps. ``path`` locates arrays that are stored in an external file."""
    parser = _BoundedParser(mmap=False, buffer_size=_PARSER_BUFFER_BYTES)
    stream = BytesIO(data)
    stream.name = str(path)
    parser.parse(fptr=stream)
    return convert_image(parser.img)


def convert_image(image: gifti.GiftiImage) -> Mesh | list[VertexMap]:
    """Return the maps in a nibabel image, each with the image's mesh if it has one; or the mesh alone."""
    by_intent = {array.intent: array for array in reversed(image.darrays)}
    points, triangles = by_intent.get(_POINTSET_INTENT), by_intent.get(_TRIANGLE_INTENT)
    arrays = [array for array in image.darrays if array.intent not in _GEOMETRY_INTENTS]
    if points is not None and triangles is not None:
        structure, hemisphere = _get_structure(image, points)
        is_bilateral = hemisphere == BILATERAL
        mesh = Mesh(
            points.data, triangles.data, UNKNOWN if is_bilateral else hemisphere, structure, is_bilateral
        )
        # Vectors in a mesh file are its normals.
        arrays = [
            array
            for array in arrays
            if len(array.data) == len(points.data) and array.intent != _VECTOR_INTENT
        ]
        return [
            replace(vertex_map, mesh=mesh) for vertex_map in _convert_arrays(image, arrays, points)
        ] or mesh
    if not by_intent or points is not None or triangles is not None:
        raise FileFormatError("contains neither a mesh (coordinates and triangles) nor values for vertices.")
    if _NODE_INDEX_INTENT in by_intent and arrays:
        nodes = by_intent[_NODE_INDEX_INTENT].data.ravel()
        if not np.array_equal(nodes, np.arange(len(nodes))):
            raise FileFormatError("lists only some vertices. Add the others (ConvertDset -pad_to_node).")
    return _pair_hemispheres(_convert_arrays(image, arrays or image.darrays))


def _convert_arrays(
    image: gifti.GiftiImage, arrays: list[gifti.GiftiDataArray], *points: gifti.GiftiDataArray
) -> list[VertexMap]:
    table = convert_label_table(image.labeltable)
    maps = []
    for array in arrays:
        structure, hemisphere = _get_structure(image, array, *points)
        is_bilateral = hemisphere == BILATERAL
        for vertex_map in split_array(array.data):
            values = {UNKNOWN if is_bilateral else hemisphere: vertex_map.values[UNKNOWN]}
            name = array.meta.get("Name", "")
            maps.append(VertexMap(values, name, table, structure=structure, is_bilateral=is_bilateral))
    return maps


def _pair_hemispheres(maps: list[VertexMap]) -> list[VertexMap]:
    """Join the maps in pairs if half of the arrays are marked as left and half as right."""
    left_maps, right_maps = ([entry for entry in maps if hemi in entry.values] for hemi in (LEFT, RIGHT))
    if not len(left_maps) == len(right_maps) == len(maps) / 2:
        return maps
    return [
        replace(
            left, values={**left.values, **right.values}, name=left.name if left.name == right.name else ""
        )
        for left, right in zip(left_maps, right_maps, strict=True)
    ]


def _get_structure(*elements: gifti.GiftiImage | gifti.GiftiDataArray) -> tuple[str, str]:
    """Return the structure and the hemisphere in the elements' metadata. A conflict gives `UNKNOWN`."""
    parsed = [parse_structure(element.meta.get(_STRUCTURE_KEY, "")) for element in elements]
    structure = next((structure for structure, _ in parsed if structure != CORTEX), CORTEX)
    hemispheres = {hemisphere for _, hemisphere in parsed} - {UNKNOWN}
    if len(hemispheres) > 1:  # An array of one hemisphere, in a file of both.
        hemispheres.discard(BILATERAL)
    return structure, hemispheres.pop() if len(hemispheres) == 1 else UNKNOWN


def convert_label_table(table: gifti.GiftiLabelTable) -> dict[int, Label]:
    """Convert nibabel's label table to labels by key."""
    return {
        int(label.key): Label(getattr(label, "label", None) or None, _normalize_color(label.rgba))
        for label in table.labels
    }


def _normalize_color(rgba: tuple[float | None, ...]) -> tuple[float, ...]:
    *rgb, alpha = np.array(rgba, float)
    if not np.isfinite(rgb).all():
        return NO_COLOR
    # The standard specifies 0 to 1, but some writers use 0 to 255.
    if max(rgb) > 1:
        rgb = [channel / 255 for channel in rgb]
    if alpha > 1:
        alpha /= 255
    return tuple(np.clip([*rgb, 1 if np.isnan(alpha) else alpha], 0, 1).tolist())


def encode_gifti(
    maps: Mapping[str, np.ndarray], structure: str, hemisphere: str, table: Mapping[int, Label] | None = None
) -> bytes:
    """Encode a label file if ``table`` is given, otherwise a metric file."""
    intent, dtype = ("none", np.float32) if table is None else ("label", np.int32)
    metadata = {_STRUCTURE_KEY: format_structure(structure, hemisphere)}
    if (structure, hemisphere) == (CORTEX, UNKNOWN):
        metadata = {}
    image = gifti.GiftiImage(
        meta=gifti.GiftiMetaData(metadata),
        darrays=[
            gifti.GiftiDataArray(values.astype(dtype), intent, meta=gifti.GiftiMetaData(Name=name))
            for name, values in maps.items()
        ],
    )
    for key, label in sorted((table or {}).items()):
        entry = gifti.GiftiLabel(key, *label.color)
        entry.label = label.name
        image.labeltable.labels.append(entry)
    return image.to_bytes()
