import pytest
import torch
from torch.testing import assert_close

from engine.backends.numba.backend import FusedBackend
from engine.backends.numba.kernels import workspace
from engine.backends.numba.kernels.workspace import Workspace


@pytest.mark.parametrize("rate", [0.1, 0.6, 0.95])
def test_dropout_zeroes_its_share_independently_and_keeps_the_mean(rate):
    backend = FusedBackend()
    first, second = (backend.drop(torch.ones(4000, 64), rate) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert (first == 0).float().mean() == pytest.approx(rate, abs=0.004)
    masks = torch.stack([first, second, first.roll(1, 0), first.roll(1, 1)]).flatten(1)
    assert_close(masks.corrcoef(), torch.eye(4), rtol=0, atol=0.01)


@pytest.mark.parametrize("rectify", [False, True])
def test_the_gradient_of_dropout_uses_the_same_mask(rectify):
    x = torch.randn(33, 700).T.requires_grad_()
    out = FusedBackend().drop(x, 0.5, rectify)
    out.sum().backward()
    assert_close(x.grad * x, out)
    assert bool((out < 0).any()) is not rectify


def test_sparse_features_are_dropped_with_one_mask_forward_and_backward():
    features = torch.rand(300, 40) * (torch.rand(300, 40) < 0.1)
    weight, gradient = torch.eye(40, requires_grad=True), torch.randn(300, 40)
    kept = FusedBackend().encode(features, weight, 0.5)
    kept.backward(gradient)
    assert_close(kept, 2 * features * (kept != 0))
    assert kept.count_nonzero() / features.count_nonzero() == pytest.approx(0.5, abs=0.05)
    assert_close(weight.grad, kept.T @ gradient)


def test_the_workspace_reuses_memory_only_once_nothing_refers_to_it():
    space = Workspace()
    first = space.empty(5, 16)
    address, view = first.data_ptr(), first[1:]
    del first
    second = space.empty(5, 16)
    assert second.data_ptr() != address
    del view
    assert space.empty(5, 16).data_ptr() == address


def test_a_release_frees_only_what_is_not_in_use(monkeypatch):
    space, allocate, fresh = Workspace(), workspace._aligned, []
    held = space.empty(5, 16).fill_(1)
    space.empty(5, 16)
    space.release()
    monkeypatch.setattr(workspace, "_aligned", lambda shape: fresh.append(shape) or allocate(shape))
    other = space.empty(5, 16).zero_()
    assert len(fresh) == 1 and held.all()
    del held
    assert space.empty(5, 16).data_ptr() != other.data_ptr() and len(fresh) == 1
