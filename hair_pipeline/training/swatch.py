"""Fits the swatch to real heads of hair, by least squares."""

from pathlib import Path

import torch
import torch.nn.functional as F

from ..hair.dyeing import Dye
from ..imaging.filters import erode
from ..io.files import read_photo
from ..networks.swatch import Swatch, terms_of
from .props import mask_of


@torch.no_grad()
def fit_swatch(data: Path) -> Swatch:
    paths = sorted((data / "hair" / "images").iterdir())
    dyes = [Dye.of(read_photo(path).pixels, erode(mask_of(path), 5) + 1e-6) for path in paths]
    means, ramps = torch.cat([dye.mean.flatten(1) for dye in dyes]), torch.stack([dye.ramp for dye in dyes])
    offsets = ramps.logit(0.02) - means.logit(0.02)[..., None]
    solution = torch.linalg.lstsq(F.pad(terms_of(means), (0, 1), value=1), offsets.flatten(1)).solution
    swatch = Swatch()
    swatch.load_state_dict({"weight": solution[:-1].T, "bias": solution[-1]})
    return swatch
