"""The Save Haircut node."""

from pathlib import Path

import folder_paths
from comfy_api.latest import io

from ..hair_pipeline.latent_files import SUFFIX, save_latent
from ..hair_pipeline.paths import inside
from ..hair_pipeline.values import Latent
from . import folders, host, sockets
from .batches import each


class SaveLatent(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairSaveLatent",
            "Save Haircut",
            "Saves an embedded photo in output/haircuts. The file holds the person's picture.",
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
            ],
            outputs=[io.Combo.Output("file", tooltip="The saved file, for Load Haircut.", is_output_list=True)],
        )

    @classmethod
    def execute(cls, latent: tuple[Latent, ...], name: str = "haircut") -> io.NodeOutput:
        with host.working(latent[0].head.models):

            def save(one: Latent) -> str:
                file = _unused(name)
                save_latent(one, folders.haircuts() / file)
                return file

            files = list(each(save, latent=latent))
            return io.NodeOutput(files, ui={"hair_saved": files})


def _unused(name: str) -> str:
    """The next free file for a name, numbered as ComfyUI numbers images, relative to the library."""
    library = folders.haircuts()
    prefix = inside(library, name).relative_to(library)
    _, stem, number, subfolder, _ = folder_paths.get_save_image_path(str(prefix), str(library))
    return Path(subfolder, f"{stem}_{number:05}{SUFFIX}").as_posix()
