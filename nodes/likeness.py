"""Tells whether a face is the one that the user painted on or clicked, in a run before this one.

A mark is the face's number and the photo as 8 x 8 grey levels, in hex. A workflow can carry it without showing anybody,
and it still fits when the photo has been scaled, saved again or decoded on another machine.
"""

import json
import re
from pathlib import Path

import torch.nn.functional as F
from torch import Tensor

_SIDE = 8
_TOLERANCE = 3  # grey levels
MARK = re.compile(rf"([0-9]{{1,3}}) ([0-9a-f]{{{2 * _SIDE**2}}})")
# Stored workflows know the example faces by the levels that they had before they were redrawn.
REDRAWN = json.loads(Path(__file__).with_name("redrawn.json").read_text())


def mark_of(pixels: Tensor, face: int) -> str:
    """The mark of a face in a [1, 3, H, W] photo in 0..1."""
    levels = F.adaptive_avg_pool2d(pixels.mean(1, keepdim=True).double(), _SIDE).mul(255).round()
    return f"{face} {bytes(levels.flatten().int().tolist()).hex()}"


def _near(first: str, second: str) -> bool:
    return all(abs(a - b) <= _TOLERANCE for a, b in zip(bytes.fromhex(first), bytes.fromhex(second), strict=True))


def alike(stored: str, mark: str) -> bool:
    """Whether two marks are of one face in one photo. Text that is no mark is like nothing."""
    one, other = MARK.fullmatch(stored), MARK.fullmatch(mark)
    if not (one and other and one[1] == other[1]):
        return False
    redrawn = (levels["now"] for levels in REDRAWN.values() if _near(one[2], levels["earlier"]))
    return any(_near(levels, other[2]) for levels in (one[2], *redrawn))
