"""Hairstyle transfer between two photos.

    from hair_pipeline import read_photo, transfer, write_photo
    result = transfer(read_photo("me.jpg"), read_photo("haircut.jpg"))
    write_photo(result.photo, "out.png")

The names are those in api.py. That is imported on first use, so importing the package does not import torch.
"""

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *

__all__ = [
    "PRESETS",
    "SHADES",
    "Dyeing",
    "HairError",
    "Latent",
    "Look",
    "Models",
    "Options",
    "Photo",
    "Preset",
    "Restyle",
    "Result",
    "Shape",
    "as_photo",
    "client_sheets",
    "crop_for_retouch",
    "embed_photo",
    "from_pillow",
    "haircut_of",
    "layers_of",
    "load_latent",
    "load_models",
    "mix",
    "read_mask",
    "read_photo",
    "render_of",
    "restyle",
    "run_stages",
    "save_latent",
    "shade",
    "stitch_retouch",
    "to_pillow",
    "transfer",
    "write_photo",
]


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import api

        return getattr(api, name)

    def __setattr__(self, name: str, value: object) -> None:
        # Python binds each imported submodule here, which would hide the function `mix`.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *__all__]


sys.modules[__name__].__class__ = _Package
