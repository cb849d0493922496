"""The GPU's path. What needs no GPU is checked everywhere, and the rest skips without one."""

from functools import partial

import pytest
import torch
from torch.testing import assert_close

from engine.backends.compiled import CompiledBackend
from tests import gpu_checks
from tests.gpu_checks import ONE_OF_EACH_OPERATOR, scores
from tests.graphs import PRINTED, VARIANTS, network_on, prepared, random_data, variant_name

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
every_form = pytest.mark.parametrize("settings", VARIANTS + PRINTED, ids=variant_name)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def compile_with(name, monkeypatch):
    monkeypatch.setattr("engine.nn.prepared.make_backend", lambda *_: CompiledBackend(backend=name, fullgraph=True))


@pytest.mark.parametrize("settings", ONE_OF_EACH_OPERATOR, ids=variant_name)
def test_each_operator_compiles_whole_and_trains_like_the_plain_one(settings, monkeypatch):
    data = random_data()
    build = partial(network_on, data, **settings, backend="reference")
    expected = scores(build(), data, 3)
    compile_with("aot_eager", monkeypatch)
    assert_close(scores(network := build(), data, 3), expected, rtol=1e-4, atol=1e-4)
    assert isinstance(prepared(network).backend, CompiledBackend)


def test_a_process_that_trains_many_models_compiles_them_all(monkeypatch):
    """As a sweep's worker does. With `fullgraph`, falling back to plain PyTorch raises."""
    data = random_data()
    compile_with("eager", monkeypatch)
    for model in ("wave", "mix-aw", "mix-dw"):
        network = network_on(data, model=model, backend="reference")
        assert scores(network, data, 1).isfinite().all()


@needs_cuda
@every_form
@pytest.mark.parametrize("backend", ["reference", "fused"])
def test_cuda_trains_like_the_cpu(settings, backend):
    gpu_checks.check_it_trains_like_the_reference(settings, backend, "cuda")


@needs_cuda
@every_form
@pytest.mark.parametrize("backend", ["reference", "fused"])
def test_an_epoch_never_waits_for_cuda(settings, backend):
    gpu_checks.check_an_epoch_never_waits(settings, backend)


@needs_cuda
def test_a_replayed_graph_draws_new_masks():
    gpu_checks.check_each_epoch_draws_new_masks("cuda")
