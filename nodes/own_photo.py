"""The route behind "Use my own photo". It stores any photo that the library reads as a PNG, for Load Image.

Load Image itself reads only the first tile of a phone's HEIC, and ignores colour profiles.
"""

import asyncio
import re
import shutil
import tempfile
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from aiohttp import web
from server import PromptServer

from ..hair_pipeline.errors import HairError
from . import folders
from .convert import read_srgb

_LONGEST_STEM = 48  # letters, of up to four bytes each


def _store(name: str, content: IO[bytes]) -> dict[str, Any]:
    """The photo's new name holds a checksum, so that no other file has it and a second upload adds nothing."""
    from ..hair_pipeline.io.digests import file_digest
    from ..hair_pipeline.io.files import write_photo

    with tempfile.TemporaryDirectory() as folder:
        upload = Path(folder, "upload")
        with upload.open("wb") as file:
            shutil.copyfileobj(content, file)
        try:
            photo = read_srgb(upload)
        except HairError as error:
            raise HairError(str(error).replace(str(upload), name)) from error
        stem = re.sub(r"[^\w -]", "_", PureWindowsPath(name).stem)[:_LONGEST_STEM]
        path = folders.photos() / f"{stem}-{file_digest(upload)[:10]}.png"
    if not path.exists():
        write_photo(photo, path)
    return {"name": path.name, "transparent": photo.alpha is not None and bool(photo.alpha.min() < 1)}


def serve() -> None:
    @PromptServer.instance.routes.post("/hair/photo")
    async def upload(request: web.Request) -> web.Response:
        field = (await request.post()).get("photo")
        if not isinstance(field, web.FileField):
            raise web.HTTPBadRequest(text="The request holds no file.")
        try:
            return web.json_response(await asyncio.to_thread(_store, field.filename, field.file))
        except HairError as error:
            raise web.HTTPUnprocessableEntity(text=str(error)) from error
