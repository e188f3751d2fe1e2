"""Saves a model with the record of how it was made, and writes the environment that it needs."""

import subprocess
import tempfile
from pathlib import Path

from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_validate

import firkin


def main(folder: Path) -> None:
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = RandomForestClassifier(30, random_state=0)
    scores = cross_validate(model, X, y, scoring=["accuracy", "f1_macro"])
    made = firkin.Provenance(script=True, data=(X, y), reference="UCI Wine", scores=scores)
    file = folder / "wine.firkin"
    firkin.dump(model.fit(X, y), file, provenance=made)

    recorded = firkin.inspect(file).provenance
    print("the same data:", recorded["data"]["fingerprint"] == firkin.fingerprint(X, y), flush=True)
    for options in ("--format=requirements", "--format=conda", "--format=dockerfile", "--check"):
        subprocess.run(["firkin", "env", file, options], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
