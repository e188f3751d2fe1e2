"""Saves from a real IPython kernel, whose cells are in no file."""

import sys

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

import firkin


@pytest.fixture
def cell(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    # A socket's path must be short.
    sockets = tmp_path_factory.mktemp("k")
    manager = KernelManager(transport="ipc", ip=str(sockets / "s"))
    manager.connection_file = str(sockets / "kernel.json")
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager._kernel_spec = KernelSpec(argv=command, language="python")
    manager.start_kernel(cwd=tmp_path)
    client = manager.client()
    client.start_channels()

    def run(code):
        reply = client.execute_interactive(code, timeout=120)["content"]
        assert reply["status"] == "ok", "\n".join(reply.get("traceback", ()))

    try:
        client.wait_for_ready(timeout=120)
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


MODEL = """
import math
%time RATE = {rate}

class Model:
    def predict(self, x):
        return math.floor(x * RATE) + {offset}
"""


def test_cells_travel_as_source_and_their_classes_are_reused(cell, tmp_path):
    cell("import asyncio, firkin")
    cell(MODEL.format(rate=2, offset=1))
    cell("earlier = Model()")
    cell(MODEL.format(rate=2, offset=100))
    cell("await asyncio.sleep(0)\nlinks = [lambda x: x + 1, lambda x: x - 1]")
    cell("%%time\ndef timed(x):\n    return x * 3")
    cell("firkin.dump([earlier, Model(), links, timed], 'm')")
    cell(
        "old, new, *_ = firkin.load('m', trust=firkin.audit('m').needs)\n"
        "assert type(old) is type(earlier) and isinstance(new, Model)"
    )

    report = firkin.audit(tmp_path / "m")
    assert "bytecode" not in str(report)
    assert "math.floor(x * RATE) + 100" in report.code
    old, new, links, timed = firkin.load(tmp_path / "m", trust=report.needs)
    assert (old.predict(1.7), new.predict(1.7), links[0](1), links[1](1), timed(2)) == (
        4,
        103,
        2,
        0,
        6,
    )
