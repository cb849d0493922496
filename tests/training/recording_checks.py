"""Recording must change no result. On the CPU these run with a stand-in for the CUDA graph. They need no pytest."""

import itertools
import random
import time
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch_geometric import seed_everything
from torch_geometric.utils import dropout_edge, scatter

from engine.training.recording.capture import Capture
from engine.training.recording.cuda_graph import Recorder
from engine.training.repeatable import repeatable
from tests.graphs import CLASSES, random_data
from tests.training.own_models import LAYERS, Deep, plain_epoch
from tests.training.replayed import Replayed

EPOCHS, LATE = 8, 11  # a model is called twice in an epoch, so its 11th call is long after it was watched
CALLS = 0


class Quirky(Deep):
    """`quirk` is given the model, its outputs and the edges."""

    def __init__(self, quirk, **attributes):
        super().__init__(5, CLASSES, depth=1, hidden=4)
        self.register_buffer("calls", torch.zeros((), dtype=torch.long))
        self.quirk = quirk
        vars(self).update(attributes)

    def forward(self, x, edge_index):
        self.calls += 1
        return self.quirk(self, super().forward(x, edge_index), edge_index)


def trained(build, device, refusal=None, graph=None, between=lambda model, number: None):
    """The recorder, and all that training left: the losses, the weights and the next random numbers."""
    seed_everything(0)
    data, model, device = random_data().to(device), build().to(device), torch.device(device)
    graph = graph or (Capture if device.type == "cuda" else Replayed)
    recorder, losses = Recorder(plain_epoch(model, data), model, device, refusal, graph), []
    with repeatable(device):
        for number in range(EPOCHS):
            losses.append(recorder())
            between(model, number)
    return recorder, [torch.stack(losses), *model.state_dict().values(), torch.rand(3, device=device)]


def check_as_eager(build, status, device, **how):
    recorder, found = trained(build, device, **how)
    assert status in f"<{recorder.status}>", recorder.status
    expected = trained(build, device, "it is the reference", **how)[1]
    assert all(map(torch.equal, found, expected)), (found[0], expected[0])
    return recorder


def counts(model, x, _):
    model.count += 1
    return x * 2 if model.count > LATE else x


def counts_in_a_global(model, x, _):
    global CALLS
    CALLS = (CALLS + 1) % (2 * EPOCHS)
    return x * 2 if CALLS > LATE else x


def counting_in_a_closure():
    count = 0

    def quirk(model, x, _):
        nonlocal count
        count += 1
        return x * 2 if count > LATE else x

    return Quirky(quirk)


def counting_in_its_class():
    class Counter:
        count = 0

    return Quirky(lambda model, x, edges: counts(Counter, x, edges))


def counts_in_an_array(model, x, _):
    model.count[0] += 1
    return x * 2 if model.count[0] > LATE else x


def averages(model, x, _):
    model.mean = 0.5 * x.detach() + (0 if model.mean is None else 0.5 * model.mean)
    return x + model.mean


def swaps(model, x, _):
    if model.training:
        model.pair = model.pair[::-1] if model.pair else [torch.ones_like(x), torch.zeros_like(x)]
    return x * model.pair[0]


def keeps_its_output(model, x, _):
    if not model.training and model.calls > LATE:
        return x + model.last
    if not model.training:
        model.last = x
    return x


def seeds(model, x, _):
    torch.manual_seed(3)
    return x


def prints_its_gradient(model, x, _):
    if x.requires_grad:
        x.register_hook(lambda gradient: print(end=""))
    return x


def waits_unseen(model, x, _):
    """Only while it is recorded, which makes CUDA itself spoil the capture."""
    if torch.cuda.is_current_stream_capturing():
        torch.cuda.current_stream().synchronize()
    return x


def quirky(quirk, **attributes):
    return lambda: Quirky(quirk, **{name: make() for name, make in attributes.items()})


def nothing():
    return None


CHANGES, ANSWER = "count changes", "that training changes"
QUIRKS = {
    "counter": (quirky(counts, count=int), CHANGES),
    "global counter": (quirky(counts_in_a_global), "CALLS changes"),
    "closure's counter": (counting_in_a_closure, CHANGES),
    "class's counter": (counting_in_its_class, CHANGES),
    "array's counter": (quirky(counts_in_an_array, count=lambda: np.zeros(1)), CHANGES),
    "iterator": (quirky(lambda m, x, _: x * (1 + (next(m.count) > LATE)), count=itertools.count), "iterator"),
    "rare branch": (quirky(lambda m, x, _: x * 2 if random.random() < 0.1 else x), "from Python"),
    "NumPy's draw": (quirky(lambda m, x, _: x * 2 if np.random.rand() < 0.1 else x), "from NumPy"),
    "own generator": (
        quirky(lambda m, x, _: x * (1 + (m.rng.random() < 0.1)), rng=partial(np.random.default_rng, 0)),
        "rng changes",
    ),
    "seeding": (quirky(seeds), "seeds"),
    "clock": (quirky(lambda m, x, _: x if time.time() > 0 else -x), "time()"),
    "print": (quirky(lambda m, x, _: print(end="") or x), "print()"),
    "hook's print": (quirky(prints_its_gradient), "print()"),
    "log": (quirky(lambda m, x, _: m.log.append(x.detach()) or x, log=list), "log changes"),
    "item": (quirky(lambda m, x, _: x / x.detach().abs().max().item()), ANSWER),
    "late size": (quirky(lambda m, x, _: x + scatter(x, (m.calls > LATE).long().expand(len(x))).sum(0)), ANSWER),
    "tolist": (quirky(lambda m, x, _: x * (1 + (m.calls.tolist() > LATE))), "tolist()"),
    "cpu": (quirky(lambda m, x, _: x.cpu().to(x.device)), "cpu()"),
    "new tensor": (quirky(lambda m, x, _: x * x.new_tensor([1.0, 2.0, 3.0])), "copies between"),
    "dropped edges": (quirky(lambda m, x, edges: x + x[dropout_edge(edges)[0][0]].mean(0)), ANSWER),
    "carried tensor": (quirky(averages, mean=nothing), "hands a new tensor"),
    "swapped tensors": (quirky(swaps, pair=nothing), "pair changes"),
    "sparse": (quirky(lambda m, x, _: torch.eye(len(x), device=x.device).to_sparse() @ x), "sparse"),
    "late branch": (quirky(lambda m, x, _: x * 2 if m.calls > LATE else x), "recorded for 2 epochs, until"),
    "late use of an output": (quirky(keeps_its_output), "recorded for 2 epochs, until"),
    "assertion": (quirky(lambda m, x, _: x if x.isfinite().all() else None), "<recorded>"),
    "masked write": (quirky(lambda m, x, edges: x.index_put((edges[0, :30] > 3,), x.new_zeros(()))), "<recorded>"),
    "recomputed": (
        quirky(lambda m, x, _: checkpoint(lambda h: nn.functional.dropout(h).sin(), x, use_reentrant=False)),
        "<recorded>",
    ),
}
CHECKS = {
    **{name: partial(check_as_eager, partial(Deep, 5, CLASSES, name, 2, 8), "<recorded>") for name in LAYERS},
    **{name: partial(check_as_eager, *case) for name, case in QUIRKS.items()},
}
"""Each takes the device."""

CUDA_CHECKS = CHECKS | {"spoilt capture": partial(check_as_eager, quirky(waits_unseen), "the capture failed")}
