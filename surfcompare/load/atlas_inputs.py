"""The atlases of `compare_atlases`, by the names that label its tables and figures."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

from surfcompare import datasets
from surfcompare.core.parcellation import Parcellation
from surfcompare.io import parse_hemisphere
from surfcompare.load.source_types import ParcellationLike, SourceSpec, to_source_spec
from surfcompare.load.sources import is_path
from surfcompare.load.subject_ids import derive_subject_ids, expand_pattern, pair_hemisphere_files

type AtlasCollection = (
    Iterable[ParcellationLike] | Mapping[str, ParcellationLike] | str | os.PathLike[str] | SourceSpec
)

MAX_ATLASES = 100
_FORMAT_SUFFIX = re.compile(
    r"(\.(annot|gii|dset|nii|gz|mg[hz]|np[yz]|mat|txt|csv|tsv|1d|d?label|dscalar|func|shape))+$",
    re.IGNORECASE,
)
_HEMISPHERE_MARK = re.compile(r"^\{hemi\}[._-]|[._-](hemi-)?\{hemi\}")


def name_atlases(
    atlases: AtlasCollection, reference: ParcellationLike | None
) -> tuple[dict[str, ParcellationLike], str | None]:
    """Return the sources by distinct name, and the name of ``reference``, which comes first if it is given."""
    if isinstance(atlases, Mapping):
        sources = {str(name): source for name, source in atlases.items()}
    else:
        sources = _name_sources(_expand_sources(atlases))
    reference_name = None
    if reference is not None:
        reference_name = _find_listed_name(reference, sources)
        if reference_name is None:
            reference_name = shorten_file_name(_get_full_name(reference)) or "reference"
            if reference_name in sources:
                reference_name += " (reference)"
        sources = {reference_name: reference} | sources
    if not 2 <= len(sources) <= MAX_ATLASES:
        raise ValueError(f"The number of atlases must be from 2 to {MAX_ATLASES}; got {len(sources):,}.")
    return sources, reference_name


def _expand_sources(atlases: AtlasCollection) -> list[ParcellationLike]:
    """Expand patterns, and join the left and the right file of one atlas."""
    if isinstance(atlases, SourceSpec):  # The command line's paths, with options that apply to the files.
        return [
            source if datasets.resolve_atlas_name(source) else replace(atlases, source=source)
            for source in _expand_sources(cast(list[str], atlases.source))
        ]
    items = list(atlases) if isinstance(atlases, Iterable) and not is_path(atlases) else [atlases]
    paths = [path for item in items if is_path(item) for path in expand_pattern(item)]
    files = pair_hemisphere_files(paths)
    sources: list[ParcellationLike] = []
    for item in items:
        if not is_path(item):
            sources.append(item)
            continue
        for path in expand_pattern(item):
            if (key := parse_hemisphere(path)[1]) in files:
                sources.append(files.pop(key))
    return sources


def _name_sources(sources: list[ParcellationLike]) -> dict[str, ParcellationLike]:
    full_names = [_get_full_name(source) for source in sources]
    names = [shorten_file_name(name) or f"atlas {number}" for number, name in enumerate(full_names, start=1)]
    for name, count in Counter(names).items():
        if count > 1:
            indices = [index for index, other in enumerate(names) if other == name]
            paths = [full_names[index] for index in indices]
            suffixes = derive_subject_ids(paths)
            if suffixes == paths:
                suffixes = [str(index + 1) for index in indices]
            for index, suffix in zip(indices, suffixes, strict=True):
                names[index] = f"{name} ({suffix})"
    if len(set(names)) < len(names):
        raise ValueError("Cannot derive a distinct name for each atlas. Pass a mapping of names to atlases.")
    return dict(zip(names, sources, strict=True))


def _find_listed_name(reference: ParcellationLike, sources: Mapping[str, ParcellationLike]) -> str | None:
    if isinstance(reference, str) and reference in sources:
        return reference
    for name, source in sources.items():
        if source is reference or (
            is_path(reference) and _get_full_name(source) == _get_full_name(reference)
        ):
            return name
    return None


def _get_full_name(source: ParcellationLike) -> str:
    """Return an atlas's catalog name, a path with ``{hemi}`` for its hemisphere, or ``""`` for an array."""
    bare_source = to_source_spec(source).source
    if isinstance(bare_source, tuple | list) and bare_source and is_path(bare_source[0]):
        bare_source = bare_source[0]
    if isinstance(bare_source, Parcellation):
        return parse_hemisphere(bare_source.name)[1] if bare_source.files else bare_source.name
    if not is_path(bare_source):
        return ""
    return datasets.resolve_atlas_name(bare_source) or parse_hemisphere(bare_source)[1]


def shorten_file_name(full_name: str) -> str:
    """Remove the directories, the hemisphere and the format's suffix.

    >>> shorten_file_name("bert/label/{hemi}.aparc.a2009s.annot")
    'aparc.a2009s'
    """
    return _HEMISPHERE_MARK.sub("", _FORMAT_SUFFIX.sub("", Path(full_name).name))
