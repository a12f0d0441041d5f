"""PNGs and TIFFs with more than 8 bits a channel, checked against other libraries' readers and writers."""

from dataclasses import replace

import av
import numpy as np
import png
import pytest
import tifffile
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from icc import ADOBE_RGB, LINEAR_GREY
from PIL import ExifTags, Image, ImageOps

from hair_pipeline import HairError, read_photo, write_photo

SIDES = st.integers(1, 40)


def noise(height, width, channels):
    return np.random.default_rng(0).integers(0, 65536, (height, width, channels), np.uint16)


def as_colour(samples):
    return samples[..., {1: [0, 0, 0], 2: [0, 0, 0, 1]}.get(samples.shape[2], slice(None))]


def levels_of(photo):
    planes = photo.pixels if photo.alpha is None else torch.cat([photo.pixels, photo.alpha], 1)
    return (planes[0].permute(1, 2, 0) * 65535).round().numpy()


def save_tiff(path, samples, planar=False, **options):
    channels = samples.shape[2]
    options = {"photometric": "rgb" if channels > 2 else "minisblack", "extrasamples": [2][channels % 2 :]} | options
    if channels == 1:
        tifffile.imwrite(path, samples[..., 0], **options)
    else:
        order = "separate" if planar else "contig"
        tifffile.imwrite(path, samples.transpose(2, 0, 1) if planar else samples, planarconfig=order, **options)
    return path


def save_png(path, samples, **options):
    height, width, channels = samples.shape
    with path.open("wb") as file:
        writer = png.Writer(width, height, greyscale=channels < 3, alpha=channels % 2 == 0, bitdepth=16, **options)
        writer.write(file, samples.reshape(height, -1).tolist())
    return path


@given(SIDES, SIDES, st.integers(1, 4), st.booleans())
@settings(max_examples=30)
def test_a_deep_png_keeps_every_bit(tmp_path, height, width, channels, interlace):
    samples = noise(height, width, channels)
    write_photo(read_photo(save_png(tmp_path / "in", samples, interlace=interlace)), tmp_path / "out.png")
    *_, rows, facts = png.Reader(bytes=(tmp_path / "out.png").read_bytes()).read()
    assert facts["bitdepth"] == 16
    assert np.array_equal(np.array(list(rows)).reshape(height, width, -1), as_colour(samples))


LAYOUTS = st.fixed_dictionaries(
    {"planar": st.booleans(), "byteorder": st.sampled_from("<>"), "compression": st.sampled_from([None, "zlib"])},
    optional={"tile": st.just((16, 32)), "rowsperstrip": st.integers(1, 9)},
)


@given(SIDES, SIDES, st.integers(1, 4), LAYOUTS, st.sampled_from(["u2", "f4", "f8"]), st.booleans())
def test_a_deep_tiff_keeps_every_bit(tmp_path, height, width, channels, layout, kind, white_is_zero):
    samples = noise(height, width, channels)
    stored = samples.copy()
    if white_is_zero and channels < 3:
        stored[..., 0], layout = ~samples[..., 0], layout | {"photometric": "miniswhite"}
    photo = read_photo(save_tiff(tmp_path / "in", stored if kind == "u2" else (stored / 65535).astype(kind), **layout))
    assert np.array_equal(levels_of(photo), as_colour(samples))
    write_photo(photo, tmp_path / "out.tif")
    assert np.array_equal(levels_of(read_photo(tmp_path / "out.tif")), as_colour(samples))


def test_ffmpeg_reads_our_tiff_and_we_read_its_lzw(tmp_path):
    samples, encoder = noise(30, 20, 3), av.CodecContext.create("tiff", "w")
    encoder.height, encoder.width, encoder.pix_fmt, encoder.options = 30, 20, "rgb48le", {"compression_algo": "lzw"}
    (tmp_path / "in").write_bytes(bytes(encoder.encode(av.VideoFrame.from_ndarray(samples, "rgb48le"))[0]))
    write_photo(read_photo(tmp_path / "in"), tmp_path / "out.tif")
    (frame,) = av.CodecContext.create("tiff", "r").decode(av.Packet((tmp_path / "out.tif").read_bytes()))
    assert np.array_equal(frame.to_ndarray(), samples)


def test_floats_with_a_predictor_as_editors_save_them(tmp_path):
    samples = noise(9, 14, 1)
    image = Image.fromarray((samples[..., 0] / 65535).astype(np.float32))
    image.save(tmp_path / "in", "TIFF", compression="tiff_lzw", tiffinfo={ExifTags.Base.Predictor: 3})
    assert np.array_equal(levels_of(read_photo(tmp_path / "in")), as_colour(samples))


@pytest.mark.parametrize("channels", [1, 2])
def test_white_is_zero_in_eight_bits_is_no_negative(tmp_path, channels):
    photo = read_photo(save_tiff(tmp_path / "in", np.full((4, 4, channels), 51, np.uint8), photometric="miniswhite"))
    assert (photo.bits, np.unique(levels_of(photo)[..., :3]).tolist()) == (8, [204 * 257])


def test_premultiplied_alpha_is_undone_and_a_spare_channel_is_no_alpha(tmp_path):
    samples = np.array([[[1000, 2000, 3000, 13107], [0, 0, 0, 0]]], np.uint16)
    straight = levels_of(read_photo(save_tiff(tmp_path / "in", samples, extrasamples=[1], bigtiff=True)))
    assert np.abs(straight - [[[5000, 10000, 15000, 13107], [0, 0, 0, 0]]]).max() <= 1
    assert read_photo(save_tiff(tmp_path / "in", samples, extrasamples=[0])).alpha is None


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_photo_is_turned_as_any_other(tmp_path, orientation):
    shallow = Image.fromarray((noise(5, 7, 3) >> 8).astype(np.uint8))
    tags = [(ExifTags.Base.Orientation, "H", 1, orientation)]
    photo = read_photo(save_tiff(tmp_path / "in", np.asarray(shallow) * np.uint16(257), extratags=tags))
    shallow.getexif()[ExifTags.Base.Orientation] = orientation
    assert np.array_equal(levels_of(photo) / 257, ImageOps.exif_transpose(shallow))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_deep_photo_keeps_its_profile(tmp_path, suffix):
    write_photo(read_photo(save_tiff(tmp_path / "in", noise(4, 4, 3), iccprofile=ADOBE_RGB)), tmp_path / f"a{suffix}")
    again = read_photo(tmp_path / f"a{suffix}")
    assert (again.bits, again.profile) == (16, ADOBE_RGB)
    write_photo(replace(again, bits=8), tmp_path / f"a{suffix}")
    assert read_photo(tmp_path / f"a{suffix}").bits == 8


def test_a_grey_profile_is_applied_without_falling_to_eight_bits(tmp_path):
    smoothstep = np.arange(0, 65536, 16, np.uint16).reshape(1, -1, 1)
    grey = read_photo(save_tiff(tmp_path / "in", smoothstep, iccprofile=LINEAR_GREY)).pixels[0, 0, 0]
    assert (grey.diff() > 0).all()
    assert float(grey[2048]) == pytest.approx(188 / 255, abs=1 / 255)


def test_floats_in_another_range_are_refused_for_that(tmp_path):
    with pytest.raises(HairError, match="values run from"):
        read_photo(save_tiff(tmp_path / "in", noise(4, 4, 3).astype(np.float32)))


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("save", [save_png, save_tiff])
@given(st.data())
def test_a_damaged_file_gives_a_photo_or_one_line(tmp_path, save, data):
    contents = bytearray(save(tmp_path / "in", noise(3, 3, 4)).read_bytes())
    for at in data.draw(st.lists(st.integers(0, len(contents) - 1), min_size=1, max_size=3)):
        contents[at] = data.draw(st.integers(0, 255))
    (tmp_path / "in").write_bytes(contents)
    try:
        assert read_photo(tmp_path / "in").pixels.shape[:2] == (1, 3)
    except HairError as error:
        assert "\n" not in str(error)
