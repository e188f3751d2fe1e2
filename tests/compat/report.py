"""Writes docs/compatibility.md from the results of a full run."""

import re
import textwrap
from collections import Counter, defaultdict
from pathlib import Path

from environments import RELEASES, numbers

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "compatibility.md"
COLUMNS = {
    "agree": "agree",
    "lost-method": "lack a method",
    "refused": "refused",
    "wrong": "differ",
    "broken": "fail",
}

INTRODUCTION = """\
# Compatibility with other scikit-learn releases

`./dev compat` writes this page. It installs each real release with the libraries of its time, fits
every estimator there on small data, with the parameters that change its answers, and saves it with
pickle or joblib. firkin then loads each file with no trust. [migrations.md](migrations.md) says
what it changes on the way.

| result | meaning |
|---|---|
| agree | every output is the same, up to rounding; the model also prints, clones, refits, \
goes on with `partial_fit`, and saves and loads again |
| lack a method | likewise, but the loading release has no such method: 0.18's deprecated \
`transform` on predictors and `decision_function` on regressors, or one that is newer than it |
| refused | `IncompatibleError` |
| differ | an output is not the same |
| fail | any other error, in the load or afterwards |

Outputs are `predict`, `predict_proba`, `transform` and every method like them, on 13 rows, of which
five are extreme. Rounding is 1e-6 of a value plus 1e-9 of its row's largest, or 1e-4 and 1e-6 in
single precision. NaN and infinity must be where they were. `partial_fit` gets rows as precise as
the model's weights. A refit under an older release uses plain data if that release cannot train on
sparse rows, weights or missing values.

These are not compared, because the old answer was itself arbitrary or a bug:

- The choice among equally distant neighbours: cosine, Canberra and Bray-Curtis get no extreme rows.
- The order of the terms that `inverse_transform` gives for a text or a set of labels.
- Components that are only rounding noise (`KernelPCA` keeps three), and a `PCA` with none.
- Feature names, where a release gave more of them than it gave columns.
- A transformer whose `fit` ignored data that it could not then transform.
"""

RUNNING = """\
## Running it

```sh
./dev compat                # everything, in build/compat; about half an hour on two cores
.venv/bin/python tests/compat/check.py build/compat/corpus -r 0.20 1.2 -o svm Ridge   # a part
```

It needs Python 2.7, 3.6 to 3.11 and 3.15, from `PATH` or pyenv, or else micromamba to fetch them.
A case is a line in `tests/compat/cases/`. `./dev compat --fixtures` also renews the sample that the
core suite checks: some models of each release, each `firkin.compat` class, and `meanings.txt`.
The exit status is 1 if a model differs or fails for a cause that `causes.txt` does not give.
"""


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def _counts(results):
    count = Counter(result["status"] for result in results)
    return [f"{len(results):,}", *(f"{count[status]:,}" for status in COLUMNS)]


def _span(results):
    releases = sorted({result["release"] for result in results}, key=numbers)
    return releases[0] if len(releases) == 1 else f"{releases[0]} to {releases[-1]}"


def _reason(result):
    if result["status"] == "refused":
        found = re.search(r"under scikit-learn [\w.]+: (.*?)\. [A-Z]", result["detail"])
        return found[1] if found else result["detail"][:100]
    for line in (HERE / "causes.txt").read_text().splitlines():
        pattern, _, cause = line.partition(" => ")
        if cause and re.search(pattern, f"{result['case']} {result['detail']}"):
            return cause
    return "not explained: " + result["detail"].partition(":")[0]


def is_unexplained(result):
    return result["status"] in ("wrong", "broken") and _reason(result).startswith("not explained")


def _exceptions(results, source):
    groups = defaultdict(list)
    for result in results:
        if result["status"] not in ("agree", "lost-method"):
            groups[COLUMNS[result["status"]], _reason(result)].append(result)
    rows = []
    for (status, reason), group in sorted(groups.items()):
        names = sorted({result["class"].removeprefix("grid_search_") for result in group})
        shown = ", ".join(names[:4]) + (f" and {len(names) - 4} more" if names[4:] else "")
        rows.append([status, len(group), shown, _span(group), reason])
    return _table(["result", "models", "class", source, "why"], rows)


def _paragraph(text):
    return textwrap.fill(text, 100) + "\n"


def _upward(results):
    rows = []
    for release, known in RELEASES.items():
        own = [result for result in results if result["release"] == release]
        classes = len({result["class"] for result in own})
        rows.append([known.sklearn, known.python, known.numpy, classes, *_counts(own)])
    rows.append(["all", "", "", len({result["class"] for result in results}), *_counts(results)])
    share = Counter(result["status"] for result in results)["agree"] / len(results)
    kept = sum(bool(result["kept"]) for result in results)
    unfitted = sum("unfitted" in result["case"] for result in results)
    summary = (
        f"{share:.1%} of the models agree. {kept:,} load with a class from `firkin.compat`, and "
        f"{unfitted:,} were saved unfitted. {sum(result['outputs'] for result in results):,} "
        f"outputs were recorded; {sum(len(result['unstable']) for result in results)} more were "
        "left out because their own release did not repeat them after reading its file."
    )
    header = ["saved by", "Python", "numpy", "classes", "models", *COLUMNS.values()]
    return [_paragraph(summary), _table(header, rows), _exceptions(results, "saved by")]


def _downward(by_loader):
    rows = [[RELEASES[loader].sklearn, *_counts(each)] for loader, each in by_loader.items()]
    merged = [{**one, "release": loader} for loader, each in by_loader.items() for one in each]
    return [
        _table(["loaded by", "models", *COLUMNS.values()], rows),
        _exceptions(merged, "loaded by"),
    ]


def write(upward, downward):
    """`downward` maps each older release to its results for the newest one's models."""
    newest = list(RELEASES.values())[-1].sklearn
    parts = [INTRODUCTION, f"## Old models under {newest}\n", *_upward(upward)]
    parts += [f"## Models from {newest} under older releases\n", *_downward(downward), RUNNING]
    PAGE.write_text("\n".join(parts))
