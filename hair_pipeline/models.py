"""Every network that a transfer needs, in one module."""

import logging
from pathlib import Path

import torch
from torch import nn

from . import devices
from .imaging.constants import forget_constants
from .memory import Memory
from .networks.backbone import Backbone
from .networks.choices import load_generator
from .networks.faces import FaceFinder
from .networks.fitted import Fitted
from .networks.hands import HandFinder
from .networks.layers import frozen
from .networks.layout import Layout
from .networks.painter import Painter
from .networks.parser import Parser
from .networks.perceptual import Perceptual
from .networks.turner import Turner
from .outputs import protect_model
from .paths import PathLike
from .values import Progress, silent
from .weights.catalogue import DEFAULT_GENERATOR, default_folder
from .weights.fetch import fetch
from .weights.store import head_path, load_head, save_head

_LOG = logging.getLogger(__name__)
FIT_MINUTES = 17.0
_REMEMBERED = 48  # values of up to about 10 MB; a photo takes three, or five as a source


class Models(nn.Module):
    """Use `load_models`, which also fills in `fitted`."""

    def __init__(self, folder: Path, generator: str, progress: Progress) -> None:
        super().__init__()
        self.generator = load_generator(generator, folder, progress)
        self.faces = FaceFinder(fetch("faces", folder, progress))
        self.hands = HandFinder(fetch("faces", folder, progress))
        self.backbone = Backbone(*fetch("backbone", folder, progress).values())
        self.perceptual = Perceptual(
            *fetch("vgg", folder, progress).values(), *fetch("lpips", folder, progress).values()
        )
        with devices.seeded(devices.CPU, 0):  # new layers draw their first weights
            self.parser = load_head(Parser(), head_path("parser"))
            self.layout = load_head(Layout(), head_path("layout"))
            self.turner = load_head(Turner(), head_path("turner"))
            self.painter = load_head(Painter(), head_path("painter"))
            self.fitted = Fitted()
        self.memory = Memory(_REMEMBERED)
        self.fitted_path = head_path(f"{self.generator.name}.heads", folder)

    @property
    def device(self) -> torch.device:
        return self.backbone.summary.device

    def forget(self) -> None:
        """Drop all that is kept between transfers, much of which lies on the device."""
        self.memory.clear()
        forget_constants()

    def fit(self, samples: int | None, seed: int, progress: Progress) -> None:
        """Learn this generator's heads, and keep them beside it."""
        from .training.fit import fit_heads

        device = self.device
        self.to(devices.able(device, devices.FITTING))
        with devices.seeded(self.device, seed):
            fitted = fit_heads(self.generator, self.backbone, self.parser, self.faces, samples, FIT_MINUTES, progress)
        save_head(fitted, self.fitted_path)
        self.to(device)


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
    known = [path for path in (models.fitted_path, head_path(models.generator.name)) if path.is_file()]
    if not known:
        models.fit(None, 0, progress)
    load_head(models.fitted, known[0] if known else models.fitted_path)
    return models


def fit_generator(
    folder: PathLike | None,
    generator: str,
    device: str | torch.device | None,
    samples: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Path:
    """Fit a generator's heads anew, and return the file in the models folder that now holds them."""
    models = _unfitted(folder, generator, device, progress)
    protect_model(models.fitted_path, models.fitted_path.parent)
    models.fit(samples, seed, progress)
    return models.fitted_path
