"""Runs the methods on each pair, and records their scores."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..failures import explain
from ..geometry import yaw
from ..imaging.filters import resize
from ..io.files import read_photo
from ..io.form import to_levels
from ..io.profiles import convert
from ..lifting import picture_in
from ..models import Models
from ..presets import PRESETS
from ..stages.crop import crop_head
from ..stages.embed import embed
from ..values import Head, Photo, Progress
from ..window import Window
from .groups import hair_length, hair_texture, skin_tone
from .methods import Trial
from .metrics import Look, kept, look, transferred
from .pairs import Case
from .records import PHOTOS, ROLES, Record, Records

_LOG = logging.getLogger(__name__)
_PORTRAIT = Window(2, 8, 58, 62)
_THUMBNAIL = (canvas.HEIGHT // 2, canvas.WIDTH // 2)


def _record(facts: dict[str, Any], *looks: Look) -> Record:
    pictures = torch.cat([to_levels(resize(seen.image, _THUMBNAIL)) for seen in looks])
    return Record(facts, torch.stack([seen.features for seen in looks]), pictures)


def _portrait(head: Head, photo: Photo) -> Tensor:
    """Head and shoulders, large enough to judge, from the head's photo or from a result made of it."""
    picture = picture_in(replace(head, photo=photo), _PORTRAIT, 2 * canvas.CELL)
    return convert(picture.clamp(0, 1), photo.profile, None)


def _head(models: Models, path: Path) -> Head:
    photo = read_photo(path)
    try:
        return crop_head(models, photo)
    except HairError as error:
        raise HairError(f"{path.name}: {error}") from error


def score(case: Case, methods: Sequence[str], models: Models, records: Records, progress: Progress) -> None:
    """Record the pair's photos, and then the result of each method."""
    heads = [_head(models, path) for path in (case.source, case.reference, case.truth) if path]
    source, reference, *truth = looks = [look(models, head) for head in heads]
    facts = {
        "turn": abs(yaw(heads[0].landmarks) - yaw(heads[1].landmarks)),
        "hair length": hair_length(heads[1], reference),
        "hair texture": hair_texture(heads[1], reference),
        "skin tone of the reference": skin_tone(reference),
        "skin tone of the source": skin_tone(source),
    }
    for role, head in zip(ROLES, heads, strict=False):
        records.write_picture(case, PHOTOS, role, _portrait(head, head.photo))
    records.write(case, PHOTOS, _record(facts, *looks))

    preset = PRESETS[records.preset]
    ours, theirs = (embed(models, head, preset.embed, records.seed, progress) for head in heads[:2])
    trial = Trial(models, ours, theirs, preset, records.baselines, progress)
    for method in methods:
        photo = trial.result(method)
        records.write_picture(case, method, method, _portrait(heads[0], photo))
        result = look(models, heads[0], photo)
        scores = kept(result, source) | transferred(result, reference, truth[0] if truth else None)
        records.write(case, method, _record(scores, result))


def score_all(
    work: Sequence[tuple[Case, Sequence[str]]], models: Models, records: Records, progress: Progress
) -> list[str]:
    """Do what is not yet recorded of each pair's methods. Returns a line for each pair that failed."""
    failures = []
    for done, (case, methods) in enumerate(work, 1):
        try:
            missing = [method for method in methods if not records.has(case, method)]
            if missing or not records.has(case, PHOTOS):
                for name in (PHOTOS, *missing):
                    records.check(case, name)
                score(case, missing, models, records, progress)
                _LOG.info("[%d/%d] %s", done, len(work), case.label)
        except Exception as error:
            if (line := explain(error)) is None:
                _LOG.exception("%s met a fault in the program:", case.label)
            failures.append(f"{case.label}: {line or repr(error)}")
    return failures
