"""Trains the layout network: other people's hair hides what the labels show."""

import torch
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, clouds, jitter, masked_cross_entropy, uniform
from ..fitting.loop import train
from ..imaging.filters import dilate, resize_labels
from ..labels import Label, among
from ..networks.layers import reduced_precision
from ..networks.layout import SIZE, Layout
from ..values import Progress
from .corpus import Corpus


def borrowed_hair(heads: Corpus) -> Tensor:
    """[B, 1, H, W] masks of these people's hair, moved about, often larger and often down the chest."""
    hair = among(heads.labels, Label.HAIR, Label.HAT)
    at = jitter(hair, canvas.SIZE, (0.92, 1.2), 0.12, 12) + 5 * clouds(hair, 2, 7)
    chin = canvas.TOP + 0.8 * canvas.CROP
    lowered = at[:, 1:].minimum(chin + (at[:, 1:] - chin) * uniform(hair, 0.1, 1))
    return canvas.sample(hair, torch.cat([at[:, :1], lowered], 1), "nearest")


def train_layout(layout: Layout, crops: Corpus, wide: Corpus, minutes: float, progress: Progress) -> Layout:
    """`crops` end at the collar. `wide` shows shoulders."""
    device = crops.poses.device
    where = canvas.positions(canvas.SIZE, device)

    def loss() -> Tensor:
        with torch.no_grad():
            heads = Corpus.join([crops.draw(32), wide.draw(16)])
            flip = chance(heads.poses, 0.5)
            at = torch.cat([where[:, :1].lerp(canvas.WIDTH - where[:, :1], flip), where[:, 1:] + 0 * flip], 1)
            body = ((at[:, 1:] - 290) / 120).clamp(0, 1)  # bodies sit under heads in many ways
            at = at + clouds(at, 2, 3) * (2 + 14 * body) + body * uniform(at, -20, 20, 2)
            labels, inside = (canvas.sample(part.float(), at, "nearest") for part in (heads.labels, heads.inside))
            pose = heads.poses.clone()
            pose[:, 0, 2] *= 1 - 2 * flip.flatten()
            pose[:, 0, 3] = pose[:, 0, 3].lerp(canvas.WIDTH - pose[:, 0, 3], flip.flatten())
            unknown = among(labels, Label.HAIR, Label.HAT).maximum(1 - inside)
            borrowed = borrowed_hair(crops.draw(48)).maximum(borrowed_hair(crops.draw(48)) * chance(at, 0.4))
            cut = (where[:, 1:] > uniform(at, 340, 800)).float()
            hidden = dilate(unknown.maximum(borrowed), 4).maximum(cut)
            weight = (1 - dilate(unknown, 1)) * (0.1 + hidden)
            labels = labels.masked_fill(labels == Label.EARRING, Label.BACKGROUND).byte()
        with reduced_precision(device):
            logits = layout(labels, hidden, pose)
        return masked_cross_entropy(logits, resize_labels(labels, SIZE), resize_labels(weight, SIZE))

    train(layout, loss, minutes, 2e-3, "Training the layout", progress)
    return layout
