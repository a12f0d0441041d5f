"""Captions in any script."""

import unicodedata

import pytest
import torch

from hair_pipeline.sheets import sheet


def captioned(text):
    return sheet([torch.zeros(1, 3, 8, 8)], [text], side=120)


@pytest.mark.parametrize("letter", "ëüŁễЖλ민あ髪בشकกአ🙂")
def test_a_letter_is_drawn_and_is_no_box(letter):
    assert not any(torch.equal(captioned(f"a{letter}"), captioned(other)) for other in ("a", "a\U0010fffd"))


def test_a_decomposed_name_looks_like_the_composed_one():
    assert torch.equal(captioned(unicodedata.normalize("NFD", "Zoë 민지")), captioned("Zoë 민지"))


@pytest.mark.parametrize("text", ["민지 and Łukasz " * 500, "a\nb\0\x1b\udcff" * 9], ids=["long", "unprintable"])
def test_a_caption_stays_in_its_cell(text):
    changed = (captioned(text) != captioned(" ")).any(1)[0]
    assert changed.any()
    assert not changed[:126].any() and not changed[:, :4].any() and not changed[:, -4:].any()
