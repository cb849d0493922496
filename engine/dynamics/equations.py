"""The seven PDEs, as the weights that they give to three terms:

u_next = u + inertia (u − u_previous) − diffusion D − transport T
"""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor


class Weights(NamedTuple):
    """None marks a term that the equation lacks."""

    inertia: Tensor | float | None = None
    diffusion: Tensor | float | None = None
    transport: Tensor | float | None = None


EQUATIONS: dict[str, Callable[[float, Tensor | float], Weights]] = {
    "advection": lambda h, alpha: Weights(transport=h),
    "burgers": lambda h, alpha: Weights(transport=h),
    "diffusion": lambda h, alpha: Weights(diffusion=h),
    "wave": lambda h, alpha: Weights(inertia=1.0, diffusion=h**2),
    "mix-ad": lambda h, alpha: Weights(diffusion=(1 - alpha) * h**2, transport=alpha * h),
    "mix-aw": lambda h, alpha: Weights(inertia=1 - alpha, diffusion=(1 - alpha) * h**2, transport=alpha * h),
    "mix-dw": lambda h, alpha: Weights(inertia=1 - alpha, diffusion=h**2),
}
