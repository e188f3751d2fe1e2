"""Saves a firkin file of each model under the running scikit-learn, for check.py under another.

    python exchange.py FOLDER

Each expression is fitted on its first kind of data only, since the pickles cover the others.
"""

import json
import sys
import warnings
from pathlib import Path

import joblib

import estimators
import firkin
import generate
from datasets import dataset


def save_class(folder, name):
    entries = {}
    for expression, description in estimators.cases(name, dataset("")):
        if expression in entries:
            continue
        case = f"{expression} @ {description}".rstrip(" @")
        try:
            entry = generate.record(folder, case, expression, description)
        except Exception:  # This release cannot fit the case.
            continue
        path = folder / entry["file"]
        firkin.dump(joblib.load(path), path)
        entries[expression] = {**entry, "case": case}
    listing = folder / f"{estimators.ESTIMATORS[name]}.{name}.json"
    listing.write_text(json.dumps(list(entries.values())))


def main(folder):
    warnings.simplefilter("ignore")
    folder.mkdir(parents=True)
    for name in sorted(estimators.ESTIMATORS):
        save_class(folder, name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
