"""Models that a script defines and saves, and that the tests load where the script is unknown.

A case returns a model and a function that uses it. The script saves both, and then what that
function returns, so that a loaded model can be held to the one that was never interrupted.
"""

import pathlib
import runpy
import sys
import traceback

import firkin
from support import assert_same, load_trusted, run_python

EXAMPLES = pathlib.Path(__file__).parents[2] / "examples"


def save_cases(cases, plain=lambda result: result):
    folder = pathlib.Path(sys.argv[1])
    for name, case in cases.items():
        try:
            model, use = case()
            firkin.dump({"model": model, "use": use}, folder / f"{name}.firkin", compress="none")
            firkin.dump(plain(use(model)), folder / f"{name}.expected")
        except Exception:
            (folder / f"{name}.failed").write_text(traceback.format_exc())


def case_names(script):
    lines = pathlib.Path(__file__).with_name(script).read_text().splitlines()
    return [line[len("def case_") : line.index("(")] for line in lines if "def case_" in line]


def cases_in(namespace):
    return {name[len("case_") :]: it for name, it in namespace.items() if name.startswith("case_")}


def run_script(script, folder, env=None):
    path = pathlib.Path(__file__).with_name(script)
    run_python(f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')", folder, env=env)
    return folder


def check_case(folder, name, plain=lambda result: result):
    failed = folder / f"{name}.failed"
    assert not failed.exists(), failed.read_text()
    saved = load_trusted(folder / f"{name}.firkin")
    assert_same(plain(saved["use"](saved["model"])), firkin.load(folder / f"{name}.expected"))


def run_example(name):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
