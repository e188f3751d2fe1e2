"""Reads over HTTP with GET alone, since a presigned URL allows nothing else."""

import contextlib
import re
from collections.abc import AsyncIterator
from typing import Any

import aiohttp

from firkin._remote.backend import Backend, Opened, ReplacedError, Upload
from firkin._remote.calls import RefusedError


class Web(Backend):
    async def open(self, path: str, first_bytes: int) -> Opened:
        async with self._get(path, f"bytes=0-{first_bytes - 1}") as reply:
            if reply.status == 416:
                return Opened(0, None, b"")
            offset, size = _range_of(reply)
            if offset != 0:
                return Opened(None, None, b"")
            return Opened(size, _tag_of(reply), await reply.read())

    async def read(self, path: str, offset: int, size: int, tag: object = None) -> bytes:
        async with self._get(path, f"bytes={offset}-{offset + size - 1}") as reply:
            if reply.status == 416 or (tag is not None and _tag_of(reply) != tag):
                raise ReplacedError
            if _range_of(reply)[0] != offset:
                raise OSError("the server sent another range than was asked for")
            return bytes(await reply.read())

    async def read_whole(self, path: str) -> bytes:
        async with self._get(path, None) as reply:
            return bytes(await reply.read())

    def may_be_exclusive(self) -> bool:
        return False

    def sizes(self, folder: str) -> dict[str, int]:
        raise ValueError(
            f"{self.calls.shown}: a store cannot be read over plain HTTP, which has no listings"
        )

    def replacement(self, path: str) -> Upload:
        raise ValueError(f"{self.calls.shown}: an HTTP URL can only be read")

    @contextlib.asynccontextmanager
    async def _get(self, url: str, part: str | None) -> AsyncIterator[Any]:
        wait = self.calls.timeout
        options = {"timeout": aiohttp.ClientTimeout(sock_connect=wait, sock_read=wait)}
        options |= self.fs.kwargs
        headers = {**self.fs.kwargs.get("headers", {}), "Accept-Encoding": "identity"}
        headers |= {"Range": part} if part else {}
        session = await self.fs.set_session()
        async with session.get(self.fs.encode_url(url), **{**options, "headers": headers}) as reply:
            text = f"the server answered {reply.status}, {reply.reason}"
            if reply.status in (404, 410):
                raise FileNotFoundError
            if reply.status in (401, 403):
                raise PermissionError(text)
            if reply.status in (408, 429) or reply.status >= 500:
                raise OSError(text)
            if reply.status not in (200, 206) and not (part and reply.status == 416):
                raise RefusedError(text)
            yield reply


def _range_of(reply: Any) -> tuple[int | None, int | None]:
    """Where the body starts in the object, and the object's size."""
    found = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", reply.headers.get("Content-Range", ""))
    is_plain = reply.headers.get("Content-Encoding", "identity") == "identity"
    if reply.status != 206 or not found or not is_plain:
        return None, None
    return int(found[1]), int(found[2])


def _tag_of(reply: Any) -> object:
    return _range_of(reply)[1], reply.headers.get("ETag"), reply.headers.get("Last-Modified")
