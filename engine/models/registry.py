"""The models by name. Importing this loads no numerical library."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.models import formulas
from engine.models.options import ATTENTION, HEADS, MIX, PDE, SHAPE, SIGNED, UY
from engine.options import Option, Settings


@dataclass(frozen=True)
class ModelSpec:
    name: str
    title: str
    summary: str
    network: str  # "module:callable" under engine.models, called with the settings and the inputs
    options: tuple[Option, ...]
    formula: Callable[[Settings], list[str]]


def _pde(name: str, title: str, summary: str) -> ModelSpec:
    return ModelSpec(name, title, summary, "pde:PDENetwork", MIX if name.startswith("mix") else PDE, formulas.pde)


MODELS = {
    spec.name: spec
    for spec in (
        _pde("mix-ad", "Mix(AD)", "Advection mixed with diffusion."),
        _pde("mix-aw", "Mix(AW)", "Advection mixed with the wave equation."),
        _pde("mix-dw", "Mix(DW)", "PDE-GCN's mix of diffusion and the wave equation."),
        _pde("advection", "Advection", "Features are carried along the edges, and their mass is conserved."),
        _pde("burgers", "Burgers", "Advection in which higher values travel faster."),
        _pde("diffusion", "Diffusion", "Features spread along the edges like heat."),
        _pde("wave", "Wave", "Features oscillate along the edges."),
        ModelSpec(
            "uygcn", "UYGCN", "Collapsing nodes attract their class and repel the rest.", "uy:build", UY, formulas.uy
        ),
        ModelSpec("uygat", "UYGAT", "UYGCN with attention on its edges.", "uy:build", (*UY, ATTENTION), formulas.uy),
        ModelSpec(
            "gcn", "GCN", "The plain graph convolution, with no skip connection.", "gcn:GCN", SIGNED, formulas.gcn
        ),
        ModelSpec("gat", "GAT", "Graph attention, with no skip connection.", "gat:GAT", (*SIGNED, HEADS), formulas.gat),
        ModelSpec(
            "mlp", "MLP", "Ignores the edges: the baseline that a graph must beat.", "mlp:MLP", SHAPE, formulas.mlp
        ),
    )
}
