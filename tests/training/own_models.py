"""Models as a user writes them, with PyG's layers, and the loop that they would write."""

import torch
import torch_geometric.nn as pyg
from torch import nn
from torch.nn.functional import cross_entropy, dropout

LAYERS = {
    "gcn": lambda width: pyg.GCNConv(width, width),
    "sage": lambda width: pyg.SAGEConv(width, width),
    "gat": lambda width: pyg.GATConv(width, width // 4, heads=4, dropout=0.2),
    "gatv2": lambda width: pyg.GATv2Conv(width, width // 4, heads=4),
    "gin": lambda width: pyg.GINConv(pyg.MLP([width] * 3)),
    "transformer": lambda width: pyg.TransformerConv(width, width // 4, heads=4),
    "cheb": lambda width: pyg.ChebConv(width, width, K=3),
    "appnp": lambda width: pyg.APPNP(K=2, alpha=0.1, dropout=0.2),
}


class Deep(nn.Module):
    def __init__(self, in_channels, out_channels, layer="gcn", depth=16, hidden=64):
        super().__init__()
        self.encoder, self.head = nn.Linear(in_channels, hidden), nn.Linear(hidden, out_channels)
        self.convs = nn.ModuleList(LAYERS[layer](hidden) for _ in range(depth))
        self.norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in range(depth))

    def forward(self, x, edge_index):
        x = self.encoder(x)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = x + dropout(conv(norm(x), edge_index).relu(), 0.2, self.training)
        return self.head(x)


def plain_epoch(model, data):
    """It gives the training and the validation loss."""
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, fused=True, capturable=data.x.is_cuda)

    def loss_on(mask):
        return cross_entropy(model(data.x, data.edge_index)[mask], data.y[mask])

    def epoch():
        model.train()
        optimizer.zero_grad()
        (loss := loss_on(data.train_mask)).backward()
        optimizer.step()
        model.eval()
        with torch.no_grad():
            return torch.stack([loss, loss_on(data.val_mask)])

    return epoch
