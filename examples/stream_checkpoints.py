"""Learns from a stream with `partial_fit`, and when run again goes on from where it was stopped.

python examples/stream_checkpoints.py FOLDER [BATCHES]
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import StandardScaler

import firkin


def stream(start: int, stop: int) -> Iterator[tuple[int, Any, Any]]:
    """Stands for a log or a queue that can be read from an offset."""
    for offset in range(start, stop):
        random = np.random.default_rng(offset)
        X = random.normal(5, 3, size=(200, 20))
        yield offset, X, X[:, 0] - X[:, 1] + random.normal(size=200) > 0


def main(folder: str, batches: int) -> Any:
    with firkin.Checkpoints(folder, keep_last=3) as checkpoints:
        new = StandardScaler(), SGDClassifier(loss="log_loss", random_state=0)
        scaler, model = checkpoints.restore("latest", default=new)
        print(f"starting at batch {checkpoints.next_step}")
        for offset, X, y in stream(checkpoints.next_step, batches):
            X = scaler.partial_fit(X).transform(X)
            # A batch is a fair test only before the model has learned from it.
            accuracy = model.score(X, y) if offset else None
            model.partial_fit(X, y, classes=[False, True])
            if offset % 10 == 9:
                checkpoints.save(offset, (scaler, model), {"accuracy": accuracy})
                print(f"batch {offset}: accuracy {accuracy:.3f}")
    return model


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 100)
