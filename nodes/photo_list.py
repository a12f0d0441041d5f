"""The Photo List node."""

from pathlib import Path
from typing import Any

import folder_paths
import torch
from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.errors import HairError
from ..hair_pipeline.io.paths import inside
from . import folders, sockets
from .batches import each
from .convert import image_batch, mask_batch, read_srgb, to_photo, transparency_of

NO_FOLDER = "(none)"


class PhotoList(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        connected = io.Autogrow.TemplatePrefix(io.Image.Input("photo"), "photo", min=0, max=50)
        return sockets.schema(
            "HairPhotoList",
            "Photo List",
            "Gathers photos of any sizes, from its inputs and from a folder. None is cropped or scaled.",
            group="pictures",
            search_aliases=["load folder", "batch photos"],
            is_input_list=True,
            inputs=[
                io.Autogrow.Input("photos", connected, optional=True, tooltip="Photos or batches of any sizes."),
                io.Combo.Input(
                    "folder",
                    [NO_FOLDER, *folder_paths.get_input_subfolders()],
                    optional=True,
                    tooltip="A folder in ComfyUI's input folder, whose photos are added. Press R to list new ones.",
                    default=NO_FOLDER,
                ),
            ],
            outputs=[
                io.Image.Output("photos", tooltip="A list, which the next node takes one by one.", is_output_list=True),
                io.Mask.Output("transparency", tooltip="Where each photo is transparent.", is_output_list=True),
            ],
        )

    @classmethod
    def validate_inputs(cls, folder: Any = None, photos: Any = None) -> bool:
        """The folder may be newer than the widget's list. `execute` checks it, and its error shows in the node."""
        return True

    @classmethod
    def fingerprint_inputs(cls, folder: list[str | None] | None = None, **_: Any) -> Any:
        """Load again when a file has come, gone or changed. A name that comes along an edge is None here."""
        names = folder or []
        if None in names:
            return float("nan")
        return [(str(path), path.stat().st_mtime_ns) for name in names for path in _files(str(name))]

    @classmethod
    def execute(cls, photos: dict[str, list[Tensor]] | None = None, folder: list[str] | None = None) -> io.NodeOutput:
        connected = [image for batches in (photos or {}).values() for batch in batches or () for image in batch]
        files = [path for name in folder or () for path in _files(str(name))]
        if not connected and not files:
            raise HairError("There are no photos. Connect some, or choose a folder.")
        found = each(lambda one: to_photo(one) if torch.is_tensor(one) else read_srgb(one), photos=connected + files)
        return io.NodeOutput(
            [image_batch([photo.pixels]) for photo in found],
            [mask_batch([transparency_of(photo)]) for photo in found],
            ui={"hair_info": [f"{number}: {path.name}" for number, path in enumerate(files, len(connected) + 1)]},
        )


def _files(name: str) -> list[Path]:
    """The photos in a subfolder of ComfyUI's input folder, by name. Neither name nor link may lead out of that."""
    from ..hair_pipeline.io.files import READABLE_SUFFIXES

    if name == NO_FOLDER:
        return []
    folder = inside(folders.photos(), name)
    if not folder.is_dir():
        raise HairError(f"There is no folder {name!r} in ComfyUI's input folder. Copy it there, and press R.")
    files = [
        inside(folders.photos(), f"{name}/{path.name}")
        for path in folder.iterdir()
        if path.suffix.lower() in READABLE_SUFFIXES and not path.name.startswith(".") and path.is_file()
    ]
    if not files:
        raise HairError(f"The folder {name!r} holds no photos.")
    return sorted(files, key=lambda path: (path.name.casefold(), path.name))
