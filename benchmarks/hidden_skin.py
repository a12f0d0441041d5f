"""Measures the skin that Blend draws against the skin that the painter gives it.

Each photo first gets a fringe over its forehead, brows and ears. That new photo alone then gets a short haircut, so no
stage sees the hidden skin, or its labels. What is uncovered is compared with the first photo.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import torch

from hair_pipeline import PRESETS, Models, Options, Photo, Shape, canvas, examples, load_models, read_photo, run_stages
from hair_pipeline.imaging.filters import dilate, erode, mean_within
from hair_pipeline.labels import SKINS, Label, among
from hair_pipeline.lifting import lift
from hair_pipeline.losses import perceptual_loss
from hair_pipeline.presets import DEFAULT_PRESET
from hair_pipeline.previews import on_photo, preview
from hair_pipeline.stages.crop import crop_head

BROWS = canvas.TOP + 112  # canvas height of their lower edge


@torch.no_grad()
def errors(models: Models, photo: Photo, preset: str = DEFAULT_PRESET) -> torch.Tensor:
    """[2, 2]: for the painted skin and for the drawn, the mean error in 8-bit levels and the LPIPS."""
    head, settings = crop_head(models, photo), PRESETS[preset]
    settings = replace(settings, blend=replace(settings.blend, shadow=0))  # the truth has none of this hair's
    fringe, short = (read_photo(examples.path(name)) for name in ("fringe", "short-dark"))
    above = canvas.positions(canvas.SIZE, models.device)[:, 1:] < BROWS
    skin = (among(head.labels, Label.SKIN, Label.BROW) * above).maximum(among(head.labels, Label.EAR))
    shape = Shape(on_photo(head, dilate(skin, 4)), "add")
    covered = run_stages(models, photo, fringe, Options(settings, shape=shape)).result

    run = run_stages(models, covered.photo, short, Options(settings))
    to_photo, overlay = run.source.head.to_photo, run.blended.overlay
    truth = lift(photo, to_photo, models.device)[0]
    hidden = lift(Photo(on_photo(head, skin) * (covered.hair > 0.99)), to_photo, models.device)[0] > 0.9
    bared = (overlay.window.to_map(overlay.uncovered) > 0.95) * among(run.objective.amodal, *SKINS, Label.BROW)
    judged = erode(hidden * bared, 2)
    if not judged.any():
        raise ValueError("No skin was hidden and then uncovered. Use photos with a bare forehead.")
    wanted, rows = models.perceptual(canvas.crop_of(truth), 5), []
    for stage in (run.inpainted, run.blended):
        image = truth.lerp(preview(stage).to(models.device), judged)
        lpips = perceptual_loss(models.perceptual(canvas.crop_of(image), 5), wanted, canvas.crop_of(judged))
        rows.append([255 * float(mean_within((image - truth).abs(), judged).mean()), float(lpips)])
    return torch.tensor(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--preset", choices=PRESETS, default=DEFAULT_PRESET)
    args, models = parser.parse_args(), load_models()
    found = torch.stack([errors(models, read_photo(path), args.preset) for path in args.photos])
    for name, rows in (("painted", found[:, 0]), ("drawn", found[:, 1]), ("gain", found[:, 0] - found[:, 1])):
        (levels, lpips), spread = rows.mean(0), rows.std(0) / len(rows) ** 0.5
        print(f"{name}: {levels:.1f} ± {spread[0]:.1f} levels, LPIPS {lpips:.3f} ± {spread[1]:.3f}")


if __name__ == "__main__":
    main()
