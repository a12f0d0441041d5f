"""VGG-16 features and the LPIPS distance."""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from ..weights.checkpoints import read_checkpoint
from .layers import ImageNetScale, reduced_precision

_BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))


class Perceptual(nn.Module):
    def __init__(self, vgg: Path, lpips: Path) -> None:
        super().__init__()
        state = load_file(vgg)
        self.scale = ImageNetScale()
        self.weights = nn.ParameterDict({str(i): state[f"features.{i}.weight"] for block in _BLOCKS for i in block})
        self.biases = nn.ParameterDict({str(i): state[f"features.{i}.bias"] for block in _BLOCKS for i in block})
        gains = read_checkpoint(lpips)
        self.gains = nn.ParameterList(gains[f"lin{i}.model.1.weight"].clamp_min(0).sqrt() for i in range(len(_BLOCKS)))
        self.requires_grad_(False)

    def forward(self, image: Tensor, blocks: int = len(_BLOCKS)) -> list[Tensor]:
        """[B, 3, H, W] in 0..1 to the last activation of each of the first blocks.

        They are scaled so that the squared distance between two of them, summed over channels, is LPIPS.
        """
        x, features = self.scale(image).contiguous(memory_format=torch.channels_last), []
        for index, block in enumerate(_BLOCKS[:blocks]):
            with reduced_precision(image.device):
                x = F.max_pool2d(x, 2) if index else x
                for layer in map(str, block):
                    x = F.relu_(F.conv2d(x, self.weights[layer], self.biases[layer], padding=1))
            exact = x.float()
            features.append(exact * exact.square().sum(1, keepdim=True).add(1e-8).rsqrt() * self.gains[index])
        return features
