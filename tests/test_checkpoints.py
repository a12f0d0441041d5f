"""Checkpoints in both of PyTorch's formats."""

import pickle
from argparse import Namespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hair_pipeline import HairError
from hair_pipeline.networks.stylegan2 import load_checkpoint
from hair_pipeline.weights.checkpoints import read_checkpoint

both_formats = pytest.mark.parametrize("zipped", [True, False])


@both_formats
@settings(max_examples=20)
@given(st.lists(st.integers(1, 5), max_size=4), st.sampled_from([torch.float32, torch.float16, torch.int64]))
def test_weights_come_back_as_they_were_saved(tmp_path, zipped, shape, dtype):
    whole = (50 * torch.randn([3, *shape], generator=torch.Generator().manual_seed(0))).to(dtype)
    state = torch.nn.Linear(3, 2).state_dict() | {"whole": whole, "view": whole[1:].transpose(0, -1)}
    torch.save({"g_ema": state, "args": Namespace(size=256)}, tmp_path / "g.pt", _use_new_zipfile_serialization=zipped)
    torch.testing.assert_close(dict(read_checkpoint(tmp_path / "g.pt")["g_ema"]), dict(state), rtol=0, atol=0)


@both_formats
def test_no_code_in_a_checkpoint_runs(tmp_path, zipped):
    class Opener:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"g_ema": Opener()}, tmp_path / "g.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(pickle.UnpicklingError):
        read_checkpoint(tmp_path / "g.pt")
    assert not (tmp_path / "ran").exists()


@given(st.floats(0, 0.999))
def test_an_old_checkpoint_that_is_cut_short_is_called_damaged(tmp_path, share):
    path = tmp_path / "g.pt"
    torch.save({"g_ema": torch.nn.Linear(9, 9).state_dict()}, path, _use_new_zipfile_serialization=False)
    path.write_bytes((whole := path.read_bytes())[: int(share * len(whole))])
    with pytest.raises(HairError, match="damaged"):
        load_checkpoint(path)
