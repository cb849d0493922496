"""The exponential of lanes, and the sigmoids that follow from it. Each is within a few roundings of the truth."""

from typing import Any

from engine.backends.numba.kernels.lanes import ROUNDER, power_of_two, where_positive
from engine.backends.numba.kernels.launch import helper

_LARGEST = 80.0  # beyond it, an exponential or its inverse would leave float32
_LOG2_E = 1.4426950408889634
_LN2_HEAD, _LN2_TAIL = 0.693359375, -2.1219444005469057e-4  # the head's products with small integers are exact


@helper
def exponential(x: Any) -> Any:
    """2ⁿeʳ, with n whole and r so small that seven terms of its series are enough."""
    x = where_positive(x - _LARGEST, _LARGEST, where_positive(-_LARGEST - x, -_LARGEST, x))
    rounded = x * _LOG2_E + ROUNDER
    n = rounded - ROUNDER
    r = x - n * _LN2_HEAD - n * _LN2_TAIL
    return power_of_two(rounded) * (
        1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    )


@helper
def sigmoid(x: Any) -> Any:
    return 1 / (1 + exponential(-x))


@helper
def tanh(x: Any) -> Any:
    return 2 * sigmoid(2 * x) - 1
