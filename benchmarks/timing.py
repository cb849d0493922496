"""Time contenders in turns. Each has its own process, so that none inherits another's memory or hides its peak."""

import multiprocessing
import resource
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from time import perf_counter
from typing import Any

import numpy as np
import psutil
import torch

from benchmarks.cases import Case
from benchmarks.contenders import CONTENDERS
from engine.errors import OrreryError

TURN_SECONDS = 0.3
WARM_SECONDS, WARM_EPOCHS = 2.0, 5  # warming up ends with whichever comes first
TOLERANCE = 1e-3  # of the largest logit


@dataclass
class Timing:
    name: str
    seconds: list[float] = field(default_factory=list)
    peak: float = 0  # bytes: of the process, or of tensors on a GPU
    added: float = 0  # the part of the peak that came after the graph was loaded
    refusal: str | None = None

    @property
    def median(self) -> float:
        return float(np.median(self.seconds))

    @property
    def spread(self) -> float:
        """The interquartile range, as a share of the median."""
        return float(np.ptp(np.percentile(self.seconds, [25, 75]))) / self.median


def time_in_turns(entries: Sequence[tuple[str, Case]], device: str, turns: int) -> list[Timing]:
    """Entries with the same case must give the same logits, or nothing is timed."""
    timings = [Timing(name) for name, _ in entries]
    with ExitStack() as stack:
        running: list[tuple[Timing, _Runner]] = []
        for timing, (name, case) in zip(timings, entries, strict=True):
            runner = stack.enter_context(closing(_Runner(name, case, device)))
            timing.refusal = runner.refusal
            if not runner.refusal:
                _check_agreement(name, runner, [earlier for _, earlier in running if earlier.case == case])
                running.append((timing, runner))
        for _ in range(turns):
            for timing, runner in running:
                seconds, timing.peak, timing.added = runner.take_turn()
                timing.seconds += seconds
    return timings


def _check_agreement(name: str, runner: "_Runner", others: list["_Runner"]) -> None:
    for other in others:
        if runner.logits is not None and other.logits is not None:
            error = np.abs(runner.logits - other.logits).max() / np.abs(other.logits).max()
            if not error <= TOLERANCE:
                raise OrreryError(f"{name} computes something else on {runner.case}: its logits differ by {error:.1e}.")


class _Runner:
    def __init__(self, name: str, case: Case, device: str) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__])
        self.case, (self._pipe, theirs) = case, context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, name, case, device))
        self._process.start()
        theirs.close()
        self.refusal, self.logits = self._pipe.recv()

    def take_turn(self) -> Any:
        self._pipe.send(None)
        return self._pipe.recv()

    def close(self) -> None:
        self._pipe.close()
        self._process.join()


def _serve(pipe: Connection, name: str, case: Case, device_name: str) -> None:
    warnings.filterwarnings("ignore", "Sparse")
    device, data = torch.device(device_name), case.data()
    on_gpu = device.type == "cuda"
    before = 0 if on_gpu else psutil.Process().memory_info().rss

    def epochs(seconds: float, most: int = sys.maxsize) -> list[float]:
        times: list[float] = []
        while sum(times) < seconds and len(times) < most:
            start = perf_counter()
            contender.epoch()
            if on_gpu:
                torch.cuda.synchronize()
            times.append(perf_counter() - start)
        return times

    try:
        contender = CONTENDERS[name](case.config(), data, device)
        epochs(WARM_SECONDS if device.type == "cpu" else float("inf"), WARM_EPOCHS)
    except OrreryError as error:
        pipe.send((str(error), None))
        return
    except Exception as error:  # such as torch.compile's, without a C compiler. The others are still timed.
        traceback.print_exc()
        pipe.send((f"failed: {type(error).__name__}", None))
        return
    pipe.send((None, None if contender.logits is None else contender.logits.cpu().numpy()))
    while _asked_again(pipe):
        seconds = epochs(TURN_SECONDS)
        peak = torch.cuda.max_memory_allocated() if on_gpu else peak_resident_bytes()
        pipe.send((seconds, peak, peak - before))


def peak_resident_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _asked_again(pipe: Connection) -> bool:
    try:
        pipe.recv()
    except EOFError:
        return False
    return True
