"""Saved latents: exact, compact, and refused clearly when they are not right."""

import json
import os
from dataclasses import fields, is_dataclass, replace
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from icc import ADOBE_RGB
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from hair_pipeline import HairError, Latent, Photo, canvas, load_latent, save_latent
from hair_pipeline.latent_files import _pack
from hair_pipeline.networks.backbone import PATCH
from hair_pipeline.values import Head, Inpainted, Light, Plate

MODELS = SimpleNamespace(generator=SimpleNamespace(name="toy", rows=16), device=torch.device("cpu"))


def assert_same(first, second):
    if is_dataclass(first):
        for field in fields(first):
            assert_same(getattr(first, field.name), getattr(second, field.name))
    elif isinstance(first, torch.Tensor):
        assert (first.dtype, first.device, first.stride()) == (second.dtype, second.device, second.stride())
        assert torch.equal(first, second)
    else:
        assert first == second


@pytest.fixture(scope="module")
def latent():
    """Arbitrary values in every field."""
    random = torch.Generator().manual_seed(0)

    def noise(*shape):
        return torch.rand(1, *shape, generator=random)

    head = Head(
        photo=Photo(
            (noise(3, 40, 30) * 255).round() / 255, noise(1, 40, 30), ADOBE_RGB, 16, (72.0, 96.5), "Ann", "© Ann"
        ),
        to_photo=torch.tensor([[0.1, 0.01, 3], [-0.01, 0.1, 4]]),
        boxes=noise(2, 4)[0],
        face=2,
        landmarks=noise(468, 3)[0],
        shoulders=noise(2, 2)[0],
        image=noise(3, *canvas.SIZE).contiguous(memory_format=torch.channels_last),
        inside=torch.ones(1, 1, *canvas.SIZE),
        labels=(noise(1, *canvas.SIZE) * 10).byte(),
        amodal=(noise(1, *canvas.SIZE) * 10).byte(),
        hands=noise(1, *canvas.SIZE).round(),
        hair=noise(1, *canvas.SIZE).half(),
        tokens=noise(768, *(length // PATCH for length in canvas.SIZE)).bfloat16().float(),
        light=Light(*(noise(channels, 1, 1) for channels in (3, 3, 1, 1, 1))),
        notes=("The face is small.", "얼굴"),
    )
    return Latent(head, "toy", 7, noise(16, 512), noise(512, *canvas.CELLS).half().float())


@pytest.fixture(scope="module")
def saved(latent, tmp_path_factory):
    save_latent(latent, path := tmp_path_factory.mktemp("latent") / "내 머리.safetensors")
    return path


@pytest.fixture
def altered(saved, tmp_path):
    """Loads the saved file with some tensors, values, layouts or other metadata replaced. None removes one."""
    with safe_open(saved, "pt") as file:
        metadata = file.metadata()

    def merged(old, new):
        return {name: value for name, value in {**old, **dict(new)}.items() if value is not None}

    def load(tensors=(), values=(), layouts=(), header=()):
        packed = {name: (None, None) if tensor is None else _pack(tensor) for name, tensor in dict(tensors).items()}
        layouts = {**{name: layout for name, (_, layout) in packed.items()}, **dict(layouts)}
        texts = {
            "values": json.dumps(merged(json.loads(metadata["values"]), values)),
            "tensors": json.dumps(merged(json.loads(metadata["tensors"]), layouts)),
        }
        contents = merged(load_file(saved), {name: tensor for name, (tensor, _) in packed.items()})
        save_file(contents, tmp_path / "a.safetensors", merged({**metadata, **texts}, header))
        return load_latent(tmp_path / "a.safetensors", MODELS)

    return load


def test_every_field_comes_back_exactly(latent, saved):
    assert_same(latent, load_latent(saved, MODELS))


def test_optional_fields_may_be_absent(latent, tmp_path):
    plain = replace(latent, head=replace(latent.head, photo=Photo(torch.rand(1, 3, 5, 4)), notes=()))
    save_latent(plain, tmp_path / "a.safetensors")
    assert_same(plain, load_latent(tmp_path / "a.safetensors", MODELS))


def test_tensors_are_narrowed_only_where_nothing_is_lost(saved):
    stored = {name: tensor.dtype for name, tensor in load_file(saved).items()}
    assert stored["head.photo.pixels"] == stored["head.inside"] == torch.uint8
    assert (stored["head.tokens"], stored["f"]) == (torch.bfloat16, torch.float16)
    assert stored["w"] == stored["head.photo.alpha"] == torch.float32


def test_a_loaded_latent_does_not_depend_on_its_file(latent, saved, tmp_path):
    (path := tmp_path / "a.safetensors").write_bytes(saved.read_bytes())
    loaded = load_latent(path, MODELS)
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert_same(latent, loaded)


def test_what_could_not_be_loaded_is_not_saved(latent, tmp_path):
    with pytest.raises(HairError, match="from Embed"):
        save_latent(
            Inpainted(**vars(latent), plate=Plate(latent.head.image, *[latent.head.hair] * 3, latent.head.photo)),
            tmp_path / "a.safetensors",
        )
    with pytest.raises(HairError, match="w has values out of range"):
        save_latent(replace(latent, w=latent.w * torch.nan), tmp_path / "a.safetensors")
    with pytest.raises(HairError, match=r"must end in \.safetensors"):
        save_latent(latent, tmp_path / "a.pt")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("length", [0, 5, 100, 100_000, -1])
def test_a_truncated_file_is_refused(saved, tmp_path, length):
    (tmp_path / "a.safetensors").write_bytes(saved.read_bytes()[:length])
    with pytest.raises(HairError, match=r"a\.safetensors: it is cut short"):
        load_latent(tmp_path / "a.safetensors", MODELS)


def test_a_flipped_bit_is_noticed(saved, tmp_path):
    contents = bytearray(saved.read_bytes())
    contents[len(contents) // 2] ^= 1
    (tmp_path / "a.safetensors").write_bytes(contents)
    with pytest.raises(HairError, match="checksum"):
        load_latent(tmp_path / "a.safetensors", MODELS)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(HairError, match=r"a\.safetensors: No such file"):
        load_latent(tmp_path / "a.safetensors", MODELS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": {"generator": "other"}}, "generator 'other', but 'toy' is loaded"),
        ({"header": {"version": "3"}}, "format 3.*Update"),
        ({"header": {"kind": "wig"}}, "kind is unknown"),
        ({"header": {"version": "one"}}, "version is invalid"),
        ({"header": {"format": "pt"}}, "not a saved hair latent"),
        ({"header": {"values": "[" * 50_000}}, "not JSON"),
        ({"header": {"values": " " * 100_000}}, "too long"),
        ({"values": {"head.face": 3}}, "chosen face"),
        ({"values": {"head.face": True}}, "head.face is missing or of the wrong type"),
        ({"values": {"head.notes": ["\x1b[2J"]}}, "plain text"),
        ({"values": {"plate": 1}}, "unknown field 'plate'"),
        ({"tensors": {"f": None}}, "f is missing"),
        ({"tensors": {"extra": torch.zeros(1)}}, "not those of a latent"),
        ({"tensors": {"w": torch.zeros(1, 18, 512)}}, r"shape \[1, 18, 512\]"),
        ({"tensors": {"head.landmarks": torch.full((468, 3), torch.nan)}}, "out of range"),
        ({"tensors": {"head.labels": torch.full((1, 1, *canvas.SIZE), 99).byte()}}, "out of range"),
        ({"tensors": {"head.labels": torch.zeros(1, 1, *canvas.SIZE)}}, "labels is torch.float32"),
        ({"tensors": {"head.photo.alpha": torch.zeros(1, 1, 2, 2)}}, "alpha has another size"),
        ({"tensors": {"head.photo.pixels": torch.zeros(1, 3, 1, 40_000)}}, "limits"),
        ({"tensors": {"head.to_photo": torch.zeros(2, 3)}}, "impossible"),
        ({"tensors": {"head.to_photo": torch.eye(2, 3) * 1e5}}, "impossible"),
    ],
)
def test_a_file_that_breaks_the_format_is_refused_with_the_cause(altered, change, message):
    with pytest.raises(HairError, match=message):
        altered(**change)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["uint8", "float16"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)
NAMES = st.sampled_from(["w", "f", "head", "head.face", "head.notes", "seed", "head.boxes", "head.photo.profile"])


@settings(max_examples=150)
@given(st.data())
def test_fuzzed_metadata_gives_a_sound_latent_or_one_line(latent, saved, altered, data):
    with safe_open(saved, "pt") as file:
        layouts = json.loads(file.metadata()["tensors"])
    layout = st.tuples(st.sampled_from(sorted(layouts)), st.sampled_from(["dtype", "order", "crc32"]), JSON).map(
        lambda drawn: {drawn[0]: {**layouts[drawn[0]], drawn[1]: drawn[2]}}
    )
    keys = st.sampled_from(["format", "version", "kind", "generator", "values", "tensors"])
    changes = {
        "values": st.dictionaries(NAMES, JSON, min_size=1, max_size=2),
        "layouts": layout | st.dictionaries(NAMES, JSON, min_size=1, max_size=1),
        "header": st.dictionaries(keys, st.none() | st.text() | JSON.map(json.dumps), min_size=1, max_size=1),
    }
    part = data.draw(st.sampled_from(sorted(changes)))
    try:
        loaded = altered(**{part: data.draw(changes[part])})
    except HairError as error:
        assert "\n" not in str(error)
    else:
        assert torch.equal(loaded.f, latent.f)
        assert loaded.head.face in (1, 2)
        assert all(isinstance(note, str) for note in loaded.head.notes)
