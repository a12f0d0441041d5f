"""The networks' short cuts give what the long way does."""

import pytest
import torch

from hair_pipeline.labels import Label
from hair_pipeline.stages.crop import crop_head


@pytest.mark.parametrize("cells", [(32, 32), (11, 19)])
def test_a_render_in_bands_equals_one_in_a_piece(models, monkeypatch, cells):
    generator = models.generator
    w = generator.map(torch.randn(1, 512, generator=torch.Generator().manual_seed(0)))
    w = w[:, None].expand(-1, generator.rows, -1)
    f = generator.features(w)[..., : cells[0], : cells[1]]
    banded = generator.render(f, w)
    monkeypatch.setattr("hair_pipeline.networks.compact._BAND", 10_000)
    assert torch.allclose(banded, generator.render(f, w), atol=1e-4)


def test_reading_only_the_photos_part_of_the_canvas_finds_the_same_hair(models, example):
    head = crop_head(models, example("fringe"))
    part, whole = models.backbone(head.image, head.inside), models.backbone(head.image)
    assert part.shape == whole.shape and not torch.equal(part, whole)
    ours, theirs = (
        (models.parser(tokens, head.image).argmax(1) == Label.HAIR) & (head.inside > 0.5) for tokens in (part, whole)
    )
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.95
    assert torch.equal(models.backbone(head.image, torch.ones_like(head.inside)), whole)
