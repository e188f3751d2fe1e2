"""The real openml client, against the stand-in of openml_server.py."""

import pickle

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import firkin
from docs_support import run_examples
from support import Reduces, run_example

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def server(tmp_path, monkeypatch):
    from openml_server import KEY, Server

    started = Server()
    (tmp_path / "openml").mkdir()
    (tmp_path / "openml/config").write_text(
        f"server={started.api}\napikey={KEY}\nconnection_n_retries=1\n"
    )
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("OPENML_CACHE_DIR", str(tmp_path / "cache"))
    import openml

    openml.config._setup()
    assert openml.config.server == started.api
    yield started
    started.shutdown()
    started.server_close()


@pytest.fixture
def task(server):
    import openml

    from openml_server import TASK

    return openml.tasks.get_task(TASK)


@pytest.fixture
def run(task):
    import openml

    model = make_pipeline(StandardScaler(), DecisionTreeClassifier(random_state=0))
    return openml.runs.run_model_on_task(model, task)


def test_a_run_is_published_with_a_model_fitted_on_its_task(run, task, server):
    X, y = task.get_X_and_y("dataframe")
    assert firkin.openml.publish(run, metadata={"by": "ann"}) is run
    names = [each["name"] for each in server.runs[0]["output_data"]["file"]]
    assert (run.run_id, names) == (1, ["description", "predictions", "model_serialized"])
    assert not hasattr(run.model[-1], "tree_")
    np.testing.assert_array_equal(firkin.openml.load_model(1, verify=True).predict(X), y)

    found = firkin.inspect(firkin.openml.download(run))
    assert found.metadata == {"by": "ann"}
    assert found.provenance["data"]["fingerprint"] == firkin.fingerprint(X, y)
    folds = list(run.fold_evaluations["predictive_accuracy"][0].values())
    assert found.provenance["scores"] == {"predictive_accuracy": folds}
    with pytest.raises(ValueError, match="run 1 already"):
        firkin.openml.publish(run)


def test_the_callers_own_model_needs_the_loaders_trust(run, task, server):
    X, y = task.get_X_and_y("dataframe")
    model = make_pipeline(FunctionTransformer(lambda X: -X), DecisionTreeClassifier())
    with pytest.raises(ValueError, match="not fitted"):
        firkin.openml.publish(run, model)
    with pytest.raises(firkin.UnsavableError):
        firkin.openml.publish(run, [(each for each in "a")])
    assert not server.runs
    firkin.openml.publish(run, model.fit(X, y))
    with pytest.raises(firkin.UntrustedError, match="OpenML run 1") as refusal:
        firkin.openml.load_model(1)
    np.testing.assert_array_equal(
        firkin.openml.load_model(1, trust=refusal.value.needs).predict(X), y
    )


def test_a_pickle_that_another_tool_attached_is_read_and_never_run(run, server, tmp_path):
    firkin.openml.publish(run)
    server.files[-1] = pickle.dumps(Reduces(open, (str(tmp_path / "marker"), "w")))
    with pytest.raises(firkin.UntrustedError):
        firkin.openml.load_model(1)
    assert not (tmp_path / "marker").exists()

    server.files.pop()
    with pytest.raises(firkin.StorageError, match="HTTP 404") as failure:
        firkin.openml.load_model(1)
    assert "0123456789" not in str(failure.value)


def test_a_run_without_a_model_says_so(run):
    with pytest.raises(firkin.NotFoundError, match="no model attached"):
        firkin.openml.load_model(run.publish().run_id)


def test_the_example(server):
    printed = run_example("openml_run", server.api, 59)
    assert printed == "OpenML task 59, dataset 61\nthe model of run 1 scores 0.97\n"


def test_the_manuals_example(task):
    import openml

    names = run_examples("openml", 0, openml=openml, model=DecisionTreeClassifier(), task=task)
    assert names["fitted"].score(*task.get_X_and_y("dataframe")) == 1
