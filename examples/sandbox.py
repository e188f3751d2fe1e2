"""What a server does with an upload whose code nobody has read."""

import subprocess
import sys
import tempfile
from pathlib import Path

import firkin


def admit(upload: Path) -> bool:
    limits = firkin.Limits(max_bytes=1 << 30, max_nodes=10_000_000)
    found = firkin.verify(upload, sandbox=firkin.Sandbox(seconds=60), limits=limits)
    print(f"{upload.name} needs {len(firkin.audit(upload).needs)} thing(s) trusted, and is {found}")
    return bool(found)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        upload = Path(scratch, "upload.firkin")
        author = Path(__file__).with_name("custom_transformer.py")
        subprocess.run([sys.executable, author, upload], check=True)
        print("admitted" if admit(upload) else "turned away")
