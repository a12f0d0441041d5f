"""The reader of the compact generator's files, on good and damaged ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hair_pipeline.errors import HairError
from hair_pipeline.networks.openvino_ir import read_constants

BLOB = np.arange(8, dtype="<f4").tobytes()
LAYER = (
    '<layer name="{name}" type="Const"><data element_type="{kind}" shape="{shape}" offset="{offset}" size="{size}"/>'
)
GOOD = {"name": "weight", "kind": "f32", "shape": "2,3", "offset": 4, "size": 24}
NUMBERS = st.integers(-4, 40) | st.integers() | st.sampled_from(["", "x", "1e3", "0x4", " 4", "9" * 5000])


def document(*layers):
    body = "".join(LAYER.format(**{**GOOD, **layer}) + "</layer>" for layer in layers)
    return f'<?xml version="1.0" encoding="utf-8"?><net><layers>{body}</layers></net>'.encode()


def read(folder, xml, blob=BLOB):
    (folder / "net.xml").write_bytes(xml)
    (folder / "net.bin").write_bytes(blob)
    return read_constants(folder / "net.xml", folder / "net.bin")


def assert_read_or_refused(folder, xml, blob=BLOB):
    try:
        constants = read(folder, xml, blob)
    except HairError as error:
        assert "net.xml is damaged" in str(error)
    else:
        assert all(value.numpy().tobytes() in blob for value in constants.values())


def test_float_constants_are_read_in_file_order(tmp_path):
    layers = {}, {"name": "count", "kind": "i64"}, {"name": "gain", "shape": "", "offset": 28, "size": 4}
    constants = read(tmp_path, document(*layers))
    assert [(name, value.tolist()) for name, value in constants.items()] == [
        ("weight", [[1, 2, 3], [4, 5, 6]]),
        ("gain", 7),
    ]


@pytest.mark.parametrize("layer", [{"offset": 12}, {"offset": -4}, {"size": 20}, {"shape": "-2,-3"}, {"shape": "a"}])
def test_a_constant_that_does_not_fit_is_refused(tmp_path, layer):
    with pytest.raises(HairError, match="damaged"):
        read(tmp_path, document(layer))


@settings(max_examples=300)
@given(st.lists(NUMBERS, max_size=4), NUMBERS, NUMBERS, st.integers(0, len(BLOB)))
def test_fuzzed_numbers(tmp_path, shape, offset, size, length):
    layer = {"shape": ",".join(map(str, shape)), "offset": offset, "size": size}
    assert_read_or_refused(tmp_path, document(layer), BLOB[:length])


@settings(max_examples=300)
@given(st.integers(0, len(document({}))), st.integers(0, 12), st.binary(max_size=4))
def test_fuzzed_text(tmp_path, start, length, insert):
    xml = document({})
    assert_read_or_refused(tmp_path, xml[:start] + insert + xml[start + length :])
