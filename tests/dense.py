"""The operators as dense matrices, written entry by entry from their definitions."""

import torch


def gradient_and_average(graph):
    edges = list(zip(graph.source.tolist(), graph.target.tolist(), graph.weight.tolist(), strict=True))
    degree = [sum(w for i, j, w in edges if node in (i, j)) for node in range(graph.size)]
    gradient = torch.zeros(len(edges), graph.size, dtype=torch.float64)
    for edge, (i, j, w) in enumerate(edges):
        gradient[edge, i], gradient[edge, j] = (w / (degree[i] + 1)) ** 0.5, -((w / (degree[j] + 1)) ** 0.5)
    return gradient, gradient.abs() / 2


def collapsing_block(size, cns, members, linked=False):
    """`cns` and `members` map nodes to their classes."""
    block = torch.zeros(size, size, dtype=torch.float64)
    for cn, cn_class in cns.items():
        for node, node_class in (members | cns if linked else members).items():
            if node != cn:
                block[cn, node] = block[node, cn] = 1 if node_class == cn_class else -1
    return block


def block_of(signed):
    if not (edges := signed.collapsing):
        return collapsing_block(signed.graph.size, {}, {})
    joined = edges.joined > 0
    cns = dict(zip(edges.cns.tolist(), edges.cn_class.tolist(), strict=True))
    members = dict(zip(edges.members[joined].tolist(), edges.member_class[joined].tolist(), strict=True))
    return collapsing_block(signed.graph.size, cns, members, edges.linked)


def own_edges(signed):
    matrix = torch.zeros(signed.graph.size, signed.graph.size, dtype=torch.float64)
    matrix[signed.graph.source, signed.graph.target] = signed.weight
    return matrix + matrix.T


def normalized(adjacency):
    """|D|^(-1/2) (A + I) |D|^(-1/2)."""
    looped = adjacency + torch.eye(len(adjacency))
    scale = looped.abs().sum(dim=1).rsqrt()
    return scale[:, None] * looped * scale


def attention(adjacency, query, key, product=False):
    looped = adjacency + torch.eye(len(adjacency))
    scores = torch.nn.functional.leaky_relu(query[:, None] + key, 0.2).masked_fill(looped == 0, -torch.inf)
    return scores.softmax(dim=1) * (normalized(adjacency) if product else looped.sign())
