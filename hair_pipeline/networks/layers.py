"""Pieces that several networks share."""

from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

Module = TypeVar("Module", bound=nn.Module)


class ImageNetScale(nn.Module):
    """RGB in 0..1 to the range that networks trained on ImageNet expect."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406])[:, None, None], persistent=False)
        self.register_buffer("std", torch.tensor([0.229, 0.224, 0.225])[:, None, None], persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        return (image - self.mean) / self.std


class Residual(nn.Sequential):
    """Two 3x3 convolutions, added to their input."""

    def __init__(self, channels: int, dilation: int = 1) -> None:
        last = nn.Conv2d(channels, channels, 3, padding=1)
        nn.init.zeros_(last.weight)
        super().__init__(nn.SiLU(), nn.Conv2d(channels, channels, 3, 1, dilation, dilation), nn.SiLU(), last)

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """Convolution, batch normalisation and activation."""
    conv = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def attend(qkv: Tensor, width: int) -> Tensor:
    """[B, N, 3C] queries, keys and values to [B, N, C], in heads of this `width`."""
    query, key, value = qkv.unflatten(2, (3, -1, width)).permute(2, 0, 3, 1, 4)
    # N differs from photo to photo, and cuDNN would build a kernel for each.
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        return F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


def frozen(module: Module) -> Module:
    return module.eval().requires_grad_(False)


def reduced_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the device computes it natively. It has float32's range, so nothing overflows."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    native = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return torch.autocast("cpu", torch.bfloat16, native and torch.cpu._is_avx512_bf16_supported())
