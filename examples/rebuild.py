"""Runs a received model as its author did: with their Python and their versions of everything.

usage: python examples/rebuild.py FILE

For a file to try, run custom_transformer.py in another environment. This installs what the file
names and runs its code, so read `firkin env FILE` and `firkin code FILE` first.
"""

import subprocess
import sys

import firkin

if __name__ == "__main__":
    file = sys.argv[1]
    trust = [f"--trust={need}" for need in firkin.audit(file).needs]
    subprocess.run(["firkin", "run", "--yes", file, "--", "verify", *trust], check=True)
    # The environment is cached now, so this installs nothing and asks nothing.
    rows = "5.1,3.5,1.4,0.2\n6.7,3.0,5.2,2.3\n"
    subprocess.run(
        ["firkin", "run", file, "--", "predict", *trust], input=rows, text=True, check=True
    )
