"""Gives landmarks to a head whose face cannot be read: one in profile or from behind, or a wig alone."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from .. import canvas
from ..geometry import canvas_frame, onto_canvas, posed, yaw
from ..imaging import affine
from ..imaging.filters import dilate, erode, mean_within
from ..imaging.regions import largest
from ..labels import FACE, Label, among
from ..lifting import lift
from ..networks.backbone import Backbone
from ..networks.parser import Parser
from ..networks.poser import Poser
from ..networks.turner import UNKNOWN
from ..values import Photo

_LOOKS = 3
_SPAN = 420  # canvas pixels that a whole photo takes at the first look
_FEWEST = 2000  # canvas pixels of hair, or of a face
_SURE = 0.85  # the parser's mean belief in a head of hair. It has a weaker one in parts of a blank wall
_AVERTED = 115  # degrees of yaw
_MISREAD, _PROFILE = 44, 62  # degrees: the face model may read a turn beyond the second as little more than the first


def shows_face(labels: Tensor, landmarks: Tensor) -> bool:
    """From a map of labels, and [468, 3] landmarks on it."""
    return abs(yaw(landmarks)) < _AVERTED and bool(among(labels, *FACE).sum() > _FEWEST)


def _turn(landmarks: Tensor) -> float:
    """The yaw of [468, 3] landmarks in a photo, however they are rolled."""
    return yaw(onto_canvas(landmarks, canvas_frame(landmarks)))


@dataclass(frozen=True)
class HeadFinder:
    backbone: Backbone
    parser: Parser
    poser: Poser

    def _look(self, photo: Photo, to_photo: Tensor, hair: Tensor | None) -> Tensor | None:
        image, inside = lift(photo, to_photo, self.poser.face.device)
        best = self.parser(self.backbone(image, inside), image).softmax(1).max(1, keepdim=True)
        labels = best.indices.byte()
        found = among(labels, Label.HAIR) * inside
        if hair is None:
            own = dilate(largest(erode(found, 2)), 6) * found
            own = own * (mean_within(best.values, own) > _SURE)
        else:
            own = affine.pull(hair, to_photo, canvas.SIZE, device=image.device, padding="zeros").round()
        if own.sum() < _FEWEST:
            return None
        labels = labels.masked_fill(found > 0, Label.BACKGROUND).masked_fill(own > 0, Label.HAIR)
        points = posed(self.poser.face.cpu(), self.poser(labels.masked_fill(inside == 0, UNKNOWN)).pose())
        return torch.cat([affine.move(to_photo, points[:, :2]), points[:, 2:] * affine.zoom(to_photo)], 1)

    def __call__(self, photo: Photo, face: Tensor | None = None, hair: Tensor | None = None) -> Tensor | None:
        """[468, 3] landmarks in the photo's pixels, or None if it shows no head of hair.

        `face` holds those that the face model read, if any. `hair` is a [1, 1, H, W] mask that picks the head.
        """
        if face is not None and abs(_turn(face)) < _MISREAD:
            return face
        step = max(photo.size) / _SPAN
        left, top = ((length - step * canvas.WIDTH) / 2 for length in photo.size[::-1])
        found = face
        for _ in range(_LOOKS - (face is not None)):
            to_photo = affine.scaling(step, step, left, top) if found is None else canvas_frame(found)
            if (found := self._look(photo, to_photo, hair)) is None:
                return face
        assert found is not None
        return (
            face
            if face is not None and not _PROFILE < _turn(found) * math.copysign(1, _turn(face)) < _AVERTED
            else found
        )
