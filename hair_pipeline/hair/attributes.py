"""Measures what kind of hair a head has."""

from torch import Tensor

from .. import canvas
from ..geometry import below_ears, head_pose, off_skull
from ..imaging.filters import dilate, energy, erode, lightness, mean_within, smoothstep
from ..imaging.regions import joined
from ..labels import Label, among
from ..memory import measured_once
from ..values import Head
from .strands import grain

_FEWEST = 1200  # canvas pixels; less hair than this is stubble, or a mistake of the parser's


@measured_once
def likely_hair(head: Head) -> Tensor:
    """The parser's belief in hair, against its belief in the middle of the hair, which is lower in a dim photo."""
    return head.hair / mean_within(head.hair, erode((head.hair > 0.5).float(), 3)).clamp_min(0.5)


@measured_once
def firm_hair(head: Head) -> Tensor:
    """The map of the hair, less the doubtful parts of its outline, which are often backdrop. Empty for the bald."""
    outline = dilate(among(head.labels, Label.BACKGROUND, Label.CLOTHES), 10)
    firm = (likely_hair(head) > 0.5 + 0.3 * outline).float()
    # Below the ears, hair may come out from behind an arm. Above them, what does not grow from the head is another's.
    rooted = (off_skull(head_pose(head.landmarks), firm.device) < 0) | (below_ears(head.landmarks, firm.device) > 0)
    firm = firm * dilate(joined(erode(firm, 3), rooted.float()).maximum(rooted.float()), 12)
    return firm * (firm.sum() > _FEWEST)


@measured_once
def closeness(head: Head) -> Tensor:
    """[]: 1 for hair that lies on the skull, shaved or drawn tight, and 0 for hair that stands off the crown."""
    middle = round(float(head.landmarks[10, 0] + head_pose(head.landmarks)[0, 3]) / 2)
    crown = (..., slice(canvas.CENTRE[1] - 34), slice(middle - 45, middle + 45))
    hair = firm_hair(head)[crown]
    standing = hair * among(head.amodal[crown], Label.BACKGROUND)
    # The skull is a guess, which grows with the hair. But flat hair also shows little of itself over the forehead.
    return smoothstep(standing.sum(2).mean(), 16, 9) * smoothstep(hair[..., 15:-15].sum(2).mean(), 37, 30)


@measured_once
def straightness(head: Head) -> Tensor:
    """[1, 1, 1, 1]: 0 for coils, braids and stubble, 1 for long parallel strands."""
    hair = firm_hair(head)
    inner = erode(hair, 3) + 1e-3 * hair
    return smoothstep(mean_within(energy(grain(lightness(head.image), inner, 10)).sqrt(), inner), 0.2, 0.5)
