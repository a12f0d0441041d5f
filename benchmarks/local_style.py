"""Measures what the local style loss does to the generator's picture of turned hair.

Each photo is embedded, and then turned by the published alignment, with the loss at several weights. The hair of each
render is compared with the photo's.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from kornia.color import rgb_to_lab

from hair_pipeline import PRESETS, Latent, Models, canvas, examples, load_models, read_photo, to_pillow
from hair_pipeline.geometry import yaw
from hair_pipeline.imaging.filters import erode, mean_within, resize, size_of
from hair_pipeline.labels import Label
from hair_pipeline.losses import grams, pose_loss, style_loss
from hair_pipeline.networks.sketch import POINTS
from hair_pipeline.sheets import sheet
from hair_pipeline.stages.align import align
from hair_pipeline.stages.crop import crop_head, mirror_head
from hair_pipeline.stages.embed import embed
from hair_pipeline.stages.viewer import Viewer

MEASURES = ("Gram distance", "DINOv2 distance", "Colour", "Landmarks, canvas pixels")


def distances(models: Models, latent: Latent, source: Latent) -> tuple[list[float], torch.Tensor]:
    """The MEASURES, and the render."""
    view, head = Viewer(models, full_size=True)(latent.w), latent.head
    hairs = (view.parsed.softmax(1)[:, Label.HAIR, None], canvas.crop_of(head.hair))
    styles, tokens, colours = [], [], []
    for image, hair in zip((view.render, canvas.crop_of(head.image)), hairs, strict=True):
        hair, features = erode(hair, 3), models.backbone(resize(image, (336, 336)))
        styles.append(grams(models.perceptual(image, 4), hair))
        tokens.append(mean_within(features, resize(hair, size_of(features))))
        colours.append(mean_within(rgb_to_lab(image), hair))
    off = 8 * pose_loss(view.sketch.points(), source.head.landmarks[None, POINTS, :2].to(models.device)).sqrt()
    found = (style_loss(*styles), 1 - torch.cosine_similarity(*tokens), torch.dist(*colours), off)
    return [float(value) for value in found], view.render.cpu()


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--weights", type=float, nargs="+", default=[0, 1, 20])
    parser.add_argument("--steps", type=int, default=100, help="fewer than the paper's 100 are longer in proportion")
    parser.add_argument("--sketch", action="store_true", help="judge sketches, as `balanced` does, and not renders")
    parser.add_argument("--sheet", type=Path, help="write each photo beside its renders here")
    args, models = parser.parse_args(), load_models()
    paper, turned = PRESETS["paper"].align, crop_head(models, read_photo(examples.path("turned")))
    sources = [embed(models, head, PRESETS["fast"].embed) for head in (turned, mirror_head(turned))]
    rows, pictures = [], []
    for path in args.photos:
        reference = embed(models, crop_head(models, read_photo(path)), replace(PRESETS["best"].embed, feature_steps=0))
        source = max(sources, key=lambda one: abs(yaw(one.head.landmarks) - yaw(reference.head.landmarks)))
        latents = [reference]
        for weight in args.weights:
            real = bool(weight) and not args.sketch  # no other loss reads the picture
            settings = replace(paper, steps=args.steps, rate=paper.rate * paper.steps / args.steps, flow_steps=0)
            latents.append(align(models, reference, source, replace(settings, style_weight=weight, full_size=real)))
        scores, renders = zip(*(distances(models, latent, source) for latent in latents), strict=True)
        rows.append(scores)
        pictures += [canvas.crop_of(reference.head.image).cpu(), *renders]
        print(path.name, *(f"{score[0]:.3f}" for score in scores), flush=True)
    print("| |", " | ".join(MEASURES), "|")
    names = ["Before the turn", *(f"Weight {weight:g}" for weight in args.weights)]
    for name, means in zip(names, torch.tensor(rows).mean(0).tolist(), strict=True):
        print(f"| {name} |", " | ".join(f"{mean:.3f}" for mean in means), "|")
    if args.sheet:
        to_pillow(sheet(pictures, columns=len(names) + 1, side=canvas.CROP)).save(args.sheet)


if __name__ == "__main__":
    main()
