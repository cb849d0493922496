"""A map between two meshes: each vertex goes to the one whose place on the template is nearest its own."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree

from engine.meshes.geometry.cleaning import Cleaned, cleaned
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.geometry.operators import vertex_areas
from engine.meshes.matching.frames import TRIES
from engine.meshes.matching.matcher import SurfaceMatcher, TemplateMatcher
from engine.meshes.matching.placing import place
from engine.meshes.matching.template import Template
from engine.probe.offloading import Work, offloaded

if TYPE_CHECKING:
    from pandas import DataFrame

LOW_CONFIDENCE = 0.6  # of a mesh, as a mean by area. Whole validation bodies had over 0.8, and most halves under 0.6
LEAST_KEPT_SHARE = 0.9
NEAR = 0.05  # over √area
NEIGHBOURS = 4  # that a vertex of a large scan takes its place from


@dataclass(frozen=True, eq=False)
class MeshMap:
    """From the first mesh to the second, in the vertex numbers of their files."""

    match: np.ndarray  # for each vertex of the first, one of the second
    confidence: np.ndarray  # for each vertex of the first, from 0 to 1
    warning: str | None
    rotations: tuple[np.ndarray, np.ndarray]  # `vertices @ rotation.T` stands each mesh as the template stands

    def table(self) -> "DataFrame":
        from pandas import DataFrame

        return DataFrame({"vertex": np.arange(len(self.match)), "match": self.match, "confidence": self.confidence})

    def csv(self) -> bytes:
        return self.table().to_csv(index=False, float_format="%.4f", lineterminator="\n").encode()


class Located(NamedTuple):
    """A file's vertices on the template."""

    places: np.ndarray
    confidence: np.ndarray
    eligible: np.ndarray  # the vertices that may be matched to
    rotation: np.ndarray
    mean_confidence: float
    kept_share: float


def match_meshes(first: Mesh, second: Mesh, matcher: TemplateMatcher) -> MeshMap:
    template = Template.of(matcher.template)
    most = 2 if isinstance(matcher, SurfaceMatcher) else 1  # Numba's kernels take one
    with ThreadPoolExecutor(min(most, torch.get_num_threads())) as threads:
        return joined(*threads.map(lambda mesh: locate(mesh, matcher, template), (first, second)))


def locate(mesh: Mesh, matcher: TemplateMatcher, template: Template) -> Located:
    clean = cleaned(mesh)
    passes = 1 if isinstance(matcher, SurfaceMatcher) else 1 + TRIES  # only the former can pass a few rows alone
    weights = sum(each.numel() for each in matcher.network.parameters())
    places, confidence, rotation = offloaded(
        lambda device: place(clean.mesh, matcher if device.type == "cpu" else matcher.on(device), template),
        Work.of_dense_network(passes * len(clean.mesh.vertices), weights),
    )
    mean = float(np.average(confidence, weights=vertex_areas(clean.mesh)))
    return Located(
        *_on_file(clean, places, confidence), np.flatnonzero(clean.on_surface), rotation, mean, clean.kept_share
    )


def joined(first: Located, second: Located) -> MeshMap:
    gaps, nearest = KDTree(second.places[second.eligible]).query(first.places)
    match = second.eligible[nearest]
    confidence = np.minimum(first.confidence, second.confidence[match]) * np.exp(-((gaps / NEAR) ** 2))
    warning = " ".join([*_warnings("first", first), *_warnings("second", second)])
    return MeshMap(match, confidence, warning or None, (first.rotation, second.rotation))


def _on_file(clean: Cleaned, places: np.ndarray, confidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shepard's interpolation from the cleaned mesh, among those neighbours that are on the nearest one's limb."""
    distances, around = KDTree(clean.mesh.vertices).query(clean.points, min(NEIGHBOURS + 1, len(places)))
    closeness = 1 / (distances + 1e-9)
    weights = np.square(closeness - closeness[:, -1:]) + 1e-9
    weights *= np.linalg.norm(places[around] - places[around[:, :1]], axis=2) < 2 * NEAR
    blended = np.einsum("vk,vkx->vx", weights / weights.sum(axis=1, keepdims=True), places[around])
    adrift = np.where(clean.on_surface, 0, distances[:, 0])
    return blended, confidence[around[:, 0]] * np.exp(-((2 * adrift / NEAR) ** 2))


def _warnings(which: str, mesh: Located) -> list[str]:
    found = []
    if mesh.mean_confidence < LOW_CONFIDENCE:
        found.append(
            f"The {which} mesh does not look like a whole body of the kind that the matcher learned: its mean "
            f"confidence is {mesh.mean_confidence:.2f}. Do not trust the map."
        )
    if mesh.kept_share < LEAST_KEPT_SHARE:
        found.append(
            f"The {which} mesh is in pieces. Only one, with {mesh.kept_share:.0%} of the area, was matched, "
            "and the others follow its nearest vertices."
        )
    return found
