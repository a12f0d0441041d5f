"""ComfyUI's entry point. Importing this file needs no ComfyUI."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from comfy_api.latest import ComfyExtension

WEB_DIRECTORY = "./web"


def comfy_entrypoint() -> ComfyExtension:
    from .nodes.extension import HairExtension

    return HairExtension()
