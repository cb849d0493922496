"""Try the kernels on a small graph, against the reference."""

import torch
import triton


def check_kernels(device: torch.device) -> None:
    if device.type != "cuda" and not triton.knobs.runtime.interpret:
        raise RuntimeError("It needs an NVIDIA GPU, or TRITON_INTERPRET=1 in the environment.")
