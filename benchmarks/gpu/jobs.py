"""Run jobs in parallel processes. One that fails, hangs or kills its process does not stop the others.

A timing warms up beside the other jobs, and then waits for the lock: while it holds that, no other job runs.
"""

import multiprocessing
import os
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pkgutil import resolve_name
from tempfile import mkdtemp
from time import monotonic
from typing import Any, Literal, NamedTuple

import psutil

from engine.errors import describe

Lock = Callable[[], None]
"""Returns once the job has the machine to itself, which lasts until the job ends."""

OPTIONAL = ("scipy", "numba", "pandas", "sklearn")
_WAITING = "waiting"


class Job(NamedTuple):
    name: str
    function: str  # as module:name
    arguments: tuple[object, ...] = ()
    is_timing: bool = False  # then its first argument is a Lock


class Result(NamedTuple):
    job: Job
    outcome: Literal["Passed", "Failed", "Skipped"]
    value: Any  # what it returned, or why it did not


def run_jobs(jobs: Sequence[Job], processes: int, seconds: float, seconds_each: float, home: str) -> Iterator[Result]:
    """One result for each job, as they end. Each job has a new ORRERY_HOME in the folder `home`."""
    queue, workers, end = sorted(jobs, key=lambda job: not job.is_timing), list[_Worker](), monotonic() + seconds
    try:
        while (queue or any(worker.job for worker in workers)) and monotonic() < end:
            _assign(queue, workers, processes, home)
            wait([worker.pipe for worker in workers if worker.job], timeout=0.2)
            yield from filter(None, [worker.poll(seconds_each) for worker in workers])
            workers = [worker for worker in workers if not worker.pipe.closed]
        for job in [*filter(None, (worker.job for worker in workers)), *queue]:
            yield Result(job, "Failed", "Time was up. A larger --seconds lets it finish.")
    finally:
        for worker in workers:
            worker.kill()


def _assign(queue: list[Job], workers: list["_Worker"], processes: int, home: str) -> None:
    """Checks fill the time in which timings warm up. Once all of those wait, no check starts until they are done."""
    if any(worker.state == "alone" for worker in workers):
        return
    while queue and sum(worker.job is not None for worker in workers) < processes:
        timings = {worker.state for worker in workers if worker.job and worker.job.is_timing}
        if timings == {_WAITING} and not queue[0].is_timing:
            break
        if all(worker.job for worker in workers):
            workers.append(_Worker(home))
        next(worker for worker in workers if not worker.job).start(queue.pop(0))
    if (busy := [worker for worker in workers if worker.job]) and all(worker.state == _WAITING for worker in busy):
        busy[0].grant()


class _Worker:
    def __init__(self, home: str) -> None:
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, home))
        self._process.start()
        theirs.close()
        self.job: Job | None = None
        self.state, self._since = "idle", 0.0

    def start(self, job: Job) -> None:
        self.job = job
        self._send(job, "running")

    def grant(self) -> None:
        self._send(None, "alone")

    def poll(self, seconds: float) -> Result | None:
        if (job := self.job) is None:
            return None
        outcome: Any = "Failed"
        try:
            if self.pipe.poll():
                outcome, value, is_sound = self.pipe.recv()
            elif self.state != _WAITING and monotonic() - self._since > seconds:
                value, is_sound = f"It had not ended after {seconds:g} s.", False
            else:
                return None
        except (EOFError, OSError):
            value, is_sound = "Its process died.", False
        if outcome == _WAITING:
            self.state = _WAITING
            return None
        self.job, self.state = None, "idle"
        if not is_sound:
            self.kill()
        return Result(job, outcome, value)

    def kill(self) -> None:
        """With the compilers, servers and browsers that it started."""
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        self._process.kill()
        self._process.join(5)
        self.pipe.close()

    def _send(self, message: Job | None, state: str) -> None:
        self.state, self._since = state, monotonic()
        with suppress(OSError):  # that it died shows in `poll`
            self.pipe.send(message)


def _serve(pipe: Connection, home: str) -> None:
    def lock() -> None:
        pipe.send((_WAITING, None, True))
        pipe.recv()

    warnings.simplefilter("ignore")
    with suppress(EOFError, KeyboardInterrupt):
        while job := pipe.recv():
            os.environ["ORRERY_HOME"] = mkdtemp(dir=home)
            pipe.send(_run(job, lock))


def _run(job: Job, lock: Lock) -> tuple[str, object, bool]:
    """The last is whether the process can go on. A failure may leave CUDA in the midst of a recording, or broken."""
    try:
        return "Passed", resolve_name(job.function)(*[lock] * job.is_timing, *job.arguments), True
    except Exception as error:
        missing = error if isinstance(error, ModuleNotFoundError) else error.__cause__
        if isinstance(missing, ModuleNotFoundError) and (name := str(missing.name).partition(".")[0]) in OPTIONAL:
            return "Skipped", f"It needs {name}.", True
        place = traceback.extract_tb(error.__traceback__)[-1]
        return "Failed", f"{' '.join(describe(error).split())[:400]} ({place.filename}:{place.lineno})", False
