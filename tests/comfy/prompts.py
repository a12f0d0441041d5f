"""The API prompts that the tests vary, and measures of their pictures."""

import numpy as np
from client import node
from PIL import Image

from hair_pipeline import examples

PLUGIN = "2nd-Copy_of-it"  # the plugin works under any folder name
OURS = (PLUGIN, "Hair", "HAIR", "/hair/examples", "hair_")  # in a message about our files or nodes
SOURCE, REFERENCE = "short-dark", "long-blonde"
STAGES = ["embed source", "align", "inpaint", "blend"]


def example(name):
    return node("HairExamplePhoto", example=name)


def shown(link):
    return node("PreviewImage", images=link)


def described(link):
    return node("ProbeDescribe", value=link)


def loaded(comfy, image):
    return node("LoadImage", image=comfy.upload(image))


def batch(*names):
    return node("BatchImagesNode", **{f"images.image{index}": [name, 0] for index, name in enumerate(names)})


def with_results(prompt, last):
    """Show the photo and both masks of node `last`, as nodes photo, hair and uncovered."""
    prompt["photo"] = shown([last, 0])
    for output, name in enumerate(["hair", "uncovered"], 1):
        prompt[name] = node("MaskPreview", mask=[last, output])
    return prompt


def embedded(who, name):
    return {
        who: example(name),
        f"crop {who}": node("HairCropHead", photo=[who, 0]),
        f"embed {who}": node("HairEmbed", head=[f"crop {who}", 0], preset="fast"),
    }


def five_stages():
    source, aligned, objective = ["embed source", 0], ["align", 0], ["objective", 0]
    later = {
        "align": node("HairAlignTarget", reference=["embed reference", 0], source=source, preset="fast"),
        "objective": node("HairObjectiveMask", source=source, aligned=aligned),
        "inpaint": node("HairInpaintSource", source=source, objective=objective, preset="fast"),
        "blend": node("HairBlend", inpainted=["inpaint", 0], aligned=aligned, objective=objective, preset="fast"),
        "paste": node("HairPasteBack", blended=["blend", 0]),
    }
    return with_results(embedded("source", SOURCE) | embedded("reference", REFERENCE) | later, "paste")


def all_in_one(**inputs):
    transfer = node("HairTransfer", source=["source", 0], reference=["reference", 0], preset="fast", **inputs)
    return with_results({"source": example(SOURCE), "reference": example(REFERENCE), "transfer": transfer}, "transfer")


def change(prompt, name, **inputs):
    prompt[name]["inputs"].update(inputs)
    return prompt


def only(prompt, **outputs):
    """The prompt with other output nodes, so that nothing runs but what they need."""
    return {name: one for name, one in prompt.items() if name not in ("photo", "hair", "uncovered")} | outputs


def photo_of(name):
    with Image.open(examples.path(name)) as photo:
        return photo.convert("RGB")


def levels(name):
    """An example photo as [H, W, 3] levels."""
    return np.asarray(photo_of(name)).astype(np.int16)


def mask_of(comfy, run, name):
    """The first mask that a node shows, as [H, W] booleans."""
    return comfy.pixels(run.outputs[name])[0, ..., 0] > 127


def changed(first, second):
    """[H, W]: where two pictures differ visibly."""
    return np.abs(first - second).max(-1) > 12


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()
