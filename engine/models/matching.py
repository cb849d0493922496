"""The network of the advection paper's Table 5, on the graph of a mesh's edges."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor, nn
from torch_geometric.nn import GMMConv

from engine.backends.registry import make_backend
from engine.data.meshes.mesh import Mesh
from engine.dynamics.backend import Backend
from engine.dynamics.schemes import Upwind
from engine.dynamics.signed import SignedGraph
from engine.models.mesh_network import MeshNetwork, PreparedMesh, Reading, table_5_head
from engine.models.network import Layer, Watch, linear
from engine.models.pde_terms import EDGE_LOGIT_START, Terms
from engine.models.surface import FEATURES, Surface
from engine.options import Settings

SOFTNESS = 1.0  # of the velocity, which then has the slope of tanh at zero
GAUSSIANS = 4


class Matcher(MeshNetwork):
    """Linear and ReLU, the layers, and the head."""

    def __init__(self, settings: Settings, template: Mesh) -> None:
        super().__init__()
        hidden = settings["hidden"]
        self.depth, self._backend_choice = settings["layers"], settings["backend"]
        self.opening = linear(FEATURES, hidden)
        self.block = _BLOCKS.get(settings["model"], _Equation)(settings)
        self.closing = table_5_head(hidden, settings["head"], len(template.vertices))

    @cached_property
    def backend(self) -> Backend:
        return make_backend(self._backend_choice, self.device)

    def read(self, prepared: PreparedMesh) -> Reading:
        return Reading.as_listed(Surface.of(prepared.mesh, self.device), prepared.mesh)

    def states(self, inputs: Surface, watch: Watch = lambda _: None) -> Tensor:
        layer = self.block(inputs, self.backend)
        watch(now := self.opening(inputs.features).relu())
        before = now
        for number in range(self.depth):
            now, before = layer(number, now, before), now
            watch(now)
        return now

    def learned_values(self) -> dict[str, float]:
        return self.block.logits.learned_values() if isinstance(self.block, _Equation) else {}


class _Equation(nn.Module):
    """Each step has its own K, and a B that steers the velocity by the edges' directions.

    A free weight for each edge would memorise the shared connectivity, so edge weights come from the edges' lengths.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        layers, hidden = settings["layers"], settings["hidden"]
        terms = Terms(settings, lambda: torch.tensor([EDGE_LOGIT_START, 0.0]))
        self.kernels = nn.Parameter(torch.eye(hidden) + 0.001 * torch.rand(layers, hidden, hidden))
        self.steering = nn.Parameter(torch.randn(layers, 3, hidden)) if terms.equation.transports else None
        self.logits = terms

    def forward(self, surface: Surface, backend: Backend) -> Layer:
        logits = self.logits.edge_logits()
        by_edge = {name: (level + slope * surface.log_lengths).sigmoid() for name, (level, slope) in logits.items()}
        scheme = Upwind(
            surface.graph,
            self.logits.weights(),
            self.logits.equation.burgers,
            by_edge.get("conductance"),
            by_edge.get("speed"),
            directions=surface.directions,
            softness=SOFTNESS,
        )
        step, kernels = backend.stepper(scheme), self.kernels.unbind()
        steering = [None] * len(kernels) if self.steering is None else self.steering.unbind()
        return lambda number, u, previous: step(u, previous, kernels[number], steering[number])


class _Stack(nn.Module):
    """ReLU(HW + b) on each vertex alone, or for a GCN, ReLU(ÂHW + b)."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.propagates = settings["model"] == "gcn"
        self.maps = nn.ModuleList(linear(settings["hidden"], settings["hidden"]) for _ in range(settings["layers"]))

    def forward(self, surface: Surface, backend: Backend) -> Layer:
        signed = SignedGraph(surface.graph, surface.graph.weight)
        return lambda number, h, _: self.maps[number](backend.propagate(signed, h) if self.propagates else h).relu()


class _MoNet(nn.Module):
    """Monti et al.'s mixture of Gaussians, over the edges' directions."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        hidden = settings["hidden"]
        convolutions = [GMMConv(hidden, hidden, 3, GAUSSIANS) for _ in range(settings["layers"])]
        for convolution in convolutions:
            nn.init.ones_(convolution.sigma)  # PyG's own start has widths near zero, which hear no edge
        self.convolutions = nn.ModuleList(convolutions)

    def forward(self, surface: Surface, _: Backend) -> Layer:
        graph = surface.graph.doubled()
        edges = torch.stack([graph.source, graph.target])
        directions = torch.stack([surface.directions, -surface.directions], dim=1).flatten(0, 1)
        return lambda number, h, _: self.convolutions[number](h, edges, directions).relu()


_BLOCKS: dict[str, Callable[[Settings], nn.Module]] = {"mlp": _Stack, "gcn": _Stack, "monet": _MoNet}
