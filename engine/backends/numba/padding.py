"""Kernels take whole SIMD vectors, so other channel counts are filled up with zeros."""

from torch import Tensor
from torch.nn.functional import pad

from engine.backends.numba.kernels.lanes import WIDTH


def padded(x: Tensor) -> Tensor:
    missing = -x.shape[-1] % WIDTH
    return (pad(x, (0, missing)) if missing else x).contiguous()


def trimmed(x: Tensor, channels: int) -> Tensor:
    return x if x.shape[-1] == channels else x[..., :channels]
