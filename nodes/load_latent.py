"""The Load Haircut node."""

from typing import TYPE_CHECKING, Any

from comfy_api.latest import io

from ..hair_pipeline.errors import HairError
from ..hair_pipeline.io.paths import LATENT_SUFFIX, inside
from . import display, folders, host, sockets

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models


class LoadLatent(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        library = folders.haircuts()
        files = sorted(path.relative_to(library).as_posix() for path in library.rglob(f"*{LATENT_SUFFIX}"))
        return sockets.schema(
            "HairLoadLatent",
            "Load Haircut",
            "Loads a haircut or an embedded photo from output/haircuts, in place of Crop Head and Embed Head.",
            group="haircuts",
            search_aliases=["load hair latent"],
            inputs=[
                io.Combo.Input("file", files, tooltip="A file in output/haircuts. Press R to list new ones."),
                sockets.models_input(),
            ],
            outputs=sockets.stage_outputs("For use as a reference or, if the whole photo was saved, as a source."),
        )

    @classmethod
    def validate_inputs(cls, file: str | None) -> bool | str:
        """`file` is None when it comes along an edge, and is then checked on loading."""
        try:
            found = file is None or inside(folders.haircuts(), str(file)).is_file()
        except HairError as error:
            return str(error)
        return found or f"There is no {file} in output/haircuts. Save a haircut first, or copy the file there."

    @classmethod
    def fingerprint_inputs(cls, file: str | None, **_: Any) -> int | None:
        """Load again when the file has been replaced."""
        return None if file is None else inside(folders.haircuts(), file).stat().st_mtime_ns

    @classmethod
    def execute(cls, file: str, models: Models | None = None) -> io.NodeOutput:
        with host.working(models) as loaded:
            from ..hair_pipeline.latent_files import load_latent

            return display.stage_output(loaded, (load_latent(inside(folders.haircuts(), file), loaded),))
