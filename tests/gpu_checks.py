"""What a GPU must pass. They need no pytest, so that `python -m benchmarks.gpu` can run them on a bare machine."""

from contextlib import contextmanager
from functools import partial

import torch
from torch.testing import assert_close

import engine
from engine.api.runs import get_history
from engine.backends.registry import backend_spec
from engine.tasks.nodes.config import NodeConfig
from engine.tasks.nodes.trainer import node_trainer
from engine.tasks.nodes.training import fit
from engine.training.devices import choose_device
from tests import view_checks
from tests.graphs import PRINTED, VARIANTS, network_on, random_data, variant_name
from tests.stand_in import CARD, standing_in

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


def curves(history):
    return [(epoch.train_loss, epoch.val_loss, epoch.val_score) for epoch in history]


def check_a_seed_repeats(settings, backend, device):
    """To the bit, with all that is drawn, and on a card with enough edges for sums to come in another order."""
    data, small = random_data(*(30, 5) if device == "cpu" else (400, 5, 0.1)), {"layers": 2, "hidden": 16, "epochs": 8}
    config = NodeConfig.resolve(small | settings | {"backend": backend, "device": device})
    first, second = fit(config, data), fit(config, data)
    assert curves(first.history) == curves(second.history), "two runs of one seed have different curves"
    assert_close(first.network.state_dict(), second.network.state_dict(), rtol=0, atol=0)


def check_resuming_changes_nothing(settings, backend, device):
    options = {"layers": 2, "hidden": 16, "patience": 0, "backend": backend, "device": device} | settings
    whole, half = (engine.train("karate", epochs=epochs, **options) for epochs in (12, 6))
    resumed = engine.resume(half.run_id, more=6)
    assert curves(get_history(resumed.run_id)) == curves(get_history(whole.run_id)), "the curves differ"


def check_triton_serves(device):
    """Or every other check would pass on what it falls back to."""
    card = choose_device(device)
    backend_spec("triton", card)
    assert device == "cpu" or backend_spec("auto", card).name == "triton", "auto takes another backend"


@contextmanager
def lent_card(device):
    """For the CPU, the stand-in."""
    if device != "cpu":
        yield choose_device(device)
        return
    with standing_in() as operators:
        yield CARD
    assert operators.count


def checks(device):
    """By name. On the CPU they rehearse, with Triton's interpreter for one model of each operator."""
    found = {"Triton serves": partial(check_triton_serves, device)}
    fast = "triton" if device == "cpu" else "auto"
    every, some = VARIANTS + PRINTED, [{"model": "mix-ad"}, *ONE_OF_EACH_OPERATOR]
    for form in some:
        name = variant_name(form)
        found[f"{name}: resumes"] = partial(check_resuming_changes_nothing, form, fast, device)
    by_backend = {fast: some, "reference": every} if device == "cpu" else {fast: some + every, "reference": some}
    for backend, forms in by_backend.items():
        for form in forms:
            name = f"{variant_name(form)}, {backend}"
            found[f"{name}: trains"] = partial(check_it_trains_like_the_reference, form, backend, device)
            found[f"{name}: repeats"] = partial(check_a_seed_repeats, form, backend, device)
            if device != "cpu":
                found[f"{name}: never waits"] = partial(check_an_epoch_never_waits, form, backend)
    found["New masks in each epoch"] = partial(check_each_epoch_draws_new_masks, device)
    lend = partial(lent_card, device)
    return found | {f"View: {name}": partial(check, lend) for name, check in view_checks.CHECKS.items()}


def run_check(name, device):
    torch.manual_seed(0)
    checks(device)[name]()
