"""Every method, as a way through the real stages. The methods of one pair share the steps that they have in common."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from ..labels import Label, among
from ..models import Models
from ..presets import Preset
from ..stages.align import align
from ..stages.blend import blend
from ..stages.inpaint import inpaint
from ..stages.objective import objective_mask
from ..stages.paste import paste_back
from ..values import Latent, Objective, Photo, Progress, silent
from .aligners import interfacegan, shaped_by_render
from .barbershop import barbershop
from .loho import loho
from .plan import FULL, BaselineSettings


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

    def _blended(self, source: Latent, aligned: Latent, objective: Objective) -> Latent:
        return blend(self.models, source, aligned, objective, self.preset.blend, progress=self.progress)

    def _finished(self, aligned: Latent) -> Latent:
        objective = objective_mask(self.models, self.source, aligned)
        return self._blended(
            inpaint(self.models, self.source, objective, self.preset.inpaint, self.progress), aligned, objective
        )

    def result(self, method: str) -> Photo:
        """The source photo with its new hair, by one of `plan.METHODS`."""
        source, reference, head = self.source, self.reference, self.source.head
        if method == "unchanged":
            return head.photo
        turning = (head, self.preset.align, self.progress)
        ways: dict[str, Callable[[], Latent]] = {
            "a": lambda: self._blended(
                source, reference, without_uncovered_labels(objective_mask(self.models, source, reference))
            ),
            "b": lambda: self._blended(source, self.aligned, without_uncovered_labels(self.objective)),
            "c": lambda: self._blended(source, self.aligned, self.objective),
            FULL: lambda: self._finished(self.aligned),
            "no-style": lambda: self._finished(self.aligned_without_style),
            "codes": lambda: self._finished(shaped_by_render(self.models, self.aligned, *turning)),
            "codes-no-style": lambda: self._finished(
                shaped_by_render(self.models, self.aligned_without_style, *turning)
            ),
            "interfacegan": lambda: self._finished(interfacegan(self.models, reference, *turning)),
            "barbershop": lambda: barbershop(
                self.models, source, self.aligned, self.objective, self.baselines, self.progress
            ),
            "loho": lambda: loho(self.models, source, self.aligned, self.objective, self.baselines, self.progress),
        }
        return paste_back(ways[method]()).photo
