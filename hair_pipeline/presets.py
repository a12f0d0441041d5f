"""How hard each stage works. Importing this needs no torch."""

from dataclasses import dataclass
from typing import Literal

Take = Literal["both", "shape", "colour", "fringe"]
"""What comes from the reference."""
Mirror = Literal["never", "auto", "always"]
"""Whether the reference is mirrored, which moves its parting. "auto" does it where that pose is much nearer."""
Method = Literal["ours", "published"]
"""Which problem a stage solves. docs/paper.md says how they differ."""


@dataclass(frozen=True)
class EmbedSettings:
    steps: int = 4  # on W+
    feature_steps: int = 0  # on F
    rate: float = 0.1
    pixel_weight: float = 1.0
    perceptual_weight: float = 1.0
    label_weight: float = 0.05
    prior_weight: float = 0.003
    feature_weight: float = 0.1
    full_size: bool = False  # judge real renders with VGG, rather than sketches
    method: Method = "ours"


@dataclass(frozen=True)
class AlignSettings:
    steps: int = 4
    flow_steps: int = 40
    rate: float = 0.1
    pose_weight: float = 1.0
    style_weight: float = 1.0
    step_weight: float = 1.0
    shape_weight: float = 1.0
    mirror: bool = False  # makes a `Mirror` of "never" count as "auto"
    full_size: bool = False
    method: Method = "ours"


@dataclass(frozen=True)
class InpaintSettings:
    steps: int = 6
    rate: float = 0.07
    label_weight: float = 1.0
    keep_weight: float = 1.0
    full_size: bool = False
    method: Method = "ours"


@dataclass(frozen=True)
class BlendSettings:
    steps: int = 0  # on the sketch, after the encoder's one pass
    rate: float = 0.25
    keep_weight: float = 1.0
    hair_weight: float = 1.0
    style_weight: float = 1.0
    relight: float = 1.0  # how far the hair takes the source's exposure and white balance
    shadow: float = 1.0  # strength of the contact shadow
    resolution: int = 768  # the most pixels across the FFHQ crop at which hair is carried
    full_size: bool = False
    retouch_steps: int = 0  # on real renders, after those
    method: Method = "ours"


@dataclass(frozen=True)
class Preset:
    embed: EmbedSettings = EmbedSettings()
    align: AlignSettings = AlignSettings()
    inpaint: InpaintSettings = InpaintSettings()
    blend: BlendSettings = BlendSettings()


DEFAULT_PRESET = "balanced"
PRESETS = {
    "fast": Preset(
        EmbedSettings(steps=1),
        AlignSettings(steps=1, flow_steps=24),
        InpaintSettings(steps=3),
        BlendSettings(resolution=384),
    ),
    "balanced": Preset(),
    "best": Preset(
        EmbedSettings(steps=80, feature_steps=12, rate=0.06),
        AlignSettings(steps=48, flow_steps=120, rate=0.06),
        InpaintSettings(steps=60, rate=0.04),
        BlendSettings(steps=16, resolution=2048, retouch_steps=6),
    ),
    "paper": Preset(
        EmbedSettings(1100, 250, rate=0.01, label_weight=0, prior_weight=0.001, full_size=True, method="published"),
        AlignSettings(100, rate=0.01, shape_weight=0, full_size=True, method="published"),
        InpaintSettings(140, rate=0.01, keep_weight=0, full_size=True, method="published"),
        BlendSettings(400, rate=0.01, full_size=True, method="published"),
    ),
}
