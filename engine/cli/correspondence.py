"""orrery correspond"""

import json
from typing import Any

import typer
from rich.console import Console
from rich.table import Table

from engine.cli.flags import JsonFlag, with_flags
from engine.cli.progress import INTERRUPTED, train_in_terminal
from engine.data.meshes.names import BODIES, set_title
from engine.figures.meshes.table import OTHERS_QUOTED, QUOTED, score_rows
from engine.runs.run import Run
from engine.training.mesh_config import MESH_MODELS, MeshConfig

_SCORES = [score + ending for ending in ("", "_renumbered", "_flipped") for score in ("exact", "geodesic_error")]


@with_flags(MeshConfig)
def correspond(*, as_json: JsonFlag = False, **settings: Any) -> None:
    """Train and score dense correspondence between meshes. --model all trains each model in turn."""
    source, every = settings.pop("meshes"), str(settings["model"]).lower() == "all"
    configs = [
        MeshConfig.resolve(settings | {"model": model}) for model in (MESH_MODELS if every else [settings["model"]])
    ]
    from engine.api.meshes import named_set  # after the checks, which then don't wait for PyTorch
    from engine.data.meshes.sets import load_set

    name, runs = named_set(BODIES if source is None else source), list[Run]()
    for config in configs:
        run, interrupted = train_in_terminal(config.changed(meshes=name))
        runs.append(run)
        if interrupted:
            break
    meshes = load_set(name)
    if as_json:
        sizes = {"meshes": len(meshes.meshes), "vertices": len(meshes.template.vertices)}
        told = [run.as_dict() | sizes | dict.fromkeys(_SCORES) | run.scores for run in runs]
        typer.echo(json.dumps(told if every else told[0]))
    else:
        _print(runs, f"{len(meshes.split[2])} test meshes of {set_title(name)}")
    if interrupted:
        raise typer.Exit(INTERRUPTED)


def _print(runs: list[Run], meshes: str) -> None:
    rows = score_rows(runs)
    table = Table("Run", *rows[0], box=None, pad_edge=False)
    for run, row in zip(runs, rows, strict=True):
        table.add_row(run.run_id, *row.values())
    Console(markup=False, highlight=False).print(table)
    typer.echo(f"\nExact matches · mean geodesic error ÷ √area, on {meshes}.")
    if QUOTED in rows[0]:
        typer.echo(OTHERS_QUOTED)
