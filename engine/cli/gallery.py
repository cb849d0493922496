"""orrery gallery"""

from pathlib import Path
from typing import Annotated

import typer

from engine.api.publishing.tour import STOPS, archived_runs, gallery_folder, packed
from engine.api.runs import find_run
from engine.cli.output import write_file
from engine.cli.progress import INTERRUPTED, train_in_terminal
from engine.errors import unknown
from engine.runs.run import Run
from engine.training.config import RunConfig


def gallery(
    stops: Annotated[list[str] | None, typer.Argument(help=f"Some of: {', '.join(STOPS)}. The default is all.")] = None,
    output: Annotated[Path | None, typer.Option(metavar="FOLDER", help="In place of the app's own.")] = None,
) -> None:
    """Rebuild the tour from real runs. Those that the store lacks are trained."""
    for name in set(stops or ()) - set(STOPS):
        raise unknown("stop", name, STOPS)
    from engine.api.publishing.tour_making import MAKERS

    for name in stops or STOPS:
        folder, stop = output or gallery_folder(), MAKERS[name](_trained)
        if stop.run_ids:
            write_file(folder / f"{name}.zip", archived_runs(stop))
        write_file(folder / f"{name}.json.gz", packed(stop))


def _trained(config: RunConfig) -> Run:
    if (run := find_run(config)) and not run.active:
        return run
    run, interrupted = train_in_terminal(config)
    if interrupted:
        raise typer.Exit(INTERRUPTED)
    return run
