"""Hair apart from its wearer: on a blank stand, with nothing of the face, the body or anybody else."""

from dataclasses import replace

import torch
from torch import Tensor

from . import canvas
from .errors import HairError
from .geometry import off_face
from .hair.attributes import firm_hair
from .hair.matte import matte
from .imaging import affine
from .imaging.filters import blur, dilate, erode, mean_within
from .imaging.regions import joined
from .labels import FLESH, Label, among
from .lifting import picture_in
from .models import Models
from .presets import PRESETS, EmbedSettings
from .stages.blend import working_scale
from .stages.embed import embed, features_of
from .values import Haircut, Head, Latent, Photo, Progress, silent
from .window import WHOLE, Window

_RESOLUTION = PRESETS["balanced"].blend.resolution
_FEATURES = (Label.FEATURE, Label.BROW, Label.GLASSES)
_STRAY = 8  # canvas pixels from the hair within which its strands are kept
_TALL = 0.3  # how much a distance down counts against one across: a body lies under its face


def _lifted(models: Models, head: Head) -> Head:
    """The head, with the canvas and the features of the photo that it now has."""
    image = picture_in(head, WHOLE, canvas.CELL).where(head.inside > 0, canvas.OUTSIDE)
    return replace(head, image=image, tokens=models.backbone(image, head.inside))


@torch.no_grad()
def restored(models: Models, haircut: Latent) -> Latent:
    """A haircut with all that follows from its picture and its codes."""
    head = _lifted(models, haircut.head)
    return replace(haircut, head=head, f=features_of(models, head, haircut.w))


def with_picture(models: Models, head: Head, picture: Tensor, window: Window) -> Head:
    """The head in a photo of its own: a [1, 3, H, W] picture in 0..1 of a window of its canvas."""
    photo = Photo(picture.cpu().mul(255).round_().div_(255), profile=head.photo.profile)
    to_photo = affine.invert(window.frame(window.per_cell(picture)))
    box = torch.cat(affine.move(to_photo, head.landmarks[:, :2]).aminmax(dim=0))[None]
    return _lifted(models, replace(head, photo=photo, to_photo=to_photo, boxes=box, face=1))


def _wearer(head: Head) -> Tensor:
    """The map of this person: their hair, and all that is joined to their face and nearer to it than to another."""
    centres = affine.move(affine.invert(head.to_photo), head.boxes.view(-1, 2, 2).mean(1)).to(head.image.device)
    across, down = (canvas.positions(canvas.SIZE, centres.device) - centres[:, :, None, None]).split(1, 1)
    nearest = across.hypot(_TALL * down).argmin(0, keepdim=True) == head.face - 1
    face = (off_face(head.landmarks, centres.device) < 0).float()
    body = joined((1 - among(head.amodal, Label.BACKGROUND)) * nearest, face)
    return body.maximum(among(head.labels, Label.HAIR, Label.HAT))


def _plain(labels: Tensor) -> Tensor:
    """A map of labels without the face's features, and without the holes that trace a pattern on the clothes."""
    holes = erode(dilate(among(labels, Label.CLOTHES), 16), 16) * among(labels, Label.BACKGROUND)
    return labels.masked_fill(among(labels, *_FEATURES) > 0, Label.SKIN).masked_fill(holes > 0, Label.CLOTHES)


def _on_stand(models: Models, head: Head) -> Head:
    """The head's hair on a flat figure of its wearer's outline and skin tone, before a plain backdrop."""
    wearer = _wearer(head)
    labels, amodal = (_plain(one * wearer.byte()) for one in (head.labels, head.amodal))
    per_cell, window = working_scale(head, _RESOLUTION), Window.around(head.inside)
    skin = mean_within(head.image, erode(among(head.labels, Label.SKIN) * wearer, 3))
    backdrop = (mean_within(head.image, head.hair).mean() < 0.5).float() * 0.7 + 0.15
    stand = window.of(backdrop.lerp(skin, blur(among(amodal, *FLESH), 1)), per_cell)

    cut, near = matte(head, per_cell), dilate((head.hair > 0.5).float(), _STRAY)
    others = (1 - wearer) * (1 - among(head.labels, Label.BACKGROUND))
    private = among(head.labels, *_FEATURES, Label.EAR, Label.EARRING).maximum(others).maximum(head.hands)
    both = cut.window.within(window)
    alpha = both.inside(cut.window, cut.alpha) * both.of(blur(near, 1) * (1 - private), per_cell)
    both.inside(window, stand).lerp_(both.inside(cut.window, cut.colour), alpha)

    hair = (head.hair * near).mul(255).round_().div_(255)  # faint chances further out would trace the photo
    blank = replace(head, labels=labels, amodal=amodal, hair=hair, hands=torch.zeros_like(hair))
    return with_picture(models, blank, stand, window)


@torch.no_grad()
def haircut_of(models: Models, latent: Latent, progress: Progress = silent) -> Haircut:
    """What a reference needs of an embedded photo. The codes are found anew, since they would draw the face."""
    if type(latent) not in (Latent, Haircut):
        raise HairError("Only an embedded photo can be saved: take the latent from Embed, not from a later stage.")
    if not firm_hair(latent.head).any():
        raise HairError("The photo shows no hair, so there is no haircut to save. Save the whole photo instead.")
    # A haircut is on its stand already, but one from Mix may have a share of a photo's codes.
    blank = latent.head if isinstance(latent, Haircut) else _on_stand(models, latent.head)
    found = embed(models, blank, EmbedSettings(), latent.seed, progress)
    return Haircut(blank, found.generator, found.seed, found.w, found.f)
