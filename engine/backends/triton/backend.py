"""The operators of `Backend`, on the Triton kernels."""

from engine.backends.triton.operators import TritonOperators


class TritonBackend(TritonOperators):
    pass
