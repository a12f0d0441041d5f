"""DINOv2-small, read straight from its weights: importing transformers would cost seconds at every start."""

from collections.abc import Mapping
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from ..imaging.filters import bounds, resize, size_of
from .layers import ImageNetScale, attend, reduced_precision

PATCH = 14
TOKEN_CHANNELS = 768
_WIDTH, _HEADS, _DEPTH = 384, 6, 12
_TAPS = (5, 12)


class _Layer(nn.Module):
    def __init__(self, state: Mapping[str, Tensor], prefix: str) -> None:
        super().__init__()

        def pair(*names: str, scale: str | None = None) -> nn.ParameterList:
            weight, bias = (torch.cat([state[f"{prefix}.{n}.{part}"] for n in names]) for part in ("weight", "bias"))
            if scale:
                gain = state[f"{prefix}.{scale}.lambda1"]
                weight, bias = weight * gain[:, None], bias * gain
            return nn.ParameterList([weight, bias])

        self.norm1, self.norm2 = pair("norm1"), pair("norm2")
        self.qkv = pair(*(f"attention.attention.{part}" for part in ("query", "key", "value")))
        self.merge = pair("attention.output.dense", scale="layer_scale1")
        self.widen, self.narrow = pair("mlp.fc1"), pair("mlp.fc2", scale="layer_scale2")

    def forward(self, x: Tensor) -> Tensor:
        qkv = F.linear(F.layer_norm(x, (_WIDTH,), self.norm1[0], self.norm1[1], 1e-6), *self.qkv)
        x = x + F.linear(attend(qkv, _WIDTH // _HEADS), *self.merge)
        hidden = F.linear(F.layer_norm(x, (_WIDTH,), self.norm2[0], self.norm2[1], 1e-6), *self.widen)
        return x + F.linear(F.gelu(hidden), *self.narrow)


class Backbone(nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        state = load_file(path)
        self.scale = ImageNetScale()
        self.patch_weight = nn.Parameter(state["embeddings.patch_embeddings.projection.weight"])
        self.patch_bias = nn.Parameter(state["embeddings.patch_embeddings.projection.bias"])
        positions = state["embeddings.position_embeddings"]
        self.summary = nn.Parameter(state["embeddings.cls_token"] + positions[:, :1])
        self.positions = nn.Parameter(positions[:, 1:].mT.unflatten(2, (37, 37)).contiguous())
        self.layers = nn.ModuleList(_Layer(state, f"encoder.layer.{i}") for i in range(_DEPTH))
        self.requires_grad_(False)

    def forward(self, image: Tensor, inside: Tensor | None = None) -> Tensor:
        """[B, 3, H, W] in 0..1, sides a multiple of PATCH, to [B, 768, H / PATCH, W / PATCH] of unit variance.

        Given the [1, 1, H, W] mask of where a photo lies, it reads only that and a rim, whose features go on outward.
        """
        height, width = (side // PATCH for side in size_of(image))
        spans = None if inside is None else bounds(resize(inside, (height, width)), margin=1, sizes=10)
        rows, columns = spans or (slice(0, height), slice(0, width))
        part = image[..., rows.start * PATCH : rows.stop * PATCH, columns.start * PATCH : columns.stop * PATCH]
        features = self._features(part, resize(self.positions, (height, width))[..., rows, columns])
        return F.pad(features, (columns.start, width - columns.stop, rows.start, height - rows.stop), mode="replicate")

    def _features(self, image: Tensor, positions: Tensor) -> Tensor:
        taps = []
        with reduced_precision(image.device):
            x = F.conv2d(self.scale(image), self.patch_weight, self.patch_bias, PATCH) + positions
            x = torch.cat([self.summary.expand(len(x), 1, -1), x.flatten(2).mT], 1)
            for depth, layer in enumerate(self.layers, 1):
                x = layer(x)
                if depth in _TAPS:
                    taps.append(F.layer_norm(x[:, 1:], (_WIDTH,)))
        return torch.cat(taps, 2).float().mT.unflatten(2, size_of(positions))
