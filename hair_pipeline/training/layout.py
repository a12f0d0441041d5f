"""Trains the layout network: other people's hair hides what the labels show."""

import torch
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, clouds, partial_cross_entropy, uniform
from ..fitting.loop import train
from ..geometry import below_ears, mirror_pose, off_face, off_skull
from ..imaging.filters import dilate, size_of, smoothstep
from ..labels import FACE, FLESH, Label, among, one_hot
from ..networks.layers import reduced_precision
from ..networks.layout import SIZE, Layout, guides_of
from ..values import Progress
from .corpus import Corpus
from .props import worn_over

_WHOLE_EAR = 11  # rows of the layout's maps
_JOINT_NOISE = 7  # canvas pixels by which hair misleads the pose model


def _possible(labels: Tensor, pose: Tensor, landmarks: Tensor) -> Tensor:
    """[1, len(Label), *SIZE]: what may lie under the person's own hair. No photo shows it, but anatomy limits it."""
    device, parts = labels.device, torch.arange(len(Label), device=labels.device)[:, None, None]
    depth = below_ears(landmarks, device, SIZE)
    face, skull = off_face(landmarks, device, SIZE), off_skull(pose, device, SIZE)
    within = (face < -3) | (skull < -4) & (depth < 0)
    without = (face > 3) & ((skull > 4) | (depth > 40))
    possible = (1 - among(parts, Label.HAIR, Label.HAT, Label.EARRING)).expand(1, -1, *SIZE)
    scalp = among(parts, Label.SKIN).maximum(0.5 * among(parts, *FACE, Label.EAR))
    possible = possible.where(depth > -20, scalp + among(parts, Label.BACKGROUND)).where(~within, scalp)
    possible = possible * (1 - without * among(parts, *FACE))
    rows = (labels == Label.EAR).unflatten(3, (2, -1)).any(4).sum(2, keepdim=True)
    possible[:, Label.EAR, None] *= (rows < _WHOLE_EAR).repeat_interleave(SIZE[1] // 2, 3) * (depth > -20)
    return possible


def _example(head: Corpus, donors: Corpus) -> list[Tensor]:
    """The layout's three inputs, the labels that each pixel may have, and its weight."""
    pose, landmarks, shoulders = head.poses[0].cpu(), head.landmarks[0].cpu(), head.shoulders[0]
    maps = torch.cat([head.labels, head.inside.byte()], 1).float()
    if torch.rand(()) < 0.5:
        maps, pose = maps.flip(3), mirror_pose(pose)
        landmarks, shoulders = (
            torch.cat([canvas.WIDTH - p[:, :1], p[:, 1:]], 1) for p in (landmarks, shoulders.flip(0))
        )

    # Bodies sit under heads in many ways.
    where = canvas.positions((2 * SIZE[0], 2 * SIZE[1]), maps.device)
    across = where[:, :1] - canvas.CENTRE[0]
    bend = uniform(maps, -16, 16, 2) + across * uniform(maps, -0.14, 0.14, 2) + 5 * clouds(where, 2, 4)
    bend = bend * smoothstep(where[:, 1:], 280, 400)
    # Long hair hides most women's necks, so those that show are too stout a sample.
    off_neck = where[:, :1] - float(pose[0, 3] + 0.45 * pose[0, 2])
    slimmer = smoothstep(off_face(landmarks, maps.device, size_of(where)), 0, 12) * smoothstep(where[:, 1:], 250, 290)
    bend[:, :1] += uniform(maps, 0, 17) * slimmer * (off_neck / 45).tanh()
    labels, inside = canvas.sample(maps, where + bend, "nearest").split(1, 1)
    shoulders = shoulders - canvas.sample(bend, shoulders.T[None, :, :, None])[0, :, :, 0].T
    guides = guides_of(pose, landmarks, shoulders + _JOINT_NOISE * torch.randn_like(shoulders), maps.device)

    labels = labels.masked_fill(labels == Label.EARRING, Label.BACKGROUND).byte()
    unknown = dilate(among(labels, Label.HAIR, Label.HAT).maximum(1 - inside), 1)
    frame = (where[:, 1:] > uniform(maps, 340, 800)) | (across.abs() > uniform(maps, 120, 500))
    worn = worn_over(labels, donors) * chance(maps, 0.9)
    hidden = dilate(unknown.maximum(worn), 1).maximum(frame)

    truth, unknown, asked, frame = (part[..., 1::2, 1::2] for part in (labels, unknown, hidden, frame))
    allowed = one_hot(truth).lerp(_possible(truth, pose, landmarks), unknown)
    matters = 1 + among(truth, *FLESH) * (1 - unknown)
    return [labels, hidden, guides, allowed, (0.1 + asked * (1 - 0.7 * frame)) * matters * (1 - 0.6 * unknown)]


def train_layout(layout: Layout, sources: dict[Corpus, int], minutes: float, progress: Progress) -> Layout:
    """`sources` gives how many heads of each corpus go into a batch. The first also lends its hair."""
    donors = next(iter(sources))

    def loss() -> Tensor:
        with torch.no_grad():
            examples = [
                _example(heads.draw(1, 1.4 - heads.lengths), donors)  # bare shoulders teach the most
                for heads, count in sources.items()
                for _ in range(count)
            ]
            labels, hidden, guides, allowed, weight = map(torch.cat, zip(*examples, strict=True))
        with reduced_precision(labels.device):
            logits = layout(labels, hidden, guides)
        return 4 * partial_cross_entropy(logits, allowed, weight)

    train(layout, loss, minutes, 1e-3, "Training the layout", progress)
    return layout
