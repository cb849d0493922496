"""SplineCNN (Fey, Lenssen, Weichert and Müller 2018): kernels that are B-splines over each edge's offset in space."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, embedding_bag

from engine.meshes.geometry.mesh import Mesh
from engine.meshes.models.mesh_network import MeshNetwork, PreparedMesh, Reading, Watch, table_5_head
from engine.models.init import linear

KNOTS = 5  # along each axis


def spline_basis(coordinates: Tensor) -> tuple[Tensor, Tensor]:
    """The eight open B-splines of degree 1 around each point of the unit cube: their values, and their numbers."""
    scaled = coordinates * (KNOTS - 1)
    cell = scaled.floor().clamp(0, KNOTS - 2)[:, None]
    corners = scaled.new_tensor(list(product((0, 1), repeat=3)))
    values = (1 - (scaled[:, None] - cell - corners).abs()).prod(dim=2)
    return values, ((cell + corners) @ scaled.new_tensor([KNOTS**2, KNOTS, 1])).long()


class _Bags(NamedTuple):
    """A bag for each pair of a spline and a vertex that meet, ordered by spline. Most pairs never do."""

    neighbours: Tensor
    weights: Tensor  # the spline's value at the neighbour's offset, over the vertex's degree
    starts: Tensor
    vertices: Tensor  # of each bag
    counts: list[int]  # the bags of each spline


@dataclass(frozen=True, eq=False)
class Offsets:
    points: Tensor
    edges: Tensor  # [2, edges], in both directions: the vertex, and its neighbour

    def turned(self, rotation: Tensor) -> "Offsets":
        return Offsets(self.points @ rotation.T, self.edges)

    @cached_property
    def bags(self) -> _Bags:
        (vertex, neighbour), size = self.edges, len(self.points)
        offsets = self.points[neighbour] - self.points[vertex]
        values, splines = spline_basis(offsets / (2 * offsets.abs().max()) + 0.5)
        pairs, order = (splines * size + vertex[:, None]).flatten().sort(stable=True)
        pairs, lengths = pairs.unique_consecutive(return_counts=True)
        return _Bags(
            neighbour[order // values.shape[1]],
            (values / vertex.bincount()[vertex, None]).flatten()[order],
            lengths.cumsum(0) - lengths,
            pairs % size,
            (pairs // size).bincount(minlength=KNOTS**3).tolist(),
        )


class SplineConv(nn.Module):
    """x_i R + b + the mean over the neighbours j of x_j Σ_p B_p(u_ij) W_p, where u_ij is the scaled offset."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.root = linear(channels, channels)
        self.kernels = nn.Parameter(torch.randn(KNOTS**3, channels, channels) / channels**0.5)

    def forward(self, x: Tensor, offsets: Offsets) -> Tensor:
        bags = offsets.bags
        sums = embedding_bag(bags.neighbours, x, bags.starts, mode="sum", per_sample_weights=bags.weights)
        messages = list(map(torch.mm, sums.split(bags.counts), self.kernels.unbind()))
        return self.root(x).index_add(0, bags.vertices, torch.cat(messages))


class SplineCNN(MeshNetwork):
    """Every vertex starts from the same learned state, so all that it knows comes through the kernels."""

    def __init__(self, template: Mesh, hidden: int, layers: int, head: int) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.randn(hidden))
        self.convolutions = nn.ModuleList(SplineConv(hidden) for _ in range(layers))
        self.head = table_5_head(hidden, head, len(template.vertices))

    def read(self, prepared: PreparedMesh) -> Reading:
        points, edges = (torch.from_numpy(x).to(self.device) for x in (prepared.mesh.vertices, prepared.mesh.edges))
        return Reading.as_listed(Offsets(points, torch.cat([edges, edges.flip(0)], dim=1)), prepared.mesh)

    def states(self, inputs: Offsets, watch: Watch = lambda _: None) -> Tensor:
        watch(x := self.start.repeat(len(inputs.points), 1))
        for convolution in self.convolutions:
            watch(x := elu(convolution(x, inputs)))
        return x
