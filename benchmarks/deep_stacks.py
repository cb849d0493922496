"""Are GCN and DropEdge short of their quoted figures at depth only because they are hard to train?

Run it as `python -m benchmarks.deep_stacks`. The changes were chosen by DropEdge's validation accuracy, with seed 0.
"""

import torch
from torch import nn

from engine.data.loading import load
from engine.experiments.papers.catalogue import study
from engine.experiments.statistics import summarise
from engine.figures.tables import table_markdown
from engine.tasks.nodes.config import NodeConfig
from engine.tasks.nodes.trainer import node_trainer
from engine.tasks.nodes.training import untrained_model
from engine.training.config import RunConfig
from engine.training.loop import run_epochs
from engine.training.scores import score

GENTLE = {"normalize_features": False, "dropout": 0.0, "lr": 0.001, "patience": 0}


def accuracy_from_orthogonal_weights(usual: RunConfig) -> float:
    data = load(config := NodeConfig.resolve({**usual, **GENTLE}))
    model, graph = untrained_model(config, data, torch.device("cpu"))
    for lin in (part for part in model.get_submodule("convs").modules() if isinstance(part, nn.Linear)):
        nn.init.orthogonal_(lin.weight, nn.init.calculate_gain("relu"))
    run_epochs(node_trainer(config, model, graph, data))
    with torch.no_grad():
        return 100 * score("accuracy", model.eval()(graph), data, data.test_mask)


def main() -> None:
    rows: dict[str, dict[str, str]] = {}
    for cell in study("claim-gaps").cells:
        if cell.panel == "Cora" and cell.row in ("GCN", "DropEdge"):
            found = summarise([accuracy_from_orthogonal_weights(config) for config in cell.configs])
            rows.setdefault(cell.row, {"Model": cell.row})[cell.column] = f"{found.mean:.1f} ± {found.spread:.1f}"
    print(table_markdown(list(rows.values())))


if __name__ == "__main__":
    main()
