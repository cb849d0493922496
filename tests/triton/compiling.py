"""Compile recorded launches as a real launch would, with a driver that only names the card."""

import pickle
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import dataclass
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import NamedTuple

import torch
import triton
from triton.backends.compiler import GPUTarget

# For one program. sm_80 has 163 KB, but sm_86 and sm_89 take the same instructions and have 99.
SHARED_BYTES = {80: 99 * 1024, 86: 99 * 1024, 89: 99 * 1024, 90: 227 * 1024, 100: 227 * 1024, 120: 99 * 1024}


@dataclass(frozen=True)
class Pointer:
    """What Triton asks of a tensor."""

    dtype: torch.dtype
    misalignment: int

    def data_ptr(self):
        return self.misalignment


class Launch(NamedTuple):
    module: str
    kernel: str
    arguments: tuple
    keywords: tuple


class Usage(NamedTuple):
    kernel: str
    capability: int
    registers: int  # of a thread
    spilled: int  # bytes of a thread
    shared: int  # bytes of a program


def compile_launches(launches, capability):
    card = SimpleNamespace(
        get_current_device=lambda: capability,  # Triton keeps a target for each device
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    triton.runtime.driver.set_active(card)
    built = {}
    for module, name, arguments, keywords in launches:
        kernel = resolve_name(f"{module}:{name}").run(*arguments, grid=(1,), warmup=True, **dict(keywords))
        built[kernel.hash] = kernel
    return [_usage(kernel, capability) for kernel in built.values()]


def _usage(kernel, capability):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        told = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)
    used = dict(word.split(":") for word in told.split() if word.startswith(("REG:", "STACK:")))
    return Usage(kernel.name, capability, int(used["REG"]), int(used["STACK"]), kernel.metadata.shared)


def main():
    launches, capabilities = pickle.load(sys.stdin.buffer)
    with redirect_stdout(sys.stderr):
        usages = [usage for capability in capabilities for usage in compile_launches(launches, capability)]
    pickle.dump(usages, sys.stdout.buffer)
