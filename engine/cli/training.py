"""orrery train"""

import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from engine.api.runs import baseline_config, find_run
from engine.cli.flags import JsonFlag, with_run_flags
from engine.figures.captions import percent, run_caption
from engine.runs.run import Run
from engine.training.config import RunConfig
from engine.training.records import Epoch


@with_run_flags
def train(*, as_json: JsonFlag = False, **settings: str | bool | None) -> None:
    """Train one run and store it. Unset options come from the preset. Ctrl-C stops it and keeps its best epoch."""
    config = RunConfig.resolve(settings)
    from engine.api.training import train_config  # after the checks, which then don't wait for PyTorch

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True) as bar, _first_interrupt() as interrupted:
        task = bar.add_task("Starting", total=1)

        def on_download(text: str, share: float) -> None:
            if interrupted.is_set():
                raise KeyboardInterrupt
            bar.update(task, description=text, completed=share)

        def on_epoch(epoch: Epoch) -> bool:
            text = f"Epoch {epoch.epoch}: validation accuracy {percent(epoch.val_accuracy)}"
            if epoch.epoch == 1:
                bar.reset(task)
            bar.update(task, description=text, completed=epoch.epoch / config["epochs"])
            if not console.is_terminal and (epoch.epoch == 1 or epoch.epoch % 25 == 0):
                console.print(text, highlight=False)
            return interrupted.is_set()

        run = train_config(config, on_epoch, on_download)
    for note in filter(None, [*run.warnings, run.reason]):
        typer.echo(note, err=True)
    typer.echo(json.dumps(run.as_dict()) if as_json else _summary(run))
    if interrupted.is_set():
        raise typer.Exit(130)


@contextmanager
def _first_interrupt() -> Iterator[Event]:
    """The first Ctrl-C sets the event. A second one interrupts as usual."""
    interrupted = Event()

    def note(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, usual)

    usual = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, usual)


def _summary(run: Run) -> str:
    lines = [f"Run {run.run_id} {run.status}: {run_caption(run.config)} ({run.config['split']} split)"]
    if run.best_epoch:
        mlp = find_run(baseline_config(run.config))
        beside = f", MLP {percent(mlp.test_accuracy)}" if mlp and not mlp.active and mlp.run_id != run.run_id else ""
        lines += [
            f"Best epoch  {run.best_epoch} of {run.epochs}, at {run.seconds_per_epoch:.3g} s an epoch",
            f"Validation  {percent(run.val_accuracy)}",
            f"Test        {percent(run.test_accuracy)} (majority class {percent(run.majority_accuracy)}{beside})",
        ]
    return "\n".join(lines)
