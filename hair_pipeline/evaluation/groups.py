"""Model-labelled groups: simple measures of the regions that the parser finds. They describe photos, not ancestry."""

import math

import torch
from kornia.color import rgb_to_lab

from .. import canvas
from ..imaging.filters import blur, erode, mean_within, resize
from ..labels import Label, among
from ..lifting import lift
from ..networks.faces import CHIN, EAR_LOBES
from ..values import Head
from .metrics import Look

LENGTHS = ("short", "medium", "long")
TEXTURES = ("straight or wavy", "curly, coily or cropped")
TONES = ("light", "medium", "dark")
_SOME_HAIR = 600  # canvas pixels
_ORDERLY = 0.35
_LIGHT, _DARK = 41, 10  # degrees: the usual bounds of "light" and "brown" on the individual typology angle


def hair_length(head: Head, seen: Look) -> str:
    """Short hair ends above the ear lobes, and long hair goes on well below the chin."""
    rows = canvas.positions(canvas.SIZE, seen.image.device)[:, 1:]
    lines = float(head.landmarks[EAR_LOBES, 1].mean()) + 15, float(head.landmarks[CHIN, 1]) + 25
    return LENGTHS[sum(bool((seen.hair * (rows > line)).sum() > _SOME_HAIR) for line in lines)]


def strand_order(head: Head, seen: Look) -> float:
    """The coherence of the hair's gradients: 1 where neighbouring strands are parallel, 0 where they run every way."""
    size = (2 * canvas.HEIGHT, 2 * canvas.WIDTH)
    grey = lift(head.photo, head.to_photo, seen.image.device, size)[0].mean(1, keepdim=True)
    down, across = torch.gradient((blur(grey, 0.7) + 0.05).log(), dim=(2, 3))
    hair = resize(erode(seen.hair, 3), size)
    moments = torch.cat([across.square() - down.square(), 2 * across * down, across.square() + down.square()], 1)
    even, odd, energy = blur(moments * hair, 8).split(1, 1)
    return float(mean_within(even.hypot(odd) / energy.clamp_min(1e-9), hair))


def hair_texture(head: Head, seen: Look) -> str:
    return TEXTURES[strand_order(head, seen) < _ORDERLY]


def typology_angle(seen: Look) -> float:
    """Of the face's mean colour, in degrees. It follows the lighting as well as the skin."""
    light, _, yellow = mean_within(rgb_to_lab(seen.image), erode(among(seen.labels, Label.SKIN), 3)).flatten().tolist()
    return math.degrees(math.atan2(light - 50, yellow))


def skin_tone(seen: Look) -> str:
    angle = typology_angle(seen)
    return TONES[(angle < _LIGHT) + (angle < _DARK)]
