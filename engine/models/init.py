"""The first weights of a linear map."""

from torch import nn


def linear(in_channels: int, out_channels: int, bias: bool = True) -> nn.Linear:
    """With Glorot's weights and a zero bias."""
    layer = nn.Linear(in_channels, out_channels, bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer
