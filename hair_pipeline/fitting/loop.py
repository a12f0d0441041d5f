"""The one training loop, and the one that gathers samples for it."""

import math
import random
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

from ..errors import HairError
from ..values import Progress
from .muon import Muon

_FEWEST = 16  # samples


def collect[T](
    draw: Callable[[], T], batch: int, wanted: int, minutes: float, progress: Progress
) -> tuple[list[T], float]:
    """Batches until there are `wanted` samples or `minutes` are spent, and the minutes that took."""
    if wanted < _FEWEST:
        raise HairError(f"Fitting needs at least {_FEWEST} samples, not {wanted}.")
    start, drawn = time.monotonic(), []
    for done in range(0, wanted, batch):
        progress("Sampling the generator", done, wanted, None)
        drawn.append(draw())
        if done >= _FEWEST and time.monotonic() - start > 60 * minutes:
            break
    progress("Sampling the generator", wanted, wanted, None)
    return drawn, (time.monotonic() - start) / 60


def replayed(make: Callable[[], Sequence[Tensor]], batch: int, kept: int) -> Iterator[list[Tensor]]:
    """Float batches drawn from the last `kept` examples, for examples that cost more than a step on them.

    `make` gives a few new ones for each batch, as tensors with a row for each.
    """
    pool: deque[tuple[Tensor, ...]] = deque(maxlen=kept)
    while True:
        pool.extend(zip(*make(), strict=True))
        if len(pool) >= min(8 * batch, kept):
            yield [torch.stack(part).float() for part in zip(*random.sample(pool, batch), strict=True)]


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


def descend(loss: Tensor, *optimisers: torch.optim.Optimizer) -> None:
    weights = [weight for optimiser in optimisers for group in optimiser.param_groups for weight in group["params"]]
    for optimiser in optimisers:
        optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(weights, 1.0)
    for optimiser in optimisers:
        optimiser.step()


def optimisers_of(network: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the matrices and kernels, and Adam for the rest."""
    matrices, others = ([p for p in network.parameters() if (p.dim() > 1) == wanted] for wanted in (True, False))
    return [Muon(matrices, rate, decay=0.05), torch.optim.Adam(others, rate, (0.9, 0.99))]


def train(
    network: nn.Module, loss: Callable[[], Tensor], minutes: float, rate: float, task: str, progress: Progress
) -> int:
    """Lower `loss` for `minutes`, and return the number of steps that took."""
    optimisers = optimisers_of(network.train(), rate)
    steps = 0
    with torch.enable_grad():
        for _ in schedule(optimisers, minutes, task, progress):
            descend(loss(), *optimisers)
            steps += 1
    network.eval()
    return steps
