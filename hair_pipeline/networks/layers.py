"""Pieces that several networks share."""

from functools import cache
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn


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
    if qkv.is_cuda and qkv.dtype != torch.float32:
        # N differs from photo to photo, and cuDNN, which takes only half precision, would build a kernel for each.
        with torch.autocast("cuda", enabled=False):
            return attend(qkv.float(), width)
    query, key, value = qkv.unflatten(2, (3, -1, width)).permute(2, 0, 3, 1, 4)
    return F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


def frozen[Module: nn.Module](module: Module) -> Module:
    return module.eval().requires_grad_(False)


@cache
def _cpu_has_bfloat16() -> bool:
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    flags = Path("/proc/cpuinfo")  # an older torch does not say, but Linux does
    return flags.is_file() and "avx512_bf16" in flags.read_text()


def reduced_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the device computes it natively. It has float32's range, so nothing overflows."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.get_device_capability(device)[0] >= 8)
    return torch.autocast("cpu", torch.bfloat16, device.type == "cpu" and _cpu_has_bfloat16())
