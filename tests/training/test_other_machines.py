"""On a machine where the kernels or the GPU do not work, a run still finishes, and says so once."""

import json
import os
import subprocess
import sys
from threading import Event
from unittest.mock import Mock

import numba
import pytest
import torch

import engine
from engine.api.runs import get_history
from engine.api.training import machine
from engine.api.training.queue import planned_device
from engine.backends import registry
from engine.backends.numba import products, upwind
from engine.backends.numba.kernels import launch, pointwise
from engine.backends.numba.kernels.upwind_gradients import step_gradients
from engine.experiments.pool import LocalPool
from engine.runs import supervisor, worker
from engine.training import devices
from tests.processes import orrery, wait_for


@pytest.fixture(autouse=True)
def as_if_just_started(monkeypatch):
    found_once = (registry.kernel_fault, devices._warn_of, launch._warn_of_cache)
    monkeypatch.setattr(devices, "_trials", {})
    for function in found_once:
        function.cache_clear()
    yield
    for function in found_once:
        function.cache_clear()


def curve(**settings):
    run = engine.train("karate", "mix-ad", layers=2, epochs=3, **settings)
    assert run.status == "finished"
    return run.test_accuracy, [epoch.val_loss for epoch in get_history(run.run_id)]


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "orrery"]


def lose_the_symbol(monkeypatch):
    monkeypatch.setattr(launch, "_parallel_for", Mock(side_effect=AttributeError("undefined symbol")))


def miscompile(monkeypatch):
    monkeypatch.setattr(products.products, "propagate", lambda *arguments: arguments[-1].zero_())


def miscompile_the_weights_gradient(monkeypatch):
    def without_it(*arguments):
        step_gradients(*arguments)
        arguments[-1].kernel.zero_()

    monkeypatch.setattr(upwind, "step_gradients", without_it)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [(lose_the_symbol, "undefined symbol"), (miscompile, "differ from"), (miscompile_the_weights_gradient, "differ")],
)
def test_kernels_that_fail_give_way_to_the_reference(harm, cause, monkeypatch, caplog):
    harm(monkeypatch)
    assert curve(device="cpu") == curve(device="cpu", backend="fused") == curve(device="cpu", backend="reference")
    (told,) = warnings(caplog)
    assert cause in told and "plain PyTorch" in told


def test_the_check_passes_here_and_draws_no_random_number():
    state = torch.get_rng_state()
    with torch.inference_mode():
        assert registry.kernel_fault() is None
    assert torch.get_rng_state().equal(state)


def test_a_damaged_cache_only_costs_a_compilation(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def curve_with_a_new_kernel():
        monkeypatch.setattr(pointwise, "drop", launch.Kernel(pointwise.drop._body))
        return curve(device="cpu")

    expected = curve_with_a_new_kernel()
    files = list(tmp_path.rglob("*drop*.nb?"))
    assert files and not warnings(caplog)
    for file in files:
        file.write_bytes(file.read_bytes()[:40])
    assert curve_with_a_new_kernel() == curve_with_a_new_kernel() == expected
    (told,) = warnings(caplog)
    assert str(tmp_path) in told


@pytest.fixture
def unusable_gpu(monkeypatch):
    """PyTorch says that it has two, and a tensor cannot be put on either."""
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU is real")
    monkeypatch.setattr(devices, "torch", Mock(wraps=torch, __version__=torch.__version__))
    devices.torch.cuda = Mock(is_available=lambda: True, device_count=lambda: 2, is_initialized=lambda: False)
    devices.torch.backends = Mock(mps=Mock(is_available=lambda: True))


def test_auto_leaves_a_gpu_that_cannot_train(unusable_gpu, caplog):
    assert curve() == curve() == curve(device="cpu")
    first, second = warnings(caplog)
    assert "cuda:0" in first and "cuda:1" in second and "train on the CPU" in second


@pytest.mark.parametrize("device", ["cuda", "cuda:1", "mps"])
def test_a_named_device_that_cannot_train_is_refused(unusable_gpu, device):
    with pytest.raises(engine.OrreryError, match=f"cannot train on {device}.*Use device cpu"):
        curve(device=device)
    assert engine.list_runs() == []


def test_the_trial_of_a_device_passes_on_one_that_works():
    assert devices.device_fault("cpu") is None


@pytest.fixture
def faults(unusable_gpu, monkeypatch):
    """Of three cards, the first is full."""
    found = {"cuda:0": "CUDA error: out of memory."}
    devices.torch.cuda.device_count, devices.torch.cuda.get_device_name = lambda: 3, lambda card: f"Card {card.index}"
    monkeypatch.setattr(devices, "_try_training", Mock(side_effect=found.get))
    return found


def test_a_fault_turns_off_one_card_for_a_while(faults, monkeypatch, caplog):
    assert devices.choose_device("auto") == devices.choose_device("cuda") == torch.device("cuda:1")
    faults.clear()
    assert devices.choose_device("auto").index == 1 and devices._try_training.call_count == 2
    monkeypatch.setattr(devices, "RETRY_SECONDS", 0)
    assert devices.choose_device("auto").index == 0 and len(warnings(caplog)) == 1


def test_a_sweeps_worker_keeps_to_the_card_that_it_was_given(faults):
    devices.torch.cuda.is_initialized, devices.torch.cuda.current_device = lambda: True, lambda: 2
    assert devices.choose_device("auto").index == 2


def test_a_sweep_has_one_process_for_each_working_card_that_it_names(faults):
    assert [LocalPool(None, 9, names).size for names in (["cuda:1"], ["cuda:0", "cuda:1"], ["cuda"])] == [1, 1, 2]
    assert devices.cards_for(["auto", "cpu"]) == [1, 2] and devices.cards_for(["cpu"]) == []


def test_the_worker_names_its_card_and_ends_when_it_loses_it(faults, monkeypatch):
    assert planned_device("auto") is None
    runs = [lambda: None, lambda: faults.update({"cuda:1": "CUDA error: an illegal memory access."})]
    monkeypatch.setattr(worker, "train_next", lambda *_: runs.pop(0)() or True)
    worker.serve(Event(), warms_up=False)
    assert not runs and [planned_device(choice) for choice in ("auto", "cuda", "cpu")] == ["Card 1", "Card 1", "cpu"]


def test_the_doctor_tries_triton_on_each_card_that_works(faults, monkeypatch):
    monkeypatch.setattr(machine, "_training_fault", lambda *path: {("cuda:2", "triton"): "It differs."}.get(path))
    monkeypatch.setattr(machine, "find_spec", lambda _: True)
    monkeypatch.setattr(machine, "backend_spec", Mock())
    found = machine.check_machine()
    assert found.device == "Card 1" and found.paths["cuda:1, Triton"] is None
    failed = {path: fault for path, fault in found.paths.items() if fault}
    assert failed == {"cuda:0, reference": faults["cuda:0"], "cuda:2, Triton": "It differs."}


def test_a_worker_that_dies_is_replaced_by_one_that_skips_the_warm_up(tmp_path, monkeypatch):
    log = tmp_path / "starts"
    log.touch()
    script = f"import sys; print(sys.argv[1:], file=open({str(log)!r}, 'a')); sys.argv[1:] and sys.stdin.read()"
    monkeypatch.setattr(supervisor, "own_python", lambda _: ([sys.executable, "-c", script], dict(os.environ)))
    with supervisor.supervised_worker():
        wait_for(lambda: log.read_text().count("\n") == 2)
    assert log.read_text().splitlines() == ["[]", str([supervisor.NO_WARM_UP])]


def test_a_child_waits_for_its_parent_on_another_descriptor_than_0():
    script = "import sys; from engine.runs.supervisor import *; g = parent_gone(); print(sys.stdin.read(), g.is_set())"
    command = [sys.executable, "-u", "-c", f"{script}; g.wait()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline().strip() == "False"
    assert child.returncode == 0


def test_the_doctor_tells_of_the_machine_and_of_a_path_that_fails(monkeypatch):
    machine = json.loads(orrery("doctor", "--json").stdout)["machine"]
    assert machine["versions"]["torch"].split("+")[0] == torch.__version__.split("+")[0]
    assert machine["threads"] == torch.get_num_threads()
    assert machine["paths"]["cpu, fused"] is machine["paths"]["cpu, reference"] is None
    registry.kernel_fault.cache_clear()
    lose_the_symbol(monkeypatch)
    done = orrery("doctor")
    assert done.returncode == 1 and "Problem: cpu, fused: AttributeError" in done.stdout
    assert "with the reference backend" in done.stdout and engine.list_runs() == []
