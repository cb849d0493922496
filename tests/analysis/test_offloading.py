"""Views on a GPU give what the CPU gives, and a GPU that fails costs only time. Without one, a stand-in serves."""

import math
from contextlib import nullcontext
from functools import partial
from threading import Thread
from unittest.mock import Mock

import pytest
import torch

import engine
from engine.api.views.depth import open_forward_pass
from engine.probe import offloading
from engine.probe.measures import measure
from engine.probe.offloading import Work, offloaded
from tests import view_checks
from tests.gpu_checks import lent_card
from tests.stand_in import CARD, standing_in

LARGE = Work.of_measures(169_343, 64, 64)


@pytest.fixture(autouse=True)
def as_if_just_started(monkeypatch):
    monkeypatch.setattr(offloading, "_failed_at", -math.inf)
    offloading._warn.cache_clear()


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setattr(offloading, "borrowed_card", lambda: nullcontext(CARD))


def test_the_stand_in_refuses_what_cuda_refuses():
    with standing_in():
        x, index = torch.ones(3, device=CARD), torch.tensor([0])
        for refused in (lambda: x + torch.ones(3), x.numpy, lambda: x.index_select(0, index), lambda: index[x.long()]):
            with pytest.raises(RuntimeError):
                refused()
        assert (2 * x[index]).cpu().numpy() == [2]


@pytest.mark.parametrize("name", view_checks.CHECKS)
def test_a_view_on_a_card_is_the_cpus(name):
    view_checks.CHECKS[name](partial(lent_card, "cuda" if torch.cuda.is_available() else "cpu"))


def test_only_large_work_goes_to_a_card(card):
    small = [Work.of_measures(2708, 64, 64), Work.of_pass(19_717, 64, 16), Work.of_eigenvalues(500)]
    large = [LARGE, Work.of_pass(169_343, 64, 64), Work.of_eigenvalues(4000)]
    assert [offloaded(lambda device: device == CARD, work) for work in small + large] == [False] * 3 + [True] * 3
    assert offloaded(str, LARGE, "cpu") == "cpu"


def test_a_read_only_or_busy_server_leaves_the_card_alone(card, monkeypatch):
    taken = []

    def meanwhile(device):
        (other := Thread(target=lambda: taken.append(offloaded(str, LARGE)))).start()
        other.join()
        taken.append(str(device))

    offloaded(meanwhile, LARGE)
    monkeypatch.setenv("ORRERY_READ_ONLY", "1")
    assert [*taken, offloaded(str, LARGE)] == ["cpu", "meta", "cpu"]


@pytest.mark.parametrize(("free", "taken"), [(70, "cuda:1"), (30, "cpu")])
def test_a_card_that_is_over_half_full_is_left_alone(free, taken, monkeypatch):
    monkeypatch.setattr(offloading, "choose_device", lambda _: torch.device("cuda:1"))
    monkeypatch.setattr(offloading, "torch", Mock(cuda=Mock(device=nullcontext, mem_get_info=lambda _: (free, 80))))
    assert offloaded(str, LARGE) == taken


def test_bad_input_is_not_blamed_on_the_card(card, caplog):
    with pytest.raises(engine.OrreryError, match="no such node"):
        offloaded(Mock(side_effect=engine.OrreryError("no such node")), LARGE)
    assert offloaded(str, LARGE) == "meta" and not caplog.records


def test_the_cpu_finishes_a_pass_that_runs_out_of_memory_on_the_card(monkeypatch, caplog):
    run = engine.train("karate", "mix-ad", layers=4, epochs=1, backend="reference")
    expected, measures = engine.replay(run.run_id).states, measure(open_forward_pass(run))
    monkeypatch.setattr(offloading, "borrowed_card", lent := Mock(side_effect=partial(lent_card, "cpu")))
    monkeypatch.setattr(Work, "is_faster_on_gpu", True)
    states, layers = [], []

    def fail_once(text, _):
        layers.append(text)
        if len(layers) == 3:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB.")

    open_forward_pass(run).walk(lambda state: states.append(state.clone()), fail_once)
    torch.testing.assert_close(states, expected)
    assert measure(open_forward_pass(run)) == measures and lent.call_count == 1  # the card rests for a while
    (told,) = caplog.messages
    assert "out of memory" in told and "on the CPU" in told
