"""The `Surface` type: a triangle mesh that is validated once, on construction."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from surfcompare.core.hemispheres import (
    CORTEX,
    CommonArguments,
    Hemispheres,
    make_read_only,
    normalize_hemisphere,
)
from surfcompare.core.provenance import ProcessingStep

MAX_VERTICES = 5_000_000
# Distances are float32, so their squares must fit in one.
_MAX_COORDINATE = 1e15
# Radii on a real spherical mesh differ by well under 1 %; on an inflated brain, by over 20 %.
_SPHERE_TOLERANCE = 0.05
# A flat or gently curved sheet fits a huge sphere, but its centroid is nearly a radius from the center.
_MAX_CENTROID_OFFSET = 0.9
# On a mesh's own sphere, the mean edge is about as long as on an evenly sampled one.
_MAX_EDGE_LENGTH_RATIO = 3
_TRIANGLE_SAMPLE_SIZE = 1000


class SurfaceArguments(CommonArguments, total=False):
    """The constructor arguments of `Surface`."""

    vertices: ArrayLike
    triangles: ArrayLike
    mask: ArrayLike | None
    sphere: ArrayLike | None
    inflated: ArrayLike | None
    sulc: ArrayLike | None
    template: str | None


class Surface(Hemispheres):
    """The triangle mesh of one hemisphere, or of both (see `join`).

    `load_surface` makes one from a file or a template's name, and adds the mask and sphere that go with it.

    Parameters
    ----------
    vertices, triangles : array_like
        See the attributes.
    hemi : {"left", "right"}, optional
        The hemisphere, if it is known.
    mask : array_like or False, optional
        Positive on the vertices to keep. False keeps all, and stops the loaders from adding a mask.
    name : str
        What messages call the surface.
    sphere, inflated, sulc, template, structure, files, checksums, steps : optional
        See the attributes.

    Attributes
    ----------
    vertices : ndarray of shape (n, 3)
        Coordinates in mm.
    triangles : ndarray of shape (m, 3)
        Vertex indices.
    mask : ndarray of bool
        True on cortex, False on the medial wall. All True if there is no mask.
    mask_given : bool
        Whether a mask was given, or declined with ``mask=False``. If not, the loaders may add one.
    sphere : ndarray or None
        The same vertices on a sphere centered on the origin. Spins need it.
    inflated : ndarray or None
        Coordinates for figures.
    sulc : ndarray or None
        Sulcal depth for shading; larger is deeper.
    template : str or None
        The name of the template that has this vertex order.
    structure : str
        The anatomical structure, without its hemisphere. ``"Cortex"`` by default.
    files : tuple of Path
        The files that were read, as they were given.
    checksums : mapping of Path to str
        The SHA-256 of the bytes that were read, by absolute path.
    steps : tuple of ProcessingStep
        What was done to the surface.
    notes : tuple of str
        The descriptions of ``steps``.

    Examples
    --------
    >>> Surface([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]], hemi="left", name="patch")
    <Surface patch: left, 3 vertices (3 inside the mask), no sphere>
    """

    vertices: np.ndarray
    triangles: np.ndarray
    mask: np.ndarray
    mask_given: bool
    sphere: np.ndarray | None
    inflated: np.ndarray | None
    sulc: np.ndarray | None
    template: str | None

    def __init__(
        self,
        vertices: ArrayLike,
        triangles: ArrayLike,
        *,
        hemi: str | None = None,
        mask: ArrayLike | None = None,
        sphere: ArrayLike | None = None,
        inflated: ArrayLike | None = None,
        sulc: ArrayLike | None = None,
        name: str = "the surface",
        template: str | None = None,
        structure: str = CORTEX,
        files: Sequence[Path] = (),
        checksums: Mapping[Path, str] | None = None,
        steps: Sequence[ProcessingStep] = (),
    ) -> None:
        points = _validate_coordinates(vertices, name)
        n_vertices = len(points)
        triangles = _validate_triangles(triangles, n_vertices, name)
        if sphere is not None:
            sphere_name = f"The sphere of {name}"
            sphere = center_sphere(_validate_coordinates(sphere, sphere_name, n_vertices), sphere_name)
            _check_sphere_order(sphere, triangles, sphere_name)
        if inflated is not None:
            inflated = _validate_coordinates(inflated, f"The inflated form of {name}", n_vertices)
        vars(self).update(
            name=name,
            hemispheres=(normalize_hemisphere(hemi),),
            n_vertices=n_vertices,
            vertices=points,
            triangles=triangles,
            mask=_validate_mask(mask, n_vertices, name),
            mask_given=mask is not None,
            sphere=sphere,
            inflated=inflated,
            sulc=None if sulc is None else make_read_only(np.reshape(sulc, n_vertices), np.float32),
            template=template,
            structure=structure,
            files=tuple(files),
            checksums=dict(checksums or {}),
            steps=tuple(steps),
        )

    @classmethod
    def join(cls, left: Surface, right: Surface, name: str | None = None) -> Surface:
        """Join two hemispheres, with the left vertices first.

        Parameters
        ----------
        left, right : Surface
            One hemisphere each.
        name : str, optional
            The result's name. By default, the names of both.

        Returns
        -------
        Surface

        Examples
        --------
        >>> left = Surface(np.eye(3), [[0, 1, 2]], hemi="left")
        >>> Surface.join(left, left.replace(hemi="right")).triangles.tolist()
        [[0, 1, 2], [3, 4, 5]]
        """

        def concatenate_field(field: str) -> np.ndarray | None:
            left_values, right_values = getattr(left, field), getattr(right, field)
            if left_values is None or right_values is None:
                return None
            return make_read_only(np.r_[left_values, right_values], left_values.dtype)

        return cls._join_parts(
            left,
            right,
            name,
            **{
                field: concatenate_field(field)
                for field in ["vertices", "mask", "sphere", "inflated", "sulc"]
            },
            triangles=make_read_only(np.r_[left.triangles, right.triangles + left.n_vertices], np.int32),
            template=left.template if left.template == right.template else None,
            mask_given=left.mask_given and right.mask_given,
        )

    def replace(self, **changes: Unpack[SurfaceArguments]) -> Surface:
        """Copy a single hemisphere with some constructor arguments changed.

        Parameters
        ----------
        **changes
            Arguments of `Surface`.

        Returns
        -------
        Surface

        Examples
        --------
        >>> Surface(np.eye(3), [[0, 1, 2]]).replace(mask=[1, 1, 0]).mask.tolist()
        [True, True, False]
        """
        fields = ["vertices", "triangles", "sphere", "inflated", "sulc", "template"]
        arguments = self._get_common_arguments() | {field: getattr(self, field) for field in fields}
        arguments["mask"] = self.mask if self.mask_given else None
        arguments.update(changes)
        return Surface(**arguments)

    @cached_property
    def cortex_triangles(self) -> np.ndarray:
        """The distinct, non-degenerate triangles inside the mask. Geodesic paths use only these."""
        triangles = np.sort(self.triangles[self.mask[self.triangles].all(axis=1)], axis=1)
        triangles = triangles[np.lexsort(triangles.T[::-1])]
        is_distinct = np.diff(triangles, axis=0, prepend=-1).any(axis=1)
        has_three_corners = np.diff(triangles, axis=1).all(axis=1)
        return make_read_only(triangles[is_distinct & has_three_corners], np.int32)

    @cached_property
    def edges(self) -> np.ndarray:
        """``(k, 2)``: each pair of neighboring vertices once, the lower index first."""
        first, second = self.triangles.astype(np.int64), np.roll(self.triangles, 1, axis=1)
        codes = np.minimum(first, second) * self.n_vertices + np.maximum(first, second)
        codes = np.sort(codes[first != second])
        distinct_codes = codes[np.diff(codes, prepend=-1) > 0]
        return make_read_only(np.c_[np.divmod(distinct_codes, self.n_vertices)], np.int32)

    @cached_property
    def areas(self) -> np.ndarray:
        """Each vertex's area in mm²: a third of the area of its triangles."""
        a, b, c = self.vertices[self.triangles.T]
        corner_areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 6
        return make_read_only(
            np.bincount(self.triangles.ravel(), corner_areas.repeat(3), self.n_vertices), np.float64
        )

    def __repr__(self) -> str:
        return (
            f"<Surface {self.name}: {' and '.join(self.hemispheres)}, {self.n_vertices:,} vertices "
            f"({int(self.mask.sum()):,} inside the mask), {'no' if self.sphere is None else 'with'} sphere>"
        )


def center_sphere(points: np.ndarray, name: str) -> np.ndarray:
    """Translate a sphere to the origin, or raise if the points are not on one.

    The center is fitted, because the centroid is biased toward densely sampled regions.
    """
    centroid = points.mean(axis=0)
    design = np.c_[2 * (points - centroid), np.ones(len(points))]
    center = centroid + np.linalg.lstsq(design, ((points - centroid) ** 2).sum(axis=1))[0][:3]
    radii = np.linalg.norm(points - center, axis=1)
    radius = np.median(radii)
    encloses_center = np.linalg.norm(centroid - center) < _MAX_CENTROID_OFFSET * radius
    if not encloses_center or np.quantile(np.abs(radii - radius), 0.99) > _SPHERE_TOLERANCE * radius:
        raise ValueError(
            f"{name} is not a sphere: its vertices lie {radii.min():.4g} to {radii.max():.4g} mm from its "
            "center. Pass the spherical mesh (lh.sphere, *.sphere.*.surf.gii)."
        )
    # A centered sphere is left as it is, so that copying or reloading a surface adds no rounding error.
    is_centered = np.linalg.norm(center) < 1e-12 * radius
    return make_read_only(points if is_centered else points - center, np.float64)


def _check_sphere_order(sphere: np.ndarray, triangles: np.ndarray, name: str) -> None:
    """Raise unless the corners of the surface's triangles are neighbors on the centered sphere too."""
    corners = sphere[triangles[:: len(triangles) // _TRIANGLE_SAMPLE_SIZE + 1]]
    mean_length = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).mean()
    even_length = np.linalg.norm(corners, axis=2).mean() * np.sqrt(4 * np.pi / len(sphere))
    if mean_length > _MAX_EDGE_LENGTH_RATIO * even_length:
        raise ValueError(
            f"{name} has the surface's vertex count, but other triangles: neighbors on the surface are far apart "
            "on it. Pass the sphere that has this surface's vertex order."
        )


def _validate_coordinates(values: ArrayLike, name: str, n_vertices: int | None = None) -> np.ndarray:
    points = np.asarray(values)
    if points.ndim != 2 or points.shape[1] != 3 or not len(points) or points.dtype.kind not in "iuf":
        raise ValueError(f"{name} needs (n, 3) numbers as coordinates, but has shape {points.shape}.")
    if len(points) > MAX_VERTICES:
        raise ValueError(f"{name} has {len(points):,} vertices; the limit is {MAX_VERTICES:,}.")
    if n_vertices is not None and len(points) != n_vertices:
        raise ValueError(f"{name} has {len(points):,} vertices, but the surface has {n_vertices:,}.")
    invalid_vertices = np.flatnonzero(~(np.abs(points) < _MAX_COORDINATE).all(axis=1))
    if len(invalid_vertices):
        raise ValueError(
            f"{name} is invalid: vertex {invalid_vertices[0]} has a NaN, infinite or out-of-range coordinate."
        )
    return make_read_only(points, np.float64)


def _validate_triangles(values: ArrayLike, n_vertices: int, name: str) -> np.ndarray:
    triangles = np.asarray(values)
    if triangles.ndim != 2 or triangles.shape[1] != 3 or not len(triangles):
        raise ValueError(f"{name} needs (m, 3) vertex indices as triangles, but has shape {triangles.shape}.")
    if triangles.dtype.kind not in "iuf" or (triangles != np.round(triangles)).any():
        raise ValueError(f"{name} is invalid: its triangles must be integer vertex indices.")
    invalid_indices = triangles[(triangles < 0) | (triangles >= n_vertices)]
    if len(invalid_indices):
        raise ValueError(
            f"{name} is invalid: a triangle names vertex {invalid_indices[0]}, but the vertices run from 0 "
            f"to {n_vertices - 1}."
        )
    return make_read_only(triangles, np.int32)


def _validate_mask(values: ArrayLike | None, n_vertices: int, name: str) -> np.ndarray:
    if values is None or values is False:
        return make_read_only(np.ones(n_vertices), bool)
    mask = np.asarray(values)
    if mask.shape != (n_vertices,):
        raise ValueError(
            f"The mask has {mask.size:,} values, but {name} has {n_vertices:,} vertices. "
            "Pass one true or false value for each vertex."
        )
    if mask.dtype.kind not in "biuf":
        raise ValueError(f"The mask of {name} must hold true or false values, not {mask.dtype}.")
    is_inside = np.nan_to_num(mask) > 0
    if not is_inside.any():
        raise ValueError(f"The mask of {name} is empty: it must be true on the vertices to keep.")
    return make_read_only(is_inside, bool)
