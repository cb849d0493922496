"""The CNs' edges as the kernels read them. They are never listed."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from engine.backends.triton.launching import dense, launch
from engine.dynamics.collapsing import CollapsingEdges

NODES = tl.constexpr(128)  # whose degree one program writes


class Block(NamedTuple):
    """`CollapsingEdges`. The kernels number its nodes as one list: first the CNs, and then the members."""

    cns: Tensor
    cn_class: Tensor
    members: Tensor
    member_class: Tensor
    joined: Tensor
    cn_count: int
    size: int
    linked: int


def block_for(edges: CollapsingEdges) -> Block:
    lists = edges.cns, edges.cn_class, edges.members, edges.member_class
    cns, cn_class, members, member_class = (each.long().contiguous() for each in lists)
    counts = len(cns), len(cns) + len(members), int(edges.linked)
    return Block(cns, cn_class, members, member_class, dense(edges.joined), *counts)


@triton.jit
def block_nodes(block: tl.tuple, at: tl.tensor, end: tl.tensor) -> Any:
    """The nodes at these places of the block's list, their classes, and whether each is there and joined."""
    is_cn, is_member = (at < end) & (at < block.cn_count), (at < end) & (at >= block.cn_count)
    among = at - block.cn_count
    node = tl.load(block.cns + at, is_cn, 0) + tl.load(block.members + among, is_member, 0)
    label = tl.load(block.cn_class + at, is_cn, 0) + tl.load(block.member_class + among, is_member, 0)
    return node, label, is_cn | (tl.load(block.joined + among, is_member, 0.0) != 0)


@triton.jit
def _degree(out: tl.tensor, block: tl.tuple, shown: tl.tensor) -> None:
    place = tl.program_id(0) * NODES + tl.arange(0, NODES)
    node, _, is_joined = block_nodes(block, place, block.size)
    of_cn = tl.load(shown) + block.linked * (block.cn_count - 1)
    tl.store(out + node, tl.where(place < block.cn_count, of_cn, block.cn_count), is_joined)


def block_degree(block: Block, size: int) -> Tensor:
    """How many of these edges each node has."""
    out = torch.zeros(size, dtype=torch.float32, device=block.cns.device)
    launch(_degree, (-(-block.size // NODES.value),), out, block, block.joined.sum())
    return out
