"""Keeps every stage of a growing forest in a store, then finds the best and frees the rest.

usage: python examples/store.py [FOLDER_OR_URL]
"""

import sys
import tempfile

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import firkin


def main(place: str) -> None:
    train_x, test_x, train_y, test_y = train_test_split(
        *load_digits(return_X_y=True), random_state=0
    )
    store = firkin.Store(place)
    forest = RandomForestClassifier(warm_start=True, random_state=0)
    for trees in range(10, 61, 10):
        forest.set_params(n_estimators=trees).fit(train_x, train_y)
        metrics = {"accuracy": forest.score(test_x, test_y)}
        info = store.info("digits", store.put("digits", forest, {"trees": trees}, metrics=metrics))
        print(f"version {info.version}: {trees} trees, {info.size:,} bytes, {info.added:,} added")

    ranked = store.list("digits", order_by="metrics.accuracy", descending=True)
    best = store.get("digits", ranked[0].version)
    print(f"best: version {ranked[0].version}, which scores {best.score(test_x, test_y):.3f}")

    store.remove("digits", [each.version for each in ranked[3:]])
    print(f"kept the best three, and freed {store.gc().freed:,} bytes")
    print("check:", store.check())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if len(sys.argv) > 1 else scratch)
