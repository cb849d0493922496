"""orrery match"""

import json
from pathlib import Path
from typing import Annotated

import typer

from engine.cli.flags import JsonFlag
from engine.cli.output import write_file
from engine.errors import OrreryError

OTHER_FORMATS = {".ply", ".obj", ".off", ".stl", ".glb", ".xlsx", ".parquet", ".json", ".npy", ".npz", ".mat"}


def match(
    a: Annotated[Path, typer.Argument(metavar="A", help="A PLY, OBJ, OFF, STL or GLB file.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="The mesh to map it to.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="The CSV file to write, in place of standard output."),
    ] = None,
    run_id: Annotated[
        str | None, typer.Option("--run", metavar="RUN_ID", help="A mesh run, in place of the shipped matcher.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Map each vertex of mesh A to one of mesh B, with a confidence. The shipped matcher knows human bodies."""
    if output and output.resolve() in (a.resolve(), b.resolve()):
        raise OrreryError(f"{output} is one of the meshes. Name another file for the map.")
    if output and output.suffix.lower() in OTHER_FORMATS:
        raise OrreryError(f"The map is a CSV table, so it cannot be {output}. Name it {output.stem}.csv.")
    from engine.api.meshes.matching import map_files

    found = map_files(a, b, run_id)
    if output:
        write_file(output, found.csv())
    if found.warning:
        typer.echo(f"Warning: {found.warning}", err=True)
    mean = float(found.confidence.mean())
    if as_json:
        told = {"vertices": len(found.match), "mean_confidence": mean, "warning": found.warning, "run_id": run_id}
        rows = {"output": str(output)} if output else {"map": found.table().to_dict("records")}
        typer.echo(json.dumps(told | rows))
    elif output:
        typer.echo(f"Matched {len(found.match):,} vertices, with a mean confidence of {mean:.2f}.")
    else:
        typer.echo(found.csv(), nl=False)
