"""All that is learned for one generator, from its own samples."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .. import canvas
from ..imaging.filters import resize
from .backbone import TOKEN_CHANNELS
from .layers import Residual
from .sketch import SketchHead

GRID, COMPONENTS = 8, 29  # the encoder sees a GRID x GRID summary of the crop: token components and RGB
_SLOPE = 5.0  # undoes the mapping network's last activation


class PSpace(nn.Module):
    """W with the last activation undone, then whitened. Real codes are about normal here."""

    mean: Tensor
    axes: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(512))
        self.register_buffer("axes", torch.eye(512))
        self.register_buffer("spread", torch.ones(512))

    def fit(self, w: Tensor) -> None:
        """Measure [N, 512] codes."""
        p = F.leaky_relu(w, _SLOPE)
        variance, self.axes = torch.linalg.eigh(p.T.cov())
        self.mean, self.spread = p.mean(0), variance.clamp_min(1e-4 * variance.mean()).sqrt()

    def whiten(self, w: Tensor) -> Tensor:
        return (F.leaky_relu(w, _SLOPE) - self.mean) @ self.axes / self.spread

    def to_w(self, white: Tensor) -> Tensor:
        return F.leaky_relu((white * self.spread) @ self.axes.T + self.mean, 1 / _SLOPE)

    def shifted(self, w: Tensor, shift: Tensor) -> Tensor:
        """`w` moved by a whitened `shift` of the same shape. A shift of zero leaves it as it is."""
        return F.leaky_relu(F.leaky_relu(w, _SLOPE) + (shift * self.spread) @ self.axes.T, 1 / _SLOPE)


class Encoder(nn.Module):
    """First guesses at a photo's code and at its F."""

    def __init__(self) -> None:
        super().__init__()
        self.components = nn.Conv2d(TOKEN_CHANNELS, COMPONENTS, 1)
        self.regression = nn.Linear((COMPONENTS + 3) * GRID**2, 512)
        self.to_features = nn.Sequential(
            nn.Conv2d(TOKEN_CHANNELS + 3 * canvas.CELL**2, 160, 1), Residual(160), nn.SiLU(), nn.Conv2d(160, 512, 1)
        )

    def summary(self, cells: Tensor, image: Tensor) -> Tensor:
        pooled = [self.components(resize(cells, (GRID, GRID))), 4 * resize(image, (GRID, GRID)) - 2]
        return torch.cat(pooled, 1).flatten(1)

    def code(self, cells: Tensor, image: Tensor) -> Tensor:
        """The crop's [B, 768, 32, 32] backbone features and [B, 3, 256, 256] pixels to a whitened [B, 512] code."""
        return self.regression(self.summary(cells, image))

    def features(self, cells: Tensor, image: Tensor) -> Tensor:
        """[B, 768, h, w] backbone features and [B, 3, 8h, 8w] pixels in 0..1 to F, [B, 512, h, w]."""
        return self.to_features(torch.cat([cells, F.pixel_unshuffle(4 * image - 2, canvas.CELL)], 1))


class Fitted(nn.Module):
    turn: Tensor  # [512] the whitened shift that turns a head by one degree of yaw
    feature_scale: Tensor  # [] the standard deviation of F

    def __init__(self) -> None:
        super().__init__()
        self.space = PSpace()
        self.encoder = Encoder()
        self.sketch = SketchHead()
        self.register_buffer("turn", torch.zeros(512))
        self.register_buffer("feature_scale", torch.ones(()))
