"""Muon (Jordan et al., 2024): momentum with orthogonalised steps, which learns more than Adam in the same time."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from ..networks.layers import reduced_precision

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_MOMENTUM = 0.93


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Of [N, rows, columns] matrices."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-9)
    with reduced_precision(x.device):
        for _ in range(4):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.float()


class Muon(torch.optim.Optimizer):
    """For weights of two or more dimensions. torch's own takes no convolutions. Steps are as large as Adam's."""

    def __init__(self, weights: Iterable[nn.Parameter], rate: float, decay: float) -> None:
        super().__init__(weights, {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike = defaultdict(list)  # these share their steps' launches
            for weight in group["params"]:
                alike[weight.shape].append(weight)
            for weights in alike.values():
                gradients = torch.stack([weight.grad for weight in weights]).flatten(2)
                momentum = self.state[weights[0]].setdefault("momentum", torch.zeros_like(gradients))
                ahead = gradients.lerp(momentum.lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM)
                for weight, step in zip(weights, _orthogonalised(ahead), strict=True):
                    weight.mul_(1 - group["lr"] * group["decay"])
                    weight.sub_(step.reshape(weight.shape), alpha=group["lr"] * 0.2 * max(step.shape) ** 0.5)
