"""Muon (Jordan et al. 2024) in single precision. PyTorch's works in bfloat16, which many CPUs multiply slowly."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ROUNDS = 5
ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}  # PyTorch's defaults
ADAM |= {"amsgrad": False, "maximize": False, "fused": True}


class Muon(torch.optim.Optimizer):
    """Nesterov's momentum, with each matrix's update made about orthogonal and as large as Adam's.

    The `others` take Adam's own steps, with no decay.
    """

    def __init__(self, matrices: Sequence[Tensor], others: Sequence[Tensor], lr: float, weight_decay: float) -> None:
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "fused": True}]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        group, others = self.param_groups
        for matrix in group["params"]:
            mean = self.state[matrix].setdefault("mean", torch.zeros_like(matrix)).lerp_(matrix.grad, 1 - MOMENTUM)
            update = 0.2 * max(matrix.shape) ** 0.5 * _orthogonalised(matrix.grad.lerp(mean, MOMENTUM))
            matrix.sub_(update + group["weight_decay"] * matrix, alpha=group["lr"])
        self._adam(others["params"], others["lr"])

    def _adam(self, weights: list[Any], lr: float) -> None:
        for x in weights:
            if not self.state[x]:
                self.state[x] = {"mean": torch.zeros_like(x), "square": torch.zeros_like(x), "step": x.new_zeros(())}
        means, squares, steps = ([self.state[x][name] for x in weights] for name in ("mean", "square", "step"))
        adam(weights, [x.grad for x in weights], means, squares, [], steps, lr=lr, **ADAM)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix, (linear, cubic, quintic) = matrix / matrix.norm().clamp_min(1e-7), NEWTON_SCHULZ
    for _ in range(ROUNDS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
