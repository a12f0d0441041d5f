"""The example workflows and the subgraph blueprint, as columns of nodes. build_examples.py makes their files.

A node's input is a widget's value, or From(title, output) for a link. A template's docstring is its description in
ComfyUI's menu.
"""

from typing import NamedTuple

from plugin import node_module

from hair_pipeline import canvas, examples, read_photo

STAGE = (260, 470)  # room for a preview, in either of ComfyUI's node designs
RESULT = "Result"  # the title of each workflow's Save Image node


class From(NamedTuple):
    title: str
    output: int = 0


def place(kind, title, size=(280, 0), **inputs):
    """A node. A height of 0 is the least that it needs."""
    links = {name: value for name, value in inputs.items() if isinstance(value, From)}
    values = {name: value for name, value in inputs.items() if name not in links}
    return {"kind": kind, "title": title, "size": size, "links": links, "values": values}


def column(*nodes, group=None):
    return {"nodes": nodes, "group": group}


def note(text, size=(280, 100)):
    return place("MarkdownNote", "Note", size, text=text)


def photo(title, name, height=STAGE[1]):
    return place("HairExamplePhoto", title, (280, height), example=name)


def transfer(source, reference, title="Hair Transfer", **inputs):
    return place("HairTransfer", title, (300, 730), source=From(source), reference=From(reference), **inputs)


def save(images, size=(400, 300)):
    return place("SaveImage", RESULT, size, images=From(images), filename_prefix="hair")


def results(before, after):
    compare = place("HairCompare", "Before and After", (400, 480), before=From(before), after=From(after))
    return column(compare, save(after))


def crop(who, **inputs):
    return place("HairCropHead", f"Crop {who}", STAGE, photo=From(who.capitalize()), **inputs)


def embed(who):
    return place("HairEmbed", f"Embed {who}", STAGE, head=From(f"Crop {who}"))


def stages(reference="Embed reference"):
    """Stages 2 to 5 and Paste Back."""
    source, aligned, objective = From("Embed source"), From("Align Target Hair"), From("Objective Mask")
    inpainted = From("Inpaint Source")
    return (
        place("HairAlignTarget", aligned.title, STAGE, reference=From(reference), source=source),
        place("HairObjectiveMask", objective.title, (400, 690), source=source, aligned=aligned),
        place("HairInpaintSource", inpainted.title, STAGE, source=source, objective=objective),
        place("HairBlend", "Blend Hair", STAGE, inpainted=inpainted, aligned=aligned, objective=objective),
        place("HairPasteBack", "Paste Back", STAGE, blended=From("Blend Hair")),
    )


def all_in_one():
    """Start here: two photos in, and the first comes out with the hair of the second."""
    return [
        column(photo("Source", "short-dark"), photo("Reference", "long-blonde")),
        column(
            transfer("Source", "Reference"),
            note(
                "Press **Run**. The person in **Source** gets the hair in **Reference**.\n\n"
                "Then drop your own photos on those two nodes. The first run downloads the models.",
                (300, 120),
            ),
        ),
        results("Source", "Hair Transfer"),
    ]


def five_stages():
    """See, tune or bypass each step from photo to result."""
    align, objective, inpaint, blend, paste = stages()
    models = From("Load Hair Models")
    sheet = place(
        "HairStageSheet",
        "Stage Sheet",
        (400, 410),
        source=From("Embed source"),
        reference=From("Embed reference"),
        aligned=From("Align Target Hair"),
        objective=From("Objective Mask"),
        inpainted=From("Inpaint Source"),
        blended=From("Blend Hair"),
    )
    return [
        column(
            photo("Source", "turned"),
            photo("Reference", "red-waves"),
            place("HairLoadModels", models.title),
            group="Photos",
        ),
        column(
            crop("source", models=models),
            crop("reference", models=models),
            note("With several faces in a photo, click the one you mean and run again.", (260, 100)),
            group="Crop",
        ),
        column(
            embed("source"),
            embed("reference"),
            note("Finds the latent that draws each head. A photo is embedded only once.", (260, 100)),
            group="1  Embed",
        ),
        column(
            align,
            note("Turns the reference to the source's pose. Bypass it (Ctrl+B) to see the difference.", (260, 110)),
            group="2  Align",
        ),
        column(
            objective,
            note("Where hair, skin and background will be. Paint on it: only later stages run again.", (400, 100)),
            group="3  Objective mask",
        ),
        column(
            inpaint,
            note("Fills in what the old hair hid. It can be bypassed too.", (260, 100)),
            group="4  Inpaint",
        ),
        column(
            blend,
            paste,
            note("Joins hair and head, then returns to the photo's full size.", (260, 100)),
            group="5  Blend",
        ),
        column(save("Paste Back", (400, 500)), sheet, group="Result"),
        column(
            place("HairRender", "Render Latent", STAGE, latent=From("Align Target Hair")),
            note("The generator's own picture. Connect any stage's latent.", (260, 100)),
            group="Render",
        ),
    ]


def colour_from_a_photo():
    """Take the cut from one photo and the colour from another, or pick a colour."""
    return [
        column(photo("Source", "grey-crop"), photo("Reference", "long-dark")),
        column(
            photo("Colour", "red-waves"),
            place("HairColour", "Hair Colour", (280, 330)),
            note(
                "The cut comes from **Reference** and the colour from **Colour**.\n\n"
                "To pick a colour yourself, connect **Hair Colour** in its place.\n\n"
                "To dye the source's own cut, set **take** to *colour only*: that needs no reference.",
                (280, 170),
            ),
        ),
        column(transfer("Source", "Reference", colour=From("Colour"))),
        results("Source", "Hair Transfer"),
    ]


def on_canvas(x, y):
    """The canvas position of a point that is given in shares of the FFHQ crop."""
    return canvas.LEFT + x * canvas.CROP, canvas.TOP + y * canvas.CROP


def fringe(name):
    """Stored edits that paint hair over the forehead of an example."""
    mark = node_module("likeness").mark_of(read_photo(examples.path(name)).pixels, 1)
    rows = [[(0.3, y + 0.04), (0.4, y), (0.5, y - 0.01), (0.6, y), (0.7, y + 0.04)] for y in (0.19, 0.26, 0.33)]
    numbers = [[round(number) for point in row for number in on_canvas(*point)] for row in rows]
    return ";".join(
        ["v2", f"photo {mark}", *(f"hair {canvas.CROP // 20} {' '.join(map(str, row))}" for row in numbers)]
    )


def painted_mask():
    """Add a fringe or take hair away with a brush, and save the result as layers."""
    layers = place("HairLayers", "Hair Layers", blended=From("Blend Hair"))
    saves = [
        place(
            "SaveImage",
            name.capitalize(),
            (280, 260),
            images=From("Hair Layers", index),
            filename_prefix=f"layers/{name}",
        )
        for index, name in enumerate(["plate", "shadow", "hair"])
    ]
    align, objective, inpaint, blend, paste = stages()
    objective |= {"size": (560, 860), "values": {"edits": fringe("short-dark")}}
    text = (
        "A fringe has been painted in **Objective Mask**. Run once, paint with **Add hair** or **Remove hair**, "
        "and run again.\n\n"
        "The strokes are saved with the workflow, and apply only to the photo that they were painted on."
    )
    return [
        column(photo("Source", "short-dark"), photo("Reference", "long-dark")),
        column(crop("source"), crop("reference")),
        column(embed("source"), embed("reference")),
        column(align, note(text, (260, 170))),
        column(objective, group="Paint here"),
        column(inpaint, blend),
        column(paste, save("Paste Back", (400, 460))),
        column(layers, *saves, group="Layers"),
    ]


def many_haircuts():
    """Try several haircuts, or a folder of them, and compare them on a page to print."""
    names, captions = ["long-blonde", "curly", "fringe"], "Long and fair\nCurls\nWith a fringe"
    inputs = {"client": From("Source"), "references": From("Photo List")}
    photos = [photo(f"Haircut {number}", name) for number, name in enumerate(names, 1)]
    listed = {f"photos.photo{index}": From(one["title"]) for index, one in enumerate(photos)}
    text = (
        "The source gets each haircut in **Photo List**. The photos may have any sizes.\n\n"
        "Connect more, or copy a folder of them into ComfyUI's input folder, press R, and choose it.\n\n"
        "Without a **client**, Haircut Grid lays out the whole photos."
    )
    return [
        column(*photos[:2]),
        column(*photos[2:], photo("Source", "short-dark")),
        column(
            place("HairPhotoList", "Photo List", (280, 260), **listed),
            note(text, (280, 170)),
        ),
        column(
            transfer("Source", "Photo List"),
            place("HairGrid", "Haircut Grid", (300, 300), photos=From("Hair Transfer"), captions=captions, **inputs),
        ),
        column(save("Haircut Grid", (560, 760))),
    ]


def two_people():
    """Give each person in a photo a haircut of their own."""
    text = "Faces count from 1, left to right. The first node's result is the second node's source."
    return [
        column(
            photo("Source", "two-people", 280), photo("Left hair", "curly", 280), photo("Right hair", "fringe", 280)
        ),
        column(transfer("Source", "Left hair", "Left person", face=1), note(text, (300, 110))),
        column(transfer("Left person", "Right hair", "Right person", face=2)),
        results("Source", "Right person"),
    ]


def saved_haircut():
    """Keep a haircut as a file, and use it on anybody later."""
    align, objective, inpaint, blend, paste = stages("Load Haircut")
    text = (
        "**Save Haircut** writes to output/haircuts. The file holds the hair, and no face.\n\n"
        "Next time, delete both groups and choose the file in **Load Haircut**."
    )
    return [
        column(
            photo("Reference", "curly"),
            crop("reference"),
            group="Once for each haircut",
        ),
        column(
            embed("reference"),
            place("HairSaveLatent", "Save Haircut", (280, 180), latent=From("Embed reference"), name="curly"),
            note(text, (280, 130)),
            group="Embed and save",
        ),
        column(photo("Source", "long-dark"), crop("source")),
        column(embed("source"), place("HairLoadLatent", "Load Haircut", STAGE, file=From("Save Haircut"))),
        column(align, inpaint),
        column(objective),
        column(blend, paste),
        column(
            place(
                "ImageScaleBy", "Upscale", (400, 0), image=From("Paste Back"), upscale_method="lanczos", scale_by=1.5
            ),
            place("ImageSharpen", "Sharpen", (400, 0), image=From("Upscale"), alpha=0.1),
            save("Sharpen", (400, 500)),
        ),
    ]


def mixed_haircuts():
    """Slide between two haircuts to make a new one."""
    align, objective, inpaint, blend, paste = stages("Mix Haircuts")
    people = {"source": "short-dark", "first": "long-blonde", "second": "red-waves"}
    mix = place("HairMix", "Mix Haircuts", STAGE, first=From("Embed first"), second=From("Embed second"))
    return [
        column(*(photo(who.capitalize(), name) for who, name in people.items())),
        column(*(crop(who) for who in people)),
        column(*(embed(who) for who in people)),
        column(align, mix, note("Slide **weight** from the first haircut (0) to the second (1).", (260, 100))),
        column(objective),
        column(inpaint, blend),
        column(paste, save("Paste Back", (400, 460))),
    ]


def restyled():
    """Trim your own hair, change its volume or parting, or shave it off."""
    text = "To add a fringe, use Hair Transfer with **take** set to *fringe only*."
    return [
        column(photo("Source", "long-blonde")),
        column(
            place("HairRestyle", "Restyle Hair", (300, 620), photo=From("Source"), shorten=8), note(text, (300, 100))
        ),
        results("Source", "Restyle Hair"),
    ]


def finished_elsewhere():
    """Let a diffusion model that you own finish the hair. The face stays as it is."""
    masks = {"hair": From("Hair Transfer", 1), "uncovered": From("Hair Transfer", 2)}
    cropped = place("HairCropForRetouch", "Crop for Retouch", (300, 560), photo=From("Hair Transfer"), **masks)
    model, clip, vae = (From("Your model", output) for output in range(3))
    prompts = {"positive": From("Prompt"), "negative": From("Negative prompt")}
    inputs = {"crop": From("Crop for Retouch"), "retouched": From("VAE Decode")}
    text = (
        "Choose a checkpoint in **Your model**. For one made for 512 pixels, set that **size** in Crop for Retouch.\n\n"
        "More **denoise** changes the hair more. An editing model needs only the crop's **image**."
    )
    return [
        column(photo("Source", "long-dark"), photo("Reference", "grey-crop")),
        column(transfer("Source", "Reference")),
        column(cropped, note(text, (300, 170))),
        column(
            place("CheckpointLoaderSimple", "Your model", (300, 0)),
            place("CLIPTextEncode", "Prompt", (300, 110), clip=clip, text="a photo of a person, natural hair"),
            place("CLIPTextEncode", "Negative prompt", (300, 110), clip=clip, text="wig, drawing, blurry"),
            place("VAEEncode", "VAE Encode", pixels=From("Crop for Retouch", 1), vae=vae),
            place("SetLatentNoiseMask", "Noise Mask", samples=From("VAE Encode"), mask=From("Crop for Retouch", 2)),
            place("KSampler", "KSampler", model=model, latent_image=From("Noise Mask"), seed=0, denoise=0.5, **prompts),
            place("VAEDecode", "VAE Decode", samples=From("KSampler"), vae=vae),
            group="Any model",
        ),
        column(place("HairStitchRetouch", "Stitch Retouch", (300, 480), **inputs)),
        results("Source", "Stitch Retouch"),
    ]


def blueprint():
    """All but the first and the last column become the subgraph."""
    align, objective, inpaint, blend, paste = stages()
    masks = [place("MaskPreview", name, mask=From("Paste Back", index)) for index, name in enumerate("ABC", 1)]
    return [
        column(photo("Source", "short-dark"), photo("Reference", "long-blonde")),
        column(crop("source"), crop("reference")),
        column(embed("source"), embed("reference")),
        *(column(stage) for stage in (align, objective, inpaint, blend, paste)),
        column(save("Paste Back"), *masks),
    ]


BLUEPRINT = "Hair Transfer in Five Stages"
FINISH = "Finish with your own model"  # the numbered ones run as they open
TEMPLATES = {
    "1 All in one": all_in_one,
    "2 The five stages": five_stages,
    "3 Colour from a third photo": colour_from_a_photo,
    "4 Paint the haircut": painted_mask,
    "5 One face, many haircuts": many_haircuts,
    "6 Two people in one photo": two_people,
    "7 Save and reuse a haircut": saved_haircut,
    "8 Mix two haircuts": mixed_haircuts,
    "9 Restyle your own hair": restyled,
    FINISH: finished_elsewhere,
}
