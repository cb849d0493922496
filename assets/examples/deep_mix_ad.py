"""64 Mix(AD) layers on Cora, in a plain PyG loop."""

import torch
from torch import nn
from torch.nn.functional import cross_entropy, dropout, normalize
from torch_geometric.nn import Linear, Sequential

from engine import load_dataset
from engine.nn import MixADConv

if __name__ == "__main__":  # PyG's Sequential imports the file that calls it
    torch.manual_seed(0)
    data = load_dataset("cora")
    data.x, best = normalize(data.x, p=1).to_sparse(), (0.0, 0.0)
    encoder = [(Linear(data.num_features, 64, weight_initializer="glorot"), "x -> x"), nn.ReLU(), nn.Dropout(0.67)]
    convs = [(MixADConv(64, step=0.33), "x, edge_index -> x") for _ in range(64)]
    head = [nn.Dropout(0.67), Linear(64, 7, weight_initializer="glorot")]
    model = Sequential("x, edge_index", [*encoder, *convs, *head])
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03, weight_decay=1.6e-4, fused=True)
    for _ in range(100):
        x = data.x.clone()
        dropout(x.values(), 0.67, inplace=True)
        optimizer.zero_grad()
        cross_entropy(model.train()(x, data.edge_index)[data.train_mask], data.y[data.train_mask]).backward()
        optimizer.step()
        with torch.no_grad():
            right = (model.eval()(data.x, data.edge_index).argmax(dim=1) == data.y).float()
        if (validation := right[data.val_mask].mean().item()) > best[0]:
            best = validation, right[data.test_mask].mean().item()
    print(f"Validation {best[0]:.1%}, test {best[1]:.1%}")
