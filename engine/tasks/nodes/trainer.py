"""One epoch: a step of Adam and an evaluation."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data

from engine.backends.registry import backend_spec
from engine.models.network import Classifier
from engine.training.cuda_graph import Replayed
from engine.training.metrics import METRICS

SHARPENING = 0.5  # the temperature of the predictions that `consistency` draws towards


class NodeTrainer:
    def __init__(self, network: Classifier, data: Data) -> None:
        settings, device = network.settings, network.inputs.graph.degree.device
        self.network, self.metric = network, METRICS[settings["metric"]]
        # Recomputing saves and restores the generator's state, which a CUDA graph cannot record.
        recorded = backend_spec(settings.get("backend", "reference"), device).can_record and not network.segment
        self.optimizer = torch.optim.Adam(
            network.parameter_groups(),
            lr=settings["lr"],
            weight_decay=settings["weight_decay"],
            fused=True,
            capturable=recorded,
        )
        self._replayed = Replayed(self._epoch, device) if recorded else None
        self.val_nodes = data.val_mask.nonzero().flatten().to(device)
        self.val_labels = data.y[data.val_mask].to(device)
        self._teacher: Tensor | None = None  # every node's logits in the last evaluation

    def __call__(self) -> Tensor:
        """As `run_epochs` takes it. Only a metric other than accuracy makes this wait for the device."""
        if self.network.settings.get("consistency") and self._teacher is None:
            with torch.no_grad():
                self._teacher = self.network.eval()().clone()
        found = (self._replayed or self._epoch)()
        if self.network.settings["metric"] == "accuracy":
            return found
        logits, scored = self._trained  # a replay writes to the tensors that were recorded
        parts = (logits[scored > 0], self.network.wiring.member_class[scored > 0]), (self._validated, self.val_labels)
        scores = [self.metric.score(logits.cpu(), labels.cpu()) for logits, labels in parts]
        return torch.tensor(found.tolist() + scores, dtype=torch.float64)

    def state_dict(self) -> dict[str, Any]:
        return {"moments": self.optimizer.state_dict()["state"]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The optimiser keeps its own groups, whose flags suit this device."""
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state["moments"]})

    def _epoch(self) -> Tensor:
        return torch.stack([*self._learn(), *self._validate()])

    def _learn(self) -> tuple[Tensor, Tensor]:
        wiring = self.network.train().wiring
        shown, scored = wiring.draw_roles()
        everyone = self.network(shown)
        logits = everyone.index_select(0, wiring.members)
        share, self._trained = scored / scored.sum(), (logits.detach(), scored)
        loss = cross_entropy(logits, wiring.member_class, reduction="none") @ share
        self.optimizer.zero_grad()
        (loss if self._teacher is None else loss + self._inconsistency(everyone, self._teacher)).backward()
        self.optimizer.step()
        return loss.detach(), (share * (logits.argmax(dim=1) == wiring.member_class)).sum()

    def _inconsistency(self, logits: Tensor, teacher: Tensor) -> Tensor:
        """How far each node's prediction under dropout is from its sharpened one without. No label is read."""
        apart = logits.softmax(dim=1) - (teacher / SHARPENING).softmax(dim=1)
        # Unsure nodes count for little. Otherwise the first epochs would draw them all to one class.
        first, second = teacher.softmax(dim=1).topk(2, dim=1).values.T
        return self.network.settings["consistency"] * ((first - second) * apart.square().sum(dim=1)).mean()

    @torch.no_grad()
    def _validate(self) -> tuple[Tensor, Tensor]:
        everyone = self.network.eval()()
        if self._teacher is not None:
            self._teacher.copy_(everyone)  # in place, for a CUDA graph
        logits = self._validated = everyone.index_select(0, self.val_nodes)
        return cross_entropy(logits, self.val_labels), (logits.argmax(dim=1) == self.val_labels).to(logits).mean()
