"""What a file records of its environment and of its training, and what it never does."""

import hashlib
import importlib.metadata
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate

import firkin
from code_support import run_script, write
from commands import firkin_command
from sklearn_samples import LABELS, X, fitted
from support import run_example, run_python


def recorded(**asked):
    return firkin.inspect(firkin.dumps([], provenance=firkin.Provenance(**asked))).provenance


def test_a_model_records_its_packages_with_their_dependencies():
    found = firkin.inspect(firkin.dumps(fitted("Ridge")[0]))
    requirements = found.environment["requirements"]
    assert {"scikit-learn", "numpy", "scipy", "joblib", "threadpoolctl"} <= requirements.keys()
    assert not {"pytest", "matplotlib", "pandas", "firkin"} & requirements.keys()
    assert requirements == {name: importlib.metadata.version(name) for name in requirements}
    assert np.__config__.CONFIG["Build Dependencies"]["blas"]["name"] in found.environment["blas"]
    assert found.provenance == {}
    assert "Their dependencies\n" in str(found)


def test_the_rows_count_among_what_is_needed():
    frame = pd.DataFrame(X, columns=list("abcde"))
    data = firkin.dumps(LogisticRegression().fit(frame, LABELS), sample=frame)
    assert "pandas" in firkin.inspect(data).environment["requirements"]


def test_a_module_is_recorded_under_the_distribution_that_provides_it():
    import xgboost

    requirements = firkin.inspect(firkin.dumps(xgboost.XGBClassifier())).environment["requirements"]
    assert (
        importlib.metadata.packages_distributions()["xgboost"][0].replace("_", "-") in requirements
    )


def install(site, name, version, requires=(), **files):
    write(site / f"{name}.py", "class Model: pass")
    fields = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {it}" for it in requires)]
    write(site / f"{name}-{version}.dist-info/METADATA", "\n".join([*fields, "", "Version: 9"]))
    for file, text in files.items():
        write(site / f"{name}-{version}.dist-info" / file.replace("_json", ".json"), text)


def environment_with(site, prefix=None):
    code = """
        import json, sys
        sys.path.insert(0, sys.argv[1])
        import acme, firkin
        sys.prefix = sys.argv[2]
        print(json.dumps(firkin.inspect(firkin.dumps(acme.Model())).environment))
    """
    return json.loads(run_python(code, site, prefix or sys.prefix))


def test_extras_count_only_where_they_are_asked_for_and_no_url_is_kept(tmp_path):
    site = tmp_path / "site-packages"
    private = '{"url": "https://ann:hunter2@git.example/inner.git"}'
    install(site, "acme", "1.0", ["Base_Kit[fast] >=1", "unwanted; extra == 'dev'", "absent"])
    needs = ['inner @ https://git.example/x ; extra == "fast"', 'unwanted; extra == "slow"', "acme"]
    install(site, "Base_Kit", "2.0+local", needs)
    install(site, "inner", "0.3", direct_url_json=private)
    install(site, "unwanted", "1")
    found = environment_with(site)
    assert found["requirements"] == {"acme": "1.0", "base-kit": "2.0+local"}
    assert found["unindexed"] == {"inner": "0.3"}
    assert "example" not in json.dumps(found)


def test_conda_builds_are_recorded_without_their_channels_addresses(tmp_path):
    site = tmp_path / "site-packages"
    built = {"INSTALLER": "conda", "direct_url_json": '{"url": "file:///home/ann/work"}'}
    install(site, "acme", "1.0", ["inner", "wheel_only"], **built)
    install(site, "inner", "2", **built)
    install(site, "wheel_only", "3", INSTALLER="pip")

    def record(name, channel, depends=(), owns=""):
        files = [f"lib/site-packages/{owns}.dist-info/METADATA"]
        fields = {"version": "1.0", "build": "h1_0", "subdir": "linux-64", "channel": channel}
        text = json.dumps({**fields, "depends": depends, "files": files})
        write(tmp_path / f"conda-meta/{name}-1.0-h1_0.json", text)

    public = "https://ann:hunter2@mirror.example/t/secret/conda-forge/linux-64"
    record("py-acme", public, ["libacme >=1", "__glibc"], "acme-1.0")
    record("inner", "https://mirror.example/our-team", owns="inner-2")
    for name in ("libacme", "python", "unrelated"):
        record(name, "conda-forge")
    found = environment_with(site, tmp_path)
    assert found["conda"] == {
        "channels": ["conda-forge"],
        "packages": dict.fromkeys(("libacme", "py-acme", "python"), "1.0=h1_0"),
        "provides": ["acme"],
    }
    assert found["requirements"] == {"acme": "1.0", "wheel-only": "3"}
    assert found["unindexed"] == {"inner": "2"}


def test_the_users_own_module_is_never_a_requirement(tmp_path):
    write(tmp_path / "acme.py", "__version__ = '1.0'\nclass Model: pass")
    assert environment_with(tmp_path)["requirements"] == {}


def git(folder, *words):
    names = "-c", "user.name=test", "-c", "user.email=test@localhost"
    return subprocess.check_output(["git", "-C", folder, *names, *words], text=True).strip()


def test_the_script_and_its_commit(tmp_path):
    script = """
        firkin.dump([], "m", provenance=firkin.Provenance(script=True, git=True))
    """
    git(tmp_path, "init", "-q")
    git(tmp_path, "remote", "add", "origin", "https://ann:hunter2@git.example/x")
    git(tmp_path, "commit", "-qm", "first", "--allow-empty")
    for dirty in (True, False):
        run_script(tmp_path / "train.py", script)
        found = firkin.inspect(tmp_path / "m").provenance
        assert found == {
            "script": {"name": "train.py", "text": (tmp_path / "train.py").read_text()},
            "git": {"commit": git(tmp_path, "rev-parse", "HEAD"), "dirty": dirty},
        }
        git(tmp_path, "add", "train.py")
        git(tmp_path, "commit", "-qm", "train", "--allow-empty")
    assert firkin_command("code", "--script", tmp_path / "m")[1] == found["script"]["text"]
    assert found["git"]["commit"] in firkin_command("inspect", tmp_path / "m")[1]


def test_what_is_asked_for_and_cannot_be_had_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(firkin.UnsavableError, match="cannot record the git commit"):
        firkin.dump([], tmp_path / "m", provenance=firkin.Provenance(git=tmp_path))
    with pytest.raises(firkin.UnsavableError, match="not numbers"):
        recorded(scores={"auc": "good"})
    with pytest.raises(TypeError, match="reference="):
        recorded(data="sales.csv")
    with pytest.raises(TypeError, match=r"firkin\.Provenance"):
        firkin.dumps([], provenance={"git": True})
    assert not list(tmp_path.iterdir())


def test_a_notebook_gives_its_code_and_not_its_outputs(tmp_path):
    cells = [
        {"cell_type": "code", "source": ["a = 1\n", "a"], "outputs": ["private"]},
        {"cell_type": "markdown", "source": "prose"},
    ]
    notebook = write(tmp_path / "train.ipynb", json.dumps({"cells": cells}))
    assert recorded(script=notebook)["script"]["text"] == "# %%\na = 1\na\n\n"


SECRET = "hunter2Hunter2hunter2"


@pytest.mark.parametrize(
    "line",
    [
        'PASSWORD = "{}"',
        "db_password: str = '{}'",
        'connect(user="ann", password="a \\" {}")',
        'settings = {{"client_secret": "{}"}}',
        'os.environ["AWS_SECRET_ACCESS_KEY"] = "{}"',
        'os.getenv("API_KEY", "{}")',
        'openml.config.apikey = "{}"',
        'login(token="{}")',
        'read_sql(q, "postgresql://ann:{}@db/sales")',
        'read_sql(q, "postgresql://ann:p@ss/{}@db/sales")',
        "# git clone https://{}@git.example/x",
        'read_csv("https://h/x.csv?X-Amz-Signature={}")',
        'connect("Server=db;Uid=ann;Pwd={};")',
        'get(url, auth=("ann", "{}"))',
        'headers = ["Bearer {}"]',
        'use("ghp_{}")',
        'KEY = """-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----"""',
        "# pip install --extra-index-url https://{}.example/pypi acme",
        'run(["pip", "install", "-i", "https://{}.example/x"])',
        'MIRROR = "https://{}.example/simple/"',
        "use('from-the-environment')",
    ],
)
def test_credentials_and_index_urls_are_left_out_of_a_script(line, tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "from-the-environment")
    script = write(tmp_path / "train.py", f"before = 1\n{line.format(SECRET)}\nafter = 2\n")
    with pytest.warns(firkin.RedactedWarning) as caught:
        text = recorded(script=script)["script"]["text"]
    assert caught[0].filename == __file__
    assert SECRET not in text
    assert "from-the-environment" not in text
    assert text.startswith("before = 1\n")
    assert text.endswith("\nafter = 2\n")


@pytest.mark.filterwarnings("error")
def test_ordinary_code_is_recorded_as_it_is_but_for_home_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/var/ann")
    plain = (
        'Vectorizer(token_pattern=r"\\w+", pad_token="[PAD]")\nsorted(rows, key=len)\n'
        'password = os.environ["DB"]\nread("https://h/home/x.csv?version=2")\nopen("/var/annual")\n'
    )
    homes = 'read("/var/ann/a", "/home/bo/b", "/Users/cy/c", r"C:\\Users\\di\\d")'
    found = recorded(script=write(tmp_path / "a.py", plain + homes), reference="/var/ann/x.csv")
    assert found["script"]["text"] == plain + 'read("~/a", "~/b", "~/c", r"~\\d")'
    assert found["data"] == {"reference": "~/x.csv"}


def test_no_path_of_this_machine_is_in_a_file(tmp_path):
    asked = firkin.Provenance(script=write(tmp_path / "a.py", ""), data=tmp_path / "a.py")
    data = firkin.dumps(fitted("Pipeline")[0], provenance=asked, compress="none")
    for private in (tmp_path, sys.prefix, os.path.expanduser("~") + "/", "://"):
        assert os.fsencode(private) not in data


def test_a_fingerprint_follows_the_values_and_not_their_layout(tmp_path):
    frame = pd.DataFrame({"a": [1.5, np.nan], "b": ["x", None], "c": pd.to_datetime(["2020"] * 2)})
    alike = [
        [X, np.asfortranarray(X), X.astype(">f8"), np.repeat(X, 2, 0)[::2], X.tolist()],
        [sp.csr_matrix(X), sp.coo_array(X), sp.csc_array(X)],
        [frame, frame.astype({"b": object, "c": "M8[s]"}), frame.astype({"b": "category"})],
        [["ab", "c"], np.array(["ab", "c"]), pd.Series(["ab", "c"])],
    ]
    changed = X.copy()
    changed[7, 3] = np.nextafter(changed[7, 3], 9)
    others = [changed, X.T, X.astype(np.float32), frame.rename(columns={"a": "z"}), ["a", "bc"]]
    groups = [{firkin.fingerprint(each) for each in group} for group in alike]
    assert [len(group) for group in groups] == [1] * len(alike)
    assert len(set().union(*groups, map(firkin.fingerprint, others))) == len(alike) + len(others)
    file = write(tmp_path / "data.csv", "a,b\n")
    assert firkin.fingerprint(file) == "sha256:" + hashlib.sha256(b"a,b\n").hexdigest()
    described = b'["array", "int64", [1]]\n' + bytes([7] + [0] * 7)
    assert firkin.fingerprint([7]) == "sha256:" + hashlib.sha256(described).hexdigest()
    assert recorded(data=(X, LABELS))["data"] == {
        "fingerprint": firkin.fingerprint(X, LABELS),
        "shapes": [[60, 5], [60]],
    }


def test_scores_in_each_form_that_scikit_learn_gives():
    model = LogisticRegression()
    folds = cross_val_score(model, X, LABELS).tolist()
    search = GridSearchCV(model, {"C": [1e-9, 1]}).fit(X, LABELS)
    assert recorded(scores=folds)["scores"] == {"score": folds}
    assert recorded(scores=cross_validate(model, X, LABELS))["scores"] == {"test_score": folds}
    assert recorded(scores=search)["scores"] == {"test_score": folds}
    assert recorded(scores={"auc": 0.9, "f1": [np.nan]})["scores"] == {"auc": [0.9], "f1": [None]}


def test_a_store_keeps_it_too(tmp_path):
    store = firkin.Store(tmp_path)
    store.put("a", [1], provenance=firkin.Provenance(reference="sales"))
    assert store.inspect("a").provenance == {"data": {"reference": "sales"}}


def test_the_example():
    printed = run_example("provenance")
    assert "the same data: True" in printed
    assert "matches the one that saved it" in printed
