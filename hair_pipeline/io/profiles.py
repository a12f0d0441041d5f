"""ICC colour profiles. None stands for sRGB."""

import io
import logging
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageCms
from torch import Tensor

from ..errors import HairError

_LOG = logging.getLogger(__name__)
_LEVELS = np.arange(0, 256, 3, dtype=np.uint8)  # where a conversion is tabulated, on each axis
_SPACES = {"L": "GRAY", "RGB": "RGB ", "CMYK": "CMYK"}  # Pillow's modes, as ICC names them
_BLACK_POINT_COMPENSATION: Any = 0x2000  # a flag of LittleCMS, which has no name before Pillow 10.3
_SPACE_FIELD = slice(16, 20)  # of a profile's header


def convert(pixels: Tensor, source: bytes | None, target: bytes | None) -> Tensor:
    """[1, 3, H, W] RGB in 0..1, on any device, from one profile to another.

    Gives `pixels` itself where the two profiles describe the same colours.
    """
    table = None if source == target else _table(source, target)
    if table is None:
        return pixels
    # On the CPU, since MPS cannot sample a volume.
    at = pixels.cpu().float().clamp(0, 1).permute(0, 2, 3, 1)[:, None] * 2 - 1
    return F.grid_sample(torch.from_numpy(table), at, align_corners=True)[:, :, 0].to(pixels)


def to_rgb(image: Image.Image, profile: bytes | None) -> tuple[Image.Image, bytes | None]:
    """An L, RGB or CMYK image and its embedded profile, as an RGB image and its RGB profile.

    A profile that is damaged or is for another kind of image is ignored with a warning, as viewers do.
    """
    if profile:
        try:
            if profile[_SPACE_FIELD] == b"RGB " and image.mode != "CMYK":
                _transform(profile, None, "RGB")
                return _plain_rgb(image), profile
            return _transform(profile, None, image.mode).apply(image), None
        except HairError as error:
            _LOG.warning("%s The image is read without it.", error)
    return _plain_rgb(image), None


def deep_to_rgb(pixels: Tensor, is_grey: bool, profile: bytes | None) -> tuple[Tensor, bytes | None]:
    """Like `to_rgb`, for [1, 3, H, W] pixels in 0..1 on the CPU that have more levels than Pillow's images."""
    steps = np.arange(256, dtype=np.uint8)
    smoothstep, profile = to_rgb(Image.fromarray(steps[None]).convert("L" if is_grey else "RGB"), profile)
    shown = np.asarray(smoothstep)[0, :, 1]
    if np.array_equal(shown, steps):
        return pixels, profile
    # One point for each level that is shown, so that the curve has no flat parts, which would merge levels.
    levels, counts = np.unique(shown, return_counts=True)
    middles = np.bincount(shown, steps)[levels] / counts
    middles[[0, -1]] = 0, 255
    grey = np.interp(pixels[:, :1].numpy(), middles / 255, levels / 255)
    return torch.from_numpy(grey).float().repeat(1, 3, 1, 1), profile


def _plain_rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")


def _transform(source: bytes | None, target: bytes | None, mode: str) -> ImageCms.ImageCmsTransform:
    if source is not None and source[_SPACE_FIELD] != _SPACES[mode].encode():
        raise HairError(f"The colour profile is damaged, or is not one for {_SPACES[mode].strip()} images.")
    try:
        first, second = (io.BytesIO(icc) if icc else ImageCms.createProfile("sRGB") for icc in (source, target))
        return ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(first),
            ImageCms.ImageCmsProfile(second),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            _BLACK_POINT_COMPENSATION,
        )
    except (OSError, ImageCms.PyCMSError) as error:
        raise HairError(f"The colour profile cannot be used ({error}).") from error


@lru_cache(maxsize=4)
def _table(source: bytes | None, target: bytes | None) -> np.ndarray | None:
    """[1, 3, blue, green, red] converted colours in 0..1, or None if they are all as good as unchanged.

    An array rather than a tensor, which would remember that it was made in inference mode.
    """
    blue, green, red = np.meshgrid(_LEVELS, _LEVELS, _LEVELS, indexing="ij")
    colours = np.stack([red, green, blue], -1)
    image = Image.fromarray(colours.reshape(len(_LEVELS), -1, 3))
    converted = np.asarray(_transform(source, target, "RGB").apply(image)).reshape(colours.shape)
    if np.abs(converted.astype(np.int16) - colours).max() <= 1:
        return None
    return np.ascontiguousarray(converted.transpose(3, 0, 1, 2)[None], np.float32) / np.float32(255)
