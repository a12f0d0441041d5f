"""A plugin for the tests and the templates only. Load Checkpoint then gives a tiny diffusion model of random weights,
which works on pixels, so that core's sampler runs with no download."""

from pathlib import Path

import comfy.sd
import folder_paths
import torch
from comfy import latent_formats, model_base, model_patcher, supported_models_base

NODE_CLASS_MAPPINGS = {}


class Pixels(latent_formats.LatentFormat):
    latent_channels, scale_factor = 3, 30  # noise then stains a picture, and does not drown it


class Config(supported_models_base.BASE):
    latent_format = Pixels


class Denoiser(torch.nn.Conv2d):
    dtype = torch.float32

    def __init__(self, **_):
        super().__init__(3, 3, 1, bias=False)
        self.weight.data = 0.01 * torch.randn(3, 3, 1, 1, generator=torch.Generator().manual_seed(0))

    def forward(self, x, timesteps, **_):
        return super().forward(x)


class TextEncoder:
    def tokenize(self, text):
        return text

    def encode_from_tokens_scheduled(self, tokens):
        return [[torch.zeros(1, 1, 8), {}]]


def load(*_, **__):
    cpu, model = torch.device("cpu"), model_base.BaseModel(Config({}), unet_model=Denoiser)
    return model_patcher.ModelPatcher(model, cpu, cpu), TextEncoder(), comfy.sd.VAE({"pixel_space_vae": torch.ones(())})


checkpoint = Path(folder_paths.get_folder_paths("checkpoints")[0], "your-model.safetensors")
checkpoint.parent.mkdir(parents=True, exist_ok=True)
checkpoint.touch()
comfy.sd.load_checkpoint_guess_config = load
