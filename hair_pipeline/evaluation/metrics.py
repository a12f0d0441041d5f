"""What one result keeps of its source, and what it shows of the wanted hair."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torchmetrics.functional.image import structural_similarity_index_measure

from .. import canvas
from ..imaging.filters import grow, mean_within, resize
from ..labels import Label, among
from ..networks.backbone import TOKEN_CHANNELS
from ..photo.crop import lift
from ..photo.profiles import convert
from ..values import Head, Photo

_ROUNDING = 1 / (12 * 255**2)  # the squared error of 8-bit levels, which caps PSNR at 58.9 dB
_MARGIN = 6  # canvas pixels around hair that count as hair: SSIM's window reaches 5
_FEATURE_SIZE = (224, 224)
_TO_XYZ = ((0.4339, 0.3762, 0.1899), (0.2127, 0.7152, 0.0721), (0.0178, 0.1095, 0.8727))  # sRGB to D65, over its white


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
def look(head: Head, photo: Photo | None = None) -> Look:
    """The head's own photo, or another that has the same face in the same place."""
    models, image, tokens = head.models, head.image, head.tokens
    if photo is not None and photo is not head.photo:
        image, _ = lift(photo.pixels, head.to_photo, models.device)
        tokens = models.backbone(image, head.inside)
    labels = models.parser(tokens, image).argmax(1, keepdim=True)
    image = convert(image, head.photo.profile, None)
    last = models.backbone(resize(canvas.crop_of(image), _FEATURE_SIZE))[0, TOKEN_CHANNELS // 2 :]
    return Look(image, head.inside, labels, last.mean((1, 2)))


def to_lab(image: Tensor) -> Tensor:
    """[B, 3, H, W] sRGB in 0..1 to CIELAB."""
    linear = torch.where(image > 0.04045, ((image + 0.055) / 1.055) ** 2.4, image / 12.92)
    xyz = torch.einsum("oc,bchw->bohw", image.new_tensor(_TO_XYZ), linear)
    x, y, z = torch.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 4 / 29).unbind(1)
    return torch.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], 1)


def kept(result: Look, source: Look) -> dict[str, float]:
    """PSNR and SSIM over the part of the FFHQ crop that is away from the old hair, the hat and the new hair."""
    hair = among(source.labels, Label.HAIR, Label.HAT).maximum(result.hair)
    region = canvas.crop_of(source.inside * (1 - grow(hair, _MARGIN)))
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
    labs = [to_lab(side.image) for side in (result, wanted)]
    for prefix, frame in (("", canvas.crop_mask(result.inside.device)), ("head ", torch.ones_like(result.inside))):
        ours, theirs = result.hair * frame, wanted.hair * frame
        either = ours.maximum(theirs) * result.inside * wanted.inside
        if truth is not None and either.any():
            scores[f"{prefix}shape"] = float((ours * theirs).sum() / either.sum())
        if ours.any() and theirs.any():
            scores[f"{prefix}colour"] = float((mean_within(labs[0], ours) - mean_within(labs[1], theirs)).norm())
    return scores
