"""The transform against Eq. 8 as a dense matrix, and label masking against the networks'."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch
from torch_geometric.utils import to_dense_adj

from engine import nn
from engine.errors import OrreryError
from tests import dense
from tests.graphs import CLASSES, network_on, random_data, states_of


def adjacency(data, size=None):
    return to_dense_adj(data.edge_index, edge_attr=data.edge_weight, max_num_nodes=size or data.num_nodes)[0]


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_it_adds_the_block_of_eq_8(linked, weighted):
    data = random_data()
    data.edge_weight = data.edge_index.sum(dim=0) / 7 if weighted else None
    before, joined = data.clone(), nn.CollapsingNodes(2, linked=linked, one_hot=True)(data)
    cns = {30 + number: number // 2 for number in range(2 * CLASSES)}
    members = {node: int(data.y[node]) for node in range(30) if data.train_mask[node]}
    assert_close(adjacency(joined), adjacency(data, 36) + dense.collapsing_block(36, cns, members, linked).float())
    assert_close(joined.x, torch.block_diag(data.x, torch.eye(6)))
    assert joined.cn_mask.nonzero().flatten().tolist() == list(cns) and joined.y[30:].tolist() == list(cns.values())
    assert not (joined.train_mask | joined.val_mask | joined.test_mask)[30:].any()
    assert (
        set(data.keys()) == set(before.keys()) and data.y.equal(before.y) and adjacency(data).equal(adjacency(before))
    )


def test_only_training_labels_are_read():
    data = random_data()
    expected = nn.CollapsingNodes()(data)
    data.y = data.y.where(data.train_mask, 99)
    assert_close(adjacency(nn.CollapsingNodes()(data)), adjacency(expected))


def test_masking_is_the_networks():
    data = random_data()
    network, joined = network_on(data, model="uygcn", step=0.5, delta=0, dropout=0), nn.CollapsingNodes()(data)
    torch.manual_seed(3)
    scored = network.wiring.sample_label_mask(data.x)
    states = states_of(network.train())
    torch.manual_seed(3)
    masked = nn.mask_labels(joined)
    assert masked.train_mask.nonzero().flatten().equal(network.wiring.train_index[scored > 0])
    assert_close(nn.UYGCNFlowConv(8)(states[0], masked.edge_index, masked.edge_weight), states[1])


def test_masking_a_batch_cuts_just_the_scored_nodes_from_the_cns():
    batch = Batch.from_data_list([nn.CollapsingNodes(linked=True)(random_data(size)) for size in (20, 30)])
    expected, training, masked = adjacency(batch), int(batch.train_mask.sum()), nn.mask_labels(batch, shown=0.25)
    cut = masked.train_mask[:, None] & batch.cn_mask
    assert_close(adjacency(masked), expected * ~(cut | cut.T))
    assert (masked.train_mask & batch.train_mask).sum() == masked.train_mask.sum() == training - training // 4
    assert batch.train_mask.sum() == training and adjacency(batch).equal(expected)


def test_what_cannot_be_done_is_refused():
    data, add = random_data(), nn.CollapsingNodes()
    for call, message in [
        (lambda: add(data.clone().update({"train_mask": None})), "with edge_index, y and train_mask"),
        (lambda: add(data.clone().update({"train_mask": data.train_mask[:, None]})), "take one column"),
        (lambda: add(data.clone().update({"y": data.y.float()})), "one class number"),
        (lambda: add(data.clone().update({"y": data.y - 1})), "a class of 0 or more"),
        (lambda: add(add(data)), "already"),
        (lambda: add(Batch.from_data_list([data, data])), "before it is put in a Batch"),
        (lambda: nn.FoSR()(data.clone().update({"edge_index": data.edge_index + 30})), "there are 30 nodes"),
        (lambda: nn.mask_labels(data), "Apply CollapsingNodes"),
        (lambda: nn.mask_labels(add(data), shown=1), "below 1"),
    ]:
        with pytest.raises(OrreryError, match=message):
            call()


def test_a_transform_shows_its_arguments():
    assert repr(nn.SDRF(share=0.2)) == "SDRF(share=0.2, bound=0.5)"
    assert repr(nn.CollapsingNodes(2)) == "CollapsingNodes(2, linked=False, one_hot=False)"
