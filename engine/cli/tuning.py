"""orrery tune"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from engine.api.training import tuning
from engine.cli.flags import JsonFlag, SetFlag, with_flags, with_own_models
from engine.cli.output import output_to_errors, say
from engine.errors import OrreryError
from engine.experiments.spaces import TUNING_SEEDS, WIDEST
from engine.figures.captions import counted, named_score, score_text
from engine.tasks.nodes.config import NodeConfig
from engine.training.metrics import metric_title


@with_flags(NodeConfig)
def tune(
    *,
    arguments: SetFlag = None,
    trials: Annotated[int, typer.Option(min=1, max=10_000, help="How many settings to try.")] = 24,
    seeds: Annotated[int, typer.Option(min=1, max=TUNING_SEEDS, help="A trial trains this many, from 0.")] = 3,
    widest: Annotated[int, typer.Option(min=64, max=512, help="The most channels to try.")] = WIDEST,
    output: Annotated[Path | None, typer.Option(help="A JSON file of presets, to put the winner in.")] = None,
    as_json: JsonFlag = False,
    **settings: Any,
) -> None:
    """Search the settings that are not given, by the validation score. Run again, it resumes."""
    if settings["seed"] is not None:
        raise OrreryError("Tuning chooses its own seeds. Give their number with --seeds.")

    fixed = NodeConfig.parsed(with_own_models(settings, arguments))
    metric = NodeConfig.resolve(fixed)["metric"]
    title = metric_title(metric)

    def on_trial(done: int, best: float) -> None:
        say(
            f"Trial {done} of {trials}: the best validation {title} is {score_text(metric, best)}",
            err=True,
        )

    with output_to_errors():
        winner = tuning.tune(fixed, trials, seeds, widest, on_trial, output)
    if failed := winner.scores["failed_trials"]:
        say(f"The model's code failed in {counted(failed, 'trial')}, each of which ranks last.", err=True)
    if as_json:
        say(json.dumps({"config": dict(winner.config), **winner.rounded_scores}))
    else:
        best, untuned = (winner.scores[name] for name in ("val_score", "untuned_score"))
        say(f"Validation  {named_score(metric, best)}, from {score_text(metric, untuned)} untuned")
        say(f"Train it    {winner.config.command()}")
