"""Potentials that bound the features of a flow. Each is solved exactly, because an explicit step can overshoot."""

import math

from torch import Tensor


def double_well(u: Tensor, strength: float, time: float) -> Tensor:
    """Follow du/dt = δu(1 − u²), which draws each value to −1 or +1."""
    decay = well_decay(strength, time)
    return u * (u * u * (1 - decay) + decay).rsqrt()


def well_decay(strength: float, time: float) -> float:
    return math.exp(-2 * min(strength * time, 20))  # capped, so that u = 0 never meets 0/0


def harmonic(u: Tensor, strength: float, time: float) -> Tensor:
    """Follow du/dt = −δu."""
    return u * math.exp(-strength * time)


POTENTIALS = {"double-well": double_well, "harmonic": harmonic}
