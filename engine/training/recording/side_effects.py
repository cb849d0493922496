"""Notice what an epoch does on the host besides launching operators, all of which a replay would leave out."""

import gc
import pickle
import random
import sys
from types import FrameType
from typing import Any, Self

import numpy as np
import torch

from engine.training.recording.python_state import LIBRARIES, package_of

_OUTSIDE_WORLD = {"time", "datetime", "_datetime", "posix", "nt", "io", "_io", "socket", "_socket", "sqlite3", "random"}
_OUTPUT = {"print", "input", "breakpoint"}
_TO_THE_HOST = {"cpu", "numpy", "tolist"}
_SEEDING = {"manual_seed", "seed", "set_state", "set_offset"}
_GO_BETWEENS = sys.stdlib_module_names | {"numpy"}  # a call from these counts as their caller's


class SideEffects:
    """A block in which `found` becomes the first of them."""

    def __init__(self, device: torch.device) -> None:
        self.found: str | None = None
        self._device, self._is_open = device, False

    def __enter__(self) -> Self:
        self._generators, self._profiler, self._is_open = self._host_generators(), sys.getprofile(), True
        self._collects = gc.isenabled()
        gc.disable()  # the collector's callbacks and finalisers are none of the epoch's doing
        if self._profiler is None or callable(self._profiler):  # cProfile's could not be put back
            sys.setprofile(self._on_event)
        return self

    def __exit__(self, *_: object) -> None:
        self._is_open = False
        if self._collects:
            gc.enable()
        if self._profiler is None or callable(self._profiler):
            sys.setprofile(self._profiler)
        else:
            self.found = "a profiler is running"
        for name, state in self._host_generators().items():
            if state != self._generators[name]:
                self.found = f"it draws random numbers {name}"

    def follow(self) -> None:
        """Watch this thread too. On a GPU, the backward pass and its hooks run on one of their own."""
        if sys.getprofile() is None:
            sys.setprofile(self._on_event)

    def _host_generators(self) -> dict[str, Any]:
        states = {"from Python": random.getstate(), "from NumPy": pickle.dumps(np.random.get_state())}
        return states if self._device.type == "cpu" else states | {"on the CPU": torch.get_rng_state().tolist()}

    def _on_event(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call" and not self._is_open and called is not sys.setprofile:
            sys.setprofile(None)  # a thread that was followed outlives the block
        if event != "c_call" or self.found or not self._is_open:
            return
        owner, name = getattr(called, "__self__", None), called.__name__
        if type(owner) is torch.Generator:
            if name in _SEEDING and "torch.utils.checkpoint" not in _callers(frame):
                self.found = "it seeds a random generator"
            return
        module = called.__module__ or (owner if isinstance(owner, type) else type(owner)).__module__
        is_suspect = module in _OUTSIDE_WORLD or (name in _OUTPUT and module == "builtins")
        if is_suspect or (name in _TO_THE_HOST and isinstance(owner, torch.Tensor)):
            caller = next((each for each in map(package_of, _callers(frame)) if each not in _GO_BETWEENS), "")
            if caller not in LIBRARIES:
                self.found = f"it calls {name}() in each epoch"


def _callers(frame: FrameType | None) -> list[str]:
    """Their modules, from the innermost."""
    modules = []
    while frame:
        modules.append(frame.f_globals.get("__name__", ""))
        frame = frame.f_back
    return modules
