"""The preset widget. Its `custom` choice unfolds one widget for each field of a stage's settings."""

import math
from dataclasses import asdict, replace
from typing import Any

from comfy_api.latest import io

from ..hair_pipeline.errors import HairError
from ..hair_pipeline.presets import DEFAULT_PRESET, PRESETS

Choice = dict[str, Any] | None
"""What ComfyUI passes for the widget: the preset's name under "preset" and, for `custom`, the fields."""

CUSTOM = "custom"
PRESET_HELP = "How hard to work: fast for trials, best for the final picture. paper is very slow, and redraws the face."
FIELD_HELP = {
    "steps": "The most optimisation steps.",
    "feature_steps": "Steps on the feature map F, after those on W+.",
    "flow_steps": "Steps that fit the flow along which the real hair is carried.",
    "rate": "The optimiser's learning rate.",
    "mirror": "Makes the node's own mirror widget count as auto when it says never.",
    "full_size": "Judge full-size renders, rather than sketches. Much slower.",
    "relight": "How far the hair takes the source's light.",
    "shadow": "Strength of the shadow that the hair casts.",
    "retouch_steps": "Further steps, on real renders. Slow. 0 is off.",
    "resolution": "The most pixels across the face crop at which hair is carried.",
}
FIELD_RANGES = {"resolution": (128, 4096)}
MOST = {"steps": 10_000, "rate": 0.5, "weight": 100, "strength": 2}  # by the last word of a field's name


def preset_input() -> io.Input:
    """The presets alone, for nodes that span several stages."""
    return io.Combo.Input("preset", list(PRESETS), optional=True, tooltip=PRESET_HELP, default=DEFAULT_PRESET)


def stage_input(stage: str) -> io.Input:
    """The presets and `custom`, for the stage that is this field of Preset."""
    defaults = asdict(getattr(PRESETS[DEFAULT_PRESET], stage))
    widgets = [_field_input(name, value) for name, value in defaults.items() if isinstance(value, int | float)]
    names = sorted(PRESETS, key=lambda name: name != DEFAULT_PRESET)  # the widget starts on its first option
    options = [*(io.DynamicCombo.Option(name, []) for name in names), io.DynamicCombo.Option(CUSTOM, widgets)]
    tooltip = f"{PRESET_HELP} custom shows the step counts and loss weights."
    return io.DynamicCombo.Input("preset", options, optional=True, tooltip=tooltip)


def chosen(stage: str, choice: Choice) -> Any:
    """The stage's settings for a value of `stage_input`."""
    changes = {name: value for name, value in (choice or {}).items() if value is not None}
    name = changes.pop("preset", DEFAULT_PRESET)
    preset = getattr(PRESETS[DEFAULT_PRESET if name == CUSTOM else name], stage)
    for field, value in changes.items():  # ComfyUI lets NaN through, and any value that comes along an edge
        low, high = _range(field, getattr(preset, field))
        if not low <= value <= high:
            raise HairError(f"The {field.replace('_', ' ')} must be from {low:g} to {high:g}, not {value}.")
    return replace(preset, **changes)


def _range(name: str, default: float) -> tuple[float, float]:
    """The values of a field that give a picture. Far beyond them an optimisation overflows."""
    if name in FIELD_RANGES:
        return FIELD_RANGES[name]
    kind = name.rpartition("_")[2]
    return 0, max(MOST.get(kind, MOST["steps" if isinstance(default, int) else "strength"]), default)


def _field_input(name: str, default: float) -> io.Input:
    words = name.replace("_", " ")
    if name.endswith("_weight"):
        tooltip = f"Weight of the {words.removesuffix(' weight')} loss. 0 switches it off."
    else:
        tooltip = FIELD_HELP.get(name, f"{words.capitalize()}.")
    shared = {"optional": True, "tooltip": tooltip, "default": default}
    if isinstance(default, bool):
        return io.Boolean.Input(name, **shared)
    low, high = _range(name, default)
    if isinstance(default, int):
        return io.Int.Input(name, min=int(low), max=int(high), **shared)
    return io.Float.Input(name, min=low, max=high, step=10.0 ** (math.floor(math.log10(default or 1)) - 2), **shared)
