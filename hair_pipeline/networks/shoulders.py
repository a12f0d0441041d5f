"""Finds a person's shoulders with MediaPipe's pose model, which sees them under hair too."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from ..imaging import affine
from .lite import LiteModel, Pyramid, Square

_JOINTS = [12, 11]  # of a person who faces the camera, from the picture's left
# The model wants the hips in the middle. The head fixes their place well enough, so no detector is needed.
_LOOKS = (Square(280, 780, 1750, 0), Square(280, 700, 1500, 0))


class ShoulderFinder:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self.pose = LiteModel(files["pose_landmark_full.tflite"], 0, len(_LOOKS))

    def __call__(self, image: Tensor, inside: Tensor) -> Tensor:
        """From an RGB map and the map of where its photo lies: the joints' [2, 2] canvas positions, on the CPU."""
        readings = self.pose(Pyramid(image * inside), _LOOKS)
        found = [
            affine.move(look.frame(self.pose.side), joints.view(-1, 5)[_JOINTS, :2])
            for look, (joints, *_) in zip(_LOOKS, readings, strict=True)
        ]
        return torch.stack([pair[pair[:, 0].argsort()] for pair in found]).mean(0)
