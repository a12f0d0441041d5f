"""Finished pictures stay as they are. fixtures/make_pictures.py writes them anew."""

import pytest
from fixtures.make_pictures import PAIRS, path_of, picture

from hair_pipeline import read_photo
from hair_pipeline.imaging.filters import blur


@pytest.mark.parametrize("pair", PAIRS, ids="_".join)
def test_a_finished_picture_is_the_pinned_one(models, pair):
    """The bounds leave room for bfloat16 against float32, and for another number of threads."""
    change = 255 * (picture(models, *pair) - read_photo(path_of(*pair)).pixels)
    assert change.abs().mean() < 0.6
    assert (blur(change, 2).abs().amax(1) > 6).float().mean() < 0.005
