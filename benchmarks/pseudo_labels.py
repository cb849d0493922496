"""Does it help to join the unlabelled nodes to the CNs too, by the model's own confident predictions?

Run it as `python -m benchmarks.pseudo_labels`. It reads validation labels alone.
"""

from dataclasses import replace
from statistics import mean

import torch
from torch import Tensor

from engine.data.loading import load
from engine.experiments.statistics import paired
from engine.figures.summaries import with_interval
from engine.figures.tables import table_markdown
from engine.models.gnn import GNN
from engine.nn.prepared import PreparedGraph
from engine.options import Settings
from engine.tasks.nodes.config import NodeConfig
from engine.tasks.nodes.trainer import node_trainer
from engine.tasks.nodes.training import untrained_model
from engine.training.loop import run_epochs

SEEDS = 4
CASES: dict[str, list[Settings]] = {
    "Cora, flow": [{"dataset": "cora", "model": "uygcn"}],
    **{
        f"WebKB, {form}": [
            {"dataset": name, "model": "uygcn", "split": "geom-gcn", "form": form}
            for name in ("cornell", "texas", "wisconsin")
        ]
        for form in ("flow", "layers")
    },
}
VARIANTS: dict[str, tuple[Settings, float | None]] = {
    "Predictions above 0.6": ({}, 0.6),
    "Above 0.9": ({}, 0.9),
    "Above 0.9, shuffled labels": ({"shuffle_cn_labels": True}, 0.9),
    "No CNs": ({"cns_per_class": 0}, None),
}


def join_by_predictions(model: GNN, confidence: float) -> None:
    """A first pass predicts. Then each node whose label is not shown joins by its prediction, if that is confident."""
    run, wired = model.run, model.wired

    def twice(graph: PreparedGraph, x: Tensor) -> Tensor:
        was_training, labelled = model.training, wired(graph)
        edges = labelled.signed.collapsing
        assert edges is not None
        model.eval()
        with torch.no_grad():
            chance, classes = run(labelled, x)[: len(x)].softmax(dim=1).max(dim=1)
        model.train(was_training)
        known, joined = edges.members[edges.joined > 0], (chance > confidence).float()
        classes[known], joined[known] = edges.member_class[edges.joined > 0], 1
        everyone = replace(edges, members=torch.arange(len(classes)), member_class=classes, joined=joined)
        return run(replace(labelled, signed=replace(labelled.signed, collapsing=everyone)), x)

    model.run, model.wired = twice, lambda graph: graph  # type: ignore[method-assign]


def validation_score(settings: Settings, confidence: float | None) -> float:
    data = load(config := NodeConfig.resolve(settings))
    model, graph = untrained_model(config, data, torch.device("cpu"))
    if confidence:
        assert isinstance(model, GNN)
        join_by_predictions(model, confidence)
    best = run_epochs(node_trainer(config, model, graph, data)).best
    return 100 * best.val_score if best else 0.0


def main() -> None:
    rows = []
    for title, graphs in CASES.items():
        runs = [{**settings, "seed": seed} for settings in graphs for seed in range(SEEDS)]
        usual: dict[object, float] = dict(enumerate(validation_score(run, None) for run in runs))
        rows.append(
            row := {"Case": title, "Pairs": str(len(runs)), "Training nodes alone": f"{mean(usual.values()):.1f}"}
        )
        for name, (changes, confidence) in VARIANTS.items():
            scores = (validation_score({**run, **changes}, confidence) for run in runs)
            row[name] = with_interval(paired(dict(enumerate(scores)), usual), reach=100)
    print(table_markdown(rows))


if __name__ == "__main__":
    main()
