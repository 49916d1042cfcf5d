"""CIFTI-2 dense files: labels or values for the listed vertices of each brain structure."""

import math
import re
from collections.abc import Mapping
from io import BytesIO

import numpy as np
from nibabel import Nifti2Header, cifti2
from nibabel.cifti2.parse_cifti2 import Cifti2Extension, Cifti2Parser

from surfcompare.core.hemispheres import LEFT, RIGHT, UNKNOWN
from surfcompare.core.surface import MAX_VERTICES
from surfcompare.io.contents import Label, VertexMap, format_structure, parse_structure
from surfcompare.io.files import FileFormatError, check_size

# Keys are stored as float32, which represents these integers exactly.
KEY_RANGE = range(-(2**24), 2**24 + 1)
_INTENT_CODES = range(3000, 3100)
_EXTENSION_OFFSET, _EXTENSION_HEADER_BYTES, _XML_EXTENSION_CODE = 544, 8, 32


def is_cifti(data: bytes) -> bool:
    """Return whether ``data`` is NIfTI-2 with a CIFTI intent code."""
    return data[4:7] == b"n+2" and int(_read_header(data)["intent_code"]) in _INTENT_CODES


def _read_header(data: bytes) -> Nifti2Header:
    return Nifti2Header(data[: Nifti2Header.sizeof_hdr], check=False)


def read_cifti(data: bytes) -> list[VertexMap]:
    """Read a dense file. nibabel's image class is not used: it rejects the official atlases' zero pixdim."""
    header = _read_header(data)
    xml = _extract_xml(data, header)
    if re.search(rb"<CIFTI[^>]*Version=[\"']1", xml):
        raise FileFormatError(
            "is in the old CIFTI-1 format. Convert it: "
            "wb_command -file-convert -cifti-version-convert OLD.dlabel.nii 2 NEW.dlabel.nii"
        )
    parser = Cifti2Parser()
    parser.parse(string=xml)
    shape, dtype, offset = header.get_data_shape()[4:], header.get_data_dtype(), int(header["vox_offset"])
    if offset + math.prod(shape) * dtype.itemsize != len(data):
        raise ValueError(f"its {len(data):,} bytes do not match the {shape} matrix that it declares")
    matrix = np.frombuffer(data, dtype, offset=offset).reshape(shape, order="F")
    slope, intercept = header.get_slope_inter()
    if slope is not None and (slope, intercept) != (1, 0):
        matrix = matrix * slope + intercept
    return convert_matrix(parser.header, matrix)


def _extract_xml(data: bytes, header: Nifti2Header) -> bytes:
    start = _EXTENSION_OFFSET
    while True:
        size, code = np.frombuffer(data, f"{header.endianness}i4", 2, start).tolist()
        if size < _EXTENSION_HEADER_BYTES or start + size > int(header["vox_offset"]):
            raise ValueError("its XML is missing")
        if code == _XML_EXTENSION_CODE:
            return data[start + _EXTENSION_HEADER_BYTES : start + size].rstrip(b"\0")
        start += size


def convert_matrix(header: cifti2.Cifti2Header, matrix: np.ndarray) -> list[VertexMap]:
    """Convert a CIFTI matrix to maps, using each brain model's vertex list."""
    axes = [header.get_index_map(axis) for axis in range(matrix.ndim)]
    is_dense = [axis.indices_map_to_data_type == "CIFTI_INDEX_TYPE_BRAIN_MODELS" for axis in axes]
    if sorted(is_dense) != [False, True]:
        raise FileFormatError(
            "does not contain maps with one value for each vertex. Pass a .dlabel.nii or .dscalar.nii."
        )
    if is_dense[0]:
        axes, matrix = axes[::-1], matrix.T
    named_maps = list(axes[0].named_maps)
    models = sorted(axes[1].brain_models, key=lambda model: model.index_offset)
    offsets = [*(model.index_offset for model in models), matrix.shape[1]]
    expected_offsets = np.cumsum([0, *(model.index_count for model in models)]).tolist()
    if offsets != expected_offsets or len(named_maps) not in (0, len(matrix)):
        raise ValueError("its XML does not describe its matrix")

    selected_models, notes = _select_surface_models(models)
    structure = parse_structure(next(iter(selected_models.values())).brain_structure)[0]
    expanded = {hemisphere: _expand_to_mesh(model, matrix) for hemisphere, model in selected_models.items()}
    return [
        VertexMap(
            {hemisphere: values[row] for hemisphere, values in expanded.items()},
            (named_maps[row].map_name or "") if named_maps else "",
            _convert_label_table(named_maps[row].label_table) if named_maps else {},
            notes,
            structure=structure,
        )
        for row in range(len(matrix))
    ]


def _select_surface_models(
    models: list[cifti2.Cifti2BrainModel],
) -> tuple[dict[str, cifti2.Cifti2BrainModel], tuple[str, ...]]:
    """Return the cortical models, or else all surface models, by hemisphere; and notes on those excluded."""
    surfaces = [model for model in models if model.model_type == "CIFTI_MODEL_TYPE_SURFACE"]
    selected = [model for model in surfaces if "CORTEX" in model.brain_structure] or surfaces
    by_hemisphere = {parse_structure(model.brain_structure)[1]: model for model in selected}
    structures = {parse_structure(model.brain_structure)[0] for model in selected}
    if len(structures) != 1 or (
        len(selected) > 1 and (len(selected) > 2 or set(by_hemisphere) != {LEFT, RIGHT})
    ):
        raise FileFormatError(
            "does not have one structure with a surface for each hemisphere. "
            "Extract one with wb_command -cifti-separate."
        )
    notes = []
    if voxel_count := sum(model.index_count for model in models if model not in surfaces):
        notes.append(f"has {voxel_count:,} voxels, which are left out: only surfaces are compared.")
    if excluded := [model.brain_structure for model in surfaces if model not in selected]:
        notes.append(f"has surfaces other than cortex, which are left out: {', '.join(excluded)}.")
    ordered = {hemi: by_hemisphere[hemi] for hemi in (LEFT, RIGHT, UNKNOWN) if hemi in by_hemisphere}
    return ordered, tuple(notes)


def _expand_to_mesh(model: cifti2.Cifti2BrainModel, matrix: np.ndarray) -> np.ndarray:
    """Return the model's columns of ``matrix`` on its whole mesh, with NaN at unlisted vertices."""
    vertex_count = model.surface_number_of_vertices
    if vertex_count > MAX_VERTICES:
        raise FileFormatError(f"declares {vertex_count:,} vertices; the limit is {MAX_VERTICES:,}.")
    check_size(np.dtype(np.float32).itemsize * vertex_count * len(matrix))
    vertices = np.array(range(vertex_count) if model.vertex_indices is None else model.vertex_indices[:], int)
    is_listed = np.zeros(vertex_count, bool)
    is_listed[vertices] = True
    if not len(vertices) == is_listed.sum() == model.index_count or vertices.min() < 0:
        raise ValueError(f"the vertex list of {model.brain_structure} does not match its values")
    values = np.full((len(matrix), vertex_count), np.nan, np.result_type(matrix.dtype, np.float32))
    values[:, vertices] = matrix[:, model.index_offset : model.index_offset + model.index_count]
    return values


def _convert_label_table(table: cifti2.Cifti2LabelTable | None) -> dict[int, Label]:
    return {key: Label(label.label or None, label.rgba) for key, label in (table or {}).items()}


def encode_cifti(
    maps: Mapping[str, np.ndarray],
    structure: str,
    sizes: Mapping[str, int],
    table: Mapping[int, Label] | None = None,
) -> bytes:
    """Encode a dense label file if ``table`` is given, otherwise a dense scalar file. Every vertex is listed."""
    if UNKNOWN in sizes and structure != "Cerebellum":
        raise ValueError("A CIFTI file must name its hemisphere. Load the input with hemi=.")
    # BrainModelAxis is not used: it validates the structure's name once for each vertex.
    models, offset = cifti2.Cifti2MatrixIndicesMap([1], "CIFTI_INDEX_TYPE_BRAIN_MODELS"), 0
    vertex_lists = {size: cifti2.Cifti2VertexIndices(range(size)) for size in set(sizes.values())}
    for hemisphere, size in sizes.items():
        name = cifti2.BrainModelAxis.to_cifti_brain_structure_name(format_structure(structure, hemisphere))
        vertices = vertex_lists[size]
        models.append(
            cifti2.Cifti2BrainModel(offset, size, "CIFTI_MODEL_TYPE_SURFACE", name, size, None, vertices)
        )
        offset += size
    if table is None:
        map_axis, intent = cifti2.ScalarAxis(list(maps)), "ConnDenseScalar"
    else:
        labels = {key: (label.name, label.color) for key, label in sorted(table.items())}
        map_axis, intent = cifti2.LabelAxis(list(maps), [labels] * len(maps)), "ConnDenseLabel"
    header = cifti2.Cifti2Header.from_axes([map_axis])
    header.matrix.append(models)
    return _encode_nifti(np.stack(list(maps.values()), axis=1, dtype=np.float32).T, header, intent)


def _encode_nifti(matrix: np.ndarray, cifti_header: cifti2.Cifti2Header, intent: str) -> bytes:
    """Return the bytes that ``Cifti2Image`` writes. It takes several Python calls for each vertex to do so."""
    header = Nifti2Header()
    header.set_data_dtype(matrix.dtype)
    header.set_data_shape((1, 1, 1, 1, *matrix.shape))
    header.set_intent(intent, name=intent)
    header.extensions.append(Cifti2Extension.from_bytes(cifti_header.to_xml()))
    stream = BytesIO()
    header.write_to(stream)
    return b"".join([stream.getvalue(), matrix.ravel("F").data])
