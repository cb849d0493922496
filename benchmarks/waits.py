"""How long a user waits, measured in Chromium on the same cores as the server and the worker."""

import os
from collections.abc import Iterator
from statistics import median
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from time import perf_counter

from playwright.sync_api import Page

from benchmarks.tables import header, row
from tests.browser import opened, served

SETTLE_MILLISECONDS = 15_000  # for the worker to finish warming up


def table(turns: int) -> Iterator[str]:
    yield header("From", "To", "Seconds")
    with TemporaryDirectory() as home:
        new_user = os.environ | {"ORRERY_HOME": home, "NUMBA_CACHE_DIR": f"{home}/kernels"}
        with served(env=new_user, stdout=DEVNULL) as address, opened(address) as page:
            _, cold = _train(page, address)
            yield row("Train, pressed at once on a new server with no kernel compiled", "the result", f"{cold:.1f}")
            page.wait_for_timeout(SETTLE_MILLISECONDS)
            first_points, results = zip(*(_train(page, address) for _ in range(turns)), strict=True)
            yield row("Train, warm", "the first point of the curve", _summary(first_points))
            yield row("Train, warm", "the result", _summary(results))


def _train(page: Page, address: str) -> tuple[float, float]:
    page.goto(f"{address}/train")
    button = page.get_by_role("button", name="Train", exact=True)
    button.wait_for()
    page.wait_for_load_state("networkidle")
    start = perf_counter()
    button.click()
    wait_until(page, "[...document.images].some(image => /^Loss up to epoch [1-9]/.test(image.alt))")
    first_point = perf_counter() - start
    wait_until(page, "document.querySelector('[data-testid=stMetric]')?.textContent.startsWith('Test accuracy')")
    return first_point, perf_counter() - start


def wait_until(page: Page, condition: str) -> None:
    """A locator would look only twice a second, and the default, at each frame, keeps the browser drawing."""
    page.wait_for_function(f"() => {condition}", polling=50)


def _summary(seconds: tuple[float, ...]) -> str:
    return f"{median(seconds):.1f} ({min(seconds):.1f} to {max(seconds):.1f})"
