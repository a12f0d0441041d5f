"""Hair apart from its wearer: on a blank stand, with nothing of the face, the body or anybody else."""

from dataclasses import replace

import torch
from torch import Tensor

from . import canvas
from .errors import HairError
from .hair.attributes import firm_hair
from .hair.matte import matte
from .imaging import affine
from .imaging.filters import blur, dilate, erode, mean_within
from .labels import FLESH, Label, among
from .lifting import picture_in
from .models import Models
from .presets import PRESETS, EmbedSettings
from .stages.blend import working_scale
from .stages.embed import embed, features_of
from .values import Haircut, Head, Latent, Photo, Progress, silent
from .window import WHOLE, Window

_RESOLUTION = PRESETS["balanced"].blend.resolution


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


@torch.no_grad()
def haircut_of(models: Models, latent: Latent, progress: Progress = silent) -> Haircut:
    """What a reference needs of an embedded photo. The codes are found anew, since they would draw the face."""
    if isinstance(latent, Haircut):
        return latent
    if type(latent) is not Latent:
        raise HairError("Only an embedded photo can be saved: take the latent from Embed, not from a later stage.")
    head = latent.head
    if not firm_hair(head).any():
        raise HairError("The photo shows no hair, so there is no haircut to save. Save the whole photo instead.")
    per_cell = working_scale(head, _RESOLUTION)
    cut, window = matte(head, per_cell), Window.around(head.hair.maximum(among(head.labels, *FLESH)) > 0.2, 40)
    private = among(head.labels, Label.FEATURE, Label.BROW, Label.GLASSES, Label.EAR, Label.EARRING)
    allowed = blur(dilate((head.hair > 0.5).float(), 8), 1) * (1 - private)

    skin = mean_within(head.image, erode(among(head.labels, Label.SKIN), 3))
    backdrop = (mean_within(head.image, head.hair).mean() < 0.5).float() * 0.7 + 0.15
    stand = window.of(backdrop.lerp(skin, blur(among(head.amodal, *FLESH), 1)), per_cell)
    both = cut.window.within(window)
    alpha = both.inside(cut.window, cut.alpha) * both.of(allowed, per_cell)
    both.inside(window, stand).lerp_(both.inside(cut.window, cut.colour), alpha)

    # Labels outside the window would trace other people. Few levels are enough for the hair's chances.
    shown = window.to_map(torch.ones_like(window.of(head.hair)))
    labels = {name: getattr(head, name) * shown.byte() for name in ("labels", "amodal")}
    maps = {"inside": head.inside * shown, "hair": head.hair.half().float(), "hands": torch.zeros_like(shown)}
    blank = with_picture(models, replace(head, **labels, **maps), stand, window)
    found = embed(models, blank, EmbedSettings(feature_steps=0), latent.seed, progress)
    return Haircut(blank, found.generator, found.seed, found.w, found.f)
