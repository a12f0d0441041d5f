"""Checks that the values given to a stage belong together."""

import torch

from ..errors import HairError, NoFaceError
from ..hair.posing import shows_face
from ..models import Models
from ..values import Blended, Haircut, Head, Latent


def same_head(first: Head, second: Head) -> bool:
    return first is second or (torch.equal(first.to_photo, second.to_photo) and torch.equal(first.image, second.image))


def expect_generator(models: Models, *latents: Latent) -> None:
    for latent in latents:
        if latent.generator != models.generator.name:
            names = f"{latent.generator} and {models.generator.name}"
            raise HairError(f"The latents and models are of different generators, {names}. Use one Load Models.")


def expect_person(source: Latent) -> None:
    if isinstance(source, Haircut):
        raise HairError("The source is a saved haircut, which holds no person. Use their photo, or save it whole.")
    expect_face(source.head)


def expect_face(source: Head) -> None:
    if not shows_face(source.labels, source.landmarks):
        raise NoFaceError("No face was found in the source. Use a photo from the front or the side.")


def expect_head(found: Head, wanted: Head, message: str) -> None:
    if not same_head(found, wanted):
        raise HairError(message)


def as_blended(latent: Latent) -> Blended:
    if not isinstance(latent, Blended):
        raise HairError("This latent has no new hair yet. Connect the output of Blend here.")
    return latent
