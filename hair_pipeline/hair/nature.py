"""Measures what kind of hair a head has."""

from typing import NamedTuple

from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, blur_within, energy, grow, lightness, mean_within, ramp, shrink
from ..labels import Label, among
from ..memory import measured_once
from ..photo.frame import ear_top, head_pose
from ..values import Head
from .strands import grain

_FEWEST = 1200  # canvas pixels; less hair than this is stubble, or a mistake of the parser's


@measured_once
def likely_hair(head: Head) -> Tensor:
    """The parser's belief in hair, against its belief in the middle of the hair, which is lower in a dim photo."""
    return head.hair / mean_within(head.hair, shrink((head.hair > 0.5).float(), 3)).clamp_min(0.5)


@measured_once
def firm_hair(head: Head) -> Tensor:
    """The map of the hair, less the doubtful parts of its outline, which are often backdrop. Empty for the bald."""
    outline = grow(among(head.labels, Label.BACKGROUND, Label.CLOTHES), 10)
    firm = (likely_hair(head) > 0.5 + 0.3 * outline).float()
    return firm * (firm.sum() > _FEWEST)


@measured_once
def thickness(head: Head) -> Tensor:
    """[1, 1, 1, 1]: 0 if only a rim of hair shows, 1 for a mane."""
    hair = firm_hair(head)
    return ramp(mean_within(blur(hair, 12), hair), 0.6, 0.85)


@measured_once
def closeness(head: Head) -> Tensor:
    """[]: 1 for hair that lies on the skull, shaved or drawn tight, and 0 for hair that stands off the crown."""
    middle = round(float(head.landmarks[10, 0] + head_pose(head.landmarks)[0, 3]) / 2)
    crown = (..., slice(canvas.CENTRE[1] - 34), slice(middle - 45, middle + 45))
    hair = firm_hair(head)[crown]
    standing = hair * among(head.beneath[crown], Label.BACKGROUND)
    # The skull is a guess, which grows with the hair. But flat hair also shows little of itself over the forehead.
    return ramp(standing.sum(2).mean(), 16, 9) * ramp(hair[..., 15:-15].sum(2).mean(), 37, 30)


def shortness(head: Head) -> Tensor:
    """[]: 1 if no hair hangs below the ears."""
    return ramp(hanging(head), 300, 50)


def hanging(head: Head) -> Tensor:
    """[]: how many canvas pixels of hair lie below the ears."""
    return head.hair[..., round(ear_top(head.landmarks)) + 55 :, :].sum()


class Nature(NamedTuple):
    """What kind of hair it is. Tensors are [1, 1, 1, 1]."""

    straight: Tensor  # 0 for coils and stubble, 1 for long parallel strands
    thick: Tensor  # 1 for a mane
    close: Tensor  # 1 for hair that lies on the skull
    shaved: Tensor  # 1 for stubble, through which the scalp shows
    coarse: Tensor  # 0 if its photo is as sharp as is wanted, 1 if it is far softer
    contrast: Tensor  # between neighbouring strands, as a share of their brightness

    @property
    def sleek(self) -> Tensor:
        """1 for hair that is drawn tight."""
        return self.close - self.shaved

    @property
    def plain(self) -> Tensor:
        """1 for hair without curls or braids, which the generator can draw."""
        return ((self.straight > 0.2) & (self.contrast < 0.12)).float()

    @property
    def glancing(self) -> Tensor:
        """1 for hair that lies on the skull and shows only as a rim: it is seen at a glancing angle, and shines."""
        return self.close * ramp(self.thick, 0.45, 0.1)

    @staticmethod
    def of(head: Head, image: Tensor, sharper: Tensor) -> "Nature":
        """Of a head, given the RGB map of its hair and how many times sharper the result should be."""
        hair = firm_hair(head)
        grey, inner = lightness(image), shrink(hair, 3) + 1e-3 * hair
        agreement = energy(grain(grey, inner)).sqrt()
        contrast = mean_within((grey - blur_within(grey, inner, 1.4)).abs(), inner)
        straight = ramp(mean_within(agreement, inner), 0.3, 0.6)
        close = closeness(head)
        shaved = close * (1 - straight) * shortness(head)
        straight = straight.maximum(close - shaved)  # hair that is drawn tight shows too little of its strands
        return Nature(straight, thickness(head), close, shaved, ramp(sharper, 1.2, 3), 1.5 * contrast)
