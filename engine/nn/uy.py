"""UYGCN and UYGAT as layers. Â_c is the signed graph with self-loops, normalised by its absolute degrees."""

from torch import Tensor
from torch_geometric.nn import Linear

from engine.dynamics.couplings import FlowStep, make_coupling
from engine.dynamics.potentials import POTENTIALS
from engine.nn import checks
from engine.nn.layer import GraphLayer
from engine.nn.prepared import PreparedGraph

_ATTENTIONS = ("sign", "product")


class _WeightedLayer(GraphLayer):
    takes_negative_weights = True

    def __init__(
        self, channels: int, out_channels: int | None, attention: str | None, dropout: float, cached: bool, backend: str
    ) -> None:
        super().__init__(channels, cached, backend)
        self.in_channels = self.channels
        self.out_channels = checks.count("out_channels", channels if out_channels is None else out_channels)
        self.dropout = checks.number("dropout", dropout, most=0.95)
        self.lin_in = Linear(channels, channels, weight_initializer="glorot", bias_initializer="zeros")
        self.coupling = make_coupling(channels, attention)
        self.lin_out = Linear(channels, self.out_channels, weight_initializer="glorot", bias_initializer="zeros")

    def advance(self, graph: PreparedGraph, x: Tensor, /) -> Tensor:
        gathered = self.coupling(graph.backend, graph.signed, self.lin_in(x))
        return self.lin_out(graph.backend.drop(gathered, self.dropout if self.training else 0.0, rectify=True))


class UYGCNConv(_WeightedLayer):
    """Dropout(ReLU(Â_c H W_in)) W_out, where a negative `edge_weight` repels. W_in is square, and both have a bias.

    Args:
        channels: The width of its input.
        out_channels: The width of its output. None is `channels`.
        dropout: The share of values that are zeroed in training.
        cached: Keep the first graph that it is given, as PyG's layers do.
        backend: "auto", "triton" to insist on the GPU's kernels, or "reference" for plain PyTorch.

    It takes x [nodes, channels], edge_index [2, edges] and edge_weight [edges], and gives [nodes, out_channels].

    >>> import torch
    >>> x, edge_index = torch.rand(2, 8), torch.tensor([[0, 1], [1, 0]])
    >>> UYGCNConv(8, 3)(x, edge_index, torch.tensor([-1.0, -1.0])).shape
    torch.Size([2, 3])
    """

    def __init__(
        self,
        channels: int,
        out_channels: int | None = None,
        *,
        dropout: float = 0.0,
        cached: bool = False,
        backend: str = "auto",
    ) -> None:
        super().__init__(channels, out_channels, None, dropout, cached, backend)


class UYGATConv(_WeightedLayer):
    """`UYGCNConv` with sign(aᵢⱼ) softmaxⱼ(LeakyReLU(q·hᵢ + k·hⱼ)) in place of Â_c, where h = H W_in.

    With `attention="product"`, the entry of Â_c stands in place of its sign.

    Args:
        channels: The width of its input.
        out_channels: The width of its output. None is `channels`.
        attention: "sign" or "product".
        dropout: The share of values that are zeroed in training.
        cached: Keep the first graph that it is given, as PyG's layers do.
        backend: "auto", "triton" to insist on the GPU's kernels, or "reference" for plain PyTorch.

    It takes x [nodes, channels], edge_index [2, edges] and edge_weight [edges], and gives [nodes, out_channels].

    >>> import torch
    >>> x, edge_index = torch.rand(2, 8), torch.tensor([[0, 1], [1, 0]])
    >>> UYGATConv(8)(x, edge_index, torch.tensor([-1.0, -1.0])).shape
    torch.Size([2, 8])
    """

    def __init__(
        self,
        channels: int,
        out_channels: int | None = None,
        *,
        attention: str = "sign",
        dropout: float = 0.0,
        cached: bool = False,
        backend: str = "auto",
    ) -> None:
        checks.choice("attention", attention, _ATTENTIONS)
        super().__init__(channels, out_channels, attention, dropout, cached, backend)


class _FlowLayer(GraphLayer):
    takes_negative_weights = True

    def __init__(self, channels: int, step: FlowStep, attention: str | None, cached: bool, backend: str) -> None:
        super().__init__(channels, cached, backend)
        self.step, self.delta = checks.number("step", step.step), checks.number("delta", step.delta)
        self.laplacian = checks.choice("laplacian", step.laplacian, ("absolute", "signed"))
        self.potential = checks.choice("potential", step.potential, POTENTIALS)
        self.coupling = make_coupling(channels, attention)

    def advance(self, graph: PreparedGraph, x: Tensor, /) -> Tensor:
        step = FlowStep(self.step, self.laplacian, self.potential, self.delta)
        return step(graph.backend, graph.signed, self.coupling, x)

    @property
    def keeps_output(self) -> bool:  # type: ignore[override]
        return self.step == 1  # which is then the attention's own


class UYGCNFlowConv(_FlowLayer):
    """u + h(Â_c u − u), and then a potential of strength `delta`, solved exactly. It has no weights.

    With `laplacian="signed"` the step is u + h Σⱼ âᵢⱼ(uⱼ − uᵢ), which grows without a potential. The "double-well"
    follows du/dt = δu(1 − u²), and the "harmonic" du/dt = −δu.

    Args:
        channels: The width of the node features, which the layer keeps.
        step: The time h that it covers.
        laplacian: "absolute" or "signed".
        potential: "double-well" or "harmonic".
        delta: The potential's strength δ. 0 turns it off.
        cached: Keep the first graph that it is given, as PyG's layers do.
        backend: "auto", "triton" to insist on the GPU's kernels, or "reference" for plain PyTorch.

    It takes x [nodes, channels], edge_index [2, edges] and edge_weight [edges], and gives the same shape as x.

    >>> import torch
    >>> x, edge_index = torch.tensor([[1.0], [0.0]]), torch.tensor([[0, 1], [1, 0]])
    >>> UYGCNFlowConv(1)(x, edge_index, torch.tensor([-1.0, -1.0])).flatten()
    tensor([ 0.7500, -0.2500])
    """

    def __init__(
        self,
        channels: int,
        *,
        step: float = 0.5,
        laplacian: str = "absolute",
        potential: str = "double-well",
        delta: float = 0.0,
        cached: bool = False,
        backend: str = "auto",
    ) -> None:
        super().__init__(channels, FlowStep(step, laplacian, potential, delta), None, cached, backend)


class UYGATFlowConv(_FlowLayer):
    """u + h(Pu − u), as `UYGCNFlowConv`, where P is the attention of `UYGATConv`, scored from u.

    Args:
        channels: The width of the node features, which the layer keeps.
        step: The time h that it covers.
        attention: "sign" or "product".
        laplacian: "absolute" or "signed".
        potential: "double-well" or "harmonic".
        delta: The potential's strength δ. 0 turns it off.
        cached: Keep the first graph that it is given, as PyG's layers do.
        backend: "auto", "triton" to insist on the GPU's kernels, or "reference" for plain PyTorch.

    It takes x [nodes, channels], edge_index [2, edges] and edge_weight [edges], and gives the same shape as x.

    >>> import torch
    >>> x, edge_index = torch.ones(2, 1), torch.tensor([[0, 1], [1, 0]])
    >>> UYGATFlowConv(1)(x, edge_index, torch.tensor([-1.0, -1.0])).detach().flatten()
    tensor([0.5000, 0.5000])
    """

    def __init__(
        self,
        channels: int,
        *,
        step: float = 0.5,
        attention: str = "sign",
        laplacian: str = "absolute",
        potential: str = "double-well",
        delta: float = 0.0,
        cached: bool = False,
        backend: str = "auto",
    ) -> None:
        checks.choice("attention", attention, _ATTENTIONS)
        super().__init__(channels, FlowStep(step, laplacian, potential, delta), attention, cached, backend)
