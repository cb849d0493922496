"""The backends, what each can do, and which one a model or a layer gets."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pkgutil import resolve_name
from traceback import walk_tb

import torch

from engine.backends.triton.upwind.tiles import STACK_BYTES
from engine.dynamics.backend import Backend
from engine.errors import OrreryError, describe
from engine.options import Settings


@dataclass(frozen=True, kw_only=True)
class BackendSpec:
    name: str  # as the option `backend`, it asks for this one and no other
    implementation: str  # as module:Class. It is imported on first use, since a compiler takes a while to load
    devices: tuple[str, ...] = ()
    chosen_by: tuple[str, ...] = ()  # the values of the option `backend` that take it on those devices
    keeps_edge_tensors: bool = True  # whether its backward pass needs tensors of the shape [edges, channels]
    lanes: int = 1  # it pads the channels of each head to a multiple of this
    step_states: int = 1  # the tensors of [nodes, channels] that its fused upwind step keeps
    step_workspace: int = 0  # the most bytes that a stack of such steps borrows
    fault: Callable[[torch.device], str | None] = lambda _: None  # why it cannot serve there, in this process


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


def triton_fault(device: torch.device) -> str | None:
    """Why the Triton kernels cannot serve on that device. They are tried once on each."""
    return _fault("engine.backends.triton.self_check:check_kernels", device)


def _fault(check: str, device: torch.device) -> str | None:
    if device.type == "cuda" and device.index is None and torch.cuda.is_available():
        device = torch.device("cuda", torch.cuda.current_device())
    return _tried(check, device)


@cache
def _tried(check: str, device: torch.device) -> str | None:
    try:
        resolve_name(check)(device)
    except torch.OutOfMemoryError:  # which says nothing about the kernels
        raise
    except Exception as error:  # from the import, the compiler, the driver or the comparison
        return describe(error)
    return None


def is_compiler_fault(error: Exception) -> bool:
    """Whether a GPU's kernel could not be built or started. Each model has forms of them that no check has tried."""
    places = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    is_tritons = any(place.partition(".")[0] == "triton" for place in places)
    return is_tritons or type(error).__module__.startswith(("torch._dynamo", "torch._inductor"))


@cache
def _warn_of(fault: str | None, instead: str) -> None:
    logging.getLogger("orrery").warning(
        "Warning: the Triton kernels do not work here, so Orrery uses %s, which is slower. %s", instead, fault
    )


REFERENCE = BackendSpec(name="reference", implementation="engine.dynamics.backend:Backend")
BACKENDS = (
    BackendSpec(
        name="numba",
        implementation="engine.backends.numba.backend:FusedBackend",
        devices=("cpu",),
        chosen_by=("auto", "fused"),
        keeps_edge_tensors=False,
        lanes=16,
        fault=lambda _: kernel_fault(),
    ),
    BackendSpec(
        name="triton",
        implementation="engine.backends.triton.backend:TritonBackend",
        devices=("cuda",),
        chosen_by=("auto", "fused"),
        keeps_edge_tensors=False,
        step_states=2,
        step_workspace=STACK_BYTES,
        fault=triton_fault,
    ),
    BackendSpec(
        name="compiled",
        implementation="engine.backends.compiled:CompiledBackend",
        devices=("cuda",),
        chosen_by=("auto", "fused"),
        fault=partial(_fault, "engine.backends.compiled:check_kernels"),
    ),
)


def backend_spec(choice: str, device: torch.device, dtype: torch.dtype = torch.float32) -> BackendSpec:
    """The first that fits. Only the reference takes every device and type."""
    if named := next((spec for spec in BACKENDS if spec.name == choice), None):
        if fault := named.fault(device) if dtype == torch.float32 else f"It takes float32, not {dtype}.":
            raise OrreryError(f"The backend '{choice}' cannot run on {device}. {fault}")
        return named
    fitting = [spec for spec in BACKENDS if choice in spec.chosen_by and device.type in spec.devices]
    if not fitting or dtype != torch.float32:
        return REFERENCE
    chosen = next((spec for spec in fitting if not spec.fault(device)), REFERENCE)
    if device.type == "cuda" and chosen is not fitting[0]:
        _warn_of(fitting[0].fault(device), "plain PyTorch" if chosen is REFERENCE else "torch.compile")
    return chosen


def make_backend(choice: str, device: torch.device, dtype: torch.dtype = torch.float32) -> Backend:
    backend: Backend = resolve_name(backend_spec(choice, device, dtype).implementation)()
    return backend


def portable(settings: Settings) -> Settings:
    """A run that insisted on a GPU's backend must still open on any device."""
    is_named = any(spec.name == settings.get("backend") for spec in BACKENDS)
    return {**settings, "backend": "auto"} if is_named else settings
