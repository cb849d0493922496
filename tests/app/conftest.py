"""A server, its store and a browser, which the tests of one file share."""

import os

import pytest

import engine
from engine.api.runs import active_runs, delete_runs
from engine.api.training.queue import stop
from tests.browser import new_page, opened, served
from tests.conftest import ROOT
from tests.processes import wait_for


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def address(shared_home):
    own = {name: value for name, value in os.environ.items() if not name.startswith("ORRERY_")}
    with served(env=own | {"ORRERY_HOME": str(shared_home), "PYTHONPATH": str(ROOT)}) as address:
        yield address


@pytest.fixture(scope="module")
def browser(address):
    with opened(address) as page:
        yield page.context.browser


@pytest.fixture
def tab(address, browser, shared_home, home, monkeypatch):
    """Opens a path in a new tab. Afterwards no tab may have had an error, and the store is emptied of runs."""
    monkeypatch.setenv("ORRERY_HOME", str(shared_home))
    pages, problems = [], []

    def open_tab(path, width=1280):
        pages.append(page := new_page(browser, address, problems, viewport={"width": width, "height": 800}))
        page.goto(address + path)
        return page

    yield open_tab
    for page in pages:
        problems += page.get_by_test_id("stException").all_inner_texts()
        page.close()
    for run in active_runs():
        stop(run.run_id)
    wait_for(lambda: not active_runs())
    delete_runs([run.run_id for run in engine.list_runs()])
    assert not problems
