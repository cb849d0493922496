"""A user's module, as the classifier that the training loop takes."""

from copy import copy

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import dropout_edge

from engine.data.catalogue import UNLABELLED
from engine.errors import OrreryError
from engine.models.calling import forward_arguments
from engine.models.inputs import Inputs
from engine.models.labels import LabelWiring
from engine.models.network import Classifier
from engine.models.own.faults import blaming
from engine.models.own.model import OwnModel
from engine.models.own.remedies import RoundLayers
from engine.models.remedy_options import is_remedied
from engine.options import Settings


class ModuleClassifier(Classifier):
    def __init__(self, model: OwnModel, settings: Settings, inputs: Inputs, data: Data) -> None:
        super().__init__(settings, inputs)
        self.name, device = model.name, inputs.features.device
        self.wiring = LabelWiring(settings, inputs, 0)
        self.graph = _visible(data, inputs.features).to(device)
        self.remedies: RoundLayers | None = None
        self.module = model.instantiate(settings, inputs.features.shape[1], inputs.classes)
        with blaming(self.name):
            self.module.to(device)
            with torch.no_grad():  # which also sets lazy parameters, before the optimiser sees them
                self.eval()()
            if is_remedied(settings):
                self.remedies = RoundLayers(self.module, settings, self).to(device)
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise OrreryError(f"{self.name} has no parameter to train. Keep its layers in attributes or a ModuleList.")

    def forward(self, shown: Tensor | None = None) -> Tensor:
        return self.on(self._thinned())

    def on(self, graph: Data) -> Tensor:
        """Log-probabilities serve as logits, since a softmax leaves them as they are."""
        if self.remedies:
            self.remedies.restart()
        args, kwargs = forward_arguments(self.module, graph)
        if graph.edge_weight is not None:  # only for a model that takes the Data: PyG's GATv2 would refuse it unasked
            graph.edge_attr = graph.edge_weight[:, None]
        wanted = [graph.num_nodes, self.inputs.classes]
        output = self.module(*args, **kwargs)
        if not isinstance(output, Tensor) or list(output.shape) != wanted or not output.is_floating_point():
            found = f"a {type(output).__name__}"
            if isinstance(output, Tensor):
                found = (
                    f"the shape {list(output.shape)}" if output.is_floating_point() else f"a tensor of {output.dtype}"
                )
            raise OrreryError(
                f"{self.name} must return logits or log-probabilities of the shape {wanted}, a row for each node and "
                f"a column for each class, but it returned {found}."
            )
        return output.float()

    def _thinned(self) -> Data:
        """The graph after edge dropout. It is always a copy, since a model may assign to data.x."""
        graph = copy(self.graph)
        if self.training and (rate := self.settings["edge_dropout"]):
            graph.edge_index, kept = dropout_edge(graph.edge_index, rate, force_undirected=True)
            graph.edge_weight = None if graph.edge_weight is None else graph.edge_weight[kept]
        return graph


def _visible(data: Data, features: Tensor) -> Data:
    """A copy, since the loaded graph is shared, with no label but the training nodes'."""
    return Data(
        x=features.clone(),
        edge_index=data.edge_index.clone(),
        edge_weight=None if data.edge_weight is None else data.edge_weight.clone(),
        y=data.y.where(data.train_mask, UNLABELLED),
        **{name: data[name].clone() for name in ("train_mask", "val_mask", "test_mask")},
        pos=None if data.pos is None else data.pos.clone(),
    )
