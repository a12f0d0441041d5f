"""How the stages look at a latent: through the sketch head, or at a real render as the paper does."""

from dataclasses import dataclass
from functools import cached_property

import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.filters import Size, resize, size_of
from ..labels import one_hot
from ..lifting import lift
from ..models import Models
from ..networks.backbone import PATCH
from ..networks.generator import Place
from ..networks.layers import reduced_precision
from ..networks.sketch import LABELS_PER_CELL, PIXELS_PER_CELL, Sketch
from ..values import Head
from ..window import CROP, Window


def _scaled(size: Size, factor: float) -> Size:
    return round(size[0] * factor), round(size[1] * factor)


def soft_labels(labels: Tensor) -> Tensor:
    """A label map's crop as probabilities, at the size of a `View`'s logits."""
    return resize(one_hot(canvas.crop_of(labels)), (32 * LABELS_PER_CELL,) * 2)


@dataclass(frozen=True)
class Viewer:
    models: Models
    full_size: bool = False
    blocks: int = 5  # of VGG, at full size
    fine: bool = False  # VGG sees each pixel of a sketch. Only F can match those: codes fit better to half as many

    @property
    def pixels_per_cell(self) -> int:
        return self.models.generator.size // 32 if self.full_size else PIXELS_PER_CELL

    def photo(self, head: Head) -> Tensor:
        """The head's canvas, at the resolution of this viewer's pictures."""
        size = _scaled(canvas.CELLS, self.pixels_per_cell)
        if size[0] <= canvas.HEIGHT:
            return resize(head.image, size)
        return lift(head.photo, head.to_photo, self.models.device, size)[0]

    def features(self, image: Tensor) -> list[Tensor]:
        """VGG features of a picture at this viewer's resolution. A sketch has too few pixels for the deep blocks."""
        if not self.full_size:
            return self.models.perceptual(image, 2) if self.fine else self.models.perceptual(F.avg_pool2d(image, 2), 3)
        return self.models.perceptual(
            resize(image, _scaled(size_of(image), canvas.CELL / self.pixels_per_cell)), self.blocks
        )

    def __call__(self, w: Tensor, f: Tensor | None = None, window: Window = CROP, seed: int = 0) -> View:
        """A view of [B, rows, 512] codes, with their own F of the crop unless that of a `window` is given."""
        return View(
            self,
            w,
            self.models.generator.features(w) if f is None else f,
            Place(window.top - CROP.top, window.left - CROP.left, seed),
        )


@dataclass(frozen=True)
class View:
    """Each property is computed when a loss first asks for it."""

    viewer: Viewer
    w: Tensor
    f: Tensor
    place: Place

    @cached_property
    def sketch(self) -> Sketch:
        models = self.viewer.models
        late = models.fitted.space.whiten(self.w[:, models.generator.early_rows :])
        with reduced_precision(self.f.device):
            return models.fitted.sketch(self.f / models.fitted.feature_scale, late)

    def drawn(self, wanted: Tensor | None) -> Tensor:
        """[B, 3, H, W] near 0..1: the generator's real picture at its own size, in the `wanted` cells at least."""
        with reduced_precision(self.f.device):
            return self.viewer.models.generator.render(self.f, self.w, self.place, wanted).float()

    @cached_property
    def full(self) -> Tensor:
        """All of `drawn`."""
        return self.drawn(None)

    @property
    def image(self) -> Tensor:
        """[B, 3, H, W] near 0..1, as the viewer sees it."""
        return self.full if self.viewer.full_size else self.sketch.image

    @cached_property
    def features(self) -> list[Tensor]:
        return self.viewer.features(self.image)

    @cached_property
    def render(self) -> Tensor:
        """[B, 3, 8h, 8w] in 0..1: `full` at the canvas's resolution."""
        return resize(self.full, _scaled(size_of(self.f), canvas.CELL)).clamp(0, 1)

    @cached_property
    def parsed(self) -> Tensor:
        """[B, len(Label), 8h, 8w]: the parser's logits for `render`."""
        models, (height, width) = self.viewer.models, size_of(self.render)
        image = F.pad(self.render, (0, -width % PATCH, 0, -height % PATCH), mode="replicate")
        return models.parser(models.backbone(image), image)[..., :height, :width]

    @cached_property
    def logits(self) -> Tensor:
        """[B, len(Label), 2h, 2w]."""
        if not self.viewer.full_size:
            return self.sketch.logits
        return resize(self.parsed, _scaled(size_of(self.f), LABELS_PER_CELL))
