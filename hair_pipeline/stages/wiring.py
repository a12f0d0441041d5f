"""Checks that the values given to a stage belong together."""

import torch

from ..errors import HairError
from ..models import Models
from ..values import Head, Latent


def same_head(first: Head, second: Head) -> bool:
    return first is second or (torch.equal(first.to_photo, second.to_photo) and torch.equal(first.image, second.image))


def same_models(first: Latent, second: Latent) -> Models:
    names = first.head.models.generator.name, second.head.models.generator.name
    if names[0] != names[1]:
        raise HairError(f"The two latents are of different generators, {names[0]} and {names[1]}. Use one Load Models.")
    return second.head.models


def expect_head(found: Head, wanted: Head, message: str) -> None:
    if not same_head(found, wanted):
        raise HairError(message)
