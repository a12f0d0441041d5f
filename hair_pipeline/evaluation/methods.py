"""Every method, as a way through the real stages. The methods of one pair share the steps that they have in common."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from torch import nn

from ..labels import Label, among
from ..models import Models
from ..presets import PRESETS, Preset
from ..stages.align import align
from ..stages.blend import blend
from ..stages.embed import embed_all
from ..stages.inpaint import inpaint
from ..stages.objective import objective_mask
from ..stages.paste import paste_back
from ..values import Latent, Objective, Photo, Progress, silent
from ..weights.store import load_head
from .aligners import interfacegan, shaped_by_render
from .barbershop import barbershop
from .hairfit import HairFit, hairfit
from .loho import loho
from .plan import FULL, BaselineSettings
from .stylefusion import StyleFusion, stylefusion
from .trained import weights_of


def without_uncovered_labels(objective: Objective) -> Objective:
    """S_keep with the new hair on top: what the old hair or a hat hid counts as background."""
    amodal = objective.keep.masked_fill(objective.keep == Label.HAT, Label.BACKGROUND)
    labels = amodal.masked_fill(among(objective.labels, Label.HAIR) > 0, Label.HAIR)
    return replace(objective, amodal=amodal, labels=labels)


@dataclass(frozen=True)
class Trial:
    """One embedded pair."""

    models: Models
    source: Latent
    reference: Latent
    preset: Preset
    baselines: BaselineSettings
    progress: Progress = silent

    @cached_property
    def aligned(self) -> Latent:
        return align(self.models, self.reference, self.source, self.preset.align, self.progress)

    @cached_property
    def aligned_without_style(self) -> Latent:
        return align(
            self.models, self.reference, self.source, replace(self.preset.align, style_weight=0), self.progress
        )

    @cached_property
    def objective(self) -> Objective:
        return objective_mask(self.models, self.source, self.aligned)

    @cached_property
    def embedded_at_length(self) -> tuple[Latent, Latent, Objective]:
        """The source and the aligned reference in FS, for the methods that have nothing but their latents."""
        steps = self.baselines.steps
        settings = replace(PRESETS["best"].embed, steps=steps, feature_steps=math.ceil(steps / 4))
        heads = [self.source.head, self.reference.head]
        source, reference = embed_all(self.models, heads, settings, self.source.seed, self.progress)
        aligned = align(self.models, reference, source, self.preset.align, self.progress)
        return source, aligned, objective_mask(self.models, source, aligned)

    def _trained[Network: nn.Module](self, kind: type[Network], method: str) -> Network:
        path = weights_of(method, self.models.generator.name)
        assert path is not None
        return load_head(kind(), path).to(self.models.device)

    def _blended(self, source: Latent, aligned: Latent, objective: Objective) -> Photo:
        blended = blend(self.models, source, aligned, objective, self.preset.blend, progress=self.progress)
        return paste_back(blended).photo

    def _finished(self, aligned: Latent) -> Photo:
        objective = objective_mask(self.models, self.source, aligned)
        return self._blended(
            inpaint(self.models, self.source, objective, self.preset.inpaint, self.progress), aligned, objective
        )

    def result(self, method: str) -> Photo:
        """The source photo with its new hair, by one of `plan.METHODS`."""
        models, source, reference, head = self.models, self.source, self.reference, self.source.head
        turning = (head, self.preset.align, self.progress)
        ways: dict[str, Callable[[], Photo]] = {
            "unchanged": lambda: head.photo,
            "a": lambda: self._blended(
                source, reference, without_uncovered_labels(objective_mask(models, source, reference))
            ),
            "b": lambda: self._blended(source, self.aligned, without_uncovered_labels(self.objective)),
            "c": lambda: self._blended(source, self.aligned, self.objective),
            FULL: lambda: self._finished(self.aligned),
            "no-style": lambda: self._finished(self.aligned_without_style),
            "codes": lambda: self._finished(shaped_by_render(models, self.aligned, *turning)),
            "codes-no-style": lambda: self._finished(shaped_by_render(models, self.aligned_without_style, *turning)),
            "interfacegan": lambda: self._finished(interfacegan(models, reference, *turning)),
            "hairfit": lambda: hairfit(models, self._trained(HairFit, method), reference.head, self.objective),
            "stylefusion": lambda: stylefusion(
                models, self._trained(StyleFusion, method), source, reference, self.aligned, self.objective
            ),
            "barbershop": lambda: barbershop(models, *self.embedded_at_length, self.baselines, self.progress),
            "loho": lambda: loho(models, *self.embedded_at_length, self.baselines, self.progress),
        }
        return ways[method]()
