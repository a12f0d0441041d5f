"""Stage 3: decide what every pixel of the result should show."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from ..errors import HairError
from ..geometry import below_ears
from ..hair.headwear import wears_headscarf
from ..hair.removal import removal
from ..hair.zones import edited_zone, fringe_zone, has_fringe
from ..imaging.filters import blur, dilate
from ..labels import Brush, Label, among
from ..lifting import map_of
from ..models import Models
from ..values import Aligned, Head, Latent, Objective, Warp
from .align import unaligned
from .wiring import expect_generator, expect_head, expect_person, same_head


@dataclass(frozen=True, eq=False)
class Shape:
    """The user's say in the hair's shape. Pictures are [1, 1, h, w], of any size, and stretch over the source photo."""

    mask: Tensor | None = None  # 0..1; one that is all zero is no mask
    mode: Literal["replace", "add", "remove"] = "replace"
    edits: Tensor | None = None  # uint8 Brush values
    keep_hat: bool = False
    remove_headscarf: bool = False
    fringe_only: bool = False  # the source keeps the rest of its hair


_UNCHANGED = Shape()
NO_FRINGE = "The reference shows little or no fringe, so little has changed."
HEADSCARF = 'The source\'s head is covered, so nothing was changed. "Remove headscarf" replaces that with the hair.'


def warp_of(aligned: Latent, source: Head) -> Warp:
    """A latent that skipped Align has its hair where its own photo has it."""
    if not isinstance(aligned, Aligned):
        return unaligned(aligned.head, source)
    expect_head(
        aligned.warp.onto, source, "The hair was aligned to another head. Connect the same source latent to both."
    )
    return aligned.warp


@torch.no_grad()
def objective_mask(models: Models, source: Latent, aligned: Latent, shape: Shape = _UNCHANGED) -> Objective:
    expect_generator(models, aligned, source)
    expect_person(source)
    if shape.mode not in ("replace", "add", "remove"):
        raise HairError(f"The mask's mode must be replace, add or remove, not {shape.mode!r}.")
    head = source.head
    warp = warp_of(aligned, head)
    keep, nothing = head.labels.masked_fill(head.labels == Label.HAIR, Label.BACKGROUND), torch.zeros_like(head.hair)
    if not shape.remove_headscarf and wears_headscarf(head.labels, head.inside, head.landmarks):
        return Objective(head, head.labels, keep, head.labels, nothing, nothing, 1 - nothing, notes=(HEADSCARF,))
    same = same_head(aligned.head, head)
    keep_hat = shape.keep_hat or shape.fringe_only or same
    hair, front, removed = warp.hair, warp.front, removal(models, head, keep_hat)
    amodal = warp.amodal
    # The guess at a bald head may be larger than the head under the new hair.
    above_ears = below_ears(head.landmarks, hair.device) < -18
    outer = (
        dilate((warp.clear > 0.5).float(), 5)
        * dilate(hair, 24)
        * above_ears
        * among(head.labels, Label.HAIR, Label.HAT)
    )
    skin = among(amodal, Label.SKIN)
    trimmed = blur((1 - among(amodal, Label.BACKGROUND)) * (1 - dilate(outer, 3) * skin), 5) < 0.5
    amodal = amodal.masked_fill(trimmed * dilate(outer, 12) * removed * skin > 0.5, Label.BACKGROUND)

    erased = nothing  # where the user wants no hair, not even the source's loose strands
    if shape.mask is not None and shape.mask.any():
        mask = map_of(shape.mask, head)
        erased = {"replace": 1 - mask, "add": nothing, "remove": mask}[shape.mode]
        hair = {"replace": mask, "add": hair.maximum(mask), "remove": hair * (1 - mask)}[shape.mode]
        amodal = warp.amodal if shape.mode != "add" else amodal
        front = front if shape.mode == "remove" else front * (1 - mask * among(amodal, Label.EAR))
    if shape.edits is not None and shape.edits.any():
        erased = erased.maximum(map_of(shape.edits > Brush.HAIR, head))
        hair = hair.maximum(painted := map_of(shape.edits == Brush.HAIR, head))
        front = front * (1 - painted * among(amodal, Label.EAR))
        hair = hair * (1 - map_of(shape.edits == Brush.REMOVE, head))
        for brush, label in ((Brush.SKIN, Label.SKIN), (Brush.BACKGROUND, Label.BACKGROUND)):
            painted = map_of(shape.edits == brush, head)
            hair = hair * (1 - painted)
            body = among(amodal, Label.NECK, Label.CLOTHES)  # no brush cuts into it
            wrong = among(amodal, Label.BACKGROUND) if brush == Brush.SKIN else 1 - body
            amodal = amodal.masked_fill(painted * removed * wrong > 0.5, label)
    if keep_hat and (hat := among(head.labels, Label.HAT)).any():
        over = hat.flip(2).cummax(2).values.flip(2)  # no hair rises above it either
        front = front.maximum(blur(dilate(over, 20) * (dilate(hat, 20).cummax(2).values == 0) + hat, 0.8).clamp_max(1))
        front = front.maximum(blur(over * among(head.labels, Label.BACKGROUND), 0.8))
        amodal = amodal.masked_fill(hat > 0, Label.HAT)

    zone, notes = None, tuple[str, ...]()
    own, fringe = same and hair is warp.hair, shape.fringe_only and not same
    if own:
        hair, removed, front = head.hair, nothing, nothing
    elif same:
        zone = edited_zone(warp.hair.maximum(removed * erased), hair)
    elif fringe:
        zone, removed = fringe_zone(head).maximum(edited_zone(hair.minimum(warp.hair), hair)), nothing
        notes = () if has_fringe(hair, head) else (NO_FRINGE,)
    labels = amodal.masked_fill(hair * (1 - front) > 0.5, Label.HAIR)
    if zone is not None:
        stays = (head.labels == Label.HAIR) & ((zone < 0.5) | (not same))  # a fringe takes no hair away
        labels = labels.where(zone > 0.5, amodal).masked_fill(stays, Label.HAIR)
    return Objective(head, labels, keep, amodal, hair * (1 - front), removed, front, own, notes, zone, fringe)
