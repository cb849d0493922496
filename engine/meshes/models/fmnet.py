"""FMNet (Litany, Remez, Rodolà, Bronstein and Bronstein 2017): learned descriptors, and the map that they imply."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from engine.meshes.geometry.geodesics import distances_on
from engine.meshes.geometry.labels import UNKNOWN
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.models.mesh_network import PreparedMesh, SpectralNetwork, Watch
from engine.meshes.models.spectral_surface import INPUTS, SpectralSurface

LANDMARKS = 1000  # the template's vertices that the loss sees
RIDGE = 1e-4  # beside the descriptors' mean energy; it matters where they are fewer than the eigenfunctions


def functional_map(source: Tensor, target: Tensor) -> Tensor:
    """The C that makes ‖C source − target‖ least, for coefficients as [functions, descriptors]."""
    gram = source @ source.T
    ridge = RIDGE * gram.diagonal().mean() * torch.eye(len(gram), device=gram.device)
    return torch.linalg.solve_ex(gram + ridge, source @ target.T).result.T


class FMNet(SpectralNetwork):
    """One residual MLP describes the points of the mesh and of the template. The states are the rows of ΦCᵀ."""

    def __init__(self, template: Mesh, hidden: int, layers: int) -> None:
        super().__init__()
        self._template = PreparedMesh(template)
        self.encoder = nn.Linear(INPUTS, hidden)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, hidden), nn.ELU(), nn.Linear(hidden, hidden))
            for _ in range(layers)
        )

    def descriptors(self, surface: SpectralSurface, watch: Watch = lambda _: None) -> Tensor:
        watch(x := self.encoder(surface.inputs))
        for block in self.blocks:
            watch(x := x + block(x))
        return x

    def states(self, inputs: SpectralSurface, watch: Watch = lambda _: None) -> Tensor:
        return self._mapped(inputs, self._target[0], watch)

    def sampled_states(self, inputs: SpectralSurface, labelled: Tensor, count: int) -> tuple[Tensor, Tensor]:
        template, rows = self._target[0], inputs.draw(count)
        return self._mapped(inputs.at(rows), template.at(template.draw(count))), rows

    def head(self, states: Tensor) -> Tensor:
        """Their softmax is the square of the soft map |ΨCΦᵀ|, once that has unit length for each point of the mesh."""
        return ((states @ self._target[1].T).square() + 1e-12).log()

    def summed_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The squared geodesic error that the soft map expects."""
        landmarks, distances = self._landmarks
        errors = (logits[:, landmarks].softmax(dim=1) * distances[labels].square()).sum(dim=1)
        return (errors * (labels != UNKNOWN)).sum()

    def _mapped(self, surface: SpectralSurface, template: SpectralSurface, watch: Watch = lambda _: None) -> Tensor:
        source = surface.basis.analysis @ self.descriptors(surface, watch)
        target = template.basis.analysis @ self.descriptors(template)
        return surface.basis.functions @ functional_map(source, target).T

    @cached_property
    def _target(self) -> tuple[SpectralSurface, Tensor]:
        """The template's surface, and Ψ at each of its vertices."""
        surface, rows, _ = self.read(self._template)
        return surface, surface.basis.functions[rows]

    @cached_property
    def _landmarks(self) -> tuple[Tensor, Tensor]:
        """Their vertices, and the distances as [the template's vertices, landmarks]."""
        mesh = self._template.mesh
        landmarks = np.random.RandomState(0).permutation(np.flatnonzero(mesh.used))[:LANDMARKS]
        distances = np.stack(list(map(distances_on(mesh), landmarks)), axis=1)
        return torch.from_numpy(landmarks).to(self.device), torch.from_numpy(distances).to(self.device)
