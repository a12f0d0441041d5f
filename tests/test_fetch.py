"""Downloads, against a local server that plays the package index and the hub."""

import errno
import hashlib
import io
import json
import os
import socket
import subprocess
import sys
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from filelock import FileLock
from huggingface_hub import constants
from safetensors.numpy import load_file, save

from hair_pipeline.errors import HairError
from hair_pipeline.weights.catalogue import CATALOGUE, COMMON, HubFile, Model, Pin, Wheel, default_folder
from hair_pipeline.weights.fetch import fetch

WEIGHTS = np.random.default_rng(0).bytes(2_500_000)
WHEEL_NAME = "toy-1.0-cp311-cp311-manylinux2014_x86_64.whl"
REVISION = "0" * 40
LOOK_UP = socket.getaddrinfo


def pin(data):
    return Pin(len(data), hashlib.sha256(data).hexdigest())


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


WHEEL = zipped({"toy/data/toy.bin": WEIGHTS, "toy/__init__.py": ""})
FILES = {"toy.bin": pin(WEIGHTS)}
TOYS = {
    "wheel": Model("the toy", "", Wheel("toy==1.0", WHEEL_NAME, pin(WHEEL), {"toy.bin": "toy/data/toy.bin"}), FILES),
    "hub": Model("the toy", "", HubFile("maker/toy", REVISION, "model.bin", pin(WEIGHTS)), FILES),
}


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        if server.fault == "refused":
            self.send_error(403)
        elif self.path == "/simple/toy/":
            self.answer(f'<a href="/files/{WHEEL_NAME}">{WHEEL_NAME}</a>'.encode(), "text/html")
        elif self.path.startswith("/api/models/maker/toy/tree/"):
            listing = [{"type": "file", "path": "model.bin", "size": len(server.hub_file), "oid": REVISION}]
            self.answer(json.dumps(listing).encode(), "application/json")
        elif self.path.startswith("/api/models/maker/toy"):
            self.answer(json.dumps({"id": "maker/toy", "sha": REVISION}).encode(), "application/json")
        elif server.fault == "file refused":
            self.send_error(403)
        else:
            server.downloads += 1
            server.gate.wait()
            body = WHEEL if self.path.endswith(".whl") else server.hub_file
            faulty = {"cut": body[:1000], "corrupt": body[:-9] + b"corrupted", "short": body[:1000]}
            sent = faulty.get(server.fault, body)
            self.answer(sent, "application/octet-stream", len(body) if server.fault == "cut" else None)

    def answer(self, body, kind, length=None):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        """Requests are kept on the server instead."""


def point_at(monkeypatch, port):
    """Send both clients to this local port, and fail the test before anything else is looked up."""

    def only_there(*arguments, **options):
        if arguments[:2] != ("127.0.0.1", port):
            pytest.fail(f"a client left the test's server for {arguments[:2]}")
        return LOOK_UP(*arguments, **options)

    address = f"http://127.0.0.1:{port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(socket, "getaddrinfo", only_there)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setenv("PIP_INDEX_URL", f"http://me:secret@127.0.0.1:{port}/simple/")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)


@pytest.fixture
def publisher(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.fault, server.requests, server.downloads, server.hub_file = None, [], 0, WEIGHTS
        server.gate = threading.Event()
        server.gate.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(monkeypatch, server.server_port)
        for name, model in TOYS.items():
            monkeypatch.setitem(CATALOGUE, name, model)
        yield server
        server.gate.set()
        server.shutdown()


def files_in(folder):
    return sorted(set(os.listdir(folder)) - {".lock"})


def failure_of(name, folder):
    """The message of a fetch that must fail, after checking what every such message needs."""
    with pytest.raises(HairError) as caught:
        fetch(name, folder)
    message = str(caught.value)
    assert "toy.bin" in message
    assert str(folder) in message
    assert (WHEEL_NAME if name == "wheel" else "model.bin of maker/toy") in message
    assert "\n" not in message
    assert "secret" not in message
    assert files_in(folder) == []
    return message


@pytest.mark.parametrize("name", TOYS)
def test_a_model_is_fetched_once_with_progress(publisher, tmp_path, name):
    reports = []
    files = fetch(name, tmp_path / "new", lambda *report: reports.append(report))
    assert files == {"toy.bin": tmp_path / "new" / "toy.bin"}
    assert files["toy.bin"].read_bytes() == WEIGHTS
    assert files_in(tmp_path / "new") == ["toy.bin"]
    done = [report[1] for report in reports]
    assert len(done) > 2
    assert done == sorted(done)
    assert done[-1] == reports[-1][2]

    publisher.requests.clear()
    assert fetch(name, tmp_path / "new") == files
    assert publisher.requests == []


@pytest.mark.parametrize("name", TOYS)
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("cut", "failed"), ("short", "stopped"), ("corrupt", "sha256"), ("refused", "failed"), ("file refused", "403")],
)
def test_a_bad_download_leaves_nothing_and_the_next_run_recovers(publisher, tmp_path, name, fault, cause):
    publisher.fault = fault
    assert cause in failure_of(name, tmp_path)
    publisher.fault = None
    assert fetch(name, tmp_path)["toy.bin"].read_bytes() == WEIGHTS


@pytest.mark.parametrize("name", TOYS)
def test_no_network(publisher, tmp_path, monkeypatch, name):
    with socket.socket() as deaf, monkeypatch.context() as offline:
        deaf.bind(("127.0.0.1", 0))
        point_at(offline, deaf.getsockname()[1])
        assert "download failed" in failure_of(name, tmp_path)
    assert fetch(name, tmp_path)["toy.bin"].read_bytes() == WEIGHTS


def test_a_full_disk(publisher, tmp_path, full_disk):
    with full_disk():
        assert "No space left" in failure_of("wheel", tmp_path)
    assert fetch("wheel", tmp_path)["toy.bin"].read_bytes() == WEIGHTS


def test_a_read_only_folder_is_refused_when_empty_and_used_when_filled(publisher, tmp_path, monkeypatch):
    def read_only(path, flags, *arguments, real=os.open, **options):  # modes would not stop root
        if str(path).startswith(str(tmp_path)) and flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, "Read-only file system", str(path))
        return real(path, flags, *arguments, **options)

    monkeypatch.setattr(os, "open", read_only)
    assert "Read-only" in failure_of("hub", tmp_path)
    (tmp_path / "toy.bin").write_bytes(WEIGHTS)
    assert fetch("hub", tmp_path) == {"toy.bin": tmp_path / "toy.bin"}
    assert publisher.requests == []


@pytest.mark.parametrize("wrong", [WEIGHTS[:100], WEIGHTS[::-1]], ids=["cut", "same size"])
def test_a_wrong_file_is_replaced_but_not_lost(publisher, tmp_path, caplog, wrong):
    (tmp_path / "toy.bin").write_bytes(wrong)
    assert fetch("hub", tmp_path)["toy.bin"].read_bytes() == WEIGHTS
    (kept,) = tmp_path.glob("*.old")
    assert kept.read_bytes() == wrong
    assert kept.name in caplog.text


def test_a_wheel_put_into_the_folder_needs_no_network(publisher, tmp_path):
    (tmp_path / WHEEL_NAME).write_bytes(WHEEL)
    assert fetch("wheel", tmp_path)["toy.bin"].read_bytes() == WEIGHTS
    assert publisher.requests == []


def test_only_the_first_tensors_of_a_partial_file_are_kept(publisher, tmp_path):
    wanted = {"features.0": np.arange(6, dtype=np.float32)}
    publisher.hub_file = save({**wanted, "head": np.zeros(100, np.float32)}, {"format": "pt"})
    origin = replace(TOYS["hub"].origin, pin=pin(publisher.hub_file[:-400]), partial=True)
    CATALOGUE["hub"] = Model("the toy", "", origin, {"toy.safetensors": pin(save(wanted))})
    kept = load_file(fetch("hub", tmp_path)["toy.safetensors"])
    assert {name: value.tolist() for name, value in kept.items()} == {"features.0": [0, 1, 2, 3, 4, 5]}


@pytest.mark.parametrize("while_waiting", [False, True])
def test_a_cancelled_fetch_lets_the_next_one_in(publisher, tmp_path, while_waiting):
    def cancel(task, done, total, preview):
        if done or task.startswith("Waiting"):
            raise KeyboardInterrupt

    with FileLock(tmp_path / (".lock" if while_waiting else ".other")), pytest.raises(KeyboardInterrupt):
        fetch("wheel", tmp_path, cancel)
    assert not (tmp_path / "toy.bin").exists()
    assert fetch("wheel", tmp_path)["toy.bin"].read_bytes() == WEIGHTS


def test_two_processes_at_once_download_once(publisher, tmp_path):
    script = f"""
from pathlib import Path
from hair_pipeline.weights.catalogue import *
from hair_pipeline.weights.fetch import fetch
CATALOGUE["wheel"] = {TOYS["wheel"]!r}
fetch("wheel", Path({str(tmp_path)!r}), lambda task, *rest: print(task, flush=True))
"""
    publisher.gate.clear()
    command = [sys.executable, "-c", script]
    children = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) for _ in range(2)]
    first_words = sorted(child.stdout.readline().split(" ")[0] for child in children)
    publisher.gate.set()
    for child in children:
        child.communicate(timeout=120)
    assert first_words == ["Downloading", "Waiting"]
    assert [child.returncode for child in children] == [0, 0]
    assert publisher.downloads == 1
    assert (tmp_path / "toy.bin").read_bytes() == WEIGHTS


def test_the_first_run_downloads_under_250_megabytes():
    assert sum(CATALOGUE[name].origin.pin.size for name in (*COMMON, "compact")) < 250e6


def test_the_folder_can_be_chosen_in_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("HAIR_TRANSFER_MODELS", str(tmp_path))
    assert default_folder() == tmp_path
    monkeypatch.setenv("HAIR_TRANSFER_MODELS", "")
    assert default_folder().parts[-2:] == ("hair-transfer", "models")
