"""The Save Haircut node."""

import unicodedata
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import folder_paths
from comfy_api.latest import io

from ..hair_pipeline.io.paths import LATENT_SUFFIX, inside
from ..hair_pipeline.values import Latent
from . import folders, host, sockets
from .batches import Batch, each, models_of, with_faces

# Where each latent went, by the name that was asked for and whether the whole photo was.
_files: defaultdict[tuple[str, bool], WeakKeyDictionary[Latent, str]] = defaultdict(WeakKeyDictionary)
_losses: Counter[str] = Counter()  # by name: how many of those files have been found deleted


class SaveLatent(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairSaveLatent",
            "Save Haircut",
            "Saves a haircut in output/haircuts, with nothing of the face, the body or anybody else.",
            group="haircuts",
            search_aliases=["save hair latent"],
            is_output_node=True,
            inputs=[
                sockets.LATENT.Input("latent", tooltip="From Embed Head or Mix Haircuts."),
                io.String.Input(
                    "name",
                    optional=True,
                    tooltip="The file's name, which may start with a folder. A number is added: no file is replaced.",
                    default="haircut",
                ),
                io.Boolean.Input(
                    "whole_photo",
                    "whole photo",
                    True,
                    "Keep the whole photo, with everyone in it, so that the file can be a source too.",
                    default=False,
                ),
            ],
            outputs=[io.Combo.Output("file", tooltip="The saved file, for Load Haircut.", is_output_list=True)],
        )

    @classmethod
    def fingerprint_inputs(cls, name: str | None = "haircut", **_: Any) -> int:
        """Run again when a file has been deleted. `name` is None when it comes along an edge, and may then be any."""
        for key, written in _files.items():
            _forget_deleted(key[0], written)
        return _losses.total() if name is None else _losses[name]

    @classmethod
    def execute(cls, latent: Batch[Latent], name: str = "haircut", whole_photo: bool = False) -> io.NodeOutput:
        with host.working(models_of(latent)) as models:
            from ..hair_pipeline.haircuts import haircut_of
            from ..hair_pipeline.latent_files import save_latent

            written = _files[name, whole_photo]

            def save(one: Latent) -> str:
                if one not in written:
                    file = _unused(name)
                    save_latent(
                        one if whole_photo else haircut_of(models, one, host.progress), folders.haircuts() / file
                    )
                    written[one] = file
                return written[one]

            files = list(each(save, latent=with_faces("Haircut", latent)))
            return io.NodeOutput(files, ui={"hair_saved": files})


def _forget_deleted(name: str, written: WeakKeyDictionary[Latent, str]) -> None:
    for latent, file in list(written.items()):
        if not (folders.haircuts() / file).is_file():
            del written[latent]
            _losses[name] += 1


def _folded(name: str) -> str:
    """Equal for names that some disk takes for one."""
    return unicodedata.normalize("NFD", name).casefold()


def _unused(name: str) -> str:
    """The next free file for a name, numbered as ComfyUI numbers images, relative to the library."""
    library = folders.haircuts()
    prefix = inside(library, name).relative_to(library)
    folder, stem, number, subfolder, _ = folder_paths.get_save_image_path(str(prefix), str(library))
    taken = {_folded(path.name) for path in Path(folder).iterdir()}
    while _folded(file := f"{stem}_{number:05}{LATENT_SUFFIX}") in taken:
        number += 1
    return Path(subfolder, file).as_posix()
