"""The batches and the loss of a task on nodes."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data

from engine.backends.registry import backend_spec
from engine.data.targets import target_kind
from engine.errors import OrreryError
from engine.models.lookup import blame
from engine.models.network import Classifier
from engine.options import Settings
from engine.training.losses import balanced_weights, default_loss, own_loss
from engine.training.metrics import METRICS
from engine.training.recipe import Recipe
from engine.training.trainer import Objective, Outcome, Scores, Trainer

SHARPENING = 0.5  # the temperature of the predictions that `consistency` draws towards


def node_trainer(settings: Settings, network: Classifier, data: Data) -> Trainer[Classifier]:
    recipe, device = Recipe.of(settings), network.inputs.graph.degree.device
    objective = NodeObjective(
        network,
        data,
        recipe,
        settings["metric"],
        settings.get("consistency", 0.0),
        guard=partial(blame, settings),
    )
    backend = backend_spec(settings.get("backend", "reference"), device)
    # Recomputing saves and restores the generator's state, which a CUDA graph cannot record.
    objective.is_recordable = backend.can_record and not network.segment
    return Trainer(objective, recipe)


def class_weights_for(recipe: Recipe, data: Data) -> Tensor | None:
    if recipe.class_weights == "none":
        return None
    return balanced_weights(data.y[data.train_mask], len(data.class_names))


def require_trainable(recipe: Recipe, consistency: float, data: Data) -> None:
    class_weights_for(recipe, data)
    if consistency and target_kind(data.y) != "classes":
        raise OrreryError("consistency needs one class a node. Set it to 0.")


class NodeObjective(Objective[Classifier]):
    """`guard` is entered for each epoch, to report an error in the model's code."""

    def __init__(
        self,
        model: Classifier,
        data: Data,
        recipe: Recipe,
        metric: str,
        consistency: float = 0.0,
        guard: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        like, weights = model.inputs.graph.degree, class_weights_for(recipe, data)
        self.model, self.metric = model, metric
        self._own_loss, self._consistency, self._guard = recipe.loss, consistency, guard
        self._class_weights = None if weights is None else weights.to(like)
        self._has_classes = target_kind(data.y) == "classes"
        self._is_plain = self._has_classes and weights is None and recipe.loss is None
        self._val_index = data.val_mask.nonzero().flatten().to(like.device)
        self._val_y = data.y[data.val_mask].to(like.device)
        self._teacher: Tensor | None = None  # every node's logits in the last evaluation

    def batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        """The whole graph, with the training labels that are shown to the model and those that are in the loss."""
        if self._consistency and self._teacher is None:
            with torch.no_grad():
                self._teacher = self.model.eval()().clone()
            self.model.train()
        yield self.model.wiring.draw_roles()

    def loss(self, batch: tuple[Tensor, Tensor]) -> Outcome:
        (shown, scored), wiring = batch, self.model.wiring
        everyone = self.model(shown)
        output, y, share = everyone.index_select(0, wiring.members), wiring.member_class, scored / scored.sum()
        # The commonest case takes the fewest operations.
        loss = cross_entropy(output, y, reduction="none") @ share if self._is_plain else self._loss(output, y, scored)
        scores = {"loss": loss.detach()}
        if self._has_classes:
            scores["accuracy"] = (share * (output.argmax(dim=1) == y)).sum()
        minimised = loss if self._teacher is None else loss + self._inconsistency(everyone, self._teacher)
        return Outcome(scores, minimised, kept=(output.detach(), y, scored))

    def validate(self) -> Iterator[Outcome]:
        everyone = self.model()
        if self._teacher is not None:
            self._teacher.copy_(everyone)  # in place, for a CUDA graph
        output, y = everyone.index_select(0, self._val_index), self._val_y
        scores = {"loss": cross_entropy(output, y) if self._is_plain else self._loss(output, y, None)}
        if self._has_classes:
            scores["accuracy"] = (output.argmax(dim=1) == y).to(output).mean()
        yield Outcome(scores, kept=(output, y, None))

    def measure(self, kept: list[Any]) -> Scores:
        if self.metric == "accuracy":
            return {}
        outputs, targets = zip(*(_scored_rows(*each) for each in kept), strict=True)
        return {self.metric: METRICS[self.metric].score(torch.cat(outputs).cpu(), torch.cat(targets).cpu())}

    def running(self) -> AbstractContextManager[None]:
        return self._guard()

    def _loss(self, output: Tensor, y: Tensor, scored: Tensor | None) -> Tensor:
        if self._own_loss is None:
            return default_loss(output, y, self.metric, self._class_weights, scored)
        return own_loss(self._own_loss, *_scored_rows(output, y, scored))

    def _inconsistency(self, logits: Tensor, teacher: Tensor) -> Tensor:
        """How far each node's prediction under dropout is from its sharpened one without. No label is read."""
        apart = logits.softmax(dim=1) - (teacher / SHARPENING).softmax(dim=1)
        # Unsure nodes count for little. Otherwise the first epochs would draw them all to one class.
        first, second = teacher.softmax(dim=1).topk(2, dim=1).values.T
        return self._consistency * ((first - second) * apart.square().sum(dim=1)).mean()


def _scored_rows(output: Tensor, y: Tensor, scored: Tensor | None) -> tuple[Tensor, Tensor]:
    return (output, y) if scored is None else (output[scored > 0], y[scored > 0])
