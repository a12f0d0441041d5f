"""Fits the heads through which the stages embed into one generator, and look at its latents."""

from dataclasses import fields

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.filters import resize
from ..networks.backbone import Backbone
from ..networks.faces import FaceFinder
from ..networks.fitted import COMPONENTS, GRID, Fitted
from ..networks.generator import Generator
from ..networks.layers import frozen, reduced_precision
from ..networks.parser import Parser
from ..values import Progress
from .augment import masked_cross_entropy
from .loop import collect, train
from .samples import Samples, cells_of, draw_samples

_SAMPLING_SHARE = 0.55  # of the time


def _ridge(inputs: Tensor, outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Weight [out, in] and bias of a ridge regression whose penalty is chosen by leaving one out."""
    x, y = inputs - inputs.mean(0), outputs - outputs.mean(0)
    left, values, right = torch.linalg.svd(x, full_matrices=False)
    seen = left.T @ y

    def error(penalty: float) -> float:
        kept = values.square() / (values.square() + penalty)
        leverage = left.square() @ kept + 1 / len(x)
        return float(((y - left @ (kept[:, None] * seen)) / (1 - leverage[:, None]).clamp_min(1e-3)).square().mean())

    penalty = min((float(values.square().mean()) * 2.0**power + 1e-6 for power in range(-8, 6)), key=error)
    weight = (right.T @ ((values / (values.square() + penalty))[:, None] * seen)).T
    return weight, outputs.mean(0) - weight @ inputs.mean(0)


def _fit_linear(fitted: Fitted, samples: Samples) -> None:
    """The encoder's guess at a code, and the direction that turns a head."""
    encoder = fitted.encoder
    pooled = torch.cat([resize(cells_of(part), (GRID, GRID)) for part in samples.tokens.split(64)])
    vectors = pooled.permute(0, 2, 3, 1).flatten(0, 2)
    variance, axes = torch.linalg.eigh((pooled - pooled.mean(0)).permute(1, 0, 2, 3).flatten(1).cov())
    basis = (axes / variance.clamp_min(1e-6) ** 0.25)[:, -COMPONENTS:].T
    encoder.components.load_state_dict({"weight": basis[:, :, None, None], "bias": -basis @ vectors.mean(0)})
    summary = torch.cat(
        [encoder.summary(a, b / 255) for a, b in zip(pooled.split(64), samples.images.split(64), strict=True)]
    )
    weight, bias = _ridge(summary, samples.white[:, 2])
    encoder.regression.load_state_dict({"weight": weight, "bias": bias})

    found = samples.yaw.isfinite()
    if found.sum() > 8:  # a generator of no faces has no such direction
        slope = _ridge(samples.white[found, 2], samples.yaw[found, None])[0][0]
        fitted.turn = F.normalize(slope, dim=0) / samples.yaw[found].std()


def _fit_networks(fitted: Fitted, generator: Generator, samples: Samples, minutes: float, progress: Progress) -> None:
    device = samples.f.device
    count = 64 if device.type == "cuda" else 8
    where = canvas.crop_of(canvas.positions(canvas.CELLS, device)).flatten(2)

    def loss() -> Tensor:
        index = torch.randint(len(samples.f), (count,), device=device)
        f, images = samples.f[index].float() / fitted.feature_scale, samples.images[index] / 255
        with reduced_precision(device):
            sketch = fitted.sketch(f, samples.white[index, generator.early_rows :])
            guess = fitted.encoder.features(cells_of(samples.tokens[index[::2]]), images[::2])
        points, labels = samples.points[index], samples.labels[index]
        found = points[..., 0].isfinite()
        wanted = (points.nan_to_num()[..., None] - where[:, None]).square().sum(2).div(-2 * 6.0**2).softmax(2)
        heat = -(wanted * sketch.heatmaps.flatten(2).log_softmax(2)).sum(2)
        return (
            8 * F.l1_loss(sketch.image, resize(images, (128, 128)))
            + masked_cross_entropy(sketch.logits, labels, torch.ones_like(labels))
            + 0.2 * (heat * found).mean()
            + F.mse_loss(guess.float(), f[::2])
        )

    networks = torch.nn.ModuleList([fitted.sketch, fitted.encoder.to_features])
    train(networks, loss, minutes, 2e-3, "Fitting the sketch head", progress)


@torch.no_grad()
def fit_heads(
    generator: Generator,
    backbone: Backbone,
    parser: Parser,
    faces: FaceFinder,
    samples: int | None,
    minutes: float,
    progress: Progress,
) -> Fitted:
    """Draw samples until there are `samples` or their share of `minutes` is spent, then train for the rest."""
    device = backbone.summary.device
    fitted = Fitted().to(device)
    fitted.space.fit(generator.map(torch.randn(20_000, 512, device=device)))
    batch, most = (32, 8000) if device.type == "cuda" else (1, 1500)
    drawn, sampling = collect(
        lambda: draw_samples(generator, fitted.space, backbone, parser, faces, batch),
        batch,
        most if samples is None else samples,
        minutes * _SAMPLING_SHARE,
        progress,
    )
    pool = Samples(*(torch.cat([getattr(part, field.name) for part in drawn]) for field in fields(Samples)))
    drawn.clear()
    fitted.feature_scale = pool.f[:256].float().std()
    _fit_linear(fitted, pool)
    _fit_networks(fitted, generator, pool, min(minutes * (1 - _SAMPLING_SHARE), 2 * sampling), progress)
    return frozen(fitted)
