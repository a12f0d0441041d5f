"""Captions in many scripts."""

import unicodedata

import pytest
import torch
from pymupdf_fonts import myfont

from hair_pipeline import lettering
from hair_pipeline.sheets import sheet


def captioned(text):
    return sheet([torch.zeros(1, 3, 8, 8)], [text], side=120)


@pytest.mark.parametrize("letter", "ëüŁễЖλ\u0628\u05e9\u0915\u0e01\u10d0")
def test_a_letter_is_drawn_and_is_no_box(letter):
    assert not any(torch.equal(captioned(f"a{letter}"), captioned(other)) for other in ("a", "a\U0010fffd"))


def test_a_font_of_the_systems_is_used_only_where_it_has_more_letters(tmp_path, monkeypatch):
    """A font of music stands for one with another script."""
    (tmp_path / "music.ttf").write_bytes(myfont("music"))
    name, box = captioned("Zoë"), captioned("𝄞")
    monkeypatch.setattr(lettering, "_SYSTEM_FONTS", ("absent.ttf", str(tmp_path / "music.ttf")))
    monkeypatch.setattr(lettering, "_fonts", lettering._fonts.__wrapped__)
    assert torch.equal(captioned("Zoë"), name)
    assert not any(torch.equal(captioned("𝄞"), other) for other in (box, captioned("𝄢")))


def test_a_decomposed_name_looks_like_the_composed_one():
    assert torch.equal(captioned(unicodedata.normalize("NFD", "Zoë 민지")), captioned("Zoë 민지"))


@pytest.mark.parametrize("text", ["민지 and Łukasz " * 500, "a\nb\0\x1b\udcff" * 9], ids=["long", "unprintable"])
def test_a_caption_stays_in_its_cell(text):
    changed = (captioned(text) != captioned(" ")).any(1)[0]
    assert changed.any()
    assert not changed[:126].any() and not changed[:, :4].any() and not changed[:, -4:].any()
