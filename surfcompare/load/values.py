"""Reading per-vertex values from any source, and choosing one of several maps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

import numpy as np

from surfcompare.core.arrays import is_integer_array
from surfcompare.core.hemispheres import UNKNOWN
from surfcompare.core.messages import format_name_list
from surfcompare.core.provenance import ProcessingStep, StepKind
from surfcompare.datasets.catalog import FS_LR
from surfcompare.io import read_mesh
from surfcompare.io.contents import VertexMap, Volume
from surfcompare.io.files import get_suffix
from surfcompare.io.reading import read_label, read_maps_or_volume
from surfcompare.load.freesurfer_subjects import find_annotations, find_sibling_file
from surfcompare.load.layouts import place_values, split_bilateral_mesh, split_by_length
from surfcompare.load.source_types import ParcellationLike, SourceSpec, to_source_spec
from surfcompare.load.sources import resolve_hemisphere, split_source
lazy from surfcompare.load.volumes import project_volume

_MAX_LISTED_MAPS = 12


@dataclass(frozen=True)
class LoadedMap:
    """A map and its provenance.

    Attributes
    ----------
    vertex_map : VertexMap
        The values.
    origin : object
        The path or object that they were read from.
    lookup_file : Path or None
        The file of the lookup table that was applied.
    space : str or None
        The template that a volume was projected onto.
    steps : tuple of ProcessingStep
        What was done to the values.
    """

    vertex_map: VertexMap
    origin: object
    lookup_file: Path | None = None
    space: str | None = None
    steps: tuple[ProcessingStep, ...] = ()

    @property
    def files(self) -> list[Path]:
        """The files that were read."""
        return [file for file in (self.origin, self.lookup_file) if isinstance(file, Path)]

    @property
    def is_array(self) -> bool:
        """Whether the map is an array in memory, as opposed to a file or a nibabel image."""
        return not (isinstance(self.origin, Path) or hasattr(self.origin, "file_map"))


class UnknownMeshSizeError(ValueError):
    """A file cannot be read without the vertex counts of its mesh, which are not known yet."""


def read_values(
    source: ParcellationLike,
    name: str,
    hemisphere: str | None,
    selection: str | int | None = None,
    sizes: Mapping[str, int] | None = None,
    known_names: Iterable[str] = (),
    space: str | None = None,
) -> list[LoadedMap]:
    """Read one map from each of a source's files or objects. A volume is projected onto ``space``."""
    spec = to_source_spec(source, map=selection)
    stacks = read_stacks(spec, name, hemisphere, sizes, known_names, space)
    return [_select_only_map(stack, name) for stack in stacks]


def _select_only_map(stack: Sequence[LoadedMap], name: str) -> LoadedMap:
    origin = stack[0].origin
    maps = [loaded.vertex_map for loaded in stack]
    return stack[find_map_index(maps, None, origin if isinstance(origin, Path) else name)]


def read_stacks(
    spec: SourceSpec,
    name: str,
    hemisphere: str | None,
    sizes: Mapping[str, int] | None = None,
    known_names: Iterable[str] = (),
    space: str | None = None,
) -> list[list[LoadedMap]]:
    """Read the maps of each of a source's files or objects: all of them, or the one that ``spec.map`` selects."""
    stacks = []
    for slot, item in split_source(spec.source, hemisphere, known_names).items():
        if isinstance(item, Path) and item.is_dir():
            return read_stacks(SourceSpec(find_annotations(item, spec.map, hemisphere)), name, hemisphere)
        contents = _read_item(item, slot, name, sizes or {})
        item_name = item if isinstance(item, Path) else name
        if isinstance(contents, Volume):
            if spec.map is not None:
                frames = [VertexMap({UNKNOWN: frame}) for frame in np.moveaxis(contents.data, -1, 0)]
                contents = replace(
                    contents, data=contents.data[..., [find_map_index(frames, spec.map, item_name)]]
                )
            template = space or FS_LR
            selected = hemisphere if slot == UNKNOWN else slot
            maps, steps = project_volume(contents, item, spec, name, template, selected)
            stacks.append([LoadedMap(vertex_map, item, space=template, steps=steps) for vertex_map in maps])
            continue
        if spec.map is not None:
            contents = [contents[find_map_index(contents, spec.map, item_name)]]
        stacks.append(
            [
                assign_hemispheres(vertex_map, item, slot, name, hemisphere, sizes or {})
                for vertex_map in contents
            ]
        )
    return stacks


def pair_stacks(stacks: Sequence[Sequence[LoadedMap]], name: str) -> dict[str, tuple[LoadedMap, ...]]:
    """Pair the maps of a left and a right file by name, or by index if names are missing or repeated."""
    first, last = stacks[0], stacks[-1]
    if len(first) != len(last):
        raise ValueError(f"{name} has {len(first):,} maps on the left, but {len(last):,} on the right.")
    titles = [loaded.vertex_map.name for loaded in first]
    last_by_title = {loaded.vertex_map.name: loaded for loaded in last}
    if not all(titles) or len(set(titles)) < len(titles):
        titles = [str(index) for index in range(len(titles))]
    elif last_by_title.keys() == set(titles):
        stacks = [*stacks[:-1], [last_by_title[title] for title in titles]]
    return dict(zip(titles, zip(*stacks, strict=True), strict=True))


def _read_item(item: object, slot: str, name: str, sizes: Mapping[str, int]) -> list[VertexMap] | Volume:
    if isinstance(item, Path) and get_suffix(item) == ".label":
        hemisphere = resolve_hemisphere(item, UNKNOWN, slot, name)
        return [read_label(item, _find_label_mesh_size(item, hemisphere, sizes))]
    return read_maps_or_volume(item, None if isinstance(item, Path) else name)


def assign_hemispheres(
    vertex_map: VertexMap, item: object, slot: str, name: str, requested: str | None, sizes: Mapping[str, int]
) -> LoadedMap:
    """Return the map under the hemispheres that its metadata, its file name or its ``slot`` in a pair give."""
    values, steps = vertex_map.values, []
    if list(values) == [UNKNOWN]:
        embedded_halves = split_bilateral_mesh(vertex_map.mesh, name) if vertex_map.mesh else {}
        if vertex_map.is_bilateral or embedded_halves:
            sizes = {hemisphere: len(half.vertices) for hemisphere, half in embedded_halves.items()} or sizes
            values, description = split_by_length(values[UNKNOWN], np.nan, sizes if len(sizes) == 2 else {})
            if UNKNOWN in values:
                raise UnknownMeshSizeError(
                    f"{name} holds both hemispheres in one list of {len(values[UNKNOWN]):,} values, but not the "
                    "vertex count of each. Pass its mesh of both hemispheres as surface=."
                )
            steps.append(ProcessingStep(StepKind.ASSUMPTION, f"{name} {description}"))
    if len(values) == 1:
        ((declared, array),) = values.items()
        values = {resolve_hemisphere(item, declared, slot, name, requested): array}
    elif slot != UNKNOWN:
        values = {slot: values[slot]}
    return LoadedMap(replace(vertex_map, values=values), item, steps=tuple(steps))


def _find_label_mesh_size(path: Path, hemisphere: str, sizes: Mapping[str, int]) -> int:
    if hemisphere in sizes or len(sizes) == 1:
        return sizes.get(hemisphere) or next(iter(sizes.values()))
    if mesh_file := find_sibling_file(path, "surf", "white"):
        return len(read_mesh(mesh_file).vertices)
    raise UnknownMeshSizeError(
        f"{path} lists vertices, but not how many the mesh has. Use it with a surface (surface=), "
        "or keep it in its subject's label directory."
    )


def find_map_index(maps: list[VertexMap], selection: str | int | None, name: object) -> int:
    """Return the index of the map with this name or number. Without a selection, there must be one map."""
    matches = [index for index, vertex_map in enumerate(maps) if vertex_map.name == selection]
    if len(matches) == 1:
        return matches[0]
    if selection is None and len(maps) == 1:
        return 0
    is_number = isinstance(selection, Integral) or (isinstance(selection, str) and selection.isdecimal())
    if not matches and is_number and 0 <= int(str(selection)) < len(maps):
        return int(str(selection))
    problem = f"holds {len(maps):,} maps" if selection is None else f"has no single map {selection!r}"
    if selection is None and not any(map(has_integer_values, maps)):
        raise ValueError(
            f"{name} {problem} of fractional values, so it is not a parcellation. Pass reduce='argmax' to "
            "label each vertex by its largest map, or choose one with map=."
        )
    titles = [f"{index} {vertex_map.name}".strip() for index, vertex_map in enumerate(maps)]
    raise ValueError(
        f"{name} {problem}. Choose one by name or number with map=: "
        f"{format_name_list(titles, _MAX_LISTED_MAPS)}."
    )


def has_integer_values(vertex_map: VertexMap) -> bool:
    """Return whether the values could be labels."""
    return all(map(is_integer_array, vertex_map.values.values()))


def split_values_by_hemisphere(
    loaded_maps: Sequence[LoadedMap], sizes: Mapping[str, int]
) -> dict[str, np.ndarray]:
    """Return the maps' values as floats, by hemisphere."""
    values: dict[str, np.ndarray] = {}
    for loaded in loaded_maps:
        name = str(loaded.origin) if isinstance(loaded.origin, Path) else "The array"
        for hemisphere, array in loaded.vertex_map.values.items():
            values |= place_values(np.array(array, float), hemisphere, np.nan, sizes, name)[0]
    return values
