"""orrery runs"""

import json

import typer
from rich.console import Console
from rich.table import Column, Table

from engine.api.runs import list_runs
from engine.cli.flags import JsonFlag
from engine.figures.captions import model_caption, percent


def runs(as_json: JsonFlag = False) -> None:
    """List the stored runs, newest first."""
    stored = list_runs()
    if as_json:
        typer.echo(json.dumps([run.as_dict() for run in stored]))
    elif not stored:
        typer.echo("No runs yet. Start one with: orrery train")
    else:
        numbers = (Column(title, justify="right") for title in ("Seed", "Epochs", "Val.", "Test"))
        table = Table(Column("Run", no_wrap=True), "Status", "Dataset", "Model", *numbers, box=None, pad_edge=False)
        for run in stored:
            names = (
                run.run_id,
                run.status,
                run.config.get("meshes") or run.config["dataset"],
                model_caption(run.config),
            )
            scores = (percent(run.val_accuracy), percent(run.test_accuracy))
            table.add_row(*names, str(run.config.get("seed", "–")), str(run.epochs), *scores)
        Console(markup=False).print(table)
