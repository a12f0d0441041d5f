"""Drive ComfyUI through its HTTP and WebSocket API, with no front end."""

import io
import json
import uuid
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
import requests
import websocket
from PIL import Image

PATIENCE = 600  # seconds without a word from ComfyUI
PREVIEW_IMAGE = 1  # the type of a binary message


def node(kind, **inputs):
    """A node of an API prompt. A link is written [node id, output index]."""
    return {"class_type": kind, "inputs": inputs}


@dataclass
class Run:
    """What ComfyUI said about one prompt."""

    status: str = "refused"  # or success, error, interrupted
    error: str = ""
    outputs: dict = field(default_factory=dict)  # what each node shows
    ran: list = field(default_factory=list)  # the nodes that were not taken from the cache
    steps: list = field(default_factory=list)  # the node of each progress message
    previews: list = field(default_factory=list)


class Client:
    def __init__(self, address):
        self.address = address
        self.http = requests.Session()
        self.http.trust_env = False  # no proxy

    def get(self, path, **params):
        response = self.http.get(self.address + path, params=params, timeout=PATIENCE)
        response.raise_for_status()
        return response

    def post(self, path, **options):
        return self.http.post(self.address + path, timeout=PATIENCE, **options)

    def upload(self, picture, folder="input"):
        """Put a Pillow image in one of ComfyUI's folders, and return its name for Load Image."""
        data = io.BytesIO()
        picture.save(data, "PNG", compress_level=1)
        files = {"image": (f"{uuid.uuid4().hex}.png", data.getvalue())}
        return self.post("/upload/image", files=files, data={"type": folder}).json()["name"]

    def picture(self, file):
        return Image.open(io.BytesIO(self.get("/view", **file).content))

    def pixels(self, output):
        """The images that a node shows, as [B, H, W, C] levels."""
        return np.stack([np.asarray(self.picture(file)) for file in output["images"]]).astype(np.int16)

    def attempt(self, prompt, cancel_in=None):
        """Queue a prompt and follow it to its end. Cancel is pressed at the first progress of node `cancel_in`."""
        name, run = uuid.uuid4().hex, Run()
        address = f"{self.address.replace('http', 'ws', 1)}/ws?clientId={name}"
        with closing(websocket.create_connection(address, PATIENCE, http_no_proxy=["*"])) as line:
            response = self.post("/prompt", json={"prompt": prompt, "client_id": name})
            if not response.ok:
                run.error = response.text
                return run
            assert not response.json()["node_errors"]
            while True:
                message = line.recv()
                if isinstance(message, bytes):
                    if int.from_bytes(message[:4], "big") == PREVIEW_IMAGE:
                        run.previews.append(Image.open(io.BytesIO(message[8:])))
                    continue
                event = json.loads(message)
                kind, data = event["type"], event["data"]
                if kind == "progress":
                    if data["node"] == cancel_in and cancel_in not in run.steps:
                        self.post("/interrupt")
                    run.steps.append(data["node"])
                elif kind == "executed":
                    run.outputs[data["node"]] = data["output"]
                elif kind in ("execution_success", "execution_error", "execution_interrupted"):
                    run.status, run.error = kind.removeprefix("execution_"), data.get("exception_message", "")
                elif kind == "executing" and data.get("prompt_id") == response.json()["prompt_id"]:
                    if data["node"] is None:
                        return run
                    run.ran.append(data["node"])

    def run(self, prompt):
        """Run a prompt that has to succeed."""
        run = self.attempt(prompt)
        assert run.status == "success", run.error
        return run
