"""From the flags that subcommands share to the library's values."""

from argparse import Namespace
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import torch

from ..io.digests import file_digest
from ..io.files import read_mask, read_photo
from ..io.outputs import protect_model
from ..io.paths import Inputs
from ..latent_files import is_latent_file, load_latent
from ..models import Models, load_models
from ..pipeline import Options
from ..presets import PRESETS
from ..restyling import restyle
from ..stages.colouring import Dyeing
from ..stages.objective import Shape
from ..stages.wiring import expect_person
from ..values import Latent, Photo, Progress, Result
from ..weights.catalogue import default_folder

_PLAIN_SETTINGS = (
    "face",
    "reference_face",
    "seed",
    "take",
    "mask_mode",
    "keep_hat",
    "remove_headscarf",
    "detail",
    "mirror",
    "roots",
    "colour_strength",
)


class Workspace:
    """Loads the models when they are first needed, so that a bad file is refused before any download."""

    def __init__(self, args: Namespace, progress: Progress) -> None:
        self._args, self._progress = args, progress

    @cached_property
    def models(self) -> Models:
        args = self._args
        torch.backends.cudnn.deterministic = True  # so that a seed repeats on a GPU. This process is the command's own
        return load_models(args.models, args.generator, args.device, self._progress)

    def check_output(self, inputs: Inputs) -> None:
        """Raise HairError if the file that -o names may not be replaced."""
        inputs.protect(self._args.output)
        protect_model(self._args.output, self._args.models or default_folder())

    def read(self, path: Path) -> Photo | Latent:
        """A photo, or a saved latent."""
        return load_latent(path, self.models) if is_latent_file(path) else read_photo(path)

    def control_files(self) -> list[Path]:
        """The files that the flags name."""
        return [
            value for value in (self._args.colour, self._args.mask, self._args.colour_mask) if isinstance(value, Path)
        ]

    def options(self) -> Options:
        """The flags as Options, with their files read."""
        args = self._args
        mask = None if args.mask is None else read_mask(args.mask)
        return Options(
            preset=args.preset,
            face=args.face,
            reference_face=args.reference_face,
            seed=args.seed,
            detail=args.detail,
            mirror=args.mirror,
            skip=frozenset(args.skip),
            take="colour" if args.take == "color" else args.take,
            colour=self.read(args.colour) if isinstance(args.colour, Path) else args.colour,
            dyeing=Dyeing(args.colour_strength, args.roots, args.colour_mask and read_mask(args.colour_mask)),
            shape=Shape(
                mask=mask,
                mode=args.mask_mode or "replace",
                keep_hat=args.keep_hat,
                remove_headscarf=args.remove_headscarf,
            ),
        )

    def restyled(self, source: Photo | Latent, result: Result | None) -> Result:
        """The source, or its transfer's result, with the changes to one's own hair that the flags ask for."""
        args, face = self._args, self._args.face
        if result is not None and args.restyle is None:
            return result
        if isinstance(source, Latent):
            expect_person(source)
            face = face or source.head.face
        photo, notes = (photo_of(source), ()) if result is None else (result.photo, result.notes)
        changed = restyle(photo, args.restyle, self.models, face, args.preset, self._progress)
        return replace(changed, notes=tuple(dict.fromkeys(notes + changed.notes)))

    def settings(self) -> dict[str, object]:
        """Everything in the flags that shapes a result, as JSON values. Files count by their contents."""
        args, refitted = self._args, (self.models.fitted_path, self.models.draft_path)
        return {
            **{name: getattr(args, name) for name in _PLAIN_SETTINGS},
            "preset": asdict(PRESETS[args.preset]),
            "restyle": args.restyle and asdict(args.restyle),
            "skip": sorted(set(args.skip)),
            "colour": file_digest(args.colour) if isinstance(args.colour, Path) else args.colour,
            "mask": args.mask and file_digest(args.mask),
            "colour_mask": args.colour_mask and file_digest(args.colour_mask),
            "generator": self.models.generator.name,
            "heads": [path.is_file() and file_digest(path) for path in refitted],
        }


def photo_of(value: Photo | Latent) -> Photo:
    """The photo itself, or the one that a latent came from."""
    return value.head.photo if isinstance(value, Latent) else value
