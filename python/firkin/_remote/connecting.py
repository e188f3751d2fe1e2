"""From a URL to its backend."""

from collections.abc import Mapping
from typing import Any

from firkin._remote.backend import Backend, is_a
from firkin._remote.calls import Calls

_PACKAGES = {"s3": "s3fs", "s3a": "s3fs", "http": "fsspec[http]", "https": "fsspec[http]"}


def connect(url: str, options: Mapping[str, Any] | None) -> tuple[Backend, str]:
    """The backend, and the URL's path within it. Sends no request to S3 or a web server."""
    if options is not None and not isinstance(options, Mapping):
        raise TypeError(f"storage_options must be a dict, not {type(options).__name__}")
    calls = Calls(url, options or {})
    protocol = url.partition("://")[0].rpartition("::")[2]
    failure: Exception
    try:
        import fsspec

        if protocol not in fsspec.registry and protocol not in fsspec.available_protocols():
            failure = ValueError(
                f"{calls.shown}: fsspec knows no protocol {protocol!r}. Install the package that "
                "provides it; or, if this is a path, pass it as a pathlib.Path."
            )
        else:
            fs, path = fsspec.core.url_to_fs(url, **(options or {}))
            calls.hide(fs.storage_options)
            return _class_for(fs)(fs, calls), path
    except ImportError as error:
        package = _PACKAGES.get(protocol, "fsspec" if error.name == "fsspec" else "")
        advice = f"Install it with: pip install '{package}'" if package else str(error)
        failure = ImportError(f"{calls.shown}: this URL needs {package or 'a package'}. {advice}")
    except Exception as error:
        failure = calls.reported(error)
    raise failure


def _class_for(fs: object) -> type[Backend]:
    if is_a(fs, "s3fs", "S3FileSystem"):
        from firkin._remote.s3 import S3

        return S3
    if is_a(fs, "fsspec.implementations.http", "HTTPFileSystem"):
        from firkin._remote.web import Web

        return Web
    return Backend
