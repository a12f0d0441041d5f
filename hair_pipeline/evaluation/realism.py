"""How far a set of results is from a set of real photos, by the kernel and Fréchet distances of their features."""

import random
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import poly_mmd

FEWEST = 8  # results, and real photos, for either distance to be given
_SPLITS = 100


class Sample(NamedTuple):
    features: Tensor  # [N, C] on the CPU
    people: Sequence[Hashable]  # whose face each one shows


def kernel_distances(results: Sample, real: Sample) -> Tensor:
    """KID for each of many splits of the people, between the results of one half and the real photos of the other.

    A result shares its face and background with its source, so comparing the two would flatter it. The splits
    depend only on the people: the distances of two methods on the same pairs can be subtracted one by one.
    """
    draw, people, distances = random.Random(0), list(dict.fromkeys(real.people)), []
    for _ in range(_SPLITS):
        half = set(draw.sample(people, len(people) // 2))
        ours = [index for index, person in enumerate(results.people) if person in half]
        theirs = [index for index, person in enumerate(real.people) if person not in half]
        if (size := min(len(ours), len(theirs))) > 1:
            first, second = real.features[draw.sample(theirs, size)], results.features[draw.sample(ours, size)]
            distances.append(float(poly_mmd(first.double(), second.double())))
    return real.features.new_tensor(distances)


class _Given(nn.Identity):
    """Stands for torchmetrics' network, since the features are already computed."""

    def __init__(self, num_features: int) -> None:
        super().__init__()
        self.num_features = num_features


def frechet_distance(results: Sample, real: Sample) -> float:
    """FID between all the results and all the real photos, as the paper computes it."""
    metric = FrechetInceptionDistance(_Given(real.features.shape[1]))
    metric.update(real.features.to(torch.float64), real=True)
    metric.update(results.features.to(torch.float64), real=False)
    return max(float(metric.compute()), 0)
