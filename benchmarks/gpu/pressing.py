"""From pressing Train to the result, with a warm worker: in Chromium if it can be, and else through the queue."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from subprocess import DEVNULL
from time import perf_counter, sleep
from urllib.parse import urlencode

import psutil

from engine.api.runs import active_runs, get_run
from engine.api.training.queue import serving_queue, submit_with_baseline
from engine.tasks.nodes.config import NodeConfig

Press = Callable[[NodeConfig], tuple[float, str]]
"""Gives the seconds, and the run's id."""

IDLE_PERCENT = 20


def has_browser() -> bool:
    return bool(find_spec("streamlit") and find_spec("playwright") and shutil.which("chromium"))


@contextmanager
def in_browser() -> Iterator[Press]:
    from benchmarks.waits import browsing, press_train, wait_for_result
    from tests.browser import served

    def press(config: NodeConfig) -> tuple[float, str]:
        start = press_train(page, f"{address}/train?{urlencode(config.query_params())}")
        wait_for_result(page)
        return perf_counter() - start, page.evaluate("new URLSearchParams(location.search).get('run')")

    with served(stdout=DEVNULL) as address, browsing(address) as page:
        yield press


@contextmanager
def through_queue() -> Iterator[Press]:
    def press(config: NodeConfig) -> tuple[float, str]:
        start, run_id = perf_counter(), submit_with_baseline(config)
        while get_run(run_id).active:
            sleep(0.02)
        return perf_counter() - start, run_id

    with serving_queue():
        yield press


def await_idle_worker() -> None:
    """It trains the run's MLP next, and then warms up other kernels."""
    workers = [child for child in psutil.Process().children(recursive=True) if _is_worker(child)]
    while active_runs() or any(worker.cpu_percent(0.5) > IDLE_PERCENT for worker in workers):
        sleep(0.05)


def _is_worker(process: psutil.Process) -> bool:
    try:
        return "engine.runs.worker" in process.cmdline()
    except psutil.Error:
        return False
