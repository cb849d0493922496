"""The backends, what each can do, and which one a model or a layer gets."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name

import torch

from engine.dynamics.backend import Backend
from engine.errors import describe


@dataclass(frozen=True, kw_only=True)
class BackendSpec:
    implementation: str  # as module:Class. It is imported on first use, since a compiler takes a while to load
    devices: tuple[str, ...] = ()
    chosen_by: tuple[str, ...] = ()  # the values of the option `backend` that take it on those devices
    can_record: bool = False  # whether an epoch on it may be recorded as a CUDA graph
    keeps_edge_tensors: bool = True  # whether its backward pass needs tensors of the shape [edges, channels]
    fault: Callable[[], str | None] = lambda: None  # why it cannot serve in this process


@cache
def kernel_fault() -> str | None:
    """Why the CPU kernels cannot serve in this process. They are tried once, and a fault is told once."""
    try:
        from engine.backends.numba.self_check import check_kernels

        check_kernels()
    except Exception as error:  # from the import, the compiler, PyTorch's library or the comparison
        logging.getLogger("orrery").warning(
            "Warning: the fused kernels do not work here, so Orrery uses plain PyTorch, which is slower. %s",
            describe(error),
        )
        return describe(error)
    return None


REFERENCE = BackendSpec(implementation="engine.dynamics.backend:Backend")
BACKENDS = (
    BackendSpec(
        implementation="engine.backends.numba.backend:FusedBackend",
        devices=("cpu",),
        chosen_by=("auto", "fused"),
        keeps_edge_tensors=False,
        fault=kernel_fault,
    ),
    BackendSpec(
        implementation="engine.backends.compiled:CompiledBackend",
        devices=("cuda",),
        chosen_by=("auto", "fused"),
        can_record=True,
    ),
)


def backend_spec(choice: str, device: torch.device, dtype: torch.dtype = torch.float32) -> BackendSpec:
    """The first that fits. Only the reference takes every device and type."""
    fitting = (spec for spec in BACKENDS if choice in spec.chosen_by and device.type in spec.devices)
    return next((spec for spec in fitting if dtype == torch.float32 and not spec.fault()), REFERENCE)


def make_backend(choice: str, device: torch.device, dtype: torch.dtype = torch.float32) -> Backend:
    backend: Backend = resolve_name(backend_spec(choice, device, dtype).implementation)()
    return backend
