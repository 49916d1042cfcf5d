"""The inputs of `evaluate_parcellations`: subjects, and parcellations on the mesh of their data."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from surfcompare import datasets
from surfcompare.core.hemispheres import UNKNOWN, normalize_hemisphere
from surfcompare.core.messages import format_name_list
from surfcompare.core.parcellation import Parcellation
from surfcompare.core.provenance import ProcessingStep, StepKind
from surfcompare.core.surface import Surface
from surfcompare.core.vertex_data import VertexData
from surfcompare.io.files import check_link_target
from surfcompare.load.alignment import load_aligned_inputs
from surfcompare.load.atlas_inputs import shorten_file_name
from surfcompare.load.source_types import MaskLike, ParcellationLike, SphereLike, SurfaceLike, to_source_spec
from surfcompare.load.sources import (
    describe_unknown_hemisphere,
    get_display_name,
    is_path,
    join_hemispheres,
    parse_hemisphere_option,
    split_source,
)
from surfcompare.load.spaces import is_noise
from surfcompare.load.subject_ids import derive_subject_ids, expand_pattern, pair_hemisphere_files
from surfcompare.load.subject_patterns import expand_subject_pattern, has_subject_placeholder
from surfcompare.load.surfaces import read_surface
from surfcompare.load.vertex_data import VertexDataLike, read_vertex_data

type SubjectParcellations = ParcellationLike | Mapping[str, ParcellationLike]
"""One parcellation for all subjects, a mapping from subject to parcellation, or a path with ``{subject}``."""

type ParcellationsLike = (
    SubjectParcellations | Sequence[SubjectParcellations] | Mapping[str, SubjectParcellations]
)
"""One parcellation, a list of them, or a mapping from name to parcellation."""

type SubjectDataLike = VertexDataLike | Sequence[VertexDataLike] | Mapping[str, VertexDataLike]
"""One subject's data, a list, a mapping from subject to data, or a path with ``{subject}`` or wildcards."""

_INDIVIDUAL_NAME = "individual"


@dataclass(frozen=True, eq=False)
class EvaluationInputs:
    """Labels that are loaded, and data that are read one subject at a time.

    Attributes
    ----------
    names : list of str
        The parcellations' names.
    data_sources : dict
        Each subject's source.
    labels : list of Parcellation
        Every distinct label map, on the data's mesh.
    label_indices : ndarray of shape (subjects, parcellations)
        Indices into ``labels``.
    """

    names: list[str]
    data_sources: dict[str, VertexDataLike]
    labels: list[Parcellation]
    label_indices: np.ndarray
    surface: Surface | None
    steps: tuple[ProcessingStep, ...]
    _prefetched: dict[str, VertexData]

    def iter_data(self) -> Iterator[tuple[str, VertexData]]:
        """Yield each subject's id and data, on the labels' hemispheres. No data are retained."""
        sizes = self.labels[0].sizes
        hemisphere = parse_hemisphere_option(next(iter(sizes))) if len(sizes) == 1 else None
        for subject, source in self.data_sources.items():
            data = self._prefetched.pop(subject, None)
            name = _get_data_name(subject, source, len(self.data_sources))
            data = read_vertex_data(data or source, name, hemisphere, sizes)
            _check_sizes(data, sizes, self.surface.name if self.surface else self.labels[0].name)
            yield subject, data


def load_evaluation_inputs(
    parcellations: ParcellationsLike,
    data: SubjectDataLike,
    surface: SurfaceLike | Literal[False] | None,
    hemi: str | None,
    mask: MaskLike | None,
    sphere: SphereLike | None,
) -> EvaluationInputs:
    """Read the first subject's data to find the mesh, and bring every parcellation to it."""
    hemisphere = parse_hemisphere_option(hemi)
    data_sources = _list_subjects(data)
    _check_files_exist(data_sources, hemisphere)
    entries, steps = _list_parcellations(parcellations, list(data_sources))
    sources, source_names, label_indices = _assign_sources(entries, list(data_sources))

    if surface is not None and surface is not False and not datasets.resolve_template_name(surface):
        surface = read_surface(surface, hemisphere, mask, sphere)
    subject, source = next(iter(data_sources.items()))
    sizes = surface.sizes if isinstance(surface, Surface) else {}
    first_data = read_vertex_data(
        source, _get_data_name(subject, source, len(data_sources)), hemisphere, sizes
    )
    template = _find_template(first_data) if surface is None else None
    # The data take part in the alignment as a map with one parcel. They decide the hemisphere, and that labels
    # on another template are resampled.
    placeholder = join_hemispheres(
        [
            Parcellation(np.zeros(size, int), keys=[1], hemi=part_hemisphere, name=first_data.name)
            for part_hemisphere, size in first_data.sizes.items()
        ],
        first_data.name,
    )
    if surface is None and template is None:
        surface = False
    aligned = load_aligned_inputs(
        [placeholder, *sources],
        template or surface,
        hemi=hemi,
        mask=mask,
        sphere=sphere,
        names=[first_data.name, *source_names],
    )
    labels = aligned.parcellations[1:]
    if template and aligned.surface:
        _check_vertex_order(labels, aligned.surface)
        steps.append(
            ProcessingStep(StepKind.DETAIL, f"The surface is the {template} template (midthickness).")
        )
    return EvaluationInputs(
        list(entries),
        data_sources,
        labels,
        label_indices,
        aligned.surface,
        (*steps, *aligned.steps),
        {subject: first_data},
    )


def _list_subjects(data: Any) -> dict[str, VertexDataLike]:
    if _is_keyed_by_name(data):
        return _convert_keys(data, "data")
    if has_subject_placeholder(data):
        return dict(expand_subject_pattern(data))
    if is_path(data):
        data = [data]
    if not isinstance(data, list) or (data and isinstance(data[0], list) and np.ndim(data[0]) == 1):
        return {_get_short_name(data, "data"): data}
    if not data:
        raise ValueError("data= is empty. Pass the data of at least one subject.")
    if all(map(is_path, data)):
        paths = [path for pattern in data for path in expand_pattern(pattern)]
        sources = pair_hemisphere_files(paths)
        if len(sources) == 1:
            return {_get_short_name(source, "data"): source for source in sources.values()}
        return dict(zip(derive_subject_ids(list(sources)), sources.values(), strict=True))
    if len(data) == 2:
        raise ValueError(
            "data= is a list of two, which could be two subjects or two hemispheres. Pass a mapping from subject "
            "to data, or the tuple (left, right)."
        )
    return {str(number): source for number, source in enumerate(data, 1)}


def _is_keyed_by_name(source: object) -> bool:
    """Return whether ``source`` is a mapping whose keys are not hemispheres."""
    if not isinstance(source, Mapping):
        return False
    try:
        return not [normalize_hemisphere(key) for key in source]
    except ValueError:
        return True


def _convert_keys(mapping: Mapping[object, Any], parameter: str) -> dict[str, Any]:
    converted = {str(key): value for key, value in mapping.items()}
    if not mapping or len(converted) < len(mapping):
        raise ValueError(f"{parameter}= must have at least one entry, and keys that differ as text.")
    return converted


def _check_files_exist(data_sources: Mapping[str, VertexDataLike], hemisphere: str | None) -> None:
    """Fail before any computation if a later subject's file is missing."""
    for subject, source in data_sources.items():
        for item in split_source(source, hemisphere).values():
            if isinstance(item, Path) and not item.exists():
                check_link_target(item)
                raise FileNotFoundError(f"Cannot read the data of {subject!r}: {item} does not exist.")


def _list_parcellations(
    parcellations: Any, subjects: list[str]
) -> tuple[dict[str, Any], list[ProcessingStep]]:
    if _is_keyed_by_name(parcellations):
        entries = _convert_keys(parcellations, "parcellations")
        if set(entries) != set(subjects):
            return entries, []
        description = "The parcellations have the subjects' ids, so each subject is scored with its own."
        return {_INDIVIDUAL_NAME: entries}, [ProcessingStep(StepKind.ASSUMPTION, description)]
    if isinstance(parcellations, list | tuple) and not parcellations:
        raise ValueError("parcellations= is empty. Pass at least one parcellation.")
    is_list = isinstance(parcellations, list | tuple) and not isinstance(
        parcellations[0], int | float | np.number
    )
    items = list(parcellations) if is_list else [parcellations]
    if all(map(is_path, items)):
        items = list(pair_hemisphere_files(map(os.fspath, items)).values())
    names = [
        _get_short_name(item, f"parcellation {number}", keep_suffix=False)
        for number, item in enumerate(items, 1)
    ]
    for name in {name for name in names if names.count(name) > 1}:
        indices = [index for index, other in enumerate(names) if other == name]
        paths = [get_display_name(to_source_spec(items[index]).source, "") for index in indices]
        suffixes = (
            derive_subject_ids(paths)
            if len(set(paths)) == len(paths)
            else [str(index + 1) for index in indices]
        )
        for index, suffix in zip(indices, suffixes, strict=True):
            names[index] = f"{name} ({Path(suffix).name})"
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return dict(zip(names, items, strict=True)), []


def _get_short_name(source: Any, default: str, keep_suffix: bool = True) -> str:
    """Return a name for tables and figures, without directories, and optionally without the format's suffix."""
    spec = to_source_spec(source)
    if isinstance(spec.source, Parcellation | VertexData):
        name = default if spec.source.name.startswith("the ") else spec.source.name
    else:
        name = get_display_name(spec.source, _INDIVIDUAL_NAME if _is_keyed_by_name(spec.source) else default)
    name = (Path(name).name if keep_suffix else shorten_file_name(name)) or default
    return name if spec.map is None else f"{name} [{spec.map}]"


def _assign_sources(
    entries: Mapping[str, Any], subjects: list[str]
) -> tuple[list[ParcellationLike], list[str], np.ndarray]:
    """Return the sources to load, their names, and each subject's index into them for each parcellation."""
    sources: list[ParcellationLike] = []
    names = []
    label_indices = np.empty((len(subjects), len(entries)), int)
    for column, (name, entry) in enumerate(entries.items()):
        spec = to_source_spec(entry)
        if not has_subject_placeholder(spec.source) and not _is_keyed_by_name(spec.source):
            label_indices[:, column] = len(sources)
            sources.append(entry)
            names.append(name)
            continue
        source: Any = spec.source
        by_subject = (
            expand_subject_pattern(source) if is_path(source) else _convert_keys(source, "parcellations")
        )
        if missing := [repr(subject) for subject in subjects if subject not in by_subject]:
            raise ValueError(
                f"{name} has no parcellation for {format_name_list(missing)}. Its subjects are "
                f"{format_name_list(list(map(repr, by_subject)))}."
            )
        label_indices[:, column] = len(sources) + np.arange(len(subjects))
        for subject in subjects:
            sources.append(
                by_subject[subject] if spec is not entry else replace(spec, source=by_subject[subject])
            )
            names.append(f"{name} of {subject}")
    return sources, names, label_indices


def _get_data_name(subject: str, source: VertexDataLike, subject_count: int) -> str:
    return get_display_name(source, f"the data of {subject}" if subject_count > 1 else "the data")


def _find_template(data: VertexData) -> str | None:
    sizes = set(data.sizes.values())
    return next((template for template, size in datasets.TEMPLATES.items() if sizes == {size}), None)


def _check_vertex_order(labels: Sequence[Parcellation], surface: Surface) -> None:
    """A template that was inferred from a vertex count alone must be confirmed by the labels."""
    for parcellation in labels:
        if any(is_noise(part, mesh) for part, mesh in zip(parcellation.parts, surface.parts, strict=True)):
            raise ValueError(
                f"The labels of {parcellation.name} do not form patches on {surface.name}, so they seem to be in "
                "another mesh's vertex order. Pass their mesh as surface=."
            )


def _check_sizes(data: VertexData, sizes: Mapping[str, int], mesh_name: str) -> None:
    if data.hemispheres == (UNKNOWN,) and len(sizes) == 2:
        raise ValueError(describe_unknown_hemisphere(data.name))
    if len(data.sizes) < len(sizes):
        raise ValueError(
            f"{data.name} has only the {data.hemispheres[0]} hemisphere, unlike the first subject. Add the other, "
            f"or pass hemi={data.hemispheres[0]!r}."
        )
    if list(data.sizes.values()) != list(sizes.values()):
        actual, expected = (
            " + ".join(f"{size:,}" for size in entry.values()) for entry in (data.sizes, sizes)
        )
        raise ValueError(
            f"{data.name} has {actual} vertices, but {mesh_name} has {expected}. Data are never resampled: all "
            "subjects must be on one mesh, and surface= must be that mesh."
        )
