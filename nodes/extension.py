"""What the plugin registers with ComfyUI."""

from comfy_api.latest import ComfyExtension, io

from . import example_photo, folders, own_photo
from .align_target import AlignTarget
from .blend import Blend
from .colour import Colour
from .compare import Compare
from .crop_head import CropHead
from .embed import Embed
from .grid import Grid
from .inpaint_source import InpaintSource
from .layers import HairLayers
from .load_latent import LoadLatent
from .load_models import LoadModels
from .mix import Mix
from .objective_mask import ObjectiveMask
from .paste_back import PasteBack
from .photo_list import PhotoList
from .render import Render
from .restyle import RestyleHair
from .retouch import CropForRetouch, StitchRetouch
from .save_latent import SaveLatent
from .stage_sheet import StageSheet
from .transfer import Transfer


class HairExtension(ComfyExtension):
    async def on_load(self) -> None:
        folders.register()
        example_photo.serve()
        own_photo.serve()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [
            Transfer,
            LoadModels,
            CropHead,
            Embed,
            AlignTarget,
            ObjectiveMask,
            InpaintSource,
            Blend,
            PasteBack,
            RestyleHair,
            CropForRetouch,
            StitchRetouch,
            Colour,
            Mix,
            SaveLatent,
            LoadLatent,
            example_photo.ExamplePhoto,
            PhotoList,
            Compare,
            Grid,
            StageSheet,
            Render,
            HairLayers,
        ]
