"""The training loop of every task: its epochs, the best of them, and when to stop."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor, nn

from engine.errors import OrreryError
from engine.options import Settings
from engine.training.records import Epoch, Status, merit
from engine.training.resuming import Resumer, Resumption
from engine.training.trainer import Model, Trainer

OnEpoch = Callable[[Epoch], bool | None]
"""Called after each epoch. Returning True stops the run."""

OnWeights = Callable[[int, Model], None]
"""Called with the network before the first epoch, as epoch 0, and after each one."""


@dataclass
class Fit(Generic[Model]):
    """The network at its best validation epoch. A run that diverged at once has no such epoch, and no scores."""

    network: Model
    status: Status = "finished"
    history: list[Epoch] = field(default_factory=list)
    best: Epoch | None = None
    scores: dict[str, float] = field(default_factory=dict)  # by their names as fields of Run
    interrupted: bool = False  # by Ctrl-C, which the caller should raise again once it has saved the result


@contextmanager
def training_on(device: torch.device) -> Iterator[None]:
    """With gradients, and with the caller's random state put back afterwards."""
    states = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []), torch.enable_grad():
            yield
    except (MemoryError, RuntimeError) as error:  # the plan of memory is an estimate, and others may take some too
        if not isinstance(error, MemoryError) and "DefaultCPUAllocator" not in str(error):
            raise
        raise OrreryError("This run ran out of memory. Lower hidden or layers.") from error
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def run_epochs(
    trainer: Trainer[Model],
    on_epoch: OnEpoch | None = None,
    on_weights: OnWeights[Model] | None = None,
    resumption: Resumption | None = None,
) -> Fit[Model]:
    """Train to the recipe's end, or until patience runs out, and put the best epoch's weights back."""
    network, recipe, metric = trainer.model, trainer.recipe, trainer.objective.metric
    result, best, best_weights = Fit(network), None, network.state_dict()
    resumer, on_weights = resumption and Resumer(resumption, trainer), on_weights or (lambda *_: None)
    try:
        on_weights(0, network)
        if resumer and (earlier := resumer.restore()):
            result.history, best_weights = earlier
            best = max(result.history, key=_rank)
        for number in range(len(result.history) + 1, recipe.epochs + 1):
            if best and 0 < recipe.patience < number - best.epoch:
                break
            start = perf_counter()
            train, val = trainer.epoch()
            if not math.isfinite(train["loss"] + val.get("loss", 0)):
                result.status = "diverged"
                break
            result.history.append(epoch := Epoch.of(number, metric, train, val, perf_counter() - start))
            if best is None or _rank(epoch) > _rank(best):
                best, best_weights = epoch, copied_weights(network)
            on_weights(number, network)
            if on_epoch and on_epoch(epoch):
                result.status = "stopped"
                break
            if resumer:
                resumer.save_if_due(result.history, best_weights)
        if resumer and result.status != "diverged":
            resumer.save(result.history, best_weights)
    except KeyboardInterrupt:
        result.status, result.interrupted = "stopped", True
    network.load_state_dict(best_weights)
    result.best = best
    return result


def _rank(epoch: Epoch) -> tuple[float, float]:
    """The best epoch is the first with the highest. With no validation, that is the latest."""
    return (epoch.epoch, 0) if math.isnan(epoch.val_loss) else merit(epoch)


def copied_weights(network: nn.Module) -> dict[str, Any]:
    """A user's module may also hold extra state, and lazy layers that it never calls."""
    weights = network.state_dict()
    return {name: x.clone() if type(x) is Tensor else deepcopy(x) for name, x in weights.items()}


def divergence_advice(config: Settings, epoch: int) -> str:
    """What to try after the loss stopped being a number."""
    cures = [f"a step below {config['step']:g}"] if "step" in config else []
    if config.get("scheme") == "printed":
        cures.append("the upwind scheme")
    if config.get("laplacian") == "signed" and not config["delta"]:
        cures.append("a potential (delta above 0)")
    cures.append(f"a learning rate below {config['lr']:g}")
    return f"The loss became NaN or infinite in epoch {epoch}. Try {', '.join(cures)} or fewer layers."
