"""Place each vertex of a mesh on the template.

The network's chances alone send a few vertices far astray. So the template is bent onto the mesh, by expectation and
maximisation: the bent template rules out far matches, and the chances choose among near ones.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn.functional import linear, normalize

from engine.meshes.geometry.cells import farthest_points
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.geometry.operators import vertex_normals
from engine.meshes.matching.frames import find_frame
from engine.meshes.matching.matcher import TemplateMatcher
from engine.meshes.matching.template import Template

SEARCH_POINTS = 280
FIT_POINTS = 1000
ROUNDS = 12
FIRST_REACH, LAST_REACH = 2.4, 0.7  # how far from a point its landmark may lie, in the landmarks' spacings
TRUST = 0.6  # the weight of the network's log chances beside the geometry
ALIGNMENT = 3.0  # the logit that agreeing normals earn
BALANCE = 0.6  # how firmly each landmark is held to its share of the area, from 0 to 1
NEAR = 2.0  # spacings
LOGITS_AT_ONCE = 30_000_000
CANDIDATES = 24  # the nearest landmarks, among which a vertex is placed at the end


class Placement(NamedTuple):
    places: np.ndarray  # [vertices, 3], on the template and between its vertices
    confidence: np.ndarray  # [vertices]
    rotation: np.ndarray  # stands the mesh as the template stands


class _Fit(NamedTuple):
    points: Tensor  # [landmarks, 3]
    tangents: Tensor  # [2, landmarks, 3]
    bias: Tensor  # [landmarks]: a logit that is high where too few points land

    def scoring(self, reach: float) -> tuple[Tensor, Tensor]:
        """A linear map from a point and its normal to a logit for each landmark y.

        That is −|x − y|² / 2 reach² but for a constant, plus the normals' agreement and the landmark's bias.
        """
        normals = normalize(torch.linalg.cross(*self.tangents))
        weights = torch.cat([self.points / reach**2, ALIGNMENT * normals], dim=1)
        return weights, self.bias - self.points.square().sum(dim=1) / (2 * reach**2)


def place(mesh: Mesh, matcher: TemplateMatcher, template: Template) -> Placement:
    """`mesh` must be cleaned."""
    scorer, rows = matcher.scorer(mesh), farthest_points(mesh.vertices, FIT_POINTS)
    rotation = find_frame(mesh, scorer, rows[:SEARCH_POINTS], template)
    log_chances = torch.empty(size := len(mesh.vertices), len(template.points))
    parts = 1 + size * len(template.owners) // LOGITS_AT_ONCE
    for start in range(parts):
        log_chances[start::parts] = template.log_chances(scorer(rotation, np.arange(start, size, parts)))
    return Placement(*refined(mesh, rotation, log_chances, rows, template), rotation)


def refined(
    mesh: Mesh, rotation: np.ndarray, log_chances: Tensor, rows: np.ndarray, template: Template
) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's place and confidence. The template is fitted to `rows`."""
    points, normals = (
        torch.from_numpy(part @ rotation.T).float() for part in (mesh.vertices, vertex_normals(mesh, smoothing=1))
    )
    fit = _fitted(template, points[rows], normals[rows], log_chances[rows])
    count = min(CANDIDATES, len(fit.points))
    near = torch.from_numpy(KDTree(fit.points.numpy()).query(points.numpy(), range(1, count + 1))[1])
    log_chances = log_chances.gather(1, near)
    weights, bias = fit.scoring(LAST_REACH * template.spacing)
    geometric = torch.einsum("vx,vkx->vk", torch.cat([points, normals], dim=1), weights[near]) + bias[near]
    shares = (TRUST * log_chances + geometric).softmax(dim=1)
    best = near.gather(1, shares.argmax(dim=1, keepdim=True))
    is_on_limb = (template.points[near] - template.points[best]).norm(dim=2) < NEAR * template.spacing
    places = torch.einsum("vk,vkx->vx", normalize(shares * is_on_limb, p=1), template.points[near])
    confidence = (log_chances.exp() * is_on_limb).sum(dim=1).clamp_max(1) * _soundness(fit)[best[:, 0]]
    return places.numpy(), confidence.numpy()


def _fitted(template: Template, points: Tensor, normals: Tensor, log_chances: Tensor) -> _Fit:
    logits, bias = log_chances, torch.zeros_like(template.mass)
    for reach in np.geomspace(FIRST_REACH, LAST_REACH, ROUNDS) * template.spacing:
        shares, scales = _balanced(_softmax(logits), template.mass)
        bias = (bias + scales.log()).clamp(-4, 4)
        fit = _Fit(*template.bent(shares.sum(dim=0), shares.T @ points), bias := BALANCE * bias)
        logits = TRUST * log_chances + linear(torch.cat([points, normals], dim=1), *fit.scoring(reach))
    return fit


def _balanced(shares: Tensor, mass: Tensor) -> tuple[Tensor, Tensor]:
    """Sinkhorn's scaling, held loosely, so that two hands do not both become the left one. The total is one."""
    scales = torch.ones_like(mass)
    for _ in range(5):
        rows = 1 / (len(shares) * (shares @ scales))
        scales = (mass / (rows @ shares)) ** BALANCE
    return shares * scales / (len(shares) * (shares @ scales))[:, None], scales


def _soundness(fit: _Fit) -> Tensor:
    """For each landmark: one where the fit keeps lengths about as a change of pose does, and less where it tears."""
    stretches = torch.linalg.svdvals(fit.tangents.transpose(0, 1)).clamp_min(1e-6)
    return torch.exp(-4 * (stretches.log().abs().amax(dim=1) - 0.5).clamp_min(0).square())


def _softmax(logits: Tensor) -> Tensor:
    """With a floor, because arithmetic on denormal numbers is many times slower."""
    return (logits - logits.amax(dim=1, keepdim=True)).clamp_min_(-25).softmax(dim=1)
