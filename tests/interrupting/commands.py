"""Every command, and a cheap use of each one that writes. A new command must be added here."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import networkx as nx

import engine
from engine.api.publishing.sharing import Selection, make_archive
from engine.api.runs import annotate_run, delete_runs
from engine.api.training.queue import stop, submit
from engine.api.training.sweeps import create_sweep
from engine.data.imported import graph_path
from engine.experiments.papers.catalogue import study
from engine.experiments.papers.records import Record, write_records
from tests.meshes import blobs, faust_layout, off, zipped

QUICK = "--dataset karate --model gcn --epochs 2 --hidden 8 --backend reference --device cpu"


class Use(NamedTuple):
    arguments: str  # `furnish` fills the braces
    points: int = 8  # at which the test suite interrupts it
    damages_database: bool = False  # first, so that there is something to mend


WRITING = {
    "train": [Use(QUICK, 15)],
    "resume": [Use("{run} --more 2", 10)],
    "predict": [Use("{run} --dataset karate -o old.csv", 5)],
    "sweep": [Use(f"{QUICK} --seed 5,6", 15)],
    "tune": [Use(f"{QUICK} --trials 1 --seeds 1 --output presets.json", 10)],
    "remedy": [Use("{run}", 5)],
    "reproduce": [Use("table-2 --dataset texas --model mlp --seeds 1 --output results.json", 5)],
    "correspond": [Use("--meshes blobs.zip --model gcn --epochs 1", 5)],
    "match": [Use("a.off b.off -o old.csv", 5)],
    "import": [Use("edges.csv --name new", 12)],
    "graphs columns": [Use("unused --label none")],
    "graphs rename": [Use("mine theirs", 15)],
    "graphs delete": [Use("mine --with-runs", 15)],
    "runs edit": [Use("{run} --name New --notes Other", 5)],
    "runs delete": [Use("{run} {own_run}", 15)],
    "runs export": [Use("{run} {own_run} --with-graphs -o old.zip")],
    "runs import": [Use("colleague.zip", 25)],
    "export": [Use(f"{{run}} -o old.{kind}", 5) for kind in ("csv", "xlsx")],
    "report": [Use("{stopped_early} -o old.html", 5)],
    "table": [Use("{sweep} -o old.tex", 5)],
    "figure": [Use("spectrum {run} -o old.png", 5)],
    "gallery": [Use("transport --output .", 5)],
    "doctor": [Use("", 5, damages_database=True)],
}

# At most they download, which tests/data/test_downloads.py cuts off. `app` writes by the calls that the others make.
NOT_WRITING = {"app", "runs", "graphs", "depth", "spectrum"}


def furnish():
    """Fill ORRERY_HOME and the current folder with things to lose, and give the runs' ids."""
    quick = {"epochs": 2, "hidden": 8, "backend": "reference", "device": "cpu"}
    engine.import_graph(nx.karate_club_graph(), "sent", label="club")
    sent = [engine.train(dataset, "gcn", seed=9, **quick).run_id for dataset in ("sent", "karate")]
    Path("colleague.zip").write_bytes(make_archive(Selection.of(sent), with_graphs=True))
    delete_runs(sent)
    shutil.move(graph_path("sent"), graph_path("mine"))

    run, own_run = (engine.train(dataset, "gcn", **quick) for dataset in ("karate", "mine"))
    annotate_run(run.run_id, "Old", "Notes")
    sweep = create_sweep("Both", [run.config, own_run.config], ["dataset"])
    stop(stopped_early := submit(run.config))

    Path("edges.csv").write_text("source,target\n" + "".join(f"{n},{n + 1}\n" for n in range(500)))
    Path("nodes.csv").write_text("id,label\n" + "".join(f"{n},{n % 2}\n" for n in range(501)))
    engine.import_graph(["edges.csv", "nodes.csv"], "unused")
    for name, mesh in zip("ab", blobs(2), strict=True):
        Path(f"{name}.off").write_bytes(off(mesh.vertices, mesh.faces))
    zipped(Path("blobs.zip"), faust_layout(blobs(4, 30)))
    Path("presets.json").write_text(json.dumps({"rule": [{"when": {"model": "mlp"}, "set": {"lr": 0.1}}]}))
    configs = study("table-2").configs(True, 1, dataset=["texas"], model=["mlp"])
    write_records(Path("results.json"), dict.fromkeys(configs, Record.of(run)))
    for name in ("old.zip", "old.csv", "old.xlsx", "old.html", "old.tex", "old.png", "transport.json.gz"):
        Path(name).write_bytes(b"what was there before")
    return {"run": run.run_id, "own_run": own_run.run_id, "stopped_early": stopped_early, "sweep": sweep}
