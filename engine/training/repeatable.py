"""Have a seed repeat to the last bit on a GPU, where PyTorch otherwise adds with atomics, in any order."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.utils import deterministic

UNREPEATABLE = r".*(deterministic implementation|non-deterministic algorithm)"  # as PyTorch warns of an operator


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """On CUDA, scattered sums then sort their indices. That never waits for the device, so it can be recorded.

    An operator that has no such form runs as it is, unless the caller has asked PyTorch to raise.
    """
    if device.type != "cuda":
        yield
        return
    with _determinism(max(torch.get_deterministic_debug_mode(), 1)), caught(UNREPEATABLE):
        yield


@contextmanager
def _determinism(level: int) -> Iterator[None]:
    flags: Any = deterministic
    before = torch.get_deterministic_debug_mode(), flags.fill_uninitialized_memory
    torch.set_deterministic_debug_mode(level)
    flags.fill_uninitialized_memory = False  # which would cost a kernel for every empty tensor
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before[0])
        flags.fill_uninitialized_memory = before[1]


@contextmanager
def caught(pattern: str) -> Iterator[set[str]]:
    """The texts of the warnings that match, which are not shown. All others are."""
    texts: set[str] = set()
    with warnings.catch_warnings():
        warnings.filterwarnings("always", pattern)
        show = warnings.showwarning

        def note(message: Warning | str, *place: Any, **more: Any) -> None:
            if re.match(pattern, str(message)):
                texts.add(str(message))
            else:
                show(message, *place, **more)

        warnings.showwarning = note
        yield texts


def unrepeatable_warnings(texts: set[str]) -> list[str]:
    """For the run, from PyTorch's."""
    names = sorted({re.split(" does not have| defaults to", text)[0] for text in texts})
    return [f"This seed may not repeat exactly: PyTorch has no deterministic {name} on a GPU." for name in names]


def distinct_rows(x: Tensor, index: Tensor) -> Tensor:
    """`x[index]`, where no row is named twice. The gradient then repeats without the cost of a sort."""
    return _DistinctRows.apply(x, index) if x.is_cuda else x.index_select(0, index)


class _DistinctRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, index: Tensor) -> Tensor:
        context.index, context.shape = index, x.shape
        return x.index_select(0, index)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        with _determinism(0):
            return gradient.new_zeros(context.shape).index_add_(0, context.index, gradient), None
