"""Train from random partitions of a graph of arxiv's size. For the real one, use `engine.load_dataset("arxiv")`."""

import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data
from torch_geometric.loader import RandomNodeLoader
from torch_geometric.nn import Sequential
from torch_geometric.utils import to_undirected

from engine.nn import MixADConv

NODES, EDGES, FEATURES, CLASSES = 169_343, 1_166_243, 128, 40


def generated_graph() -> Data:
    """Two thirds of the edges stay within a class, and the features tell the class only faintly."""
    y, source = torch.arange(NODES) % CLASSES, torch.randint(NODES, (EDGES,))
    classmate = y[source] + CLASSES * torch.randint(NODES // CLASSES, (EDGES,))
    target = classmate.where(torch.rand(EDGES) < 2 / 3, torch.randint(NODES, (EDGES,)))
    x = torch.randn(NODES, FEATURES) + 0.15 * torch.randn(CLASSES, FEATURES)[y]
    is_training = torch.rand(NODES) < 0.5
    return Data(x, to_undirected(torch.stack([source, target])), y=y, train_mask=is_training, val_mask=~is_training)


if __name__ == "__main__":  # PyG's Sequential imports the file that calls it
    torch.manual_seed(0)
    data = generated_graph()
    loader = RandomNodeLoader(data, num_parts=8, shuffle=True)
    convs = [(MixADConv(64, step=0.8), "x, edge_index -> x") for _ in range(4)]
    encoder = [(nn.Linear(FEATURES, 64), "x -> x"), nn.ReLU()]
    model = Sequential("x, edge_index", [*encoder, *convs, nn.Linear(64, CLASSES)])
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    for epoch in range(1, 4):
        for part in loader:
            logits = model.train()(part.x, part.edge_index)
            optimizer.zero_grad()
            cross_entropy(logits[part.train_mask], part.y[part.train_mask]).backward()
            optimizer.step()
        with torch.no_grad():  # without gradients, the whole graph fits
            right = model.eval()(data.x, data.edge_index).argmax(dim=1) == data.y
        print(f"Epoch {epoch}: validation {right[data.val_mask].float().mean():.1%}")
