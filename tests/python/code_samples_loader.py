"""Run as a script: loads what code_samples.py saved, and prints what became of each as JSON."""

import json
import pathlib
import sys
import traceback
import warnings

import firkin

warnings.simplefilter("error")
results = {}
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.firkin")):
    report = firkin.audit(path)
    result = results[path.stem] = {"needs": report.needs, "report": str(report)}
    result["expected"] = path.with_suffix(".expected").read_text(encoding="utf-8")
    try:
        obj, probe = firkin.load(path, trust=report.needs)
        result["needs_again"] = firkin.audit(firkin.dumps((obj, probe))).needs
        result["actual"] = repr(probe(obj))
    except Exception:
        result["actual"] = traceback.format_exc()
print(json.dumps(results))
