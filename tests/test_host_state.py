"""Devices are used only for what they can do, and the program around the library is left as it was."""

import logging
from argparse import Namespace
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode

from hair_pipeline import HairError, Options, canvas, devices, embed_photo, load_models
from hair_pipeline.networks import layers
from hair_pipeline.networks.stylegan2 import load_checkpoint
from hair_pipeline.optimize import Problem, optimize

MPS = torch.device("mps")


class Apple(TorchFunctionMode):
    """Inside this, "mps" computes on the CPU, but hands the call of each function to `fault`."""

    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        moved = func.__name__ == "to" and args[1:] == (MPS,)
        made = str(kwargs.get("device")) == "mps"
        there = any(getattr(given, "there", False) for given in args)
        if there and func == torch.Tensor.device.__get__:
            return MPS
        result = args[0].clone() if moved else func(*args, **kwargs | ({"device": "cpu"} if made else {}))
        if there:
            result = self.fault(func, args, kwargs, result)
        if (moved or made or there) and torch.is_tensor(result):
            result.there = True
        return result


def refuse(*arguments):
    raise NotImplementedError("The operator is not currently implemented for the MPS device.")


def no_gradient(func, args, kwargs, result):
    if func is F.grid_sample and result.requires_grad:
        result.register_hook(refuse)
    return result


def no_bicubic(func, args, kwargs, result):
    return refuse() if func is F.grid_sample and kwargs["mode"] == "bicubic" else result


def wrong_transform(func, args, kwargs, result):
    return result.flip(2) if func is torch.fft.irfft2 else result


def no_eigh(func, args, kwargs, result):
    return refuse() if func is torch.linalg.eigh else result


@pytest.fixture
def mac(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)


@pytest.mark.parametrize("name", [None, "mps"])
@pytest.mark.parametrize(
    ("fault", "lack"), [(no_gradient, "gradient of grid_sample"), (no_bicubic, "bicubic"), (wrong_transform, "Fourier")]
)
def test_a_device_that_lacks_an_operation_gives_way_to_the_cpu_with_a_note(mac, caplog, name, fault, lack):
    with Apple(fault):
        assert devices.choose(name) == devices.CPU
    (note,) = caplog.records
    assert note.levelno == logging.WARNING and lack in note.message and "mps" in note.message


def test_a_device_without_eigh_transfers_but_does_not_fit(mac, caplog):
    with Apple(no_eigh), torch.inference_mode():
        assert devices.choose(None) == MPS and not caplog.records
        assert devices.able(MPS, devices.FITTING) == devices.CPU


def test_directml_is_not_even_tried(caplog):
    assert devices.able(torch.device("privateuseone", 0), {"anything": pytest.fail}) == devices.CPU
    assert "Using the CPU" in caplog.text


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(HairError, match="'cuda:99' cannot be used"):
        devices.choose("cuda:99")


def test_loading_and_embedding_leave_the_random_state_and_say_where_they_run(mac, example, caplog):
    caplog.set_level(logging.INFO, "hair_pipeline")
    before = torch.get_rng_state()
    with Apple(no_gradient):
        models = load_models()
    embed_photo(models, example("short-dark"), Options("fast"))
    assert torch.equal(torch.get_rng_state(), before)
    assert models.device == devices.CPU and "Running on the CPU" in caplog.text

    constant = canvas.positions(canvas.CELLS, models.device)
    assert models.memory.entries and canvas.positions(canvas.CELLS, models.device) is constant
    models.forget()
    assert not models.memory.entries and canvas.positions(canvas.CELLS, models.device) is not constant


def test_a_seeded_block_repeats_and_leaves_no_trace():
    before, drawn = torch.get_rng_state(), []
    for seed in (1, 1, 2):
        with devices.seeded(devices.CPU, seed):
            drawn.append(torch.rand(3).tolist())
    assert drawn[0] == drawn[1] != drawn[2] and torch.equal(torch.get_rng_state(), before)


def test_a_loop_runs_under_the_programs_own_cudnn_settings(monkeypatch, request):
    conv = torch.backends.cudnn.conv
    request.addfinalizer(partial(setattr, conv, "fp32_precision", conv.fp32_precision))
    conv.fp32_precision = "ieee"
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    x, seen = torch.ones(2), []

    def terms():
        seen.append(torch.backends.cudnn.benchmark)
        return {"size": x.square().sum()}

    optimize(Problem("Shrinking", [x], terms), 3, 0.1)
    assert seen == [True] * 3 and x.max() < 0.9


def test_opening_a_checkpoint_leaves_the_programs_safe_classes(tmp_path):
    torch.save({}, tmp_path / "empty.pt")
    with torch.serialization.safe_globals([Namespace]):
        with pytest.raises(HairError, match="no g_ema"):
            load_checkpoint(tmp_path / "empty.pt")
        assert Namespace in torch.serialization.get_safe_globals()


@pytest.mark.parametrize("older_torch", [False, True])
def test_bfloat16_is_used_where_the_cpu_has_it(monkeypatch, older_torch):
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    if older_torch:
        monkeypatch.delattr(torch.cpu, "get_capabilities")
    monkeypatch.setattr(layers, "_cpu_has_bfloat16", layers._cpu_has_bfloat16.__wrapped__)
    with layers.reduced_precision(devices.CPU):
        assert (torch.eye(2) @ torch.eye(2)).dtype == (torch.bfloat16 if native else torch.float32)
