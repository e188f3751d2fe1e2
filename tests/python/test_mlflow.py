"""The flavor, against a real tracking server and a real scoring server on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import firkin
from commands import firkin_command
from docs_support import run_examples
from sklearn_samples import LABELS, X
from support import run_example

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]
FRAME = pd.DataFrame(X, columns=list("abcde"))


@contextlib.contextmanager
def serving(*words, folder, ready, **variables):
    with socket.create_server(("127.0.0.1", 0)) as held:
        port = held.getsockname()[1]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    command = [sys.executable, "-m", "mlflow", *words, "--host=127.0.0.1", f"--port={port}"]
    environment = {**os.environ, "PATH": path, **variables}
    with open(folder / "log", "w") as log:
        server = subprocess.Popen(
            [*command, "--workers=1"],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        for _ in range(900):
            assert server.poll() is None, (folder / "log").read_text()
            with contextlib.suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/{ready}").close()
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture(scope="module")
def tracking(tmp_path_factory):
    import mlflow

    folder = tmp_path_factory.mktemp("mlflow")
    words = "server", "--backend-store-uri=sqlite:///mlflow.db"
    no_jobs = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with serving(*words, folder=folder, ready="health", **no_jobs) as address:
        mlflow.set_tracking_uri(address)
        yield address
    mlflow.set_tracking_uri(None)


@pytest.fixture(scope="module")
def custom():
    model = make_pipeline(FunctionTransformer(lambda X: X**2), LogisticRegression(max_iter=999))
    return model.fit(FRAME, LABELS)


def test_a_logged_model_loads_with_the_callers_trust_alone(tracking, custom):
    import mlflow

    with mlflow.start_run() as run:
        logged = firkin.mlflow.log_model(
            custom, name="m", input_example=FRAME[:3], metadata={"a": 1}
        )
    assert logged.signature.inputs.input_names() == list(FRAME)
    for load in (firkin.mlflow.load_model, firkin.mlflow.load_pyfunc, mlflow.pyfunc.load_model):
        with pytest.raises(firkin.UntrustedError) as refusal:
            load(logged.model_uri)
    trust = refusal.value.needs
    model = firkin.mlflow.load_model(f"runs:/{run.info.run_id}/m", trust=trust, verify=True)
    np.testing.assert_array_equal(model.predict_proba(FRAME), custom.predict_proba(FRAME))
    served = firkin.mlflow.load_pyfunc(logged.model_uri, trust=trust)
    np.testing.assert_array_equal(served.predict(FRAME[list("edcba")]), custom.predict(FRAME))
    assert served.metadata.metadata == {"a": 1}


def test_mlflow_serves_it_with_the_operators_trust_file(tracking, custom, tmp_path):
    import mlflow

    with mlflow.start_run():
        logged = firkin.mlflow.log_model(
            custom, name="m", input_example=FRAME[:3], predict_fn="predict_proba"
        )
    file = mlflow.artifacts.download_artifacts(logged.model_uri) + "/model.firkin"
    firkin_command("audit", file, "--write-trust", tmp_path / "trust.txt")
    words = "models", "serve", f"--model-uri={logged.model_uri}", "--env-manager=local"
    variables = {
        "MLFLOW_TRACKING_URI": tracking,
        "FIRKIN_MLFLOW_TRUST": str(tmp_path / "trust.txt"),
    }
    with serving(*words, folder=tmp_path, ready="ping", **variables) as address:
        body = json.dumps({"dataframe_split": FRAME.to_dict("split")}).encode()
        request = urllib.request.Request(
            f"{address}/invocations", body, {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request) as response:
            np.testing.assert_allclose(
                json.load(response)["predictions"], custom.predict_proba(FRAME), 1e-12
            )


def rewrite(folder, change):
    described = yaml.safe_load((folder / "MLmodel").read_text())
    change(described["flavors"])
    (folder / "MLmodel").write_text(yaml.safe_dump(described))


def test_nothing_in_the_logged_model_grants_trust_or_runs(custom, tmp_path, monkeypatch):
    import mlflow

    folder = tmp_path / "model"
    firkin.mlflow.save_model(custom, folder)
    needs = list(firkin.audit(folder / "model.firkin").needs)
    (folder / "trust.txt").write_text("\n".join(needs))
    (folder / "code").mkdir()
    (folder / "code/planted.py").write_text(f"open({str(tmp_path / 'marker')!r}, 'w')")
    claims = {"trust": needs, "config": {"trust": needs}}
    rewrite(folder, lambda flavors: [each.update(claims) for each in flavors.values()])
    with pytest.raises(firkin.UntrustedError, match="FIRKIN_MLFLOW_TRUST"):
        mlflow.pyfunc.load_model(str(folder))
    monkeypatch.setenv("FIRKIN_MLFLOW_TRUST", "trust.txt")
    with pytest.raises(ValueError, match="absolute path"):
        mlflow.pyfunc.load_model(str(folder))

    planted = {"code": "code", "loader_module": "planted"}
    rewrite(folder, lambda flavors: [each.update(planted) for each in flavors.values()])
    with pytest.raises(firkin.UntrustedError):
        firkin.mlflow.load_model(folder)
    assert len(firkin.mlflow.load_pyfunc(folder, trust=needs).predict(FRAME)) == 60
    assert not (tmp_path / "marker").exists()
    rewrite(folder, lambda flavors: flavors["firkin"].update(method="fit"))
    with pytest.raises(ValueError, match="must be one of"):
        firkin.mlflow.load_pyfunc(folder, trust=needs)


def test_an_ordinary_model_needs_nothing_and_lists_its_requirements(tmp_path):
    import mlflow
    import sklearn

    model = LogisticRegression().fit(X, LABELS)
    firkin.mlflow.save_model(model, tmp_path, input_example=X[:2], extra_pip_requirements=["a==1"])
    np.testing.assert_array_equal(
        mlflow.pyfunc.load_model(str(tmp_path)).predict(X), model.predict(X)
    )
    lines = (tmp_path / "requirements.txt").read_text().split()
    assert {f"scikit-learn=={sklearn.__version__}", f"mlflow=={mlflow.__version__}", "a==1"} <= set(
        lines
    )
    assert not any("firkin" in line for line in lines)
    with pytest.raises(FileExistsError):
        firkin.mlflow.save_model(model, tmp_path)


def test_a_failed_save_leaves_nothing(tmp_path):
    with pytest.raises(firkin.UnsavableError):
        firkin.mlflow.save_model([(each for each in "a")], tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_another_flavor_is_refused(tmp_path):
    (tmp_path / "MLmodel").write_text("flavors: {sklearn: {pickled_model: model.pkl}}")
    with pytest.raises(firkin.IncompatibleError, match="not firkin's"):
        firkin.mlflow.load_model(tmp_path)


def test_the_example(tracking, tmp_path):
    assert "as a pyfunc: [0 0 0]" in run_example("mlflow_model", tracking, cwd=tmp_path)


def test_the_manuals_example(tracking):
    import mlflow

    model = LogisticRegression().fit(X, LABELS)
    served = run_examples("mlflow", 0, mlflow=mlflow, model=model, X=X)["served"]
    np.testing.assert_array_equal(served.predict(X), model.predict(X))
