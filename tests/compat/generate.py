"""Fits, saves and records every case under the running scikit-learn. Runs under Python 2.7 too.

    python generate.py FOLDER [MODULE_OR_CLASS...]

FOLDER/MODULE.CLASS.json lists a class's models, with their outputs, and the cases that this release
could not fit. Cases that are already there are kept.
"""

import json
import os
import pickle
import signal
import sys
import tempfile
import traceback
import warnings
import zlib

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"
warnings.showwarning = lambda *_, **__: None  # Old releases undo any filter as they are imported.

import numpy as np  # noqa: E402

import estimators  # noqa: E402
import outputs  # noqa: E402
from datasets import dataset  # noqa: E402

try:
    import joblib
except ImportError:
    from sklearn.externals import joblib

CPU_SECONDS_FOR_A_CASE = 8
WRITERS = (0, 2, 2, pickle.HIGHEST_PROTOCOL, "joblib", "joblib", "joblib zlib")


def save(model, path, writer):
    """Returns the model as this release reads it back."""
    if isinstance(writer, str):
        joblib.dump(model, path, compress=3 if "zlib" in writer else 0)
        return joblib.load(path)
    data = pickle.dumps(model, writer)
    with open(path, "wb") as file:
        file.write(data)
    return pickle.loads(data)


def answer(model, name, data):
    """Asks with as many of the extreme rows as the model takes."""
    for count in outputs.ROW_COUNTS:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                result = {"rows": count, "result": outputs.ask(model, name, data.unseen(count))}
            except TypeError:
                return None
            except Exception:
                continue
        if any("Function %s is deprecated" % name in str(each.message) for each in caught):
            result["deprecated"] = True
        return result
    return None


def resumes(model, data):
    try:
        model.partial_fit(*data.arguments())
    except Exception:
        return False
    return True


def fitted(expression, description):
    data = dataset(description)
    model = estimators.build(expression, data)
    np.random.seed(0)
    if "unfitted" in data.words:
        data.fit(estimators.build(expression, data))
        return model, description
    return data.fit(model), description


def fitted_on_suitable_signs(expression, description):
    try:
        return fitted(expression, description)
    except ValueError as error:
        if not any(word in str(error).lower() for word in ("negative", "positive")):
            raise
    return fitted(expression, "positive " + description)


def record(folder, case, expression, description):
    model, description = fitted_on_suitable_signs(expression, description)
    data, number = dataset(description), zlib.crc32(case.encode()) & 0xFFFFFFFF
    file = "%s-%08x.pkl" % (expression.partition("(")[0], number)
    writer = WRITERS[number % len(WRITERS)]
    try:
        copy = save(model, os.path.join(folder, file), writer)
    except TypeError:  # Some classes cannot be written in the oldest protocol.
        copy = save(model, os.path.join(folder, file), 2)
    entry = {"file": file, "data": description, "outputs": [], "unstable": []}
    single = "float32" in data.words
    for name in () if "unfitted" in data.words else outputs.offered(model):
        first, second = answer(model, name, data), answer(copy, name, data)
        if first and second and not outputs.difference(second["result"], first["result"], single):
            entry["outputs"].append(dict(first, method=name))
        elif first:
            entry["unstable"].append(name)
    if (
        hasattr(model, "transform")
        and "unfitted" not in data.words
        and not entry["outputs"] + entry["unstable"]
    ):
        raise ValueError("its fit ignores data that it cannot transform")
    entry["resumes"] = "unfitted" not in data.words and resumes(copy, data)
    return entry


def generate(folder, name, fatal, journal):
    path = os.path.join(folder, "%s.%s.json" % (estimators.ESTIMATORS[name], name))
    known, entries = {}, []
    if os.path.exists(path):
        with open(path) as file:
            known = {entry["case"]: entry for entry in json.load(file)}
    for expression, description in estimators.cases(name, dataset("")):
        case = (expression + " @ " + description).rstrip(" @")
        os.write(journal.fileno(), ("\n" + case).encode())
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_FOR_A_CASE)
        try:
            if case in fatal:
                raise RuntimeError("this release crashes or hangs")
            entry = known.get(case) or record(folder, case, expression, description)
        except Exception as error:
            entry = {"unsupported": repr(error)[:200]}
        entries.append(dict(entry, case=case))
    with open(path + ".new", "w") as file:
        file.write(json.dumps(entries, sort_keys=True))
    os.rename(path + ".new", path)
    if all("unsupported" in entry for entry in entries):
        sys.stderr.write("no case fits %s: %s\n" % (name, entries[:1]))


def in_child(folder, name):
    """Old releases can crash or hang, so a class is tried again without the case that did it."""
    fatal = set()
    while True:
        with tempfile.TemporaryFile() as journal:
            child = os.fork()
            if not child:
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
                try:
                    generate(folder, name, fatal, journal)
                except BaseException:
                    traceback.print_exc()
                    os._exit(1)
                os._exit(0)
            status = os.waitpid(child, 0)[1]
            journal.seek(0)
            last = journal.read().decode().rpartition("\n")[2]
        if not os.WIFSIGNALED(status) or last in fatal:
            return status == 0
        sys.stderr.write("crashes or hangs: %s\n" % last)
        fatal.add(last)


def main(folder, *wanted):
    if not os.path.isdir(folder):
        os.makedirs(folder)
    warnings.simplefilter("ignore")
    homes = sorted((module, name) for name, module in estimators.ESTIMATORS.items())
    names = [name for module, name in homes if not wanted or name in wanted or module in wanted]
    failed = [name for name in names if not in_child(folder, name)]
    return "failed: " + ", ".join(failed) if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
