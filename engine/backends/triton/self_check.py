"""Try every kind of kernel on a device, before anything relies on it."""

import torch
import triton

from engine.backends.comparing import OPERATORS, compare
from engine.backends.triton.backend import TritonBackend
from engine.backends.triton.upwind.tiles import LARGE_FROM
from engine.errors import OrreryError

OLDEST = (8, 0)


def check_kernels(device: torch.device) -> None:
    is_interpreted = triton.knobs.runtime.interpret
    if device.type != "cuda" and not is_interpreted:
        raise OrreryError("It needs an NVIDIA GPU, or TRITON_INTERPRET=1 in the environment.")
    # An older card has less shared memory. It might pass this check, and then refuse some model's kernel.
    if device.type == "cuda" and torch.cuda.get_device_capability(device) < OLDEST:
        raise OrreryError(f"They need a compute capability of {OLDEST[0]}.{OLDEST[1]} or more.")
    compare(TritonBackend, device, OPERATORS)
    if not is_interpreted:  # where this would take minutes
        compare(TritonBackend, device, ["stepper"], LARGE_FROM)
