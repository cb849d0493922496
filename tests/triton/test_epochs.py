"""What an epoch on the Triton backend asks of a device."""

from collections import Counter

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.graphs import network_on, random_data
from tests.triton.harness import DEVICE, recorded_launches

WAITING = {"_local_scalar_dense", "nonzero", "bincount", "repeat_interleave", "lift_fresh"}


class Operators(TorchDispatchMode):
    """Counts those of PyTorch that would start a kernel."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        name = operator.overloadpacket.__name__
        if name in WAITING or not (operator.is_view or "empty" in name or name == "_unsafe_view"):
            self.counts[name] += 1
        return operator(*arguments, **(keywords or {}))


def launches_of_passes(**settings):
    """Of a training pass and an evaluation, once the graph is prepared."""
    network = network_on(random_data(), DEVICE, **settings, backend="triton")
    for _ in range(2):
        network.zero_grad()
        with recorded_launches() as launches, Operators() as operators:
            network.train()().sum().backward()
            with torch.no_grad():
                network.eval()()
    return operators.counts + Counter(launch.kernel for launch in launches)


def test_a_layer_adds_one_launch_to_each_pass():
    shallow, deep = (launches_of_passes(model="mix-ad", layers=layers) for layers in (2, 7))
    assert deep - shallow == {"step": 10, "step_gradients": 5}


@pytest.mark.parametrize("hidden", [8, 80])
def test_no_pass_waits_for_the_device(hidden):
    assert not WAITING & set(launches_of_passes(model="mix-aw", hidden=hidden, cns_per_class=1, edge_weights=True))
