"""A PDE, as the weights that it gives to three terms:

u_next = u + inertia (u − u_previous) − diffusion D − transport T
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from torch import Tensor

Weight: TypeAlias = "Tensor | float"


class Weights(NamedTuple):
    """None marks a term that the equation lacks."""

    inertia: "Weight | None" = None
    diffusion: "Weight | None" = None
    transport: "Weight | None" = None


@dataclass(frozen=True)
class Equation:
    name: str
    title: str
    summary: str
    weights: Callable[[float, Weight], Weights]  # from the step h and the mix's weight α
    latex: str  # of u_next − u, with @h for the step, @a for α and @b for 1 − α
    is_mix: bool = False  # whether it has an α
    burgers: bool = False  # whether its transport carries u|u|/2, and not u

    @property
    def diffuses(self) -> bool:
        return self.weights(1.0, 0.5).diffusion is not None

    @property
    def transports(self) -> bool:
        return self.weights(1.0, 0.5).transport is not None

    @property
    def edge_weights(self) -> list[str]:
        """The fields of Scheme that weigh its terms edge by edge."""
        terms = {"conductance": self.diffuses, "speed": self.transports}
        return [name for name, is_present in terms.items() if is_present]
