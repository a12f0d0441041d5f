"""Every network that a transfer needs, in one module."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

import torch
from torch import nn

from . import devices
from .fitting.draft_encoder import fit_draft_encoder
from .fitting.heads import fit_heads
from .imaging.constants import forget_constants
from .io.outputs import protect_model
from .io.paths import PathLike
from .memory import Memory
from .networks.backbone import Backbone
from .networks.body import BodyFinder
from .networks.choices import load_generator
from .networks.draft_encoder import DraftEncoder
from .networks.faces import FaceFinder
from .networks.fitted import Fitted
from .networks.hands import HandFinder
from .networks.joiner import Joiner
from .networks.layers import frozen
from .networks.layout import Layout
from .networks.meter import Meter
from .networks.painter import Painter
from .networks.parser import Parser
from .networks.perceptual import Perceptual
from .networks.poser import Poser
from .networks.swatch import Swatch
from .networks.tracer import Tracer
from .networks.turner import Turner
from .values import Latent, Photo, Progress, silent
from .weights.catalogue import DEFAULT_GENERATOR, default_folder
from .weights.fetch import fetch
from .weights.store import head_path, load_head, save_head

_LOG = logging.getLogger(__name__)
HEADS_MINUTES, DRAFT_MINUTES = 17.0, 30.0  # to fit a generator's heads, and then its draft encoder
_REMEMBERED = 48  # values of up to about 12 MB; a photo takes three, or six as a source


class Models(nn.Module):
    """Use `load_models`, which also fills in `fitted` and `draft_encoder`."""

    def __init__(self, folder: Path, generator: str, progress: Progress) -> None:
        super().__init__()
        self.generator = load_generator(generator, folder, progress)
        finders = fetch("faces", folder, progress)
        self.faces, self.hands, self.body = FaceFinder(finders), HandFinder(finders), BodyFinder(finders)
        self.backbone = Backbone(*fetch("backbone", folder, progress).values())
        self.perceptual = Perceptual(
            *fetch("vgg", folder, progress).values(), *fetch("lpips", folder, progress).values()
        )
        with devices.seeded(devices.CPU, 0):  # new layers draw their first weights
            self.parser = load_head(Parser(), head_path("parser"))
            self.layout = load_head(Layout(), head_path("layout"))
            self.tracer = load_head(Tracer(), head_path("tracer"))
            self.turner = load_head(Turner(), head_path("turner"))
            self.painter = load_head(Painter(), head_path("painter"))
            self.poser = load_head(Poser(), head_path("poser"))
            self.meter = load_head(Meter(), head_path("meter"))
            self.swatch = load_head(Swatch(), head_path("swatch"))
            self.joiner = load_head(Joiner(), head_path("joiner"))
            self.fitted, self.draft_encoder = Fitted(), DraftEncoder()
        self.memory = Memory(_REMEMBERED)
        self.fitted_path = head_path(f"{self.generator.name}.heads", folder)
        self.draft_path = head_path(f"{self.generator.name}.draft", folder)

    @property
    def device(self) -> torch.device:
        return self.backbone.summary.device

    def forget(self) -> None:
        """Drop all that is kept between transfers, much of which lies on the device."""
        self.memory.clear()
        forget_constants()

    @contextmanager
    def _fitting(self, seed: int) -> Iterator[None]:
        device = self.device
        self.to(devices.able(device, devices.FITTING))
        with devices.seeded(self.device, seed):
            yield
        self.to(device)

    def fit_heads(self, samples: int | None, seed: int, progress: Progress) -> None:
        """Learn this generator's heads, and keep them beside it."""
        with self._fitting(seed):
            fitted = fit_heads(self.generator, self.backbone, self.parser, self.faces, samples, HEADS_MINUTES, progress)
        save_head(fitted, self.fitted_path)

    def fit_draft_encoder(self, samples: int | None, seed: int, progress: Progress) -> None:
        """The same for its draft encoder, once the heads are loaded."""
        with self._fitting(seed):
            fit_draft_encoder(self.draft_encoder, self.generator, self.fitted, samples, DRAFT_MINUTES, progress)
        save_head(self.draft_encoder, self.draft_path)


_loaded: WeakValueDictionary[str, Models] = WeakValueDictionary()  # the latest for each generator


def _unfitted(folder: PathLike | None, generator: str, device: str | torch.device | None, progress: Progress) -> Models:
    where = devices.choose(device)
    _LOG.info("Running on %s", devices.describe(where))
    models = frozen(Models(Path(folder or default_folder()), generator, progress))
    return models.to(memory_format=torch.channels_last).to(where)


def load_models(
    folder: PathLike | None = None,
    generator: str = DEFAULT_GENERATOR,
    device: str | torch.device | None = None,
    progress: Progress = silent,
) -> Models:
    """Load every network, first downloading what the folder lacks and fitting heads to a new generator."""
    models = _unfitted(folder, generator, device, progress)
    name = models.generator.name
    for head, own, shipped, fit in (
        (models.fitted, models.fitted_path, head_path(name), models.fit_heads),
        (models.draft_encoder, models.draft_path, head_path(f"{name}-draft"), models.fit_draft_encoder),
    ):
        if not own.is_file() and not shipped.is_file():
            fit(None, 0, progress)
        load_head(head, own if own.is_file() else shipped)
    _loaded[name] = models
    return models


_default_models = cache(load_models)


def models_for(*values: Photo | Latent) -> Models:
    """For callers who name no models: those last loaded for a latent's generator, or else the default ones."""
    known = (_loaded.get(value.generator) for value in values if isinstance(value, Latent))
    return next((models for models in known if models is not None), None) or _default_models()


def fit_generator(
    folder: PathLike | None,
    generator: str,
    device: str | torch.device | None,
    samples: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Path, Path]:
    """Fit a generator's heads anew, and return the files in the models folder that now hold them."""
    models = _unfitted(folder, generator, device, progress)
    paths = models.fitted_path, models.draft_path
    for path in paths:
        protect_model(path, path.parent)
    models.fit_heads(samples, seed, progress)
    load_head(models.fitted, models.fitted_path)
    models.fit_draft_encoder(samples, seed, progress)
    return paths
