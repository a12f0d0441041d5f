"""Muon (Jordan et al., 2024): momentum with orthogonalised steps, which learns more than Adam in the same time."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from ..networks.layers import reduced_precision

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_MOMENTUM = 0.93


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-9)
    with reduced_precision(x.device):
        for _ in range(4):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.float()


class Muon(torch.optim.Optimizer):
    """For weights of two or more dimensions. torch's own takes no convolutions. Steps are as large as Adam's."""

    def __init__(self, weights: Iterable[nn.Parameter], rate: float, decay: float) -> None:
        super().__init__(weights, {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
                step = _orthogonalised(ahead).reshape(weight.shape)
                weight.mul_(1 - group["lr"] * group["decay"])
                weight.sub_(step, alpha=group["lr"] * 0.2 * max(ahead.shape) ** 0.5)
