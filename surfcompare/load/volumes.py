"""Projecting a volume in MNI152 space onto a template, by sampling it at one coordinate per vertex."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from math import inf

import numpy as np
from nibabel import affines, orientations
from scipy.ndimage import map_coordinates
from scipy.spatial import cKDTree

from surfcompare._runtime.user_warnings import warn_user
from surfcompare.core.arrays import is_integer_array
from surfcompare.core.hemispheres import LEFT, RIGHT
from surfcompare.core.messages import format_name_list
from surfcompare.core.provenance import ProcessingStep, StepKind
from surfcompare.datasets import templates
from surfcompare.datasets.catalog import FS_LR
from surfcompare.datasets.citations import REGISTRATION_FUSION
from surfcompare.io.contents import VertexMap, Volume
from surfcompare.load.source_types import SourceSpec
from surfcompare.load.sources import list_hemispheres
from surfcompare.load.thresholds import Interval, parse_threshold
from surfcompare.load.volume_spaces import MNI152, check_volume_space

# The group average midthickness is smoother than any cortex, so cortical voxels lie up to this far from it.
_CORTEX_DISTANCE_MM = 6
_WARNING_SHARE, _ERROR_SHARE = 0.5, 0.9
_VOXEL_SAMPLE_SIZE = 20_000
# A vertex this close to the midline may sample a voxel of the opposite hemisphere.
_MIDLINE_DISTANCE_MM = 5
# A label with less than this share of its voxels on one side of the midline belongs to the other side.
_MIN_HEMISPHERE_SHARE = 0.3
_LARGEST_VALUE = 1e30
# A map was saved after thresholding if its smallest nonzero magnitude exceeds this share of its largest.
_MIN_GAP_SHARE = 0.01


def project_volume(
    volume: Volume, origin: object, spec: SourceSpec, name: str, template: str, hemisphere: str | None
) -> tuple[list[VertexMap], tuple[ProcessingStep, ...]]:
    """Return each frame's values on the template's cortex, and a record of the projection.

    Integers and already thresholded maps take the nearest voxel. Continuous values, and any that are to be
    reduced, are interpolated. The medial wall and vertices outside the grid get NaN.
    """
    check_volume_space(volume, origin, spec.volume_space, name)
    volume = _reorient_to_ras(volume)
    frames = list(np.moveaxis(volume.data, -1, 0))
    interval = None if spec.threshold is None else parse_threshold(spec.threshold)
    # Integers below the missing value -1 are a rounded statistic, not labels.
    has_labels = not spec.is_derived and all(
        is_integer_array(frame) and not (frame < -1).any() for frame in frames
    )
    # Interpolating across a discontinuity would dilate or erode the selection, depending on the threshold.
    is_nearest = has_labels or (
        interval is not None
        and spec.reduce is None
        and all(is_integer_array(frame) or _is_thresholded(frame) for frame in frames)
    )
    # In a map of p values, the 0 outside the brain would otherwise pass the threshold.
    is_zero_missing = (
        interval is not None and interval.low <= 0 < interval.high and interval != Interval(0, inf)
    )
    maps = []
    for frame in frames:
        if is_zero_missing:
            frame = np.where(frame == 0, np.nan, frame)
        values = {}
        for key in list_hemispheres(hemisphere):
            points = templates.load_mni_coordinates(template, key)
            sampled = (sample_nearest if is_nearest else sample_trilinear)(frame, volume.affine, points)
            values[key] = np.where(templates.load_cortex_mask(template, key), sampled, np.nan)
        if has_labels:
            _remove_contralateral_labels(values, frame, volume.affine, template)
        maps.append(VertexMap(values, table=volume.table, checksums=volume.checksums))

    steps = [_describe_projection(name, template, is_nearest)]
    if has_labels or spec.is_derived:
        selections = [_select_voxels(frame, interval) for frame in frames]
        if spec.reduce:
            selections = [np.logical_or.reduce(selections)]
        steps += _check_cortex_distance(selections, volume.affine, name)
    if has_labels and len(frames) == 1 and hemisphere is None:
        steps += _describe_lost_labels(frames[0], maps[0], name)
    return maps, tuple(steps)


def sample_nearest(frame: np.ndarray, affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the value of the voxel that contains each point, or NaN outside the grid."""
    indices = np.floor(affines.apply_affine(np.linalg.inv(affine), points) + 0.5).astype(np.intp)
    is_inside = ((indices >= 0) & (indices < frame.shape)).all(axis=1)
    values = np.full(len(points), np.nan)
    values[is_inside] = frame[tuple(indices[is_inside].T)]
    return values


def sample_trilinear(frame: np.ndarray, affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Interpolate the voxels around each point, leaving out those that are NaN or outside the grid.

    A point gets NaN if such voxels have over half of its weight.
    """
    coordinates = affines.apply_affine(np.linalg.inv(affine), points).T
    totals, weights = (
        map_coordinates(array, coordinates, output=np.float64, order=1, mode="grid-constant")
        for array in (np.nan_to_num(frame, posinf=_LARGEST_VALUE, neginf=-_LARGEST_VALUE), ~np.isnan(frame))
    )
    return np.divide(totals, weights, out=np.full(len(points), np.nan), where=weights >= 0.5)


def _is_thresholded(frame: np.ndarray) -> bool:
    """Return whether the frame has voxels of 0, and a gap between 0 and all of its other values."""
    magnitudes = np.abs(frame[np.isfinite(frame) & (frame != 0)])
    return bool(
        (frame == 0).any() and len(magnitudes) and magnitudes.min() > _MIN_GAP_SHARE * magnitudes.max()
    )


def _reorient_to_ras(volume: Volume) -> Volume:
    """Reorder the voxels, so that a point halfway between two of them has the same nearest one in any file."""
    orientation = orientations.io_orientation(volume.affine)
    affine = volume.affine @ orientations.inv_ornt_aff(orientation, volume.data.shape[:3])
    return replace(volume, data=orientations.apply_orientation(volume.data, orientation), affine=affine)


def _select_voxels(frame: np.ndarray, interval: Interval | None) -> np.ndarray:
    return (frame > 0) if interval is None else interval.contains(frame) & (frame != 0)


def _remove_contralateral_labels(
    values: Mapping[str, np.ndarray], frame: np.ndarray, affine: np.ndarray, template: str
) -> None:
    """Unlabel, in place, the vertices at the midline that sampled a parcel of the opposite hemisphere."""
    indices = np.nonzero(frame > 0)
    keys, rows = np.unique(frame[indices], return_inverse=True)
    if len(keys) < 2:  # A binary map is sampled as it is.
        return
    left_weights = np.heaviside(-(affine[0, :3] @ indices + affine[0, 3]), 0.5)
    left_shares = np.bincount(rows, left_weights) / np.bincount(rows)
    shares = {LEFT: left_shares, RIGHT: 1 - left_shares}
    for hemisphere, labels in values.items():
        is_lateral = (
            np.abs(templates.load_mni_coordinates(template, hemisphere)[:, 0]) >= _MIDLINE_DISTANCE_MM
        )
        contralateral_keys = np.setdiff1d(
            keys[shares[hemisphere] < _MIN_HEMISPHERE_SHARE], labels[is_lateral]
        )
        labels[np.isin(labels, contralateral_keys)] = np.nan


def _describe_projection(name: str, template: str, is_nearest: bool) -> ProcessingStep:
    method = "taking the nearest voxel" if is_nearest else "trilinear interpolation"
    if template == FS_LR:
        coordinates, citation = "the vertices of its group average midthickness surface", ""
    else:
        coordinates, citation = "the registration fusion coordinates of its vertices", REGISTRATION_FUSION
    description = f"{name} was projected from {MNI152} space to {template} by {method} at {coordinates}."
    return ProcessingStep(StepKind.RESAMPLING, description, citation)


@cache
def _build_cortex_tree() -> cKDTree:
    surface = templates.load_template(FS_LR)
    return cKDTree(surface.vertices[surface.mask], balanced_tree=False, compact_nodes=False)


def _check_cortex_distance(
    selections: Sequence[np.ndarray], affine: np.ndarray, name: str
) -> list[ProcessingStep]:
    """Record the share of the selected voxels that is away from the cortex. Warn or raise if it is most."""
    counts, shares = np.zeros(len(selections)), np.zeros(len(selections))
    for index, is_selected in enumerate(selections):
        voxels = np.argwhere(is_selected)
        if len(voxels):
            sample = affines.apply_affine(affine, voxels[:: len(voxels) // _VOXEL_SAMPLE_SIZE + 1])
            distances = _build_cortex_tree().query(sample, distance_upper_bound=_CORTEX_DISTANCE_MM)[0]
            counts[index], shares[index] = len(voxels), np.isinf(distances).mean()
    if not counts.any():
        return []
    share = np.average(shares, weights=counts)
    description = (
        f"{share:.0%} of the {int(counts.sum()):,} selected voxels of {name} lie over {_CORTEX_DISTANCE_MM} mm "
        "from the cerebral cortex, and are left out."
    )
    if shares[counts > 0].min() > _ERROR_SHARE:
        raise ValueError(
            f"{description} A surface cannot represent a subcortical or cerebellar map. If this one is cortical, "
            f"check that it is in {MNI152} space."
        )
    distant_maps = [str(index) for index in np.flatnonzero(shares > _WARNING_SHARE)]
    if distant_maps:
        subject = name if len(selections) == 1 else f"Map {format_name_list(distant_maps)} of {name}"
        warn_user(
            f"{subject} lies mostly off the cerebral cortex. The results describe only its cortical part."
        )
    return [ProcessingStep(StepKind.EXCLUSION, description)]


def _describe_lost_labels(frame: np.ndarray, vertex_map: VertexMap, name: str) -> list[ProcessingStep]:
    lost_keys = np.setdiff1d(frame[frame > 0], np.concatenate(list(vertex_map.values.values())))
    if not len(lost_keys):
        return []
    listed = format_name_list([str(int(key)) for key in lost_keys])
    return [
        ProcessingStep(
            StepKind.EXCLUSION, f"Labels of {name} that reach no vertex: {len(lost_keys):,} (keys {listed})."
        )
    ]
