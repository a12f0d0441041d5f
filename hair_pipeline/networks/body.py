"""Finds a person's body with MediaPipe's pose model, which sees the shoulders under hair too."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..imaging import affine
from ..imaging.filters import erode, smoothstep
from .lite import LiteModel, Pyramid, Square

_SHOULDERS = [12, 11]  # of a person who faces the camera, from the picture's left
# The model wants the hips in the middle. The head fixes their place well enough, so no detector is needed.
_LOOKS = (Square(280, 780, 1750, 0), Square(280, 700, 1500, 0), Square(280, 450, 1000, 0))
_FOR_JOINTS = 2  # the last look is closer, for the outline


class Body(NamedTuple):
    shoulders: Tensor  # [2, 2] on the CPU: the joints' canvas positions, from the picture's left
    person: Tensor  # map: 1 where every look sees the person. It keeps inside their outline, which is coarse


class BodyFinder:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self.pose = LiteModel(files["pose_landmark_full.tflite"], 0, len(_LOOKS))

    def __call__(self, image: Tensor, inside: Tensor) -> Body:
        """From an RGB map and the map of where its photo lies."""
        shoulders, masks = [], []
        for look, (joints, _, mask, *_) in zip(_LOOKS, self.pose(Pyramid(image * inside), _LOOKS), strict=True):
            frame = look.frame(self.pose.side)
            pair = affine.move(frame, joints.view(-1, 5)[_SHOULDERS, :2])
            shoulders.append(pair[pair[:, 0].argsort()])
            masks.append(affine.pull(mask.permute(2, 0, 1)[None], affine.invert(frame), canvas.SIZE))
        person = smoothstep(erode(torch.stack(masks).amin(0).to(image.device).sigmoid(), 4), 0.6, 0.98)
        return Body(torch.stack(shoulders[:_FOR_JOINTS]).mean(0), person)
