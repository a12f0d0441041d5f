"""Knows the shadows and highlights that real hair of each mean colour has."""

import torch
from torch import Tensor, nn

RANKS = (0.01, 0.04, 0.12, 0.28, 0.5, 0.72, 0.88, 0.96, 0.99)  # shares of a head of hair that are darker


def terms_of(rgb: Tensor) -> Tensor:
    """[B, 4] from [B, 3] mean colours in 0..1: their lightness, twice, and their two tints."""
    odds = rgb.logit(0.02)
    light = odds.mean(1, keepdim=True)
    return torch.cat([light, light.tanh(), (odds - light)[:, ::2].tanh()], 1)


class Swatch(nn.Linear):
    def __init__(self) -> None:
        super().__init__(4, 3 * len(RANKS))

    def ramp(self, rgb: Tensor) -> Tensor:
        """From [B, 3] mean colours to the [B, 3, ranks] colours of such hair, from its darkest to its lightest."""
        return (rgb.logit(0.02)[..., None] + self(terms_of(rgb)).unflatten(1, (3, -1))).sigmoid()
