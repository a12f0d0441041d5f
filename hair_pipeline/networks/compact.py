"""MobileStyleGAN, the compact generator, built from its published OpenVINO files."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.filters import Size, size_of
from .generator import ON_CROP, Generator, Place
from .openvino_ir import read_constants

_EARLY_BLOCKS = 3
_TILED_BLOCKS = range(5, 7)  # memory for their whole maps would be mapped anew at each step
_TILE, _HALO, _PER_CELL = 32, 2, 4  # pixels of the map that enters them
_ZOOM = 8  # of the picture, against that map


class _Gain(nn.Module):
    """A style row's gain on each input channel."""

    def __init__(self, constants: Mapping[str, Tensor], name: str, taps: int = 0) -> None:
        super().__init__()
        weight = constants[f"{name}.modulation.weight"]
        scale = 1 / math.sqrt(taps * len(weight)) if taps else 1
        self.weight = nn.Parameter(weight * scale)
        self.bias = nn.Parameter(constants[f"{name}.modulation.bias"][0] * scale)

    def forward(self, row: Tensor) -> Tensor:
        """[B, 512] to [B, C, 1, 1]."""
        return F.linear(row, self.weight, self.bias)[:, :, None, None]


class _Conv(nn.Module):
    """Gain, an optional depthwise convolution, a dense one, noise, bias and activation."""

    def __init__(self, constants: Mapping[str, Tensor], name: str, dense: Iterator[Tensor], noise: Iterator[Tensor]):
        super().__init__()
        self.gain = _Gain(constants, f"{name}.conv", taps=9)
        depthwise = constants.get(f"{name}.conv.weight_dw")
        self.depthwise = None if depthwise is None else nn.Parameter(depthwise[:, 0])
        self.dense = nn.Parameter(next(dense))
        self.bias = nn.Parameter(constants[f"{name}.bias"].flatten())
        self.noise = nn.Parameter(next(noise))

    def forward(self, x: Tensor, row: Tensor, place: Place) -> Tensor:
        gain, dense = self.gain(row), self.dense
        if len(gain) == 1 and x[0].numel() > dense.numel():  # the weights are fewer than the activations
            dense = dense * gain
        else:
            x = x * gain
        x = x.contiguous(memory_format=torch.channels_last)
        if self.depthwise is not None:
            x = F.conv2d(x, self.depthwise, padding=1, groups=len(self.depthwise))
        if dense.shape[-1] == 1:  # on one thread, a convolution of this size takes twice as long
            x = F.linear(x.permute(0, 2, 3, 1), dense.flatten(1), self.bias).permute(0, 3, 1, 2)
        else:
            x = F.conv2d(x, dense, self.bias, padding=dense.shape[-1] // 2)
        return F.leaky_relu_(x.add_(place.noise(self.noise, x)), 0.2)


def _inverse_haar(x: Tensor, gain: Tensor, haar: Tensor) -> Tensor:
    """[B, 4C, H, W] wavelet bands, times [B, 4C, 1, 1] gains, to [B, C, 2H, 2W]."""
    batch, _, height, width = x.shape
    channels = x.shape[1] // 4
    if len(gain) == 1 and height * width > 16 * channels:  # one convolution beats several passes over a large map
        basis = _inverse_haar(torch.eye(4 * channels, device=x.device)[:, :, None, None], gain, haar)
        return F.conv_transpose2d(x, basis, stride=2)
    low, high = (x * gain).permute(0, 2, 3, 1).split([channels, 3 * channels], -1)
    bands = torch.cat([low[..., None], high.unflatten(-1, (channels, 3))], -1)
    cells = (bands @ haar).view(batch, height, width, channels, 2, 2)
    return cells.permute(0, 1, 4, 2, 5, 3).reshape(batch, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)


class _Block(nn.Module):
    def __init__(self, constants: Mapping[str, Tensor], name: str, dense: Iterator[Tensor], noise: Iterator[Tensor]):
        super().__init__()
        self.up = _Gain(constants, f"{name}.up")
        self.first = _Conv(constants, f"{name}.conv1", dense, noise)
        self.second = _Conv(constants, f"{name}.conv2", dense, noise)


class CompactGenerator(Generator):
    name = "compact"
    rows = 16
    early_rows = 1 + 2 * _EARLY_BLOCKS
    size = 1024

    def __init__(self, files: Mapping[str, Path]) -> None:
        super().__init__()
        mapping = read_constants(files["MappingNetwork.xml"], files["MappingNetwork.bin"]).values()
        self.map_weights = nn.Parameter(torch.stack([value for value in mapping if value.shape == (512, 512)]))
        self.map_biases = nn.Parameter(torch.stack([value for value in mapping if value.shape == (512,)]))

        constants = read_constants(files["SynthesisNetwork.xml"], files["SynthesisNetwork.bin"])
        dense = (value for name, value in constants.items() if name.endswith("_copy"))
        noise = (
            value for name, value in constants.items() if name.isdigit() and value.dim() == 4 and value.numel() > 1
        )
        self.start = nn.Parameter(constants["m.input.input"])
        self.stem = _Conv(constants, "m.conv1", dense, noise)
        self.blocks = nn.ModuleList(_Block(constants, f"m.layers.{i}", dense, noise) for i in range(7))
        self.out_gain = _Gain(constants, "m.layers.6.to_img.conv", taps=1)
        self.out_weight = nn.Parameter(constants["m.layers.6.to_img.conv.weight"])
        self.out_bias = nn.Parameter(constants["m.layers.6.to_img.bias"].flatten())
        self.haar = nn.Parameter(torch.tensor([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]) / 2)
        self.requires_grad_(False)

    def map(self, z: Tensor) -> Tensor:
        x = z * z.square().mean(1, keepdim=True).add(1e-8).rsqrt()
        for weight, bias in zip(self.map_weights, self.map_biases, strict=True):
            x = F.leaky_relu(F.linear(x, weight, bias), 0.2) * math.sqrt(2)
        return x

    def _run(self, x: Tensor, rows: Sequence[Tensor], blocks: range, place: Place) -> Tensor:
        for index in blocks:
            block = self.blocks[index]
            assert isinstance(block, _Block)
            first, second = rows[1 + 2 * index], rows[2 + 2 * index]
            x = block.second(block.first(_inverse_haar(x, block.up(first), self.haar), first, place), second, place)
        return x

    def features(self, w: Tensor) -> Tensor:
        rows = w.unbind(1)
        return self._run(self.stem(self.start, rows[0], ON_CROP), rows, range(_EARLY_BLOCKS), ON_CROP)

    def _tile(self, x: Tensor, rows: Sequence[Tensor], place: Place, top: int, left: int, size: Size) -> Tensor:
        """[B, 3, H, W] from the part of `x` of this `size`, which enters the tiled blocks."""
        above, beside = min(top, _HALO), min(left, _HALO)
        part = x[:, :, top - above : top + size[0] + _HALO, left - beside : left + size[1] + _HALO]
        corner = replace(
            place, top=place.top + (top - above) / _PER_CELL, left=place.left + (left - beside) / _PER_CELL
        )
        part = self._run(part, rows, _TILED_BLOCKS, corner)
        part = F.conv2d(part * self.out_gain(rows[-1]), self.out_weight, self.out_bias).float()
        part = _inverse_haar(part, self.haar.new_ones(1, 12, 1, 1), self.haar)
        return part[:, :, _ZOOM * above : _ZOOM * (above + size[0]), _ZOOM * beside : _ZOOM * (beside + size[1])]

    def render(self, f: Tensor, w: Tensor, place: Place = ON_CROP, wanted: Tensor | None = None) -> Tensor:
        rows = w.unbind(1)
        x = self._run(f, rows, range(_EARLY_BLOCKS, _TILED_BLOCKS.start), place)
        (height, width), cells = size_of(x), None if wanted is None else wanted[0, 0].cpu()
        size = _TILE, _TILE if x.is_cpu else width  # a GPU waits for its work to be launched
        picture = torch.zeros(len(x), 3, _ZOOM * height, _ZOOM * width, device=x.device)
        for top, left in product(range(0, height, size[0]), range(0, width, size[1])):
            bottom, right = top + size[0], left + size[1]
            if (
                cells is None
                or cells[top // _PER_CELL : bottom // _PER_CELL, left // _PER_CELL : right // _PER_CELL].any()
            ):
                tile = self._tile(x, rows, place, top, left, size)
                picture[..., _ZOOM * top : _ZOOM * bottom, _ZOOM * left : _ZOOM * right] = tile
        return picture.div_(2).add_(0.5)
