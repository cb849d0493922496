"""All that a network on a mesh's graph sees of it. None of it depends on the vertices' numbers."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from engine.dynamics.graph import Graph
from engine.meshes.geometry.mesh import Mesh

FEATURES = 11


@dataclass(frozen=True, eq=False)
class Surface:
    features: Tensor  # position, normal and summed edge offsets; then degree and mean edge length. Each is of order 1
    graph: Graph
    directions: Tensor  # [edges, 3], of unit length, from target to source
    log_lengths: Tensor  # [edges], beside the mean length

    @classmethod
    def of(cls, mesh: Mesh, device: torch.device | str = "cpu") -> "Surface":
        """`mesh` must be standardised."""
        points, faces = torch.from_numpy(mesh.vertices), torch.from_numpy(mesh.faces).long()
        edges = torch.from_numpy(mesh.edges)
        graph = Graph.unweighted(len(points), edges)
        offsets = torch.sub(*graph.ends(points))
        lengths = offsets.norm(dim=1) / (unit := offsets.norm(dim=1).mean())
        around = graph.collect(lengths.repeat(2), edges.flatten()) / graph.degree.clamp_min(1)
        around, degree = around.clamp_min(0.01)[:, None], graph.degree[:, None]
        summed = graph.collect(torch.cat([-offsets, offsets]), edges.flatten()) / (unit * around)
        normals = graph.collect(torch.from_numpy(mesh.crossed).repeat_interleave(3, dim=0), faces.flatten())
        features = torch.cat([4 * points, normalize(normals), summed, (degree - 6) / 1.5, 2 * around.log()], dim=1)
        return cls(
            features.to(device),
            Graph.unweighted(len(points), edges.to(device)),
            normalize(offsets).to(device),
            lengths.clamp_min(0.01).log().to(device),
        )

    def turned(self, rotation: Tensor) -> "Surface":
        vectors = self.features[:, :9].unflatten(1, (3, 3)) @ rotation.T
        features = torch.cat([vectors.flatten(1), self.features[:, 9:]], dim=1)
        return replace(self, features=features, directions=self.directions @ rotation.T)
