"""Our reimplementation of StyleFusion (Kafri, Patashnik, Alaluf and Cohen-Or, 2021), from a partial description."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..models import Models
from ..values import Latent, Objective, Photo
from .rendering import rendered_on

_POSE_ROWS = 5
_MOST_ROWS = 18
_WIDTH = 128


class _Blender(nn.Module):
    """Five layers read two codes and a row's index, and give a gate between the codes for each channel."""

    def __init__(self) -> None:
        super().__init__()
        hidden = [nn.Linear(*sizes) for sizes in pairwise([2 * 512 + _MOST_ROWS, *[_WIDTH] * 4])]
        self.hidden = nn.Sequential(*(part for layer in hidden for part in (layer, nn.LeakyReLU(0.2))))
        self.last = nn.Linear(_WIDTH, 512)
        self.rows = nn.Parameter(torch.zeros(_MOST_ROWS, 512))  # a bias for each row

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        """Two [B, rows, 512] whitened codes to one."""
        batch, rows, _ = first.shape
        index = F.one_hot(torch.arange(rows, device=first.device), _MOST_ROWS).expand(batch, -1, -1)
        gate = self.last(self.hidden(torch.cat([first, second, 8 * index], 2))) + 30 * self.rows[:rows]
        return first.lerp(second, gate.sigmoid())


class StyleFusion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pose, self.merge = _Blender(), _Blender()

    def posed(self, code: Tensor, common: Tensor) -> Tensor:
        """A [B, rows, 512] whitened code, in the pose of another."""
        return torch.cat([self.pose(code[:, :_POSE_ROWS], common[:, :_POSE_ROWS]), code[:, _POSE_ROWS:]], 1)


@torch.no_grad()
def stylefusion(
    models: Models, network: StyleFusion, source: Latent, reference: Latent, aligned: Latent, objective: Objective
) -> Photo:
    """`aligned` and `objective` serve only to paste it back."""
    space = models.fitted.space
    face, hair = space.whiten(source.w), space.whiten(reference.w)
    w = space.to_w(network.merge(face, network.posed(hair, face)))
    return rendered_on(models, source, aligned, objective, w, models.generator.features(w))
