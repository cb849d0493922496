"""Ten visitors at once, while a run trains."""

import engine
from engine.api.training.queue import submit
from engine.tasks.nodes.config import NodeConfig
from tests.browser import served
from tests.crowd import browse_at_once, own_runs
from tests.processes import wait_for


def test_each_visitor_sees_their_own_run_and_no_error():
    runs = own_runs(10, "karate", epochs=3, layers=2)
    with served() as address:
        training = submit(NodeConfig.resolve({"dataset": "karate", "epochs": 100_000, "patience": 0}))
        wait_for(lambda: engine.get_run(training).epochs)
        assert len(browse_at_once(address, runs)) == 10
        assert engine.get_run(training).status == "running"
