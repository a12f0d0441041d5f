"""The same picture reads the same however it was saved, and is written back with nothing lost or leaked."""

import io
import os
import struct
import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pillow_heif
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from icc import ADOBE_RGB, GREY_INKS, LINEAR_GREY
from PIL import ExifTags, Image, ImageCms, ImageFile, PngImagePlugin

from hair_pipeline import HairError, Photo, as_photo, from_pillow, read_mask, read_photo, to_pillow, write_photo
from hair_pipeline.io import profiles

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# Smooth, so that lossy formats come close, and unlike itself under any turn or flip.
_Y, _X = np.mgrid[:64, :96]
PICTURE = Image.fromarray(np.stack([40 + 2 * _X, 30 + 3 * _Y, 200 - _X - _Y], -1).astype(np.uint8))
ALPHA = Image.fromarray((_X * 255 // 95).astype(np.uint8))
TOLERANCE = {"PNG": 0, "TIFF": 0, "BMP": 0, "JPEG": 6, "WEBP": 6, "AVIF": 6, "HEIF": 6}  # 8-bit levels


def encoded(image, kind, **options):
    buffer = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(buffer, quality=95, **options)
    else:
        image.save(buffer, kind, **({"quality": 95} if TOLERANCE.get(kind) else {}), **options)
    return buffer.getvalue()


@pytest.fixture
def reread(tmp_path):
    """Reads an image back from a file whose name says nothing true about it."""

    def through_a_file(image, kind="PNG", **options):
        path = tmp_path / "내 사진 1.JPG"
        path.write_bytes(encoded(image, kind, **options))
        return read_photo(path)

    return through_a_file


def distance(pixels, image):
    """The largest difference in 8-bit levels."""
    expected = torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1)[None]
    assert pixels.shape[-2:] == expected.shape[-2:]
    return (pixels * 255 - expected).abs().max().round()


def with_alpha(image):
    return Image.merge(f"{image.mode}A", (*image.split(), ALPHA))


@pytest.mark.parametrize("kind", TOLERANCE)
def test_every_format_gives_the_picture(reread, kind):
    photo = reread(PICTURE, kind)
    assert photo.pixels.dtype == torch.float32
    assert distance(photo.pixels, PICTURE) <= TOLERANCE[kind]
    assert photo.alpha is None


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    list(
        enumerate(
            ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_90", "TRANSVERSE", "ROTATE_270"],
            2,
        )
    ),
)
def test_a_photo_turned_by_exif_is_upright(reread, kind, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    photo = reread(PICTURE.transpose(Image.Transpose[stored]), kind, exif=exif.tobytes())
    assert distance(photo.pixels, PICTURE) <= TOLERANCE[kind]


@pytest.mark.parametrize(
    ("mode", "kind"), [("L", "PNG"), ("L", "JPEG"), ("1", "PNG"), ("P", "PNG"), ("P", "GIF"), ("CMYK", "TIFF")]
)
def test_other_modes_become_rgb(reread, mode, kind):
    image = PICTURE.convert(mode)
    photo = reread(image, kind)
    assert photo.pixels.shape[1] == 3
    assert distance(photo.pixels, image.convert("RGB")) <= TOLERANCE.get(kind, 0)


def test_a_cmyk_jpeg_is_not_inverted(reread):
    assert distance(reread(PICTURE.convert("CMYK"), "JPEG").pixels, PICTURE) <= TOLERANCE["JPEG"]


@pytest.mark.parametrize(
    ("dtype", "scale", "kind"),
    [("<u2", 257, "PNG"), ("<u2", 257, "TIFF"), (">u2", 257, "TIFF"), ("<i4", 257, "TIFF"), ("<f4", 1 / 255, "TIFF")],
)
def test_deep_grey_is_scaled_and_not_clipped(reread, dtype, scale, kind):
    grey = PICTURE.convert("L")
    deep = Image.fromarray((np.array(grey, np.float64) * scale).astype(dtype))
    assert (reread(deep, kind).pixels - reread(grey).pixels).abs().max() < 1e-6


def png(width, height, depth, rows):
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.parametrize(("mode", "kind"), [("RGB", "PNG"), ("L", "PNG"), ("RGB", "TIFF")])
def test_alpha_is_kept_apart_from_the_colours(reread, mode, kind):
    photo = reread(with_alpha(PICTURE.convert(mode)), kind)
    assert distance(photo.pixels, PICTURE.convert(mode)) == 0
    assert distance(photo.alpha, ALPHA) == 0


@pytest.mark.parametrize("mode", ["P", "L", "I;16"])
def test_a_transparent_colour_becomes_alpha(reread, mode):
    image = Image.new(mode, (2, 1), 1)
    image.putpixel((1, 0), 0)
    assert reread(image, transparency=0).alpha.flatten().tolist() == [1, 0]


@pytest.mark.parametrize("kind", ["MPO", "TIFF", "PNG"])
def test_the_first_of_several_pictures_is_read(reread, kind):
    photo = reread(PICTURE, kind, save_all=True, append_images=[Image.new("RGB", PICTURE.size)])
    assert distance(photo.pixels, PICTURE) <= 8


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG", "WEBP", "AVIF", "HEIF"])
def test_an_rgb_profile_is_kept_and_not_applied(reread, kind):
    photo = reread(PICTURE, kind, icc_profile=ADOBE_RGB)
    assert photo.profile == ADOBE_RGB
    assert distance(photo.pixels, PICTURE) <= TOLERANCE[kind]


@pytest.mark.parametrize(
    ("mode", "colour", "profile", "expected"), [("L", 128, LINEAR_GREY, 188), ("CMYK", (255, 0, 0, 0), GREY_INKS, 255)]
)
def test_grey_and_cmyk_profiles_are_applied(reread, mode, colour, profile, expected):
    photo = reread(Image.new(mode, (4, 4), colour), "TIFF", icc_profile=profile)
    assert photo.profile is None
    assert distance(photo.pixels, Image.new("L", (4, 4), expected)) <= 1


@pytest.mark.parametrize("profile", [b"junk", ADOBE_RGB[:140], LINEAR_GREY])
def test_an_unusable_profile_is_reported_and_ignored(reread, caplog, profile):
    photo = reread(PICTURE, icc_profile=profile)
    assert photo.profile is None
    assert distance(photo.pixels, PICTURE) == 0
    assert "colour profile" in caplog.text


def test_converting_agrees_with_the_colour_engine_and_comes_back():
    pixels = from_pillow(PICTURE).pixels
    wide = profiles.convert(pixels, None, ADOBE_RGB)
    expected = ImageCms.profileToProfile(PICTURE, io.BytesIO(SRGB), io.BytesIO(ADOBE_RGB))
    assert distance(wide, PICTURE) > 20
    assert distance(wide, expected) <= 1
    assert (profiles.convert(wide, ADOBE_RGB, None) - pixels).abs().mean() < 1 / 255


def test_a_photo_tagged_as_srgb_is_not_converted():
    pixels = from_pillow(PICTURE).pixels
    assert profiles.convert(pixels, SRGB, None) is pixels
    assert profiles.convert(pixels, ADOBE_RGB, ADOBE_RGB) is pixels


@pytest.mark.parametrize("suffix", [".png", ".PNG", ".tif", ".webp"])
def test_lossless_output_keeps_pixels_alpha_and_profile(reread, tmp_path, suffix):
    photo = reread(with_alpha(PICTURE), icc_profile=ADOBE_RGB)
    write_photo(photo, tmp_path / f"새 머리{suffix}")
    again = read_photo(tmp_path / f"새 머리{suffix}")
    assert torch.equal(again.pixels, photo.pixels)
    assert torch.equal(again.alpha, photo.alpha)
    assert again.profile == ADOBE_RGB


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".webp"])
def test_output_has_the_profile_and_no_location(reread, tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "my-home"}
    options = {"exif": exif, "xmp": b"<place>my-home</place>", "comment": "my-home", "icc_profile": ADOBE_RGB}
    assert encoded(PICTURE, "JPEG", **options).count(b"my-home") == 3
    write_photo(reread(PICTURE, "JPEG", **options), path := tmp_path / f"out{suffix}")
    assert b"my-home" not in path.read_bytes()
    with Image.open(path) as image:
        assert ExifTags.IFD.GPSInfo not in image.getexif()
        assert image.info["icc_profile"] == ADOBE_RGB


@pytest.mark.parametrize(
    ("photo", "name", "message"),
    [
        (from_pillow(with_alpha(PICTURE)), "a.jpg", "transparency"),
        (from_pillow(PICTURE), "a.heic", "must end in"),
        (from_pillow(PICTURE), "a", "must end in"),
        (Photo(torch.zeros(1, 3, 1, 20_000)), "a.webp", "16383"),
        (Photo(torch.full((1, 3, 2, 2), torch.nan)), "a.png", "NaN"),
    ],
)
def test_what_cannot_be_written_whole_is_refused(tmp_path, photo, name, message):
    with pytest.raises(HairError, match=message):
        write_photo(photo, tmp_path / name)
    assert os.listdir(tmp_path) == []


def test_opaque_alpha_may_go_to_jpeg(tmp_path):
    write_photo(from_pillow(PICTURE.convert("RGBA")), tmp_path / "a.jpg")
    assert distance(read_photo(tmp_path / "a.jpg").pixels, PICTURE) <= TOLERANCE["JPEG"]


@pytest.mark.parametrize(("width", "height"), [(13_000, 13_000), (30_000, 30_000), (40_000, 10)])
def test_a_photo_past_the_limits_is_refused_before_decoding(tmp_path, monkeypatch, width, height):
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda self: pytest.fail("it was decoded"))
    (tmp_path / "a.png").write_bytes(png(width, height, 8, b""))
    with pytest.raises(HairError, match="limits are 160 megapixels"):
        read_photo(tmp_path / "a.png")


def test_a_100_megapixel_photo_is_read_without_a_warning(tmp_path, recwarn):
    Image.new("1", (12_500, 8_000), 1).save(tmp_path / "a.png")
    assert read_photo(tmp_path / "a.png").size == (8_000, 12_500)
    assert not recwarn.list


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (None, "No such file"),
        (b"", "not a JPEG"),
        (b"<html>404</html>", "not a JPEG"),
        (encoded(PICTURE, "EPS"), "not a JPEG"),
        (encoded(PICTURE, "JPEG")[:-200], "damaged"),
        (encoded(PICTURE, "PNG")[:-60], "damaged"),
        (encoded(PICTURE, "HEIF")[:-60], "damaged"),
    ],
    ids=["missing", "empty", "html", "postscript", "cut jpeg", "cut png", "cut heic"],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, contents, message):
    if contents is not None:
        (tmp_path / "a.jpg").write_bytes(contents)
    with pytest.raises(HairError, match=rf"a\.jpg: .*{message}"):
        read_photo(tmp_path / "a.jpg")


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("kind", TOLERANCE)
@settings(max_examples=40)
@given(st.data())
def test_a_damaged_file_gives_a_photo_or_one_line(tmp_path, kind, data):
    contents = bytearray(encoded(PICTURE.resize((16, 16)), kind, icc_profile=ADOBE_RGB))
    for at in data.draw(st.lists(st.integers(0, len(contents) - 1), min_size=1, max_size=4)):
        contents[at] = data.draw(st.integers(0, 255))
    (tmp_path / "a").write_bytes(contents)
    try:
        assert read_photo(tmp_path / "a").pixels.shape[:2] == (1, 3)
    except HairError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(("paper", "ink"), [("black", "white"), ("black", "red"), ((255, 255, 255, 0), "white")])
def test_a_painted_mask_is_read(tmp_path, paper, ink):
    image = Image.new("RGBA", (4, 1), paper)
    image.paste(ink, (1, 0, 2, 1))
    image.save(tmp_path / "mask.png")
    assert read_mask(tmp_path / "mask.png").tolist() == [[[[0, 1, 0, 0]]]]


@pytest.mark.parametrize(("image", "message"), [(PICTURE, "mostly grey"), (Image.new("L", (4, 4)), "no white")])
def test_a_file_that_is_no_mask_is_refused(tmp_path, image, message):
    image.save(tmp_path / "mask.png")
    with pytest.raises(HairError, match=message):
        read_mask(tmp_path / "mask.png")


@given(
    st.sampled_from([1, 3, 4]),
    st.integers(1, 9),
    st.integers(1, 9),
    st.sampled_from([torch.float16, torch.bfloat16, torch.float32, torch.float64]),
)
def test_any_float_tensor_takes_the_one_form(channels, height, width, dtype):
    pixels = torch.linspace(-0.1, 1.1, channels * height * width).view(1, height, width, channels).movedim(3, 1)
    pixels = pixels.to(dtype)
    before = pixels.clone()
    photo = as_photo(pixels)
    assert torch.equal(pixels, before)
    assert torch.equal(photo.pixels, pixels[:, :3].float().clamp(0, 1).expand(1, 3, -1, -1))
    assert (photo.alpha is not None) == (channels == 4)
    assert (from_pillow(to_pillow(photo.pixels)).pixels - photo.pixels).abs().max() < 0.501 / 255


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (torch.zeros(1, 2, 4, 4), "channels"),
        (torch.zeros(2, 3, 4, 4), "one image"),
        (torch.zeros(1, 3, 0, 4), "empty"),
        (torch.zeros(1, 3, 4, 4, dtype=torch.uint8), "floats"),
        (torch.tensor([[[[0.5, torch.nan]]]]), "NaN"),
        (torch.tensor([[[[0.5, torch.inf]]]]), "infinite"),
        (torch.tensor([[[[0.0, 255]]]]), "from 0 to 255"),
        (torch.tensor([[[[-1.0, 1]]]]), "from -1 to 1"),
        (torch.zeros(1, 1, 1, 1).expand(1, 3, 20_000, 20_000), "160 megapixels"),
    ],
)
def test_a_tensor_that_is_no_photo_is_refused(pixels, message):
    with pytest.raises(HairError, match=message):
        as_photo(pixels)


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_tiled_heic_is_read_whole(tmp_path, monkeypatch, example, orientation):
    """As an iPhone saves it: a grid of tiles that overhang the picture, turned by the container."""
    monkeypatch.setattr(pillow_heif.options, "GRID_TILE_SIZE", 128)
    picture, exif = to_pillow(example("turned").pixels).resize((300, 210)), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    (path := tmp_path / "IMG_0001.HEIC").write_bytes(encoded(picture, "HEIF", exif=exif.tobytes()))
    assert path.read_bytes().count(b"hvc1") == 6
    upright = picture if orientation == 1 else picture.transpose(Image.Transpose.ROTATE_270)
    assert (read_photo(path).pixels - from_pillow(upright).pixels).abs().mean() < 2 / 255


@pytest.mark.parametrize(("matrix", "full_range"), [(6, 1), (1, 1), (1, 0), (9, 0)])
def test_a_heic_keeps_its_colours_and_alpha(reread, matrix, full_range):
    photo = reread(with_alpha(PICTURE), "HEIF", matrix_coefficients=matrix, full_range_flag=full_range)
    assert distance(photo.pixels, PICTURE) <= TOLERANCE["HEIF"]
    assert distance(photo.alpha, ALPHA) <= TOLERANCE["HEIF"]


@pytest.mark.parametrize(("mode", "channels"), [("L", 1), ("I;16", 1), ("RGB;16", 3), ("RGBa", 4)])
def test_a_grey_deep_or_premultiplied_heic_keeps_its_shade(tmp_path, mode, channels):
    pixel = [50, 50, 50, 128] if mode == "RGBa" else [100 * 257 if "16" in mode else 100] * channels
    samples = np.full((64, 64, channels), pixel, np.uint16 if "16" in mode else np.uint8)
    pillow_heif.from_bytes(mode, (64, 64), samples.tobytes()).save(tmp_path / "a", quality=95)
    assert distance(read_photo(tmp_path / "a").pixels, Image.new("L", (64, 64), 100)) <= 2


def test_a_heic_past_the_limits_is_refused_before_decoding(tmp_path):
    contents = bytearray(encoded(PICTURE, "HEIF"))
    struct.pack_into(">II", contents, contents.index(b"ispe") + 8, 13_000, 13_000)
    (tmp_path / "a").write_bytes(contents)
    with pytest.raises(HairError, match="limits are 160 megapixels"):
        read_photo(tmp_path / "a")


def test_reading_changes_nothing_in_the_host_and_a_jpeg_needs_no_other_decoder(tmp_path):
    for kind in ("JPEG", "HEIF"):
        (tmp_path / kind).write_bytes(encoded(PICTURE, kind))
    program = """
import sys, warnings
from PIL import Image, PngImagePlugin
from hair_pipeline import read_photo
Image.init()
state = lambda: (dict(Image.OPEN), list(warnings.filters), Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK)
before, warnings.catch_warnings = state(), None
read_photo("JPEG")
assert not {"av", "pillow_heif"} & set(sys.modules)
assert read_photo("HEIF").size == (64, 96) and state() == before
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description exif:GPSLatitude="my-home">{}
<dc:creator><rdf:Seq><rdf:li>Zoë Łuk &amp; 민지</rdf:li></rdf:Seq></dc:creator>
<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">© 2027</rdf:li></rdf:Alt></dc:rights>
</rdf:Description></rdf:RDF></x:xmpmeta>"""
CREDITS = ("Zoë Łuk & 민지", "© 2027")


def test_a_png_with_megabytes_of_xmp_is_read_with_its_author(reread):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP.format("<rdf:li>ancestor</rdf:li>" * 200_000), zip=True)
    text.add_text("workflow", "x" * 3_000_000, zip=True)
    photo = reread(PICTURE, pnginfo=text)
    assert distance(photo.pixels, PICTURE) == 0
    assert (photo.author, photo.copyright) == CREDITS


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "AVIF", "HEIF"])
def test_credits_are_found_in_xmp(reread, kind):
    photo = reread(PICTURE, kind, xmp=XMP.format("").encode())
    assert (photo.author, photo.copyright) == CREDITS


def credited(**more):
    tags, exif = ExifTags.Base, Image.Exif()
    exif.update({tags.Artist: CREDITS[0].encode(), tags.Copyright: CREDITS[1].encode(), tags.ResolutionUnit: 2})
    exif.update({tags.XResolution: 300, tags.YResolution: 150, tags.ImageDescription: "my-home"})
    exif.update({tags[name]: value for name, value in more.items()})
    return exif


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG", "WEBP", "AVIF", "HEIF"])
def test_resolution_and_credits_are_read(reread, kind):
    photo = reread(PICTURE, kind, exif=credited())
    assert (photo.dpi, photo.author, photo.copyright) == ((300, 150), *CREDITS)
    plain = reread(PICTURE, kind)
    assert (plain.dpi, plain.author, plain.copyright, plain.bits) == (None, None, None, 8)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG", "HEIF"])
def test_the_resolution_turns_with_the_photo(reread, kind):
    assert reread(PICTURE, kind, exif=credited(Orientation=6).tobytes()).dpi == (150, 300)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".webp"])
def test_resolution_and_credits_are_written_and_nothing_else(reread, tmp_path, suffix, bits):
    photo = reread(PICTURE, "JPEG", exif=credited(), dpi=(300, 150), xmp=XMP.format("").encode())
    write_photo(replace(photo, bits=bits), path := tmp_path / f"out{suffix}")
    assert b"my-home" not in path.read_bytes()
    again = read_photo(path)
    assert (again.dpi, again.author, again.copyright) == ((300, 150), *CREDITS)
    with Image.open(path) as image:
        assert image.getexif()[ExifTags.Base.Artist].encode("latin-1").decode() == CREDITS[0]
        assert suffix == ".webp" or image.info["dpi"] == pytest.approx((300, 150), abs=0.02)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".webp"])
def test_a_disk_that_fills_up_midway_is_named_as_the_cause(tmp_path, suffix):
    """A limit on the size of files fails a write as a full disk does."""
    resource = pytest.importorskip("resource")
    photo, limits = Photo(torch.rand(1, 3, 200, 200)), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(HairError, match=rf"a\{suffix}: File too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
            write_photo(photo, tmp_path / f"a{suffix}")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(tmp_path) == []
