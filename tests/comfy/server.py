"""Start a real ComfyUI on 127.0.0.1 with the plugin in it.

As a script (`--port N`) it serves until interrupted, and keeps its inputs and outputs in .cache/serve.
ComfyUI is taken from $COMFYUI_DIR, or else from .cache/ComfyUI.
"""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from hair_pipeline.weights.catalogue import default_folder

ROOT = Path(__file__).resolve().parents[2]
TINY_MODEL = {"tiny_model.py": Path(__file__).resolve().with_name("tiny_model.py")}  # as one of `plugins`
HOST = "127.0.0.1"
START_LIMIT = 180  # seconds


def comfyui_folder():
    return Path(os.environ.get("COMFYUI_DIR") or ROOT / ".cache" / "ComfyUI").resolve()


def newest_front_end():
    """The static files of the newest front-end package, which `make test` fetches."""
    folder = Path(os.environ.get("NEWEST_FRONT_END") or ROOT / ".cache" / "newest-front-end")
    return folder.resolve() / "comfyui_frontend_package" / "static"


@contextmanager
def running(base, port=0, plugins=None, log=None, flags=()):
    """Yield the address and the process of a ComfyUI that keeps all its files in the folder `base`.

    Port 0 takes a free one. `plugins` maps folder names in custom_nodes to what they link to.
    ComfyUI's output goes to the file `log`, or else to ours. `flags` are added to its command line.
    """
    main = comfyui_folder() / "main.py"
    if not main.is_file():
        raise FileNotFoundError(f"There is no ComfyUI in {main.parent}. Run `make test`, or set COMFYUI_DIR.")
    base = Path(base).resolve()
    port = _claim(port)
    command = [
        *(sys.executable, main, "--listen", HOST, "--port", str(port), "--base-directory", base),
        *("--extra-model-paths-config", _furnish(base, plugins or {"hair-transfer": ROOT})),
        *("--database-url", "sqlite:///:memory:", "--disable-api-nodes", "--disable-auto-launch"),
        *([] if _has_accelerator() else ["--cpu"]),
        *flags,
    ]
    with subprocess.Popen(command, cwd=main.parent, stdout=log, stderr=log) as process:
        try:
            _await_start(process, port, log)
            yield f"http://{HOST}:{port}", process
        finally:
            process.kill()


def _claim(port):
    """A port that nothing listens on, so that whatever answers there later is our ComfyUI."""
    with socket.create_server((HOST, port)) as trial:
        return trial.getsockname()[1]


def _furnish(base, plugins):
    """Link the plugins in, and return a file of model paths that names the library's model folder."""
    (base / "custom_nodes").mkdir(parents=True, exist_ok=True)
    for name, target in plugins.items():
        link = base / "custom_nodes" / name
        link.unlink(missing_ok=True)
        link.symlink_to(target, target_is_directory=True)
    paths = base / "extra_model_paths.yaml"
    paths.write_text(json.dumps({"hair-transfer": {"hair": str(default_folder().resolve())}}))  # JSON is YAML
    return paths


def _has_accelerator():
    import torch

    return torch.accelerator.is_available()


def _await_start(process, port, log):
    deadline = time.monotonic() + START_LIMIT
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as trial:
            if trial.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.2)
    raise RuntimeError("ComfyUI did not start." + (f" Its output is in {log.name}." if log else ""))


def main():
    parser = argparse.ArgumentParser(description="Start ComfyUI with the plugin on 127.0.0.1.")
    parser.add_argument("--port", type=int, default=8188)
    port = parser.parse_args().port
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that ComfyUI ends with us
    try:
        with suppress(KeyboardInterrupt), running(ROOT / ".cache" / "serve", port) as (address, process):
            print(f"Open {address}, then Templates, then hair-transfer.", flush=True)
            sys.exit(process.wait())
    except (OSError, RuntimeError) as error:
        sys.exit(f"Cannot serve on port {port}: {error}")


if __name__ == "__main__":
    main()
