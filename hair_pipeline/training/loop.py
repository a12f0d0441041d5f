"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

from ..values import Progress


def schedule(
    optimisers: Sequence[torch.optim.Optimizer], minutes: float, task: str, progress: Progress
) -> Iterator[float]:
    """Yield the share of `minutes` spent, once a step, while the learning rates warm up and then fall."""
    groups = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
    start, total, shown, step = time.monotonic(), math.ceil(60 * minutes), -1, 0
    while (spent := (time.monotonic() - start) / (60 * minutes)) < 1 or not step:
        step += 1
        for group, peak in groups:
            group["lr"] = peak * min(step / 50, 1) * (0.51 + 0.49 * math.cos(math.pi * min(spent, 1)))
        if shown < (shown := min(int(spent * total), total - 1)):
            progress(task, shown, total, None)
        yield spent
    progress(task, total, total, None)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_([p for group in optimiser.param_groups for p in group["params"]], 1.0)
    optimiser.step()


def train(
    network: nn.Module, loss: Callable[[], Tensor], minutes: float, rate: float, task: str, progress: Progress
) -> int:
    """Lower `loss` for `minutes`, and return the number of steps that took."""
    optimiser = torch.optim.AdamW(network.train().parameters(), rate, (0.9, 0.99), weight_decay=0.05)
    steps = 0
    with torch.enable_grad():
        for _ in schedule([optimiser], minutes, task, progress):
            descend(optimiser, loss())
            steps += 1
    network.eval()
    return steps
