"""What a GPU must pass. They need no pytest, so that `python -m benchmarks.gpu` can run them on a bare machine."""

from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

import torch
from torch.testing import assert_close

import engine
from engine.api.runs import get_history
from engine.backends.registry import backend_spec
from engine.data.graphs import make_graph
from engine.data.imported import ImportedGraph
from engine.data.loading import with_split
from engine.data.splits import random_split
from engine.data.stored.graph_file import StoredGraph, write_graph
from engine.tasks.nodes.config import NodeConfig
from engine.tasks.nodes.trainer import node_trainer
from engine.tasks.nodes.training import fit
from engine.training.devices import choose_device
from engine.training.loop import training_on
from tests import together_checks, view_checks
from tests.graphs import CLASSES, PRINTED, VARIANTS, network_on, random_data, variant_name
from tests.stand_in import CARD, standing_in
from tests.training import recording_checks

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
    with training_on(trainer.device):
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
    with training_on(trainer.device):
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


def stored(data, name="generated"):
    """Its name as an imported graph. The importer itself needs pandas."""
    edges = data.edge_index[:, data.edge_index[0] < data.edge_index[1]].T.numpy()
    graph = StoredGraph(None, list(data.class_names), data.x.numpy(), edges, None, data.y.numpy(), None)
    sizes = {"nodes": len(data.x), "edges": len(edges), "features": data.num_features, "labelled": len(data.x)}
    rest = {"classes": len(data.class_names), "splits": 0, "bag_of_words": False, "notes": [], "warnings": []}
    write_graph(ImportedGraph(name=name, checksum=graph.checksum(), counts={}, **sizes, **rest), graph)
    return name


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
    name = stored(random_data())
    whole, half = (engine.train(name, epochs=epochs, **options) for epochs in (12, 6))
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


def check_gradients(settings, nodes, device):
    """A whole model's outputs and gradients on the kernels, against the reference in float64. Node 0 is a hub."""
    labels, ends = torch.arange(nodes) % CLASSES, torch.randint(nodes, (4 * nodes, 2))
    ends[: nodes // 2, 0] = 0
    data = with_split(make_graph(torch.rand(nodes, 5), ends, labels), random_split(labels.numpy(), 0))
    found = []
    for backend, dtype in (("triton", torch.float32), ("reference", torch.float64)):
        network = network_on(data, device, **settings, backend=backend).to(dtype).eval()
        network.graph.x = network.graph.x.to(dtype)
        outputs = network()
        gradients = torch.autograd.grad(outputs.square().sum(), list(network.parameters()), materialize_grads=True)
        found.append([outputs.detach(), torch.cat([each.flatten() for each in gradients])])
    for name, ours, plain in zip(("outputs", "gradients"), *found, strict=True):
        assert (error := float((ours - plain).norm() / plain.norm())) < 1e-3, f"the {name} differ by {error:.1e}"


def check_it_is_recorded(settings, device):
    config = NodeConfig.resolve({"layers": 2, "hidden": 16, "epochs": 8, "device": device} | settings)
    assert (status := fit(config, random_data()).recording) == "recorded", status


def check_a_mesh_trains(model, device):
    from engine.meshes.correspondence.config import MeshConfig
    from engine.meshes.correspondence.scores import match_test_meshes
    from engine.meshes.correspondence.training import fit_matcher
    from engine.meshes.files.sets import MeshSet
    from tests.meshes import blobs

    meshes = MeshSet([mesh.standardised() for mesh in blobs(4, 200)], [])
    config = MeshConfig.where_applicable({"model": model, "layers": 2, "hidden": 16, "epochs": 3, "device": device})
    first, second = fit_matcher(config, meshes), fit_matcher(config, meshes)
    assert first.status == "finished" and curves(first.history) == curves(second.history), "it does not repeat"
    assert 0 < match_test_meshes(first.network, meshes).scores()["geodesic_error"] < 2


def checks(device):
    """By name, with the most telling first. On the CPU they rehearse, with fewer models in Triton's interpreter."""
    is_card, every, some = device != "cpu", VARIANTS + PRINTED, [{"model": "mix-ad"}, *ONE_OF_EACH_OPERATOR]
    fast = "auto" if is_card else "triton"
    found = {
        "Triton serves": partial(check_triton_serves, device),
        "New masks in each epoch": partial(check_each_epoch_draws_new_masks, device),
        "Running ahead changes nothing": partial(together_checks.check_running_ahead_changes_nothing, device),
        "Metrics on the device": partial(together_checks.check_static_metrics, device),
    }
    for form in some:
        name, large = variant_name(form), 12_000 if is_card else 40
        found[f"{name}: gradients on a large graph"] = partial(check_gradients, form | {"hidden": 64}, large, device)
        found[f"{name}: resumes"] = partial(check_resuming_changes_nothing, form, fast, device)
        together = partial(together_checks.check_seeds_together_equal_seeds_alone, device, **form)
        found[f"{name}: seeds together equal seeds alone"] = together
        if is_card:
            found[f"{name}: is recorded"] = partial(check_it_is_recorded, form, device)
    if find_spec("triton"):
        from tests.triton import operator_checks, upwind_checks

        kernels = upwind_checks.CHECKS | operator_checks.CHECKS
        kernels |= {"operators on a large graph": operator_checks.large_graph} if is_card else {}
        found |= {f"Kernel: {name}": partial(check, device) for name, check in kernels.items()}
    recordings = recording_checks.CUDA_CHECKS if is_card else recording_checks.CHECKS
    found |= {f"Recording: {name}": partial(check, device) for name, check in recordings.items()}
    found |= {f"View: {name}": partial(check, partial(lent_card, device)) for name, check in view_checks.CHECKS.items()}
    found |= {f"Meshes: {model}": partial(check_a_mesh_trains, model, device) for model in ("mix-ad", "gcn")}
    by_backend = {"reference": some, fast: some + every} if is_card else {fast: some, "reference": every}
    for backend, forms in by_backend.items():
        for form in forms:
            name = f"{variant_name(form)}, {backend}"
            found[f"{name}: trains"] = partial(check_it_trains_like_the_reference, form, backend, device)
            found[f"{name}: repeats"] = partial(check_a_seed_repeats, form, backend, device)
            if is_card:
                found[f"{name}: never waits"] = partial(check_an_epoch_never_waits, form, backend)
    return found


def run_check(name, device):
    torch.manual_seed(0)
    checks(device)[name]()
