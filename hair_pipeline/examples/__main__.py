"""Samples the example faces, and grows each beyond the FFHQ crop so that its hair is whole."""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from .. import canvas
from ..hair.placing import place
from ..imaging.filters import blur, erode, resize, size_of, smoothstep, spread
from ..io.form import to_pillow
from ..labels import FACE, FLESH, Label, among
from ..lifting import picture_in
from ..models import Models, load_models
from ..presets import PRESETS
from ..shades import Rgb
from ..stages.align import warp_onto
from ..stages.blend import draw, hair_layer
from ..stages.crop import crop_head
from ..stages.embed import embed
from ..stages.objective import objective_mask
from ..values import Aligned, Photo, silent
from ..window import WHOLE
from . import FOLDER
from .studio import studio

_NAVY, _WINE, _TEAL, _SLATE = (0.14, 0.19, 0.33), (0.42, 0.13, 0.18), (0.13, 0.38, 0.43), (0.42, 0.52, 0.66)
_GREY, _SAND, _MIST = (0.66, 0.67, 0.69), (0.75, 0.71, 0.65), (0.52, 0.6, 0.65)
# Each one's seed, top and wall.
PEOPLE = {
    "long-blonde": (95, _NAVY, _MIST),
    "short-dark": (278, _SLATE, _GREY),
    "curly": (306, _TEAL, _SAND),
    "fringe": (127, _WINE, _GREY),
    "grey-crop": (3, _NAVY, _SAND),
    "long-dark": (101, _TEAL, _GREY),
    "red-waves": (211, _NAVY, _MIST),
    "turned": (258, _WINE, _SAND),
    "coils": (705, _SLATE, _SAND),
    "silver": (687, _WINE, _MIST),
}
_PAIR = ((229, _SLATE, _GREY), (170, _WINE, _GREY))
_TRUNCATION = 0.7
_ZOOM = 2  # photo pixels to a canvas pixel
_FRAME = (slice(32 * _ZOOM, 416 * _ZOOM), slice(104 * _ZOOM, 456 * _ZOOM))


def portrait(models: Models, seed: int, colour: Rgb, wall: Rgb) -> Tensor:
    generator, space, preset = models.generator, models.fitted.space, PRESETS["balanced"]
    z = torch.randn(1, 512, generator=torch.Generator().manual_seed(seed)).to(models.device)
    w = space.to_w(_TRUNCATION * space.whiten(generator.map(z)))[:, None].expand(-1, generator.rows, -1)
    head = crop_head(models, Photo(generator.render(generator.features(w), w).clamp(0, 1).cpu()))
    latent = embed(models, head, preset.embed)
    warp = warp_onto(head, head, place(models.turner, head, head), preset.align.flow_steps)
    # Another head, as far as the stages can tell, so that the hair is laid anew.
    aligned = Aligned(head, latent.generator, latent.seed, latent.w, latent.f, warp)
    objective = objective_mask(models, latent, replace(aligned, head=replace(head, image=1 - head.image)))
    per_cell = _ZOOM * canvas.CELL
    layer = hair_layer(models, aligned, objective, WHOLE, per_cell, 0)
    drawn = draw(models, latent, objective, layer, WHOLE, preset.blend, 1, silent)
    assert drawn.coat is not None
    bare = picture_in(head, WHOLE, per_cell) * drawn.base.keep[:, :3] + drawn.base.add[:, :3]

    scene = studio(head, size_of(bare), colour, wall, seed)
    inside = erode(head.inside, 5)
    face, skin = (
        WHOLE.of(smoothstep(blur(among(objective.amodal, *parts) * reach, 1.6), 0.55, 0.85), per_cell)
        for parts, reach in (((*FACE, Label.EAR), 1), (FLESH, inside))
    )
    own = blur(erode(skin, 6), 4).maximum(face)
    bare = spread(bare, erode(skin, 8), 8).lerp(bare, own)
    shade = 1 - 0.3 * smoothstep(blur(scene.worn, 5), 0, 0.6) * (1 - face)
    under = scene.backdrop.lerp(bare * shade, scene.neck).lerp(scene.top, scene.worn).lerp(bare, face)
    photo = (under * drawn.coat.shadow).lerp(drawn.coat.colour, drawn.coat.alpha)
    return photo[..., _FRAME[0], _FRAME[1]].clamp(0, 1).cpu()


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=FOLDER, help="where to write (default: the package)")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    models = load_models(device="cpu")
    pictures = {name: portrait(models, *person) for name, person in PEOPLE.items()}
    pictures["two-people"] = resize(torch.cat([portrait(models, *person) for person in _PAIR], 3), (576, 1056))
    for name, picture in pictures.items():
        to_pillow(picture).save(folder / f"{name}.jpg", quality=92)


if __name__ == "__main__":
    main()
