"""Hairstyle transfer between two photos.

    from hair_pipeline import read_photo, transfer, write_photo
    result = transfer(read_photo("me.jpg"), read_photo("haircut.jpg"))
    write_photo(result.photo, "out.png")

Each name is imported when it is first used, so importing the package does not import torch.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import HairError as HairError
    from .latent_files import load_latent as load_latent
    from .latent_files import save_latent as save_latent
    from .mix import mix as mix
    from .models import Models as Models
    from .models import load_models as load_models
    from .photo.files import read_mask as read_mask
    from .photo.files import read_photo as read_photo
    from .photo.files import write_photo as write_photo
    from .photo.form import as_photo as as_photo
    from .photo.form import from_pillow as from_pillow
    from .photo.form import to_pillow as to_pillow
    from .presets import PRESETS as PRESETS
    from .presets import Preset as Preset
    from .stages.objective import Shape as Shape
    from .transfer import Options as Options
    from .transfer import embed_photo as embed_photo
    from .transfer import run_stages as run_stages
    from .transfer import transfer as transfer
    from .values import Latent as Latent
    from .values import Photo as Photo
    from .values import Result as Result

_EXPORTS = {
    "errors": ("HairError",),
    "latent_files": ("load_latent", "save_latent"),
    "mix": ("mix",),
    "models": ("Models", "load_models"),
    "photo.files": ("read_mask", "read_photo", "write_photo"),
    "photo.form": ("as_photo", "from_pillow", "to_pillow"),
    "presets": ("PRESETS", "Preset"),
    "stages.objective": ("Shape",),
    "transfer": ("Options", "embed_photo", "run_stages", "transfer"),
    "values": ("Latent", "Photo", "Result"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)

    def __setattr__(self, name: str, value: object) -> None:
        # Python binds each imported submodule here, which would hide the functions `transfer` and `mix`.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_HOMES]


sys.modules[__name__].__class__ = _Package
