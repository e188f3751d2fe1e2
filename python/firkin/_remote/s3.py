"""S3 through s3fs's client, which gives what fsspec's calls hide: ETags, parts and statuses."""

import collections
import contextlib
import functools
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from datetime import datetime, timedelta, timezone
from typing import Any

from botocore.exceptions import NoCredentialsError, ParamValidationError, PartialCredentialsError

from firkin._core import without_credentials
from firkin._remote.backend import Backend, Opened, ReplacedError, Upload
from firkin._remote.calls import Calls, NoBucketError, RefusedError, UnsupportedError, start, wait

_PASSING_STATUSES = (408, 409, 429, 500, 502, 503, 504)
_PASSING_CODES = ("RequestTimeout", "SlowDown", "BadDigest", "IncompleteBody")
_PARTS_AT_ONCE = 4


class PreconditionError(RefusedError):
    pass


class PastTheEndError(RefusedError):
    pass


_BY_STATUS: dict[int, type[Exception]] = {
    401: PermissionError,
    403: PermissionError,
    404: FileNotFoundError,
    412: PreconditionError,
    416: PastTheEndError,
    501: UnsupportedError,
}


class S3(Backend):
    def __init__(self, fs: Any, calls: Calls) -> None:
        # s3fs and botocore each retry too, and the three counts would multiply.
        config: dict[str, object] = {
            "connect_timeout": calls.timeout,
            "read_timeout": calls.timeout,
        }
        config |= {"retries": {"total_max_attempts": 1}, **fs.config_kwargs}
        options = {**fs.storage_options, "config_kwargs": config}
        super().__init__(_trying_once(fs.__class__)(*fs.storage_args, **options), calls)
        self.callers_fs = fs

    async def open(self, path: str, first_bytes: int) -> Opened:
        try:
            reply, data = await self._get(path, Range=f"bytes=0-{first_bytes - 1}")
        except PastTheEndError:
            return Opened(0, None, b"")
        size = int(reply.get("ContentRange", f"/{len(data)}").rpartition("/")[2])
        return Opened(size, reply.get("ETag"), data)

    async def read(self, path: str, offset: int, size: int, tag: object = None) -> bytes:
        if size == 0:
            return b""
        try:
            reply, data = await self._get(path, Range=f"bytes={offset}-{offset + size - 1}")
        except PastTheEndError:
            reply, data = {}, b""
        if tag is not None and reply.get("ETag") != tag:
            raise ReplacedError
        return data if "ContentRange" in reply else data[offset : offset + size]

    async def read_whole(self, path: str) -> bytes:
        return (await self._get(path))[1]

    async def create(self, path: str, data: bytes) -> bool:
        try:
            await self.on_object("put_object", path, Body=data, IfNoneMatch="*")
        except PreconditionError:
            return False
        return True

    async def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            await self.on_object("delete_object", path)

    def may_be_exclusive(self) -> bool:
        return True

    def replacement(self, path: str) -> Upload:
        return _Multipart(self, path, {})

    def creation(self, path: str) -> Upload:
        return _Multipart(self, path, {"IfNoneMatch": "*"})

    def sizes(self, folder: str) -> dict[str, int]:
        bucket, prefix, _ = self.fs.split_path(f"{folder}/")
        found: dict[str, int] = {}
        fields = {"Bucket": bucket, "Prefix": prefix, "Delimiter": "/"}
        while True:
            page = self.calls.call(lambda: self.request("list_objects_v2", **fields), 2**20)
            found |= {each["Key"][len(prefix) :]: each["Size"] for each in page.get("Contents", ())}
            if not page.get("IsTruncated"):
                return found
            fields["ContinuationToken"] = page["NextContinuationToken"]

    def abandon_old_uploads(self, prefix: str) -> None:
        bucket, prefix, _ = self.fs.split_path(prefix)
        cutoff = datetime.now(timezone.utc) - timedelta(days=1)

        async def abandon() -> None:
            page = await self.request("list_multipart_uploads", Bucket=bucket, Prefix=prefix)
            for each in page.get("Uploads", ()):
                if each["Key"].startswith(prefix) and each.get("Initiated", cutoff) < cutoff:
                    named = {"Key": each["Key"], "UploadId": each["UploadId"]}
                    await self.request("abort_multipart_upload", Bucket=bucket, **named)

        self.calls.once(abandon)

    def whereabouts(self) -> str:
        async def endpoint() -> str:
            return str((await self.fs.set_session()).meta.endpoint_url)

        return f" (at {without_credentials(self.calls.call(endpoint, 2**20))})"

    async def on_object(self, method: str, path: str, **fields: object) -> Any:
        if re.match("(?!arn:)[^/]*(:.*)?@", path):
            raise RefusedError(
                "an S3 URL cannot hold credentials. Give them in the environment or storage_options"
            )
        bucket, key, version = self.fs.split_path(path)
        if not key or key.endswith("/"):
            raise IsADirectoryError
        named = {"VersionId": version} if version else {}
        return await self.request(method, Bucket=bucket, Key=key, **named, **fields)

    async def request(self, method: str, **fields: object) -> Any:
        try:
            return await self.fs._call_s3(method, **fields)
        except (NoCredentialsError, PartialCredentialsError) as error:
            raise PermissionError(str(error)) from None
        except ParamValidationError as error:
            raise ValueError(str(error)) from None
        except OSError as error:
            raise _by_status(error) from None

    async def _get(self, path: str, **fields: object) -> tuple[Any, bytes]:
        reply = await self.on_object("get_object", path, **fields)
        try:
            return reply, await reply["Body"].read()
        finally:
            reply["Body"].close()


class _Multipart:
    """Sends parts while the next ones are being encoded. A small file goes in one request."""

    def __init__(self, s3: S3, path: str, condition: dict[str, str]) -> None:
        self._calls = s3.calls
        self._condition = condition
        self._request: Callable[..., Awaitable[Any]] = functools.partial(s3.on_object, path=path)
        self._forget_listing = functools.partial(s3.callers_fs.invalidate_cache, path)
        self._gathered = bytearray()
        self._id: str | None = None
        self._sending: collections.deque[Future[Any]] = collections.deque()
        self._sent: list[dict[str, object]] = []

    def write(self, data: bytes) -> None:
        self._gathered += data
        # An upload has at most 10,000 parts, and some servers want them all of one size.
        while len(self._gathered) >= (size := 2**23 if len(self._sent) < 8000 else 2**28):
            self._send(size)

    def commit(self) -> bool:
        if self._id is None:
            body = bytes(self._gathered)
            return self._calls.call(lambda: self._finish("put_object", Body=body), len(body))
        if self._gathered:
            self._send(len(self._gathered))
        self._settle(0)
        parts = {"Parts": self._sent}
        attempt = functools.partial(
            self._finish, "complete_multipart_upload", MultipartUpload=parts
        )
        if done := self._calls.call(attempt, len(self._sent) * 2**20):
            self._id = None
        return done

    def close(self) -> None:
        self._forget_listing()
        for part in self._sending:
            part.cancel()
        if self._id is not None:
            self._calls.once(lambda: self._request("abort_multipart_upload", UploadId=self._id))

    def _send(self, size: int) -> None:
        if self._id is None:
            begun = self._calls.call(lambda: self._request("create_multipart_upload"))
            self._id = begun["UploadId"]
        self._settle(_PARTS_AT_ONCE - 1)
        body = bytes(memoryview(self._gathered)[:size])
        del self._gathered[:size]
        number = len(self._sent) + len(self._sending) + 1
        attempt = functools.partial(self._in_upload, "upload_part", PartNumber=number, Body=body)
        self._sending.append(start(self._calls.retried(attempt, size)))

    def _settle(self, left: int) -> None:
        while len(self._sending) > left:
            reply = wait(self._sending.popleft())
            sums = {name: reply[name] for name in ("ETag", "ChecksumSHA256") if name in reply}
            self._sent.append({"PartNumber": len(self._sent) + 1, **sums})

    async def _finish(self, method: str, **fields: object) -> bool:
        try:
            await self._in_upload(method, **fields, **self._condition)
        except PreconditionError:
            if not self._condition:
                raise
            return False
        return True

    async def _in_upload(self, method: str, **fields: object) -> Any:
        if self._id is None:
            return await self._request(method, **fields)
        try:
            return await self._request(method, UploadId=self._id, **fields)
        except FileNotFoundError:
            raise RefusedError(
                "the server no longer knows the upload, so the object is either the previous one "
                "or the new one, whole. Save it again"
            ) from None


@functools.cache
def _trying_once(cls: type) -> type:
    """A subclass has instances of its own, so the caller's file systems stay as they are."""
    return type(cls.__name__, (cls,), {"retries": 1})


def _by_status(error: OSError) -> Exception:
    response = getattr(error.__cause__, "response", None)
    if not isinstance(response, dict):
        return error
    status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    code, message = (response.get("Error", {}).get(field, "") for field in ("Code", "Message"))
    text = f"the server answered {status}, {code}: {message}"
    if status in _PASSING_STATUSES or code in _PASSING_CODES:
        return OSError(text)
    if code == "NoSuchBucket":
        return NoBucketError()
    return _BY_STATUS.get(status, RefusedError)(text)
