"""Trains the poser on grown heads from every side and real ones from the front, framed anyhow."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, uniform
from ..fitting.loop import train
from ..geometry import skull_pose
from ..networks.poser import YAWS, Poser
from ..networks.turner import SIZE
from ..values import Progress
from .corpus import Corpus
from .views import Views, as_photographed


def usual_face(corpus: Corpus) -> Tensor:
    """The mean [468, 3] landmarks in head space."""
    faces = corpus.landmarks.cpu()
    poses = torch.stack([skull_pose(face) for face in faces])
    return ((faces - poses[:, None, :, 3]) @ poses[..., :3].inverse().mT).mean(0)


@torch.no_grad()
def _framed(labels: Tensor, poses: Tensor) -> tuple[Tensor, Tensor]:
    """Half are framed as in a whole photo, and half nearly right, as after a first guess."""
    rough = 0.25 + 0.75 * chance(labels, 0.5)
    scale, angle = (rough * uniform(labels, -0.9, 0.7)).exp().flatten(), (rough * uniform(labels, -0.5, 0.5)).flatten()
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
    origin = poses[:, :2, 3]
    moved = origin + (rough * uniform(labels, -120, 120, 2)).flatten(1)
    offset = canvas.positions(SIZE, labels.device) - moved[..., None, None]
    at = torch.einsum("bji,bjhw->bihw", turn / scale[:, None, None], offset) + origin[..., None, None]
    axes = torch.cat([turn @ poses[:, :2, :3], poses[:, 2:, :3]], 1) * scale[:, None, None]
    return as_photographed(labels, at), torch.cat([axes, F.pad(moved, (0, 1))[..., None]], 2)


def train_poser(poser: Poser, sources: dict[Views, int], minutes: float, progress: Progress) -> Poser:
    """`sources` gives how many views of each go into a batch."""
    # Faces are mostly found without it, so it sees more of the other sides.
    odds = {views: 1.2 - views.true_poses[:, 2, 2].clamp_min(0) / (canvas.CROP / 1.6) for views in sources}

    def loss() -> Tensor:
        drawn = [views[odds[views].multinomial(count, replacement=True)] for views, count in sources.items()]
        labels, poses = _framed(
            *(torch.cat([getattr(one, name) for one in drawn]) for name in ("labels", "true_poses"))
        )
        size = poses[:, :, 0].norm(dim=1)
        x, y, z = (poses[..., :3] / size[:, None, None]).unbind(2)
        roll = (-y[:, 0]).atan2(y[:, 1])
        yaw, pitch = x[:, 2].atan2(z[:, 2]), y[:, 2].asin()
        guess = poser(labels)
        around = (yaw[:, None] - torch.arange(YAWS, device=yaw.device) * (math.tau / YAWS)).cos()
        total = 0.5 * F.cross_entropy(guess.yaw, (40 * around).softmax(1))
        total = total + 6 * ((guess.origin - poses[:, :2, 3]).abs() / size[:, None]).mean()
        total = total + 6 * (guess.scale - (size / (canvas.CROP / 2)).log()).abs().mean()
        return total + 2 * (guess.roll - roll).abs().mean() + (guess.pitch - pitch).abs().mean()

    train(poser, loss, minutes, 2e-3, "Training the poser", progress)
    return poser
