"""What a GPU must pass. They need no pytest, so that `python -m benchmarks.gpu` can run them on a bare machine."""

import torch
from torch.testing import assert_close

from engine.tasks.nodes.config import NodeConfig
from engine.tasks.nodes.trainer import node_trainer
from engine.tasks.nodes.training import fit
from tests.graphs import network_on, random_data

ONE_OF_EACH_OPERATOR = [
    {"model": "uygcn", "cns_per_class": 2},
    {"model": "uygat", "label_edges": "signed"},
    {"model": "mix-aw", "cns_per_class": 1, "edge_weights": True},
    {"model": "mix-adr"},
]


def trainer_of(network, data):
    return node_trainer(network.settings, network, network.graph, data)


def scores(network, data, epochs):
    trainer = trainer_of(network, data)
    return torch.stack([trainer.launch() for _ in range(epochs)]).cpu()


def check_it_trains_like_the_reference(settings, backend, device):
    data = random_data()
    # The two devices draw different random numbers, so nothing may be drawn in training.
    options = network_on(data, **settings).settings
    fixed = {name: 0 for name in ("dropout", "edge_dropout", "edge_addition") if name in options}
    on_cpu = network_on(data, **settings, **fixed, backend="reference")
    on_device = network_on(data, device, **settings, **fixed, backend=backend)
    on_device.load_state_dict(on_cpu.state_dict())
    if on_cpu.wiring is not None:
        on_cpu.wiring.masking = on_device.wiring.masking = False  # LEGNN has no option for it
    losses = [scores(network, data, 8)[:, ::2] for network in (on_device, on_cpu)]
    assert_close(*losses, rtol=0.02, atol=0.02)


def check_an_epoch_never_waits(settings, backend):
    data = random_data()
    trainer = trainer_of(network_on(data, "cuda", **settings, backend=backend), data)
    for _ in range(5):
        trainer.launch()
    torch.cuda.set_sync_debug_mode("error")
    try:
        result = trainer.launch()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert result.isfinite().all()


def check_each_epoch_draws_new_masks(device):
    """On a GPU, the later ones are replays of one graph."""
    config = NodeConfig.resolve({"model": "uygcn", "device": device, "backend": "fused", "lr": 1e-8, "epochs": 10})
    losses = [epoch.train_loss for epoch in fit(config, random_data()).history]
    assert len({round(loss, 5) for loss in losses[4:]}) > 3
