"""StyleGAN2 in plain PyTorch, built from a checkpoint in the common `g_ema` layout."""

import hashlib
import math
import pickle
from collections.abc import Mapping
from itertools import count, takewhile
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..errors import HairError
from ..failures import explain
from ..weights.checkpoints import read_checkpoint
from .generator import CELLS, ON_CROP, Generator, Place

_SIZES = (256, 512, 1024)
_CODE = 512  # entries in a style row, and channels in F
_EARLY_BLOCKS = 3
_MAPPING_RATE = 0.01
_EPSILON = 1e-8


class _Weights:
    """Hands out a checkpoint's tensors in float32, checks each one, and keeps a digest of those handed out."""

    def __init__(self, state: Mapping[str, object], path: Path) -> None:
        self._state, self.path, self.digest = state, path, hashlib.sha256()

    def count(self, pattern: str, first: int) -> int:
        """How many names follow the pattern, numbered on from `first`."""
        return len(list(takewhile(lambda index: pattern.format(index) in self._state, count(first))))

    def take(self, name: str, *shape: int | None) -> Tensor:
        """None in `shape` allows any length."""
        value = self._state.get(name)
        if not isinstance(value, Tensor):
            raise HairError(f"{self.path} is not a StyleGAN2 in the common PyTorch layout: its g_ema has no {name}.")
        if value.dim() != len(shape) or any(
            want not in (None, got) for want, got in zip(shape, value.shape, strict=True)
        ):
            wanted = ", ".join("any" if length is None else str(length) for length in shape)
            raise HairError(f"{self.path} cannot be used: {name} has the shape {list(value.shape)}, not [{wanted}].")
        value = value.detach().float().contiguous()
        if not value.isfinite().all():
            raise HairError(f"{self.path} cannot be used: {name} holds values that are not numbers.")
        self.digest.update(value.numpy().data)
        return value


class _Modulated(nn.Module):
    """A convolution's weight, and the map from a style row to a gain on each of its inputs."""

    def __init__(self, weights: _Weights, name: str, inputs: int, outputs: int | None, taps: int) -> None:
        super().__init__()
        weight = weights.take(f"{name}.conv.weight", 1, outputs, inputs, taps, taps)[0]
        self.weight = nn.Parameter(weight / math.sqrt(inputs * taps**2))
        self.gain_weight = nn.Parameter(weights.take(f"{name}.conv.modulation.weight", inputs, _CODE) / _CODE**0.5)
        self.gain_bias = nn.Parameter(weights.take(f"{name}.conv.modulation.bias", inputs))

    def gain(self, row: Tensor) -> Tensor:
        """A [B, 512] row to [B, inputs] in float32."""
        return F.linear(row, self.gain_weight, self.gain_bias).float()


class _Conv(_Modulated):
    """Gain, convolution, demodulation, noise, bias and activation. An odd-numbered one doubles the size."""

    def __init__(self, weights: _Weights, number: int, inputs: int, outputs: int | None = None) -> None:
        name = f"convs.{number - 1}" if number else "conv1"
        super().__init__(weights, name, inputs, outputs, 3)
        side = 4 << (number + 1) // 2
        self.energy = nn.Parameter(self.weight.detach().square().sum((2, 3)))
        self.blur = nn.Parameter(weights.take(f"{name}.conv.blur.kernel", 4, 4).flip(0, 1)) if number % 2 else None
        noise = weights.take(f"noises.noise_{number}", 1, 1, side, side)
        self.noise = nn.Parameter(noise * weights.take(f"{name}.noise.weight", 1))
        self.bias = nn.Parameter(weights.take(f"{name}.activate.bias", len(self.weight))[:, None, None])

    def forward(self, x: Tensor, row: Tensor, place: Place = ON_CROP) -> Tensor:
        # Demodulation cancels the gain's scale, so it is taken out first: then half precision cannot overflow.
        gain = self.gain(row)
        scale = gain.detach().abs().amax(1, keepdim=True).clamp_min(1)
        gain = gain / scale
        norm = ((gain.square()[:, None] * self.energy).sum(2) + _EPSILON / scale.square()).rsqrt()
        x = (x * gain[:, :, None, None]).contiguous(memory_format=torch.channels_last)
        if self.blur is None:
            x = F.conv2d(x, self.weight, padding=1)
        else:
            x = F.conv_transpose2d(x, self.weight.transpose(0, 1), stride=2)
            x = F.conv2d(x, self.blur.expand(x.shape[1], 1, 4, 4), padding=1, groups=x.shape[1])
        x = (x * norm[:, :, None, None]).add_(place.noise(self.noise, x)).add_(self.bias)
        return F.leaky_relu_(x.mul_(math.sqrt(2)), 0.2)


class _ToRgb(_Modulated):
    """One resolution's share of the picture."""

    def __init__(self, weights: _Weights, number: int, inputs: int) -> None:
        name = f"to_rgbs.{number - 1}" if number else "to_rgb1"
        super().__init__(weights, name, inputs, 3, 1)
        self.bias = nn.Parameter(weights.take(f"{name}.bias", 1, 3, 1, 1))

    def forward(self, x: Tensor, row: Tensor) -> Tensor:
        return torch.einsum("boc,bchw->bohw", self.weight[:, :, 0, 0] * self.gain(row)[:, None], x) + self.bias


class _Enlarge(nn.Module):
    """Doubles the size of a [B, 3, H, W] picture."""

    def __init__(self, weights: _Weights, number: int) -> None:
        super().__init__()
        self.kernel = nn.Parameter(weights.take(f"to_rgbs.{number}.upsample.kernel", 4, 4))

    def forward(self, rgb: Tensor) -> Tensor:
        return F.conv_transpose2d(rgb, self.kernel.expand(3, 1, 4, 4), stride=2, padding=1, groups=3)


def _spread(rgb: Tensor, height: int, width: int, place: Place) -> Tensor:
    """A [B, 3, S, S] picture of the crop under a feature map of this size and place. Its border repeats."""
    side = rgb.shape[-1]
    down, across = (
        F.one_hot((torch.arange(length, device=rgb.device) + round(corner * side / CELLS)).clamp(0, side - 1), side)
        for length, corner in ((height, place.top), (width, place.left))
    )
    return down.to(rgb) @ rgb @ across.to(rgb).T


class StyleGan2(Generator):
    """Convolution n reads style row n, and the picture's share at 4 x 2^k px reads row 2k + 1."""

    early_rows = 1 + 2 * _EARLY_BLOCKS

    def __init__(self, state: Mapping[str, object], path: Path) -> None:
        """`state` is a checkpoint's `g_ema`. `path` is named in errors."""
        super().__init__()
        weights = _Weights(state, path)
        layers = range(1, 1 + max(weights.count("style.{}.weight", 1), 1))
        matrices = torch.stack([weights.take(f"style.{index}.weight", _CODE, _CODE) for index in layers])
        self.map_weights = nn.Parameter(matrices * (_MAPPING_RATE / _CODE**0.5))
        biases = torch.stack([weights.take(f"style.{index}.bias", _CODE) for index in layers])
        self.map_biases = nn.Parameter(biases * _MAPPING_RATE)
        self.start = nn.Parameter(weights.take("input.input", 1, None, 4, 4))

        blocks = weights.count("to_rgbs.{}.bias", 0)
        self.size, self.rows = 4 << blocks, 2 * blocks + 2
        if self.size not in _SIZES:
            raise HairError(f"{path} renders {self.size} px. Use a StyleGAN2 of 256, 512 or 1024 px.")
        self.convs, self.to_rgb, channels = nn.ModuleList(), nn.ModuleList(), self.start.shape[1]
        for number in range(self.rows - 1):
            conv = _Conv(weights, number, channels, _CODE if number == self.early_rows - 1 else None)
            self.convs.append(conv)
            channels = len(conv.weight)
            if number % 2 == 0:
                self.to_rgb.append(_ToRgb(weights, number // 2, channels))
        self.enlarge = nn.ModuleList(_Enlarge(weights, number) for number in range(blocks))
        self.name = f"stylegan2-{self.size}-{weights.digest.hexdigest()[:16]}"
        self.requires_grad_(False)

    def map(self, z: Tensor) -> Tensor:
        x = F.rms_norm(z, (_CODE,), eps=_EPSILON)
        for index in range(len(self.map_weights)):
            x = F.leaky_relu(F.linear(x, self.map_weights[index], self.map_biases[index]) * math.sqrt(2), 0.2)
        return x

    def features(self, w: Tensor) -> Tensor:
        x: Tensor = self.start
        for number in range(self.early_rows):
            x = self.convs[number](x, w[:, number])
        return x

    def _paint(self, x: Tensor, w: Tensor, rgb: Tensor, levels: range, place: Place = ON_CROP) -> Tensor:
        """Run the two convolutions of each of these resolutions, and add its share to the picture `rgb`."""
        for level in levels:
            for number in (2 * level - 1, 2 * level):
                x = self.convs[number](x, w[:, number], place)
            rgb = self.enlarge[level - 1](rgb) + self.to_rgb[level](x, w[:, 2 * level + 1])
        return rgb

    def render(self, f: Tensor, w: Tensor, place: Place = ON_CROP, wanted: Tensor | None = None) -> Tensor:
        # The layers before F add to the picture directly, so their share is drawn again from the codes.
        x = self.convs[0](self.start, w[:, 0])
        coarse = self._paint(x, w, self.to_rgb[0](x, w[:, 1]), range(1, _EARLY_BLOCKS))
        coarse = _spread(self.enlarge[_EARLY_BLOCKS - 1](coarse), f.shape[-2], f.shape[-1], place)
        rgb = coarse + self.to_rgb[_EARLY_BLOCKS](f, w[:, self.early_rows])
        return self._paint(f, w, rgb, range(_EARLY_BLOCKS + 1, len(self.to_rgb)), place) / 2 + 0.5


def load_checkpoint(path: Path) -> Generator:
    """The generator in a checkpoint that holds `g_ema`. No code in the file is run."""
    try:
        checkpoint = read_checkpoint(path)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError) as error:
        raise HairError(
            explain(error)
            or f"{path} is damaged, or holds more than weights and is unsafe to load. "
            "Use a StyleGAN2 checkpoint with g_ema; NVIDIA's pickles must be converted first."
        ) from error
    state = checkpoint.get("g_ema") if isinstance(checkpoint, Mapping) else None
    if not isinstance(state, Mapping):
        raise HairError(f"{path} is not a StyleGAN2 checkpoint in the common PyTorch layout: it has no g_ema.")
    return StyleGan2(state, path)
