"""Samples the example faces, and grows each beyond the FFHQ crop so that its hair is whole."""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from .. import canvas
from ..hair.placing import place
from ..hair.plate import paint_plate
from ..imaging.filters import blur, dilate, resize, smoothstep
from ..io.form import to_pillow
from ..labels import Label, among
from ..lifting import picture_in
from ..models import Models, load_models
from ..presets import PRESETS
from ..stages.align import warp_onto
from ..stages.blend import draw, hair_layer
from ..stages.crop import crop_head
from ..stages.embed import embed
from ..stages.objective import objective_mask
from ..values import Aligned, Inpainted, Photo, silent
from ..window import WHOLE
from . import FOLDER

SEEDS = {"long-blonde": 95, "short-dark": 278, "curly": 306, "fringe": 127, "grey-crop": 3, "long-dark": 101}
SEEDS |= {"red-waves": 211, "turned": 258}
_PAIR = (229, 170)
_TRUNCATION = 0.7
_ZOOM = 2  # photo pixels to a canvas pixel
_FRAME = (slice(32 * _ZOOM, 416 * _ZOOM), slice(104 * _ZOOM, 456 * _ZOOM))


def portrait(models: Models, seed: int) -> Tensor:
    generator, space, preset = models.generator, models.fitted.space, PRESETS["fast"]
    z = torch.randn(1, 512, generator=torch.Generator().manual_seed(seed)).to(models.device)
    w = space.to_w(_TRUNCATION * space.whiten(generator.map(z)))[:, None].expand(-1, generator.rows, -1)
    head = crop_head(models, Photo(generator.render(generator.features(w), w).clamp(0, 1).cpu()))
    latent = embed(models, head, preset.embed)
    warp = warp_onto(head, head, place(models.turner, head, head), preset.align.flow_steps)
    # Another head, as far as the stages can tell, so that the hair is laid anew.
    aligned = Aligned(head, latent.generator, latent.seed, latent.w, latent.f, warp)
    objective = objective_mask(models, latent, replace(aligned, head=replace(head, image=1 - head.image)))
    outside = smoothstep(blur(dilate(1 - head.inside, 4), 2), 0.05, 0.6)
    background = blur(among(objective.amodal, Label.BACKGROUND), 1)
    objective = replace(objective, removed=objective.removed.maximum(outside).maximum(background))
    backdrop = (head.image * background * head.inside).sum((2, 3), keepdim=True) / (background * head.inside).sum()
    plate = paint_plate(models, replace(objective, removed=objective.removed * (1 - background * (1 - outside))))
    plate = replace(plate, image=plate.image.lerp(0.5 * backdrop + 0.38, background), cover=objective.removed)

    inpainted = Inpainted(head, latent.generator, latent.seed, latent.w, latent.f, plate)
    layer = hair_layer(aligned, objective, WHOLE, _ZOOM * canvas.CELL, 0)
    overlay = draw(models, inpainted, objective, layer, WHOLE, preset.blend, 1, silent).overlay
    photo = picture_in(head, WHOLE, _ZOOM * canvas.CELL) * overlay.keep[:, :3] + overlay.add[:, :3]
    return photo[..., _FRAME[0], _FRAME[1]].clamp(0, 1).cpu()


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=FOLDER, help="where to write (default: the package)")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    models = load_models(device="cpu")
    pictures = {name: portrait(models, seed) for name, seed in SEEDS.items()}
    pictures["two-people"] = resize(torch.cat([portrait(models, seed) for seed in _PAIR], 3), (576, 1056))
    for name, picture in pictures.items():
        to_pillow(picture).save(folder / f"{name}.jpg", quality=92)


if __name__ == "__main__":
    main()
