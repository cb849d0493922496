"""The operators of `Backend`, on the Triton kernels."""

from engine.backends.triton.operators import TritonOperators
from engine.backends.triton.upwind.step import TritonUpwind
from engine.dynamics.backend import Step
from engine.dynamics.schemes import Scheme, Upwind


class TritonBackend(TritonOperators):
    def stepper(self, scheme: Scheme) -> Step:
        if type(scheme) is not Upwind:  # a subclass has a flux that the kernels don't know
            return super().stepper(scheme)
        return TritonUpwind(scheme, self.collapsing_force)
