"""The plugin's edge types, and the inputs and outputs that several nodes share."""

from typing import Any, get_args

from comfy_api.latest import io

from ..hair_pipeline.presets import Mirror
from .convert import MaskMode

MODELS = io.Custom("HAIR_MODELS")
HEAD = io.Custom("HAIR_HEAD")
LATENT = io.Custom("HAIR_LATENT")
OBJECTIVE = io.Custom("HAIR_OBJECTIVE")
COLOUR = io.Custom("HAIR_COLOUR")


def schema(node_id: str, name: str, description: str, *, group: str = "", **fields: Any) -> io.Schema:
    """A schema in the plugin's menu. What its node shows comes back when the page is reloaded."""
    category = f"hair/{group}" if group else "hair"
    return io.Schema(node_id, name, category, description=description, has_intermediate_output=True, **fields)


VIEWS_HELP = "The same haircut from other sides. Each source gets the view that is nearest to its pose."


def models_input() -> io.Input:
    return MODELS.Input("models", optional=True, tooltip="From Load Hair Models. Without it, the default models.")


def source_input() -> io.Input:
    return LATENT.Input("source", tooltip="The person who gets new hair, from Embed Head.")


def aligned_input() -> io.Input:
    return LATENT.Input("aligned", tooltip="The new hair in the source's pose, from Align Target Hair.")


def objective_input() -> io.Input:
    return OBJECTIVE.Input("objective", tooltip="Where hair, skin and background should be, from Objective Mask.")


def face_input(name: str, photo: str) -> io.Input:
    tooltip = f"Which face in {photo}, counting from 1, left to right. 0 takes the largest."
    return io.Int.Input(name, name.replace("_", " "), True, tooltip, default=0, min=0, max=999)


def seed_input() -> io.Input:
    return io.Int.Input(
        "seed",
        optional=True,
        tooltip="The same seed repeats a result exactly on one device (on a GPU, with --deterministic).",
        default=0,
        min=0,
        max=2**53 - 1,
        control_after_generate=io.ControlAfterGenerate.fixed,
        advanced=True,
    )


def detail_input() -> io.Input:
    tooltip = "How much of the reference's own strands, curls and highlights is kept. At 0 the generator draws all."
    return io.Float.Input("detail", optional=True, tooltip=tooltip, default=1.0, min=0, max=1, step=0.05)


def colour_input() -> io.Input:
    tooltip = "Another hair colour: a photo, a head from Crop Head, a latent, or Hair Colour."
    return io.MultiType.Input("colour", [io.Image, HEAD, LATENT, COLOUR], optional=True, tooltip=tooltip)


def shape_inputs() -> list[io.Input]:
    return [
        io.Mask.Input(
            "mask", optional=True, tooltip="Your own hair shape, painted on the source photo. An empty mask is ignored."
        ),
        io.Combo.Input(
            "mask_mode",
            list(get_args(MaskMode)),
            "mask mode",
            optional=True,
            tooltip="Whether the mask is the whole hair shape, adds to it, or is taken from it.",
            default="replace",
        ),
        io.Boolean.Input(
            "keep_hat",
            "keep hat",
            True,
            "Leave the source's hat on. Otherwise it is replaced like hair.",
            default=False,
        ),
    ]


def headscarf_input() -> io.Input:
    tooltip = "Replace the source's headscarf with the hair. Otherwise such a photo is left as it is."
    return io.Boolean.Input("remove_headscarf", "remove headscarf", True, tooltip, default=False, advanced=True)


def mirror_input() -> io.Input:
    tooltip = "Mirror the reference, which moves its parting. auto does it where that pose is much nearer the source's."
    return io.Combo.Input("mirror", list(get_args(Mirror)), optional=True, tooltip=tooltip, default="never")


def marked_input(name: str, photo: str) -> io.Input:
    tooltip = f"The hair in {photo}, if you mark it yourself. An empty mask is ignored."
    return io.Mask.Input(name, name.replace("_", " "), optional=True, tooltip=tooltip)


def stage_outputs(latent: str) -> list[io.Output]:
    """The latent comes first: Bypass hands input 0 on as output 0."""
    return [LATENT.Output("latent", tooltip=latent), io.Image.Output("preview", tooltip="A picture of that latent.")]


def transparency_input() -> io.Input:
    tooltip = "Where a cut-out is transparent: the MASK of its Load Image. The result is then a cut-out too."
    return io.Mask.Input("transparency", optional=True, tooltip=tooltip)


def hair_output(**options: Any) -> io.Output:
    return io.Mask.Output("hair", "hair mask", "The new hair, at the size of the source photo.", **options)


def uncovered_output(**options: Any) -> io.Output:
    tooltip = "What the old hair hid and the new does not, for any inpainting node to redo."
    return io.Mask.Output("uncovered", "uncovered mask", tooltip, **options)


def result_outputs() -> list[io.Output]:
    """For a node that takes whole lists."""
    return [
        io.Image.Output("photo", tooltip="The source photo with its new hair, at its own size.", is_output_list=True),
        hair_output(is_output_list=True),
        uncovered_output(is_output_list=True),
        io.Mask.Output(
            "transparency", tooltip="Where the result is transparent, as Load Image gives it.", is_output_list=True
        ),
    ]
