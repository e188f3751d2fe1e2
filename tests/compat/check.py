"""Checks generated models under the running scikit-learn, and lists those that do not agree."""

import argparse
import json
import os
import signal
import sys
import warnings
from collections import Counter, defaultdict
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"

import sklearn  # noqa: E402
from sklearn.utils import all_estimators  # noqa: E402

from environments import numbers  # noqa: E402
from verdicts import Status, Verdict, judge  # noqa: E402

CPU_SECONDS_FOR_A_MODEL = 30


def entries(corpus, releases=(), only=(), match=""):
    found = sorted((path.name for path in corpus.iterdir() if path.is_dir()), key=numbers)
    for release in releases or found:
        for path in sorted((corpus / release).glob("*.json")):
            module, name = path.stem.split(".")
            if only and not {module, name} & set(only):
                continue
            for entry in json.loads(path.read_text()):
                if "file" in entry and match in entry["case"]:
                    yield {**entry, "release": release, "module": module, "class": name}


def _work(corpus, todo, whole, pipe):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    for entry in todo:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_FOR_A_MODEL)
        verdict = judge(corpus / entry["release"] / entry["file"], entry, whole)
        print(json.dumps(verdict), file=pipe, flush=True)


def verdicts(corpus, todo, whole):
    """Yields a verdict for each entry. A child does the work, and is replaced if it dies."""
    done = 0
    while done < len(todo):
        reader, writer = os.pipe()
        child = os.fork()
        if not child:
            try:
                os.close(reader)
                _work(corpus, todo[done:], whole, os.fdopen(writer, "w"))
            finally:
                os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as lines:
            for line in lines:
                done += 1
                yield Verdict(*json.loads(line))
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if done < len(todo):
            done += 1
            yield Verdict(Status.BROKEN, f"crashed or hung: exit code {code}")


def print_failures(results, statuses):
    """One paragraph for each class and first step that failed, since they mostly share a cause."""
    groups = defaultdict(list)
    for result in results:
        if result["status"] in statuses:
            kind = result["detail"][:32] if result["status"] == Status.BROKEN else ""
            groups[result["status"], result["module"], result["class"], kind].append(result)
    for (status, _, name, _), group in sorted(groups.items()):
        releases = " ".join(dict.fromkeys(result["release"] for result in group))
        last = group[-1]
        print(f"{status} {name} x{len(group)} [{releases}]")
        print(f"    {last['release']}/{last['file']} {last['case']}\n    {last['detail']}")


def print_counts(results):
    counts = defaultdict(Counter)
    for result in results:
        counts[result["release"]][result["status"]] += 1
    counts["all"] = sum(counts.values(), Counter())
    print(f"under {sklearn.__version__}".ljust(12), *(status.rjust(11) for status in Status))
    for release, count in counts.items():
        print(release.ljust(12), *(f"{count[status]:11}" for status in Status))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="holds a folder for each release")
    parser.add_argument("-r", "--releases", nargs="+", default=(), metavar="RELEASE")
    parser.add_argument("-o", "--only", nargs="+", default=(), metavar="MODULE_OR_CLASS")
    parser.add_argument("-k", "--match", default="", metavar="TEXT", help="that a case contains")
    parser.add_argument(
        "--quick", action="store_true", help="compare outputs; do not refit or save"
    )
    parser.add_argument("--each", action="store_true", help="list every failure, without grouping")
    parser.add_argument("--results", type=Path, help="write every verdict to this JSON file")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    all_estimators()  # Imports them once, rather than in each child.
    todo = list(entries(options.corpus, options.releases, options.only, options.match))
    if not todo:
        parser.error("no model matches")
    results = []
    for entry, verdict in zip(todo, verdicts(options.corpus, todo, not options.quick), strict=True):
        result = {key: entry[key] for key in ("release", "module", "class", "case", "file")}
        result.update(verdict._asdict(), outputs=len(entry["outputs"]), unstable=entry["unstable"])
        results.append(result)
        if options.each and verdict.status != Status.AGREES:
            print(
                verdict.status, f"{entry['release']}/{entry['file']}", entry["case"], verdict.detail
            )
    if options.results:
        options.results.write_text(json.dumps(results))
    if not options.each:
        print_failures(results, (Status.REFUSED, Status.WRONG, Status.BROKEN))
    print_counts(results)
    return any(result["status"] in (Status.WRONG, Status.BROKEN) for result in results)


if __name__ == "__main__":
    sys.exit(main())
