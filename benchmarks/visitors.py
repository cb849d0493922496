"""Ten visitors go through nine pages without a pause, while a run trains. A time ends with a page's last element."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from threading import Event
from time import perf_counter
from unittest.mock import patch

import psutil

import engine
from benchmarks.tables import header, row
from engine.api.training.queue import submit
from engine.tasks.nodes.config import NodeConfig
from tests.browser import opened, served
from tests.crowd import browse, browse_at_once, own_runs
from tests.processes import wait_for

VISITORS, ROUNDS = 10, 20


def table() -> Iterator[str]:
    with TemporaryDirectory() as home, patch.dict(os.environ, ORRERY_HOME=home):
        runs = own_runs(VISITORS, "cora", epochs=10)
        with served(stdout=DEVNULL) as address:
            training = submit(NodeConfig.resolve({"dataset": "cora", "epochs": 100_000, "patience": 0}))
            wait_for(lambda: engine.get_run(training).epochs)
            (server,) = (child for child in psutil.Process().children() if "streamlit" in child.cmdline())
            rounds, held = [], []
            for _ in range(ROUNDS):
                rounds.append(browse_at_once(address, runs))
                held.append(server.memory_info().rss / 1e9)
            alone = [browse(address, *own) for own in runs.items()]
            in_chromium = _beside_crowd(address, runs)
            status = engine.get_run(training)
    later = [visit for visits in rounds[1:] for visit in visits]
    yield header("Page", "Ten, on a new server", "Ten, later", "One")
    for page in alone[0]:
        yield row(page, *(_summary([visit[page] for visit in visits]) for visits in (rounds[0], later, alone)))
    yield f"\nSeconds: the median and the worst. The run is {status.status}, at epoch {status.epochs}."
    yield f"GB in the server after each round: {', '.join(f'{size:.2f}' for size in held)}."
    yield f"An eleventh visitor, in Chromium: {in_chromium}."


def _beside_crowd(address: str, runs: dict[int, str]) -> str:
    """The seconds until a browser has drawn a page, on the cores that the server shares with it."""
    done, times = Event(), list[str]()

    def keep_browsing() -> None:
        while not done.is_set():
            browse_at_once(address, runs)

    with ThreadPoolExecutor(1) as pool, opened(address) as page:
        crowd = pool.submit(keep_browsing)
        try:
            for title, drawn in (("Tour", ".player .state"), ("Papers", "table.study"), ("Depth", ".player .state")):
                start = perf_counter()
                if times:
                    page.get_by_role("link", name=title).first.click()
                else:
                    page.goto(address)
                page.wait_for_selector(drawn)
                times.append(f"{title} {perf_counter() - start:.1f} s")
        finally:
            done.set()
    crowd.result()
    return ", ".join(times)


def _summary(seconds: list[float]) -> str:
    return f"{median(seconds):.1f} ({max(seconds):.1f})"
