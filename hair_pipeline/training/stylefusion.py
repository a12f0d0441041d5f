"""Trains the StyleFusion baseline on the generator's samples, seen through the sketch head."""

import torch
from torch import Tensor

from ..evaluation.stylefusion import StyleFusion
from ..fitting.loop import descend, schedule
from ..labels import FLESH, Label
from ..losses import label_loss, pixel_loss, pose_loss
from ..networks.fitted import Fitted
from ..networks.generator import Generator
from ..networks.sketch import Sketch
from ..values import Progress

_BATCH = 2
_POSE_SHARE = 0.5  # of the time, for the first blender


def _hair(sketch: Sketch) -> Tensor:
    return sketch.logits.softmax(1)[:, Label.HAIR, None]


def train_stylefusion(
    network: StyleFusion, generator: Generator, fitted: Fitted, minutes: float, progress: Progress
) -> StyleFusion:
    def seen(white: Tensor) -> Sketch:
        f = generator.features(fitted.space.to_w(white))
        return fitted.sketch(f / fitted.feature_scale, white[:, generator.early_rows :])

    def sample() -> Tensor:
        z = torch.randn(_BATCH, 512, device=fitted.turn.device)
        return 0.9 * fitted.space.whiten(generator.map(z))[:, None].expand(-1, generator.rows, -1)

    def pose(face: Tensor, hair: Tensor) -> Tensor:
        """The face's landmarks agree with the common code's, and there is as much hair at each height as before."""
        posed = seen(network.posed(hair, face))
        moved = pose_loss(posed.points(), seen(face).points())
        return moved.sqrt() + 12 * (_hair(posed) - _hair(seen(hair))).mean(3).abs().mean()

    def merge(face: Tensor, hair: Tensor) -> Tensor:
        """Each region matches the picture of its own code."""
        posed = network.posed(hair, face).detach()
        ours, theirs, merged = seen(face), seen(posed), seen(network.merge(face, posed))
        new, old = _hair(theirs), _hair(ours)
        kept = ours.logits.softmax(1)[:, list(FLESH)].sum(1, keepdim=True) * (1 - new)
        labels = ours.logits.softmax(1).lerp(theirs.logits.softmax(1), new.maximum(old))
        pixels = pixel_loss(merged.image, theirs.image, new) + pixel_loss(merged.image, ours.image, kept)
        return pixels + label_loss(merged.logits, labels, 0.1 + new.maximum(old))

    for blender, loss, share in ((network.pose, pose, _POSE_SHARE), (network.merge, merge, 1 - _POSE_SHARE)):
        optimiser = torch.optim.Adam(blender.parameters(), 2e-3)
        for _ in schedule([optimiser], share * minutes, "Training StyleFusion", progress):
            descend(loss(sample(), sample()), optimiser)
    return network
