"""orrery train and orrery resume"""

import json
from typing import Annotated

import typer

from engine.api.runs import get_run, mlp_score
from engine.api.training.resuming import MORE, continuation
from engine.cli.flags import CodeFlag, JsonFlag, RunArgument, SetFlag, with_flags, with_own_models
from engine.cli.output import output_to_errors, say
from engine.cli.progress import INTERRUPTED, train_in_terminal
from engine.figures.captions import (
    device_caption,
    guess_title,
    named_score,
    other_scores,
    percent,
    run_caption,
    run_facts,
    score_text,
)
from engine.runs.run import Run
from engine.tasks.nodes.config import NodeConfig


@with_flags(NodeConfig)
def train(*, arguments: SetFlag = None, as_json: JsonFlag = False, **settings: str | bool | None) -> None:
    """Train one run and store it. Unset options come from the preset. Ctrl-C stops it and keeps its best epoch."""
    _tell(*train_in_terminal(NodeConfig.resolve(with_own_models(settings, arguments))), as_json)


def resume(
    run_id: RunArgument,
    more: Annotated[str | None, typer.Option(metavar="N", help=MORE.help)] = None,
    model: CodeFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Take a stopped or failed run to its end, or give any run more epochs. The result is a new run."""
    with output_to_errors():
        config, facts = continuation(get_run(run_id), more, model)
    _tell(*train_in_terminal(config, **facts), as_json)


def _tell(run: Run, interrupted: bool, as_json: bool) -> None:
    say(json.dumps(run.as_dict()) if as_json else _summary(run))
    if interrupted:
        raise typer.Exit(INTERRUPTED)


def _summary(run: Run) -> str:
    if not run.task.is_on_graph:
        return " · ".join([run_caption(run.config), *run_facts(run), f"{percent(run.test_score)} exact on test"])
    lines = [f"Run {run.run_id} {run.status}: {run_caption(run.config)} ({run.config['split']} split)"]
    if run.best_epoch:
        guess = f"{guess_title(run).lower()} {score_text(run.metric, run.majority_score)}"
        beside = "" if (mlp := mlp_score(run)) is None else f", MLP {score_text(run.metric, mlp)}"
        device = device_caption(run.provenance.get("device"))
        lines += [
            f"Best epoch  {run.best_epoch} of {run.epochs}, at {run.seconds_per_epoch:.3g} s an epoch on {device}",
            f"Validation  {named_score(run.metric, run.val_score)}",
            f"Test        {named_score(run.metric, run.test_score)} ({guess}{beside})",
            *([f"Also        {also}"] if (also := other_scores(run)) else []),
        ]
    return "\n".join(lines)
