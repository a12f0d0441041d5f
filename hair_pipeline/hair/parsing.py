"""Guesses what lies under the hair. Maps are [1, 1, H, W], of the canvas."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..geometry import below_ears, head_pose
from ..imaging.filters import blur, dilate, erode, mean_within, resize, smoothstep
from ..imaging.regions import joined
from ..labels import FLESH, Label, among
from ..networks.layout import Layout, guides_of

# Landmarks along the upper and the lower edge of each brow, from the nose outward.
_BROWS = (((107, 66, 105, 63, 70), (55, 65, 52, 53, 46)), ((336, 296, 334, 293, 300), (285, 295, 282, 283, 276)))
_BROW_RADII = (4.0, 4.2, 3.7, 2.6, 1.0)  # canvas pixels
_LOBES = 40  # canvas pixels below the top of the ears
_BODY = (Label.BACKGROUND, Label.NECK, Label.CLOTHES)
_ON_BODY = 6  # the logarithm of the odds that the pose model's word is worth
_DRESSED = 3  # bare skin is guessed only where it is this many times as likely as clothes


def with_body(chances: Tensor, person: Tensor) -> Tensor:
    """The map of labels, from the parser's [1, len(Label), H, W] chances and the pose model's map of the person.

    CelebAMask-HQ leaves bare shoulders, arms and hands unlabelled, so the parser often takes them for background.
    """
    favour = (_ON_BODY * person * chances[:, Label.BACKGROUND, None]).exp()
    odds = chances.clone()
    odds[:, [Label.NECK, Label.CLOTHES]] *= favour
    return odds.max(1, keepdim=True).indices.byte()


def with_brows(amodal: Tensor, labels: Tensor, landmarks: Tensor) -> Tensor:
    """`amodal`, with brows along the [468, 3] landmarks wherever hair hides them. The layout draws only stubs."""
    lines = torch.stack([landmarks[list(upper), :2].lerp(landmarks[list(lower), :2], 0.55) for upper, lower in _BROWS])
    discs = torch.cat([lines.mT, torch.tensor(_BROW_RADII).expand(2, 1, -1)], 1)
    discs = F.interpolate(discs, 25, mode="linear", align_corners=True).mT.flatten(0, 1).to(amodal.device)
    where = canvas.crop_of(canvas.positions(canvas.SIZE, amodal.device))[0].flatten(1).T
    discs = (torch.cdist(where, discs[:, :2]) < discs[:, 2]).T.reshape(2, -1, canvas.CROP, canvas.CROP)
    brows, heads = (canvas.around(part.any(1, True).float()) for part in (discs, discs[:, :16]))
    hidden = dilate(among(labels, Label.HAIR, Label.HAT), 3) * (1 - among(labels, Label.BROW))
    brows = (brows * (mean_within(hidden, brows) > 0.12)).amax(0, keepdim=True)
    drawn = torch.full_like(amodal, Label.SKIN).masked_fill(brows > 0, Label.BROW)
    amodal = amodal.where(hidden * dilate(brows, 8) * among(amodal, Label.SKIN, Label.BROW) == 0, drawn)
    brows = among(amodal, Label.BROW)
    strays = (brows - joined(brows, heads.amax(0, keepdim=True))) * dilate(hidden, 4)  # they would be painted as dots
    return amodal.masked_fill(strays > 0, Label.SKIN)


def _evened(labels: Tensor, hidden: Tensor) -> Tensor:
    """Necks and necklines are smooth curves. The parser's fray beside hair, and the layout goes on from there."""
    near = dilate(hidden, 4) * among(labels, *_BODY) * dilate(among(labels, Label.NECK, Label.CLOTHES), 4)
    for _ in range(3):
        shares = blur(
            torch.cat([among(labels, Label.BACKGROUND), among(labels, *FLESH), among(labels, Label.CLOTHES)], 1), 4
        )
        labels = labels.where(near == 0, labels.new_tensor(_BODY)[shares.max(1, keepdim=True).indices])
    return labels


def amodal_labels(layout: Layout, labels: Tensor, inside: Tensor, landmarks: Tensor, shoulders: Tensor) -> Tensor:
    """The labels as if there were no hair, no hat and no frame, given [468, 3] landmarks and [2, 2] shoulders."""
    hidden = dilate(among(labels, Label.HAIR, Label.HAT, Label.EARRING).maximum(1 - inside), 3)
    logits = layout(labels, hidden, guides_of(head_pose(landmarks), landmarks, shoulders, labels.device))
    logits[:, [Label.HAIR, Label.HAT, Label.EARRING]] = -1e4
    chances = resize(blur(logits.softmax(1), 0.9), canvas.SIZE, sharp=True)
    # Shoulders slope evenly. A jaw or a neck that hair only hangs behind keeps the outline that the photo shows.
    air, bare = chances[:, Label.BACKGROUND, None], chances[:, list(FLESH)].sum(1, keepdim=True)
    air = air.lerp(blur(air, 11), smoothstep(blur(bare, 9), 0.1, 0.01)) > 0.5
    flesh = (blur(among(labels, *FLESH), 2.5) > 0.55).maximum(bare > 0.5)
    above_lobes = below_ears(landmarks, labels.device) < _LOBES
    air &= ~flesh & ~(above_lobes & (erode(dilate(flesh.float(), 7), 7) > 0))  # ears grow from the head
    chances[:, Label.BACKGROUND] = 0
    chances[:, Label.CLOTHES] *= _DRESSED
    guess = chances.max(1, keepdim=True).indices.byte().masked_fill(air, Label.BACKGROUND)
    certain = among(labels, Label.FEATURE, Label.BROW, Label.GLASSES, Label.EAR)
    return with_brows(_evened(guess.where(hidden > certain, labels), hidden), labels, landmarks)
