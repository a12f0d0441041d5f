"""What is computed once and kept."""

import weakref

import torch
from hypothesis import given
from hypothesis import strategies as st

from hair_pipeline import Photo
from hair_pipeline.imaging.constants import constant
from hair_pipeline.memory import Memory, fingerprint, measured_once


def test_memory_forgets_what_was_unused_for_longest():
    memory, computed = Memory(2), []
    for key in "abacab":
        memory.recall(key, lambda key=key: computed.append(key))
    assert computed == ["a", "b", "c", "b"]


def test_fingerprints_tell_one_changed_value_and_a_turned_picture():
    picture = torch.rand(1, 3, 8, 8)
    other = picture.clone()
    assert fingerprint(other) == fingerprint(picture) != fingerprint(picture.mT)
    other[0, 1, 3, 3] += 1e-3
    assert fingerprint(other) != fingerprint(picture)


@given(st.integers(0, 4), st.lists(st.lists(st.sampled_from("abcdef"), max_size=6), max_size=5))
def test_many_keys_get_their_own_values_and_only_new_ones_are_computed(capacity, calls):
    memory, asked = Memory(capacity), []

    def compute(new):
        asked[:] = new
        return map(str.upper, new)

    for keys in calls:
        new = set(keys) - set(memory.entries)
        assert memory.recall_all(keys, compute) == [key.upper() for key in keys]
        assert sorted(asked) == sorted(new) and len(memory.entries) <= capacity


def test_a_measure_is_taken_once_and_goes_with_its_value():
    mean = measured_once(lambda photo: photo.pixels.mean())
    dark, light = Photo(torch.zeros(1, 3, 2, 2)), Photo(torch.ones(1, 3, 2, 2))
    assert mean(dark) is mean(dark) and (mean(dark), mean(light)) == (0, 1)
    kept = weakref.ref(mean(dark))
    del dark
    assert kept() is None


def test_a_constant_first_made_in_inference_mode_can_take_part_in_a_backward_pass():
    twos = constant(lambda length: torch.full((length,), 2.0))
    with torch.inference_mode():
        first = twos(3)
    x = torch.ones(3, requires_grad=True)
    assert twos(3) is first and torch.autograd.grad((x * first).sum(), x)[0].tolist() == [2, 2, 2]


def test_one_large_value_of_each_kind_is_kept():
    memory, computed = Memory(2), []
    for kind, key in ("a1", "b1", "a1", "a2", "b1", "a1"):
        assert memory.latest(kind, key, lambda name=kind + key: computed.append(name) or name) == kind + key
    assert computed == ["a1", "b1", "a2", "a1"]
