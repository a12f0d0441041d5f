"""What one result keeps of its source, and what it shows of the wanted hair."""

import math
from dataclasses import dataclass

import torch
from kornia.color import rgb_to_lab
from torch import Tensor
from torchmetrics.functional.image import structural_similarity_index_measure

from .. import canvas
from ..imaging.filters import dilate, mean_within, resize
from ..io.profiles import convert
from ..labels import Label, among
from ..lifting import lift
from ..models import Models
from ..networks.backbone import TOKEN_CHANNELS
from ..values import Head, Photo

_ROUNDING = 1 / (12 * 255**2)  # the squared error of 8-bit levels, which caps PSNR at 58.9 dB
_MARGIN = 6  # canvas pixels around hair that count as hair: SSIM's window reaches 5
_FEATURE_SIZE = (224, 224)


@dataclass(frozen=True, eq=False)
class Look:
    """A photo as the metrics see it. Pictures are maps of the canvas."""

    image: Tensor  # sRGB
    inside: Tensor
    labels: Tensor  # by the parser
    features: Tensor  # [384] mean of the backbone's last layer over the FFHQ crop

    @property
    def hair(self) -> Tensor:
        return among(self.labels, Label.HAIR) * self.inside


@torch.no_grad()
def look(models: Models, head: Head, photo: Photo | None = None) -> Look:
    """The head's own photo, or another that has the same face in the same place."""
    image, tokens = head.image, head.tokens
    if photo is not None and photo is not head.photo:
        image, _ = lift(photo, head.to_photo, models.device)
        tokens = models.backbone(image, head.inside)
    labels = models.parser(tokens, image).argmax(1, keepdim=True)
    image = convert(image, head.photo.profile, None)
    last = models.backbone(resize(canvas.crop_of(image), _FEATURE_SIZE))[0, TOKEN_CHANNELS // 2 :]
    return Look(image, head.inside, labels, last.mean((1, 2)))


def kept(result: Look, source: Look) -> dict[str, float]:
    """PSNR and SSIM over the part of the FFHQ crop that is away from the old hair, the hat and the new hair."""
    hair = among(source.labels, Label.HAIR, Label.HAT).maximum(result.hair)
    region = canvas.crop_of(source.inside * (1 - dilate(hair, _MARGIN)))
    if not region.any():
        return {}
    ours, theirs = canvas.crop_of(result.image), canvas.crop_of(source.image)
    _, similarity = structural_similarity_index_measure(ours, theirs, data_range=1.0, return_full_image=True)
    error = float(mean_within((ours - theirs).square(), region).mean())
    return {"psnr": -10 * math.log10(max(error, _ROUNDING)), "ssim": float(mean_within(similarity, region).mean())}


def transferred(result: Look, reference: Look, truth: Look | None) -> dict[str, float]:
    """Hair IoU against the truth, and the Lab distance of the mean hair colour from the truth's or the reference's.

    Each is measured in the FFHQ crop, and again over the whole head. One that a bald head leaves undefined is absent.
    """
    scores, wanted = {}, truth or reference
    labs = [rgb_to_lab(side.image) for side in (result, wanted)]
    for prefix, frame in (("", canvas.crop_mask(result.inside.device)), ("head ", torch.ones_like(result.inside))):
        ours, theirs = result.hair * frame, wanted.hair * frame
        either = ours.maximum(theirs) * result.inside * wanted.inside
        if truth is not None and either.any():
            scores[f"{prefix}shape"] = float((ours * theirs).sum() / either.sum())
        if ours.any() and theirs.any():
            scores[f"{prefix}colour"] = float((mean_within(labs[0], ours) - mean_within(labs[1], theirs)).norm())
    return scores
