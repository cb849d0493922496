"""Search a model's settings. Importing this loads no numerical library."""

from pathlib import Path
from typing import TYPE_CHECKING

from engine.api.access import require_writable
from engine.api.data.datasets import fetch_to_train
from engine.experiments.extras import require_extra
from engine.models.lookup import reference_of
from engine.options import Settings
from engine.tasks.nodes.config import NodeConfig
from engine.training.config import flags

if TYPE_CHECKING:
    from engine.experiments.tuning import OnTrial, Winner


def tune(
    fixed: Settings, trials: int, seeds: int, widest: int, on_trial: "OnTrial", output: Path | None = None
) -> "Winner":
    """`output` is a file of presets, which gets the winner with its scores and the command that found it."""
    require_writable("tune")
    config = NodeConfig.resolve(fixed)
    require_extra("optuna", "Tuning")
    fetch_to_train(config)
    from engine.experiments import tuning

    winner = tuning.tune(fixed, trials, seeds, on_trial, widest)
    if output:
        named = {"model": reference_of(fixed["model"])} if "model" in fixed else {}
        command = " ".join(
            ["orrery tune", *flags({**fixed, **named, "widest": widest, "trials": trials, "seeds": seeds})]
        )
        tuning.save_rule(output, winner.rule | winner.rounded_scores | {"command": command})
    return winner
