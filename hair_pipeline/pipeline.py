"""The five stages in a row."""

from dataclasses import dataclass, field, replace
from typing import Any, get_args

from torch import Tensor

from .errors import HairError
from .hair.placing import nearest_view
from .models import Models, models_for
from .presets import DEFAULT_PRESET, PRESETS, Mirror, Preset, Take
from .stages.align import align
from .stages.blend import blend, check_detail
from .stages.colouring import Colour, Dyeing, check_rgb
from .stages.crop import crop_head
from .stages.embed import embed, embed_all
from .stages.inpaint import inpaint
from .stages.objective import Shape, objective_mask
from .stages.paste import paste_back
from .stages.wiring import expect_face
from .values import Blended, Haircut, Head, Latent, Objective, Photo, Progress, Result, silent


@dataclass(frozen=True)
class Options:
    preset: str | Preset = DEFAULT_PRESET
    face: int | None = None  # from 1, left to right; None is the largest
    reference_face: int | None = None
    seed: int = 0
    skip: frozenset[str] = frozenset()  # of "align" and "inpaint"
    take: Take = "both"  # what comes from the reference
    colour: Photo | Latent | Colour | None = None  # overrides the colour that `take` gives; RGB is sRGB in 0..1
    shape: Shape = field(default_factory=Shape)
    detail: float = 1.0  # from 0, the generator's hair alone, to 1, all of the reference's own that can be trusted
    mirror: Mirror = "never"
    reference_mask: Tensor | None = None  # [1, 1, h, w] in 0..1: the reference's hair, stretched over its photo
    other_views: tuple[Photo | Latent, ...] = ()  # of the reference's haircut; the one nearest in pose is used
    dyeing: Dyeing = field(default_factory=Dyeing)

    def __post_init__(self) -> None:
        check_detail(self.detail)
        if isinstance(self.preset, str) and self.preset not in PRESETS:
            raise HairError(f"There is no preset {self.preset!r}. Choose from {', '.join(PRESETS)}.")
        if not set(self.skip) <= {"align", "inpaint"}:
            raise HairError(f"Only align and inpaint can be skipped: give a set of those names, not {self.skip!r}.")
        if self.take not in get_args(Take):
            raise HairError(f"`take` must be both, shape, colour or fringe, not {self.take!r}.")
        if self.mirror not in get_args(Mirror):
            raise HairError(f"`mirror` must be never, auto or always, not {self.mirror!r}.")
        if isinstance(self.colour, tuple):
            check_rgb(self.colour)

    @property
    def settings(self) -> Preset:
        return PRESETS[self.preset] if isinstance(self.preset, str) else self.preset


@dataclass(frozen=True)
class Run:
    """Every value that a transfer made on its way."""

    source: Latent
    reference: Latent
    aligned: Latent
    objective: Objective
    inpainted: Latent
    blended: Blended
    result: Result


_DEFAULTS = Options()


def embed_photo(
    models: Models,
    photo: Photo,
    options: Options = _DEFAULTS,
    face: int | None = None,
    progress: Progress = silent,
    hair: Tensor | None = None,
) -> Latent:
    """`face` and `hair` are as in `crop_head`."""
    return embed(models, crop_head(models, photo, face, hair), options.settings.embed, options.seed, progress)


def head_in(models: Models, given: Photo | Latent, face: int | None, role: str, hair: Tensor | None = None) -> Head:
    """A latent's own head, unless `face` or `hair` picks one as in `crop_head`. An error names the `role`."""
    if isinstance(given, Haircut) or (isinstance(given, Latent) and face in (None, given.head.face) and hair is None):
        return given.head
    try:
        return crop_head(models, given.head.photo if isinstance(given, Latent) else given, face, hair)
    except HairError as error:
        raise HairError(f"{role}: {error}") from error


def run_stages(
    models: Models,
    source: Photo | Latent,
    reference: Photo | Latent,
    options: Options = _DEFAULTS,
    progress: Progress = silent,
) -> Run:
    settings = options.settings
    person = head_in(models, source, options.face, "Source")
    expect_face(person)
    views = [head_in(models, reference, options.reference_face, "Reference", options.reference_mask)]
    views += [head_in(models, view, None, f"Other view {number}") for number, view in enumerate(options.other_views, 1)]
    nearest = nearest_view(views, person)
    reference, heads = (reference, *options.other_views)[nearest], (person, views[nearest])
    colour = options.colour
    if isinstance(colour, Photo | Latent):
        colour = head_in(models, colour, None, "Colour photo")
    elif colour is None:
        colour = {"shape": heads[0], "colour": heads[1]}.get(options.take)

    wanted = list(zip((source, reference), heads, strict=True))[: 1 if options.take == "colour" else 2]
    latents = {
        head: replace(given, seed=options.seed)
        for given, head in wanted
        if isinstance(given, Latent) and given.head is head
    }
    if new := [head for _, head in wanted if head not in latents]:
        latents.update(zip(new, embed_all(models, new, settings.embed, options.seed, progress), strict=True))
    ours, theirs = latents[wanted[0][1]], latents[wanted[-1][1]]
    aligned = (
        theirs
        if theirs is ours or "align" in options.skip
        else align(models, theirs, ours, settings.align, progress, options.mirror)
    )
    shape = replace(options.shape, fringe_only=True) if options.take == "fringe" else options.shape
    objective = objective_mask(models, ours, aligned, shape)
    inpainted = (
        ours
        if objective.own or "inpaint" in options.skip
        else inpaint(models, ours, objective, settings.inpaint, progress)
    )
    blended = blend(
        models, inpainted, aligned, objective, settings.blend, colour, options.detail, progress, options.dyeing
    )
    return Run(ours, theirs, aligned, objective, inpainted, blended, paste_back(blended))


def transfer(source: Photo | Latent, reference: Photo | Latent, models: Models | None = None, **options: Any) -> Result:
    """The source with the reference's hair. The keywords are the fields of `Options`."""
    chosen = Options(**options)
    return run_stages(models or models_for(source, reference), source, reference, chosen).result
