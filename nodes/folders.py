"""Where the plugin's files lie in ComfyUI."""

from pathlib import Path

import folder_paths


def register() -> None:
    """Add models/hair, after any `hair` folder that extra_model_paths.yaml has named."""
    folder_paths.add_model_folder_path("hair", str(Path(folder_paths.models_dir, "hair")))


def models() -> Path:
    return Path(folder_paths.get_folder_paths("hair")[0])


def photos() -> Path:
    return Path(folder_paths.get_input_directory())


def haircuts() -> Path:
    """The user's library of saved latents."""
    return Path(folder_paths.get_output_directory(), "haircuts")
