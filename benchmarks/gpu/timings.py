"""What the command times. Each warms up, takes the lock, and gives its seconds with a note on what was run."""

from collections.abc import Callable
from copy import copy
from statistics import median
from time import perf_counter
from typing import NamedTuple
from unittest.mock import patch

import torch
from torch_geometric.data import Data

from benchmarks import contenders
from benchmarks.cases import ARXIV_COMMUNITIES, CORA_SIZE, Case, Generated
from benchmarks.gpu import pressing
from benchmarks.gpu.jobs import Lock
from engine.api.data.datasets import download_size
from engine.api.runs import get_run
from engine.api.training.own_models import model_settings
from engine.backends.registry import backend_spec
from engine.backends.triton.upwind.tiles import TUNINGS, Tuning
from engine.errors import OrreryError
from engine.tasks.nodes.config import NodeConfig
from engine.tasks.nodes.training import fits_without_test
from engine.training.devices import choose_device
from tests.gpu_checks import stored
from tests.training.own_models import Deep, plain_epoch


class Timed(NamedTuple):
    seconds: float
    note: str = ""


class Plan(NamedTuple):
    device: str
    backend: str
    cora: Case
    arxiv: Case
    seeds: int
    own_layers: int
    epochs: int  # that warm up
    seconds: float  # that are timed, at least
    presses: int
    in_browser: bool

    @classmethod
    def on(cls, device: str, wants_browser: bool) -> "Plan":
        """The CPU only rehearses, at a tiny size, with Triton's interpreter."""
        in_browser = wants_browser and pressing.has_browser()
        if device == "cpu":
            tiny = Case(Generated(24, 40, 8, 3), "mix-ad", 1, {"hidden": 16, "epochs": 2})
            return cls(device, "triton", tiny, tiny, 2, 2, 1, 0, 1, in_browser)
        cora = CORA_SIZE if download_size(NodeConfig.resolve({"dataset": "cora"})) != 0 else "cora"
        cases = Case(cora, "mix-ad", 64), Case(ARXIV_COMMUNITIES, "mix-ad", 8)
        return cls(device, "auto", *cases, 10, 16, 12, 1.5, 3, in_browser)


def orrery(lock: Lock, plan: Plan, case: Case, seeds: int = 1) -> Timed:
    config = case.config().changed(backend=plan.backend)
    seconds, note = _trained(lock, plan, config, case.data(), seeds)
    return Timed(seconds, f"{backend_spec(plan.backend, choose_device(plan.device)).name} backend; {note}".rstrip("; "))


def tuned(lock: Lock, plan: Plan, case: Case, tuning: Tuning) -> Timed:
    with patch.dict(TUNINGS, dict.fromkeys(TUNINGS, tuning)):
        return orrery(lock, plan._replace(backend="triton"), case)


def best_pyg(lock: Lock, plan: Plan, case: Case) -> Timed:
    torch.compiler.reset()  # or a second graph's size would be compiled as a variable
    name = "compiled PyG" if plan.device == "cpu" else "recorded PyG"
    return _looped(lock, plan, contenders.CONTENDERS[name](case.config(), case.data(), torch.device(plan.device)).epoch)


def own_model(lock: Lock, plan: Plan) -> Timed:
    config = NodeConfig.resolve({"dataset": "cora", **model_settings(Deep, {"set": {"depth": plan.own_layers}})})
    return _trained(lock, plan, config, plan.cora.data(), 1)


def own_model_in_plain_loop(lock: Lock, plan: Plan) -> Timed:
    data = copy(plan.cora.data()).to(plan.device)
    epoch = plain_epoch(Deep(data.num_features, len(data.class_names), depth=plan.own_layers).to(plan.device), data)
    return _looped(lock, plan, lambda: epoch().tolist())


def pressing_train(lock: Lock, plan: Plan) -> Timed:
    """A generated graph's labels are random, so its run has all of its epochs, where Cora's may stop early."""
    config = plan.cora.config().changed(device=plan.device, backend=plan.backend)
    if plan.cora.graph != "cora":
        generated = {"dataset": stored(plan.cora.data()), "split": "random", "patience": 0}
        config = NodeConfig.where_applicable({**config, **generated})
    with pressing.in_browser() if plan.in_browser else pressing.through_queue() as press:
        times, epochs = [], []
        for seed in range(1 + plan.presses):
            seconds, run_id = press(config.changed(seed=seed))
            if (run := get_run(run_id)).status != "finished":
                raise OrreryError(f"The run {run.status}. {run.reason}")
            pressing.await_idle_worker()
            if seed:
                times.append(seconds)
                epochs.append(run.epochs)
            else:
                lock()
    way = "in Chromium" if plan.in_browser else "through the queue and its worker, with no browser"
    return Timed(median(times), f"{way}; {median(epochs):g} epochs on {run.provenance['device']}")


def _trained(lock: Lock, plan: Plan, config: NodeConfig, data: Data, seeds: int) -> Timed:
    """An epoch of all the seeds, in the loop that every run has: the wall time that further epochs add to whole runs.

    The learning rate is low, so that no run diverges however long it is.
    """
    config = config.changed(device=plan.device, patience=0, lr=1e-4)

    def run(further: int, seeds: int) -> Timed:
        runs = [(config.changed(epochs=plan.epochs + further, seed=seed), data) for seed in range(seeds)]
        start, fits = perf_counter(), list(fits_without_test(runs))
        if stopped := [fit.status for fit in fits if fit.status != "finished"]:
            raise OrreryError(f"A run {stopped[0]}.")
        return Timed(perf_counter() - start, "; ".join(sorted({fit.recording for fit in fits})))

    run(0, seeds)
    lock()
    short, further = run(0, seeds), 4 * plan.epochs
    while (added := run(further, seeds).seconds - short.seconds) <= plan.seconds:
        further *= 4
    return Timed(added / further, short.note)


def _looped(lock: Lock, plan: Plan, epoch: Callable[[], object]) -> Timed:
    """`epoch` waits for its result."""
    for _ in range(plan.epochs):
        epoch()
    lock()
    times: list[float] = []
    while sum(times) <= plan.seconds:
        start = perf_counter()
        epoch()
        times.append(perf_counter() - start)
    return Timed(median(times))
