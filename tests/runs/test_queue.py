"""The queue, with a real worker process."""

import json

import psutil

from engine import get_run, replay
from engine.api.training.queue import serving_queue, stop, submit
from engine.tasks.nodes.config import NodeConfig
from tests.processes import orrery_process, wait_for

QUICK = NodeConfig.resolve({"dataset": "karate", "model": "gcn", "epochs": 5})
ENDLESS = QUICK.changed(epochs=100_000, patience=0)


def training(run_id):
    wait_for(lambda: get_run(run_id).epochs > 1)
    return run_id


def ended(run_id):
    wait_for(lambda: not get_run(run_id).active)
    return get_run(run_id)


def workers():
    alive = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in alive if "engine.runs.worker" in child.cmdline()]


def test_stop_keeps_the_best_epoch_and_a_command_line_can_train_meanwhile():
    with serving_queue():
        first, skipped, last = submit(ENDLESS), submit(QUICK), submit(QUICK)
        training(first)
        flags = ("--dataset", "karate", "--model", "gcn", "--epochs", 5, "--json")
        beside = json.loads(orrery_process("train", *flags).stdout)
        assert [get_run(run_id).status for run_id in (first, last)] == ["running", "queued"]
        stop(skipped)
        stop(first)
        assert (ended(last).status, ended(first).status, ended(skipped).epochs) == ("finished", "stopped", 0)
    assert replay(last).logits.equal(replay(beside["run_id"]).logits)
    assert "server" not in get_run(first).reason
    assert get_run(first).best_epoch and replay(first).logits.shape == (34, 2)


def test_a_killed_worker_fails_its_run_and_the_queue_goes_on():
    with serving_queue():
        doomed, behind = submit(ENDLESS), submit(QUICK)
        training(doomed)
        (worker,) = workers()
        worker.kill()
        assert ended(behind).status == "finished"
        assert get_run(doomed).status == "failed" and "killed" in get_run(doomed).reason


def test_closing_the_app_keeps_the_best_epoch_and_leaves_no_worker():
    with serving_queue():
        refused, run_id, waiting = submit(QUICK.changed(layers=1024, hidden=4096)), submit(ENDLESS), submit(QUICK)
        training(run_id)
    assert get_run(refused).status == "failed" and "This run needs about" in get_run(refused).reason
    assert ended(run_id).status == "stopped" and get_run(run_id).best_epoch
    assert "server was shut down" in get_run(run_id).reason
    assert get_run(waiting).status == "queued"
    wait_for(lambda: not workers())
