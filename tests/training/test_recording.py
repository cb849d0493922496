"""An epoch is recorded only where that changes no result."""

import gc
import sys
import time
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import Mock

import pytest
import torch
from torch import nn

import engine
from engine.tasks.nodes.trainer import node_trainer
from engine.training.metrics import METRICS
from engine.training.recipe import Recipe
from engine.training.recording.cuda_graph import Recorder
from engine.training.recording.side_effects import SideEffects
from engine.training.repeatable import _DistinctRows, repeatable
from tests.graphs import CLASSES, PRINTED, VARIANTS, network_on, random_data, variant_name
from tests.training.own_models import Deep
from tests.training.recording_checks import CHECKS, CUDA_CHECKS, Quirky, check_as_eager, quirky, trained
from tests.training.replayed import Replayed

CPU, META = torch.device("cpu"), torch.device("meta")
SMALL = partial(Deep, 5, CLASSES, "gcn", 1, 4)


@pytest.fixture
def recording(monkeypatch):
    monkeypatch.setattr("engine.training.trainer.records_on", lambda _: True)
    monkeypatch.setattr("engine.training.trainer.Recorder", partial(Recorder, graph=Replayed))


@pytest.mark.parametrize("name", CHECKS)
def test_a_users_model_trains_as_it_does_eagerly(name):
    CHECKS[name]("cpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("name", CUDA_CHECKS)
def test_a_users_model_trains_as_it_does_eagerly_on_cuda(name):
    CUDA_CHECKS[name]("cuda")


def test_a_replay_runs_none_of_the_models_python(monkeypatch):
    def between(model, number):
        if number == 2:
            monkeypatch.setattr(nn.Module, "__call__", None)

    assert trained(SMALL, "cpu", between=between)[0].status == "recorded"


@pytest.mark.parametrize("kind", [float, torch.tensor])
def test_a_callback_may_change_what_the_model_reads(kind):
    def between(model, number):
        if number == 4:
            model.options["scale"] = kind(3.0)

    build = quirky(lambda model, x, _: x * model.options["scale"], options=lambda: {"scale": kind(1.0)})
    check_as_eager(build, "recorded for 2 epochs, until", "cpu", between=between)


def test_raw_memory_is_refused_unread(monkeypatch):
    def aliasing(model, x, _):
        return x + x.new_empty(0).set_(model.head.bias.untyped_storage()).detach()

    monkeypatch.setattr(torch.UntypedStorage, "__repr__", None)
    check_as_eager(quirky(aliasing), "raw memory", "cpu")


def test_a_followed_thread_is_let_go_also_after_a_find():
    with ThreadPoolExecutor(1) as backward:
        for _ in range(2):
            with SideEffects(CPU) as effects:
                backward.submit(lambda: (effects.follow(), time.time())).result()
            assert effects.found
        assert backward.submit(lambda: sys.getprofile()).result() is None


def test_the_eager_epochs_draw_no_warning_from_the_optimiser(monkeypatch, recwarn):
    optimizer = Recipe(1, 0.1).optimizer_for(nn.Linear(1, 1), capturable=True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "current_stream", lambda: Mock(is_capturing=lambda: False))
    optimizer.step()
    assert not recwarn


class Keeping(Deep):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, out_channels, depth=2, hidden=4)

    def forward(self, x, edge_index):
        self.output = super().forward(x, edge_index)
        return self.output


def test_a_users_run_stays_recorded_through_its_snapshots(recording):
    run = engine.train(random_data(), Keeping, epochs=8, device="cpu")
    assert run.provenance["cuda_graph"] == "recorded"


class Failing(Replayed):
    """In the middle of the forward pass."""

    def record(self, work):
        def fail(module, *_):
            if isinstance(module, nn.BatchNorm1d):
                raise RuntimeError("operation not permitted when stream is capturing")

        with nn.modules.module.register_module_forward_hook(fail):
            super().record(work)


class Forgetful(Replayed):
    def record(self, work):
        super().record(work)
        self.calls = [call for call in self.calls if "adam" not in str(call[0])]


class Nested(Quirky):
    def forward(self, x, edge_index):
        self.depth += 1
        x = super().forward(x, edge_index) * self.depth
        self.depth -= 1
        return x


@pytest.mark.parametrize(("graph", "reason"), [(Failing, "not permitted"), (Forgetful, "did not repeat")])
def test_a_faulty_capture_leaves_everything_as_it_was(graph, reason):
    recorder = check_as_eager(lambda: Nested(lambda model, x, _: x, depth=0), reason, "cpu", graph=graph)
    assert len(recorder.warnings) == 1
    assert reason in recorder.warnings[0]


@pytest.mark.parametrize(
    ("quirk", "reason"),
    [
        (lambda x, count: x + torch.eye(2).to(x), "copies between"),
        (lambda x, count: x[torch.arange(2)], "copies between"),
        (lambda x, count: x * (2 if torch.rand(()) < 1e-9 else 1), "random numbers on the CPU"),
        (lambda x, count: x * (2 if count.add_(1) > 100 else 1), "changes a tensor on the CPU"),
        (lambda x, count: x * torch.ones(()).add_(1), "fewer than"),
    ],
)
def test_work_on_the_host_is_refused(quirk, reason):
    """The meta device stands for the GPU."""
    model, x, count = nn.Linear(2, 2, device=META), torch.ones(2, 2, device=META), torch.zeros(())
    recorder = Recorder(lambda: quirk(model(x), count), model, META, graph=Replayed)
    recorder(), recorder()
    assert reason in recorder.status


def assert_recordable(network, data):
    """With no question, so that it is never waited for."""
    trainer = node_trainer(network.settings, network, network.graph, data)
    recorder = Recorder(trainer._epoch, network, CPU, graph=Replayed)
    recorder()
    with META:  # where a tensor now lands if it is made on the host, and from where nothing can be copied
        trainer._epoch()
    recorder(), recorder()
    assert (recorder.status, recorder._holds) == ("recorded", None)


def reference(data, **settings):
    return network_on(data, **settings, layers=2, backend="reference")


RECIPES = [
    {"model": "gcn", "class_weights": "balanced", "clip": 0.1, "consistency": 1.0},
    {"model": "uygcn", "optimizer": "sgd", "edge_dropout": 0.2},
]


@pytest.mark.parametrize("settings", VARIANTS + PRINTED + RECIPES, ids=variant_name)
def test_each_of_our_models_is_recorded(settings):
    assert_recordable(reference(data := random_data(), **settings), data)


@pytest.mark.parametrize("metric", METRICS)
def test_each_metric_and_kind_of_target_is_recorded(metric, monkeypatch):
    monkeypatch.setattr("engine.tasks.nodes.trainer.records_on", lambda _: True)  # so that the epoch scores it
    data = random_data()
    if metric in ("rmse", "mae", "average_precision"):
        values = torch.rand(data.num_nodes, CLASSES)
        data.y = values.round().long() if metric == "average_precision" else values
    network = reference(data, model="gcn")
    network.settings = {**network.settings, "metric": metric}
    assert_recordable(network, data)


def test_a_model_that_recomputes_its_layers_is_recorded():
    network = reference(data := random_data(), model="gcn", dropout=0.5)
    network.checkpoint_every = 1
    assert_recordable(network, data)


def test_a_recording_is_freed_with_its_trainer(recording):
    network = reference(data := random_data(), model="gcn")
    trainer = node_trainer(network.settings, network, network.graph, data)
    gc.disable()
    try:
        trainer.launch(), trainer.launch(), trainer.launch()
        graph = weakref.ref(trainer.recorder._graph)
        assert trainer.is_replaying
        del trainer
        assert graph() is None
    finally:
        gc.enable()


def test_a_copy_from_the_host_would_be_noticed():
    network = reference(data := random_data(), model="gcn")
    network.decode = lambda _, x: x @ torch.eye(CLASSES).to(x)
    with pytest.raises(NotImplementedError, match="meta"):
        assert_recordable(network, data)


def test_an_operator_with_no_deterministic_form_is_told_and_runs():
    """`put_` has none on any device."""
    model, flags = nn.Linear(1, 1), torch.utils.deterministic
    recorder = Recorder(lambda: torch.zeros(1).put_(torch.tensor([0]), torch.ones(1)), model, CPU, "no GPU")
    with warnings.catch_warnings(action="error"), repeatable(torch.device("cuda")):
        assert recorder() == recorder() == 1
        assert not flags.fill_uninitialized_memory
    assert recorder.warnings == ["This seed may not repeat exactly: PyTorch has no deterministic put_ on a GPU."]
    assert flags.fill_uninitialized_memory
    assert not torch.are_deterministic_algorithms_enabled()


def test_distinct_rows_have_the_gradient_of_indexing():
    x = torch.rand(5, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(_DistinctRows.apply, (x, torch.tensor([3, 0, 4])))
