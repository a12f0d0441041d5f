"""Samples the example faces, and grows each beyond the FFHQ crop so that its hair is whole."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..hair.carry import carry
from ..hair.placing import place
from ..hair.plate import paint_plate
from ..imaging.filters import blur, grow, ramp, resize
from ..labels import Label, among
from ..models import Models, load_models
from ..photo.crop import crop_head, picture_in
from ..photo.form import to_pillow
from ..presets import PRESETS
from ..stages.align import warp_onto
from ..stages.blend import lay_hair
from ..stages.embed import embed
from ..stages.objective import objective_mask
from ..values import Photo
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
    latent = embed(head, preset.embed)
    warp = warp_onto(head, head, place(head, head), preset.align.flow_steps)
    # Another head, as far as the stages can tell, so that the hair is laid anew.
    objective = objective_mask(latent, replace(latent, head=replace(head, image=1 - head.image), warp=warp))
    outside = ramp(blur(grow(1 - head.inside, 4), 2), 0.05, 0.6)
    background = blur(among(objective.beneath, Label.BACKGROUND), 1)
    objective = replace(objective, removed=objective.removed.maximum(outside).maximum(background))
    backdrop = (head.image * background * head.inside).sum((2, 3), keepdim=True) / (background * head.inside).sum()
    plate = paint_plate(replace(objective, removed=objective.removed * (1 - background * (1 - outside))))
    plate = replace(plate, image=plate.image.lerp(0.5 * backdrop + 0.38, background), cover=objective.removed)

    hair = carry(head, warp, objective, WHOLE, _ZOOM * canvas.CELL)
    overlay = lay_hair(plate, objective, WHOLE, hair, 0.5)
    photo = picture_in(head, WHOLE, _ZOOM * canvas.CELL)
    return (photo * overlay.keep + overlay.add)[..., _FRAME[0], _FRAME[1]].clamp(0, 1).cpu()


@torch.no_grad()
def main() -> None:
    models = load_models(device="cpu")
    pictures = {name: portrait(models, seed) for name, seed in SEEDS.items()}
    pictures["two-people"] = resize(torch.cat([portrait(models, seed) for seed in _PAIR], 3), (576, 1056))
    for name, picture in pictures.items():
        to_pillow(picture).save(FOLDER / f"{name}.jpg", quality=92)


if __name__ == "__main__":
    main()
