"""Exports a forest to ONNX and a network's weights to safetensors, and reads both back."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier

import firkin


def main(folder: Path) -> None:
    X, y = load_breast_cancer(return_X_y=True)
    forest = RandomForestClassifier(random_state=0).fit(X, y)
    print("the export", firkin.to_onnx(forest, folder / "forest.onnx", sample=X))
    session = onnxruntime.InferenceSession(folder / "forest.onnx")
    labels, _ = session.run(None, {"X": X.astype(np.float32)})
    print("the same labels:", np.array_equal(labels, forest.predict(X)), flush=True)

    network = MLPClassifier((8,), tol=1, random_state=0).fit(X, y)
    firkin.dump(network, folder / "network.firkin")
    subprocess.run(
        ["firkin", "convert", "network.firkin", "--to=safetensors"], cwd=folder, check=True
    )
    weights = firkin.load(folder / "network.safetensors")
    print("the same weights:", np.array_equal(weights["coefs_.0"], network.coefs_[0]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
