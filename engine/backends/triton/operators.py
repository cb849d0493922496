"""All the operators of `Backend` but the upwind step, on the Triton kernels."""

from engine.dynamics.backend import Backend


class TritonOperators(Backend):
    pass
