"""Whole networks, against PyG's layers and against dense transcriptions."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import GATConv, GCNConv
from torch_geometric.utils import to_dense_adj

from tests import dense
from tests.graphs import CLASSES, network_on, prepared, random_data, states_of


@pytest.fixture
def data():
    return random_data(dtype=torch.float64)


def with_cns(data, per_class, linked=False, hidden=()):
    """Eq. 8's A_c. The nodes in `hidden` are masked."""
    size = data.num_nodes + CLASSES * per_class
    cns = {data.num_nodes + number: number // per_class for number in range(CLASSES * per_class)}
    members = {
        node: int(data.y[node]) for node in range(data.num_nodes) if data.train_mask[node] and node not in hidden
    }
    return to_dense_adj(data.edge_index, max_num_nodes=size)[0] + dense.collapsing_block(size, cns, members, linked)


def test_gcn_is_pygs(data):
    network, h = network_on(data, model="gcn").eval(), data.x
    for number, weight in enumerate([network.encoder.T, *(conv.lin.weight for conv in network.convs[1:])]):
        layer = GCNConv(*weight.T.shape).double()
        layer.load_state_dict({"lin.weight": weight, "bias": network.convs[number].bias.data.normal_()})
        h = layer(h.relu() if number else h, data.edge_index)
    assert_close(network(), h)


def test_gat_is_pygs(data):
    network, h = network_on(data, model="gat", heads=2).eval(), data.x
    for number, weight in enumerate([network.encoder.T, *(conv.lin.weight for conv in network.convs[1:])]):
        attention, bias = network.convs[number].attention, network.convs[number].bias.data.normal_()
        layer = GATConv(weight.shape[1], len(weight) // attention.heads, attention.heads).double()
        vectors = {"att_dst": attention.query[None], "att_src": attention.key[None]}
        layer.load_state_dict({"lin.weight": weight, "bias": bias, **vectors})
        h = layer(torch.nn.functional.elu(h) if number else h, data.edge_index)
    assert_close(network(), h)


def test_the_mlp_ignores_the_edges(data):
    logits = network_on(data, model="mlp").eval()()
    data.edge_index = data.edge_index[:, :0]
    assert_close(network_on(data, model="mlp").eval()(), logits)


@pytest.mark.parametrize("linked", [False, True])
def test_uygcn_layer(data, linked):
    network = network_on(data, model="uygcn", form="layers", cns_per_class=2, link_cns=linked)
    _, before, after, _ = states_of(network.eval())
    adjacency = dense.normalized(with_cns(data, 2, linked))
    assert_close(after, network.convs[1].lin_out((adjacency @ network.convs[1].lin_in(before)).relu()))


@pytest.mark.parametrize("laplacian", ["absolute", "signed"])
@pytest.mark.parametrize("attention", [None, "sign", "product"])
def test_flow_step(data, laplacian, attention):
    model = {"model": "uygat", "attention": attention} if attention else {"model": "uygcn"}
    network = network_on(data, **model, form="flow", cns_per_class=2, laplacian=laplacian, step=0.4, delta=1.5)
    _, u, after, _ = states_of(network.eval())
    matrix = dense.normalized(adjacency := with_cns(data, 2))
    if attention:
        query, key = u @ network.conv.coupling.query[0], u @ network.conv.coupling.key[0]
        matrix = dense.attention(adjacency, query, key, attention == "product")
    pairwise = (matrix[:, :, None] * (u[None] - u[:, None])).sum(dim=1)
    v = u + 0.4 * (matrix @ u - u if laplacian == "absolute" else pairwise)
    assert_close(after, v / (v**2 + (1 - v**2) * torch.tensor(-2 * 1.5 * 0.4, dtype=v.dtype).exp()).sqrt())


@pytest.mark.parametrize("label_edges", ["signed", "literal"])
def test_label_signed_edges_use_only_the_labels_that_are_shown(data, label_edges):
    network = network_on(data, model="uygcn", cns_per_class=1, label_edges=label_edges, step=1, delta=0, dropout=0)
    hidden = network.wiring.train_index[network.wiring.sample_label_mask(data.x) > 0]
    known = data.train_mask.index_fill(0, hidden, False)
    signs = torch.where(data.y[:, None] == data.y, 1, -1).where(known[:, None] & known, int(label_edges == "signed"))
    adjacency = with_cns(data, 1, hidden=hidden.tolist())
    adjacency[:30, :30] *= signs
    u, after, *_ = states_of(network.train())
    assert_close(after, dense.normalized(adjacency) @ u)


def test_picked_cns_are_training_nodes_joined_to_every_known_label(data):
    network = network_on(data, model="uygcn", cns_per_class=2, cn_source="picked", step=1, delta=0)
    cns, members = network.wiring.cns, network.wiring.train_index
    assert sorted([*cns.tolist(), *members.tolist()]) == data.train_mask.nonzero().flatten().tolist()
    assert data.y[cns].bincount().tolist() == [2] * CLASSES
    block = dense.collapsing_block(30, *({n: int(data.y[n]) for n in nodes.tolist()} for nodes in (cns, members)), True)
    u, after, *_ = states_of(network.eval())
    assert_close(after, dense.normalized(block.where(block != 0, with_cns(data, 0))) @ u)


def test_cns_add_a_force_to_a_pde(data):
    pulled, free = (network_on(data, model="mix-ad", cns_per_class=1, step=0.3, cn_strength=x) for x in (0.7, 0))
    adjacency = with_cns(data, 1)
    block = adjacency.clone()
    block[:30, :30] = 0
    scale = (adjacency.abs().sum(1) + 1).rsqrt().diag()
    u, after, *_ = states_of(pulled.eval())
    assert_close(after - states_of(free.eval())[1], 0.3 * 0.7 * scale @ (block - block.abs().sum(1).diag()) @ scale @ u)


def test_masking_shows_half_of_the_labels_and_scores_the_others(data):
    network = network_on(data, model="uygcn").train()
    scored = network.wiring.sample_label_mask(data.x)
    shown = prepared(network).signed.collapsing.joined
    assert shown.sum() == data.train_mask.sum() // 2
    assert (shown + scored == 1).all()
