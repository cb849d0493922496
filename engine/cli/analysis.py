"""orrery depth and orrery spectrum. Each loads PyTorch only once its input has been checked."""

import json
from dataclasses import asdict
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from engine.api.runs import get_run
from engine.cli.flags import JsonFlag, RunArgument
from engine.cli.output import say
from engine.figures.captions import MEASURES
from engine.tasks.nodes.config import OPTIONS, NodeConfig

_TABLED = ("norm", "energy", "relative_energy", "cosine_distance", "effective_rank", "probe_score", "gradient_norm")


def depth(
    run_id: RunArgument,
    epoch: Annotated[int | None, typer.Option(help="One of the epochs that the run kept, and not its best.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure each layer of a run, and say whether depth harms it."""
    run = get_run(run_id)
    from engine.api.views.depth import examine_run

    found, epoch = examine_run(run_id, epoch=epoch), run.shown_epoch if epoch is None else epoch
    verdict, layers = found.diagnosis, [asdict(layer) for layer in found.layers]
    if run.status != "finished":
        say(f"The run's status is {run.status}, and this is its epoch {epoch}. {run.reason or ''}", err=True)
    if as_json:
        told = {"diagnosis": verdict.verdict, "sentence": verdict.sentence, "starts_at_layer": verdict.layer}
        say(json.dumps({"run_id": run_id, "epoch": epoch, **told, "note": found.note, "layers": layers}))
        return
    titles = ("Layer", *(MEASURES[name].short for name in _TABLED))
    table = Table(*(Column(title, justify="right") for title in titles), box=None, pad_edge=False)
    for layer in layers:
        table.add_row(str(layer["layer"]), *("–" if layer[name] is None else f"{layer[name]:.3g}" for name in _TABLED))
    Console(highlight=False).print(table)
    say(f"\n{verdict.sentence} {found.note}".rstrip())


def spectrum(
    dataset: Annotated[str, typer.Option(metavar="NAME", help=OPTIONS["dataset"].help)] = "digits",
    split: Annotated[str | None, typer.Option(metavar="NAME", help=OPTIONS["split"].help)] = None,
    seed: Annotated[str, typer.Option(metavar="N", help="Fixes the split.")] = "0",
    homophily: Annotated[str | None, typer.Option(metavar="X", help=OPTIONS["homophily"].help)] = None,
    distance: Annotated[str | None, typer.Option(metavar="N", help=OPTIONS["distance"].help)] = None,
    cns_per_class: Annotated[str, typer.Option(metavar="N", help="0 gives the graph's own Laplacian.")] = "1",
    link_cns: Annotated[bool, typer.Option("--link-cns", help=OPTIONS["link_cns"].help)] = False,
    as_json: JsonFlag = False,
) -> None:
    """Give the spectrum of the signed Laplacian, with every training node joined to the CNs."""
    given = {"dataset": dataset, "split": split, "seed": seed, "homophily": homophily, "cns_per_class": cns_per_class}
    config = NodeConfig.resolve(given | {"distance": distance})
    from engine.api.views.spectra import graph_spectrum, spectrum_facts

    found = graph_spectrum(config, config["cns_per_class"], link_cns)
    smallest, largest = found.values[[0, -1]].tolist()
    if as_json:
        say(json.dumps(spectrum_facts(found)))
        return
    about = "" if found.negative_is_exact else "an estimated "
    say(f"Negative  {about}{found.negative:,} of {found.size:,} (Theorem 1 allows {found.theorem_bound:,})")
    estimated = "" if found.exact else " (estimated)" if smallest else " (the largest is estimated)"
    say(f"Range     {round(smallest, 9) + 0:.6g} to {largest:.6g}{estimated}")
