"""Measures what the inpaint stage adds. Each photo's forehead, brows and ears are hidden, painted anew and compared."""

import argparse
from dataclasses import replace
from pathlib import Path

import torch

from hair_pipeline import PRESETS, canvas, load_models, read_photo
from hair_pipeline.hair.plate import paint_plate
from hair_pipeline.imaging.filters import dilate, mean_within
from hair_pipeline.labels import Label, among
from hair_pipeline.losses import perceptual_loss
from hair_pipeline.models import Models
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.stages.embed import embed
from hair_pipeline.stages.inpaint import inpaint
from hair_pipeline.stages.objective import objective_mask

EYES = canvas.TOP + 114  # canvas height of their upper lids


@torch.no_grad()
def errors(models: Models, path: Path) -> torch.Tensor:
    """[2, 2]: for the painter alone and for the stage, the mean error in 8-bit levels and the LPIPS."""
    head, preset = crop_head(models, read_photo(path)), PRESETS["balanced"]
    above = canvas.positions(canvas.SIZE, models.device)[:, 1:] < EYES
    hidden = (among(head.labels, Label.SKIN, Label.BROW) * above).maximum(among(head.labels, Label.EAR))
    # The embedding must not see what is asked for, so it is covered with the colour of the hair.
    image, labels = head.image.lerp(mean_within(head.image, head.hair), hidden), head.labels.clone()
    labels[hidden > 0] = Label.HAIR
    latent = embed(replace(head, image=image, labels=labels, tokens=models.backbone(image, head.inside)), preset.embed)
    objective = replace(objective_mask(latent, latent), removed=dilate(among(labels, Label.HAIR, Label.HAT), 3))
    truth, rows = models.perceptual(canvas.crop_of(head.image), 5), []
    for plate in (paint_plate(objective), inpaint(latent, objective, preset.inpaint).plate):
        image = head.image.lerp(plate.image, hidden)
        lpips = perceptual_loss(models.perceptual(canvas.crop_of(image), 5), truth, canvas.crop_of(hidden))
        rows.append([255 * float(mean_within((image - head.image).abs(), hidden).mean()), float(lpips)])
    return torch.tensor(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+")
    paths, models = parser.parse_args().photos, load_models()
    found = torch.stack([errors(models, path) for path in paths])
    for name, rows in (("painter alone", found[:, 0]), ("stage", found[:, 1]), ("gain", found[:, 0] - found[:, 1])):
        (levels, lpips), spread = rows.mean(0), rows.std(0) / len(rows) ** 0.5
        print(f"{name}: {levels:.1f} ± {spread[0]:.1f} levels, LPIPS {lpips:.3f} ± {spread[1]:.3f}")


if __name__ == "__main__":
    main()
