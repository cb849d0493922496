"""orrery correspond"""

import json
from typing import Any

import typer

from engine.cli.flags import JsonFlag, with_flags
from engine.cli.output import print_table
from engine.cli.progress import INTERRUPTED, train_in_terminal
from engine.figures.meshes.table import score_rows, scores_meaning
from engine.meshes.correspondence.config import MESH_MODELS, MeshConfig
from engine.meshes.correspondence.score_names import MESH_SCORES
from engine.meshes.files.names import BODIES
from engine.runs.run import Run


@with_flags(MeshConfig)
def correspond(*, as_json: JsonFlag = False, **settings: Any) -> None:
    """Train and score dense correspondence between meshes. --model all trains each, with the flags that fit it."""
    source, every = settings.pop("meshes"), str(settings["model"]).lower() == "all"
    if every:
        chosen = MeshConfig.parsed(settings | {"model": None})
        configs = [MeshConfig.where_applicable(chosen | {"model": model}) for model in MESH_MODELS]
    else:
        configs = [MeshConfig.resolve(settings)]
    from engine.api.meshes.correspondence import named_set  # after the checks, which then don't wait for PyTorch
    from engine.meshes.files.sets import load_set

    name, runs = named_set(BODIES if source is None else source), list[Run]()
    for config in configs:
        run, interrupted = train_in_terminal(config.changed(meshes=name))
        runs.append(run)
        if interrupted:
            break
    meshes = load_set(name)
    if as_json:
        sizes = {"meshes": len(meshes.meshes), "vertices": len(meshes.template.vertices)}
        told = [dict.fromkeys(MESH_SCORES) | run.scores | run.as_dict() | sizes for run in runs]
        typer.echo(json.dumps(told if every else told[0]))
    else:
        print_table([{"Run": run.run_id} | row for run, row in zip(runs, score_rows(runs), strict=True)])
        typer.echo(f"\n{scores_meaning(runs[0])}")
    if interrupted:
        raise typer.Exit(INTERRUPTED)
