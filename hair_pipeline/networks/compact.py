"""MobileStyleGAN, the compact generator, built from its published OpenVINO files."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .generator import ON_CROP, Generator, Place
from .openvino_ir import read_constants

_EARLY_BLOCKS = 3
_BANDED_BLOCKS = 2  # the last ones run band by band: memory for their whole maps would be mapped anew at each step
_BAND, _HALO = 32, 2  # rows of the map that enters them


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

    def render(self, f: Tensor, w: Tensor, place: Place = ON_CROP) -> Tensor:
        rows, late = w.unbind(1), range(_EARLY_BLOCKS, len(self.blocks))
        x = self._run(f, rows, late[:-_BANDED_BLOCKS], place)
        height, zoom, bands = x.shape[2], 2**_BANDED_BLOCKS, []
        out = self.out_gain(rows[-1])
        for top in range(0, height, _BAND):
            start, stop = max(top - _HALO, 0), min(top + _BAND + _HALO, height)
            lower = replace(place, top=place.top + start * f.shape[2] / height)
            band = self._run(x[:, :, start:stop], rows, late[-_BANDED_BLOCKS:], lower)
            band = F.conv2d(band * out, self.out_weight, self.out_bias)
            bands.append(band[:, :, zoom * (top - start) : zoom * (top - start + _BAND)])
        return _inverse_haar(torch.cat(bands, 2).float(), self.haar.new_ones(1, 12, 1, 1), self.haar) / 2 + 0.5
