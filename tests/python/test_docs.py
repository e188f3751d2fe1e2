"""The manual's examples. Those that need a server or a framework are run beside its other tests."""

import pickle
import re
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import firkin
from commands import firkin_command
from docs_support import PAGES, ROOT, blocks, run_examples
from sklearn_samples import LABELS, X
from support import commit_all
from user_classes import Plain


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """Fitted, and in the present folder as model.firkin, model.joblib and model.pkl."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    fitted = LogisticRegression().fit(X, LABELS)
    firkin.dump(fitted, "model.firkin")
    joblib.dump(fitted, "model.joblib")
    Path("model.pkl").write_bytes(pickle.dumps(fitted))
    return fitted


@pytest.fixture
def acme(tmp_path, monkeypatch):
    (tmp_path / "acme").mkdir()
    source = "class Cleaner: ...\nclass Normalizer: ...\ndef tokenize(text): ...\n"
    (tmp_path / "acme/text.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("acme.text")
    del sys.modules["acme"], sys.modules["acme.text"]


def with_code():
    return make_pipeline(FunctionTransformer(lambda x: x + 1), LogisticRegression()).fit(X, LABELS)


def test_every_example_is_run_by_some_test():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*/test_*.py"))
    calls = re.findall(r'example(?:s)?\(\s*"([\w-]+)"((?:,\s*\d+)+)', tests)
    run = {(page, int(each)) for page, numbers in calls for each in re.findall(r"\d+", numbers)}
    # CI itself runs ./dev, and test_packaging.py does what the cmake lines do.
    assert run == {
        (page, number)
        for page in PAGES
        for number, (language, text) in enumerate(blocks(page))
        if language != "cpp" and not text.startswith(("./dev", "cmake"))
    }


def test_cpp_examples_are_lines_of_sources_that_are_compiled():
    files = *ROOT.glob("examples/cpp/*.cpp"), *ROOT.glob("src/migrate/sklearn/*.cpp")
    sources = "".join(path.read_text() for path in files)
    shown = "".join(text for page in PAGES for kind, text in blocks(page) if kind == "cpp")
    assert shown
    assert [line for line in shown.splitlines() if line.partition("  //")[0] not in sources] == []


def test_links_lead_somewhere():
    def anchors(path):
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    for page in (*PAGES.values(), ROOT / "SECURITY.md"):
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)


def test_readme(capsys):
    run_examples("README", 0)
    assert capsys.readouterr().out == "[0 0]\n"


def test_checkpoints():
    def train_one_epoch(state):
        state["epochs"] += 1
        return 1 / state["epochs"]

    for _ in range(2):
        names = run_examples("checkpoints", 0, state={"epochs": 0}, train_one_epoch=train_one_epoch)
        assert names["state"] == {"epochs": 100}


def test_code():
    firkin.dump(with_code(), "model.firkin")
    assert "lambda x: x + 1" in run_examples("code", 0)["printed"]
    assert list(Path("src").rglob("*.py"))


def test_diff(model):
    for day in ("monday", "tuesday"):
        firkin.dump(model, f"{day}.firkin")
    assert "same" in run_examples("diff", 0)["printed"]


def test_environments(model, monkeypatch):
    script = str(Path("train.py").absolute())
    Path(script).write_text("# The running script.\n")
    commit_all(Path.cwd())
    monkeypatch.setattr(sys.modules["__main__"], "__file__", script, raising=False)
    names = run_examples("environments", 0, 1, model=model, X=X, y=LABELS, folds=[0.9, 0.8])
    assert names["recorded"]["script"]["name"] == "train.py"
    assert "scikit-learn==" in Path("requirements.txt").read_text()


def test_from_pickle():
    Path("models").mkdir()
    Path("model.pkl").rename("models/old.pkl")
    run_examples("from-pickle", 0, 1)
    assert Path("converted/old.firkin").exists()


@pytest.mark.filterwarnings("ignore")
def test_guide():
    assert run_examples("guide", 0, 1, model={"encoder": [1]})["encoder"] == [1]

    class Cleaner: ...

    firkin.dump(Cleaner(), "model.firkin")
    run_examples("guide", 3, Cleaner=Cleaner, digest=firkin.audit("model.firkin").needs[-1])

    class Client:
        def __init__(self, url):
            self.url = url

    class DataLoader: ...

    model = {"callbacks": [Plain(batches=(i for i in ()))], "data": Plain(_client=1)}
    names = {"Trainer": Cleaner, "Client": Client, "DataLoader": DataLoader}
    run_examples("guide", 4, model=model, file="left.firkin", **names)
    assert firkin.load("left.firkin", trust=[Plain])["callbacks"][0].batches is None


def test_page():
    assert "LogisticRegression" in run_examples("page", 0, 1)["page"]
    assert "LogisticRegression" in Path("model.html").read_text()


def test_pickles(model):
    Path("models").mkdir()
    Path("models/old.pkl").write_bytes(pickle.dumps(model))
    Path("model.firkin").unlink()
    assert run_examples("pickles", 0, 3)["model"].get_params() == model.get_params()
    Path("model.pkl").write_bytes(b"c__main__\nclean\n.")
    names = run_examples("pickles", 1, __name__="__main__")
    assert names["model"] is names["clean"]


def test_pickled_libraries(acme):
    Path("model.pkl").write_bytes(b"(c__main__\nCleaner\ncutils\ntokenize\nt.")
    loaded = run_examples("pickled-libraries", 0, acme=acme)["model"]
    assert loaded == (acme.text.Normalizer, acme.text.tokenize)


def test_predict(model):
    frame = pd.DataFrame(X, columns=list("abcde"))
    firkin.dump(model.fit(frame, LABELS), "model.firkin")
    frame.to_csv("customers.csv", index_label="id")
    run_examples("predict", 0, 1, frame=frame)
    np.testing.assert_allclose(pd.read_csv("scores.csv").iloc[:, 2:], model.predict_proba(frame))


def test_security(acme):
    firkin.dump(acme.text.Cleaner(), "model.firkin")
    assert type(run_examples("security", 0)["model"]) is acme.text.Cleaner


def test_signing(tmp_path):
    hers = firkin_command("keygen", env={"XDG_CONFIG_HOME": str(tmp_path / "alice")})[1]
    Path("alice.pub").write_text(hers)
    run_examples("signing", 0, 1, pipeline=with_code())
    assert firkin.inspect("model.firkin").signer


def test_store(model):
    Path("model.pkl").rename("last_year.pkl")
    assert run_examples("store", 0, 1, model=model)["best"].version == 1
    assert firkin.load("churn.firkin").get_params() == model.get_params()


def test_values_and_verify(model):
    def build_model():
        return Plain(weights=np.zeros(3))

    names = run_examples("values", 0, trained=Plain(weights=np.ones(3)), build_model=build_model)
    assert names["model"].weights.tolist() == [1, 1, 1]
    run_examples("verify", 0, model=model, X_test=X)
    assert firkin.verify("model.firkin").status == "identical"
