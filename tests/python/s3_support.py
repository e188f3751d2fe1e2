"""A real S3 server on loopback, conda-forge's seaweedfs, and a proxy that can misbehave."""

import contextlib
import fcntl
import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import fsspec
import pytest

from remote_support import Handler, Server

KEY, SECRET = "firkin-test-key", "firkin-test-secret"
BUCKET = "models"
_PARTS = ("master", "volume", "filer", "s3")
_PORTS = [f"-{part}.port{kind}" for part in _PARTS for kind in ("", ".grpc")]


def _installed_server():
    build = Path(__file__).parents[2] / "build"
    build.mkdir(exist_ok=True)
    program = build / "seaweedfs/bin/weed"
    with open(build / "seaweedfs.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            assert shutil.which("micromamba"), "install micromamba, which fetches the S3 server"
            command = [
                "micromamba",
                "create",
                "-qy",
                "-p",
                program.parents[1],
                "--override-channels",
            ]
            # Earlier releases let several conditional writes succeed at once.
            subprocess.run([*command, "-c", "conda-forge", "seaweedfs>=4.18"], check=True)
    return program


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def _aim_clients_at(endpoint, patch):
    """No client, here or in a child, may find a developer's own account or ask a cloud for one."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        patch.delenv(name)
    patch.delitem(fsspec.config.conf, "s3", raising=False)
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "FSSPEC_CONFIG_DIR": os.devnull,
        "no_proxy": "127.0.0.1",
        "FIRKIN_REMOTE_TIMEOUT": "120",
    }
    for name, value in settings.items():
        patch.setenv(name, value)


@contextlib.contextmanager
def s3_server():
    """Gives the endpoint. Within the block, "s3://models/..." leads there."""
    ports = dict(zip(_PORTS, _free_ports(len(_PORTS)), strict=True))
    endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        credentials = [{"accessKey": KEY, "secretKey": SECRET}]
        identity = {"name": "tests", "credentials": credentials, "actions": ["Admin"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [
            *(_installed_server(), "server", "-s3", "-s3.config=s3.json", f"-dir={folder}"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *(
                "-master.peers=none",
                "-s3.port.iceberg=0",
                "-volume.max=32",
                "-volume.minFreeSpace=0",
            ),
            *(f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")),
            *(f"{flag}={port}" for flag, port in ports.items()),
        ]
        log = Path(folder, "log")
        with log.open("w") as output:
            server = subprocess.Popen(
                command, cwd=folder, env={"HOME": folder}, stdout=output, stderr=output
            )
        try:
            _aim_clients_at(endpoint, patch)
            _wait_until_writable(server, ports["-s3.port"], log)
            yield endpoint
        finally:
            server.kill()
            server.wait()
            # No option moves these into its folder.
            for part in _PARTS:
                port = ports[f"-{part}.port.grpc"]
                Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)


def _wait_until_writable(server, port, log):
    for _ in range(3000):
        assert server.poll() is None, log.read_text()
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            break
        time.sleep(0.1)
    fs = fsspec.filesystem("s3")
    fs.call_s3("create_bucket", Bucket=BUCKET)
    fs.pipe_file(f"{BUCKET}/ready", b"yes")


class _Forwarder(Handler):
    def answer(self):
        """The Host header goes on unchanged, since it is signed."""
        upstream = http.client.HTTPConnection(self.server.upstream)
        with contextlib.closing(upstream):
            headers = {name: value for name, value in self.headers.items() if name != "Expect"}
            upstream.request(self.command, self.path, self.body, headers)
            reply = upstream.getresponse()
            headers = {name: it for name, it in reply.getheaders() if name != "Transfer-Encoding"}
            return reply.status, headers, reply.read()


def proxy_to(endpoint):
    proxy = Server(_Forwarder)
    proxy.upstream = endpoint.removeprefix("http://")
    proxy.options = {"endpoint_url": proxy.url}
    return proxy
