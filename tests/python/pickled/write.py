"""Pickles each sample that this environment can make, and notes what it is. Runs on Python 2.7.

usage: write.py OUT.json [all]    With "all", in every protocol; otherwise in each by turn.
"""

import json
import pickle
import sys

import numpy as np

import boosters
import values
from observe import observe


def describe(group, expression, value):
    if group in ("xgboost", "lightgbm"):
        value = boosters.predictions(value, expression)
    return observe(value)


def records(module, every_protocol):
    names = {}
    exec(module.PRELUDE, names)
    protocols = range(pickle.HIGHEST_PROTOCOL + 1)
    for group, expressions in sorted(module.expressions().items()):
        for turn, expression in enumerate(expressions, sys.version_info[1]):
            np.random.seed(0)
            try:
                value = eval(expression, names)
            except Exception:
                continue  # This release has no such thing.
            first = protocols[turn % len(protocols)]
            for protocol in protocols if every_protocol else (first, protocols[-1]):
                try:
                    data = pickle.dumps(value, protocol)
                    expected = describe(group, expression, pickle.loads(data))
                    if group == "pandas":
                        assert expected == observe(value), "the pickle changes it"
                except Exception as error:
                    # The release cannot pickle it, or cannot read its own pickle.
                    sys.stderr.write("left out: {0}: {1!r:.200}\n".format(expression, error))
                    continue
                yield [group, expression, data.decode("latin-1"), expected]
                if not every_protocol:
                    break


if __name__ == "__main__":
    with open(sys.argv[1], "w") as out:
        json.dump(
            [each for module in (values, boosters) for each in records(module, sys.argv[2:])], out
        )
