"""Hold the Triton kernels to the reference, and compile what they launch for cards that need not be here.

With no GPU the kernels run in Triton's interpreter, on the CPU.
"""

import os
import pickle
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import patch

import torch
import triton
from triton.runtime.interpreter import InterpretedFunction

from engine.backends.registry import triton_fault
from engine.backends.triton.backend import TritonBackend
from engine.dynamics.backend import Backend
from tests.triton.compiling import SHARED_BYTES, Launch, Pointer

DEVICE = torch.device("cpu" if triton.knobs.runtime.interpret else "cuda")


def outcome(compute, backend, inputs, dtype=torch.float32):
    """The output of compute(backend, *inputs), and the inputs' gradients along a fixed direction."""
    leaves = [x.to(DEVICE, dtype).detach().requires_grad_() for x in inputs]
    out = compute(backend, *leaves)
    direction = torch.randn(out.shape, generator=torch.Generator().manual_seed(0)).to(out)
    return [out.detach(), *torch.autograd.grad(out, leaves, direction, materialize_grads=True)]


def assert_matches_reference(compute, *inputs, tolerance=2e-5):
    """The reference gets float64, so `compute` builds its graph in the type and on the device of its inputs."""
    ours, plain = outcome(compute, TritonBackend(), inputs), outcome(compute, Backend(), inputs, torch.float64)
    for number, (found, wanted) in enumerate(zip(ours, plain, strict=True)):
        name = f"the gradient of input {number - 1}" if number else "the output"
        allowed = tolerance * (float(wanted.abs().max()) if wanted.numel() else 0) + 1e-7
        torch.testing.assert_close(
            found.double(), wanted, rtol=0, atol=allowed, msg=lambda text, n=name: f"{n}: {text}"
        )


@contextmanager
def recorded_launches(run=False):
    """Yields a list of the launches made inside. Unless `run`, they are skipped, so that any size is quick."""
    assert triton_fault(DEVICE) is None  # now, since the check must neither be skipped nor recorded
    kind = InterpretedFunction if triton.knobs.runtime.interpret else triton.JITFunction
    launches, launch = [], kind.run

    def record(kernel, *arguments, grid, warmup, **keywords):
        named = tuple((name, _described(value)) for name, value in keywords.items())
        launches.append(Launch(kernel.fn.__module__, kernel.fn.__name__, _described(arguments), named))
        return launch(kernel, *arguments, grid=grid, warmup=warmup, **keywords) if run else None

    with patch.object(kind, "run", record):
        yield launches


def assert_compiles(launches, capabilities=(80, 90)):
    """Compile each different launch in one new process. Returns the `Usage` of each, for each capability."""
    assert launches
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    done = subprocess.run(
        [sys.executable, "-c", "from tests.triton.compiling import main; main()"],
        input=pickle.dumps((list(dict.fromkeys(launches)), capabilities)),
        capture_output=True,
        env=environment,
    )
    assert done.returncode == 0, done.stderr.decode()[-4000:]
    usages = pickle.loads(done.stdout)
    assert not [usage for usage in usages if usage.shared > SHARED_BYTES[usage.capability]]
    return usages


def _described(value):
    if isinstance(value, tuple):
        parts = map(_described, value)
        return value._make(parts) if hasattr(value, "_make") else tuple(parts)
    return Pointer(value.dtype, value.data_ptr() % 16) if isinstance(value, torch.Tensor) else value
