"""`firkin predict --python`, which `firkin run` uses for models with code of their own."""

import io

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import firkin
from commands import firkin_command, json_lines
from sklearn_samples import LABELS, TEXTS, X

FRAME = pd.DataFrame({"size": X[:, 0], "zip": np.array(["01", "NA", "1"])[np.arange(60) // 20]})


def noisy_log(frame):
    print("noise")
    return frame.assign(size=np.log(frame["size"]))


@pytest.fixture
def predict(tmp_path):
    def run(model, text, *options, sample=None, trusted=True):
        firkin.dump(model, tmp_path / "m", sample=sample)
        needs = firkin.audit(tmp_path / "m").needs if trusted else ()
        trust = [f"--trust={need}" for need in needs if need.startswith("sha256:")]
        return firkin_command(
            "predict", "--python", tmp_path / "m", *trust, *options, input=text.encode()
        )

    return run


def test_stored_code_gets_the_rows_that_it_was_trained_on(predict):
    columns = make_column_transformer((OneHotEncoder(), ["zip"]), remainder="passthrough")
    model = make_pipeline(FunctionTransformer(noisy_log), columns, LogisticRegression())
    model.fit(FRAME, np.array(["=a", "b", "c"])[LABELS])
    text = FRAME.assign(id=range(60))[["id", "zip", "size"]].to_csv(
        index=False, sep=";", decimal=","
    )

    status, output, _ = predict(
        model, text, "-m", "predict,predict_proba", "--keep", "id", sample=FRAME
    )
    found = pd.read_csv(io.StringIO(output), dtype=str).astype(
        {f"probability_{it}": float for it in model.classes_}
    )
    assert status == 0
    assert list(found)[:3] == ["id", "prediction", "probability_=a"]
    assert found.prediction.tolist() == [it.replace("=", "'=") for it in model.predict(FRAME)]
    np.testing.assert_array_equal(found.iloc[:, 2:], model.predict_proba(FRAME))

    status, output, errors = predict(model, "size,zip\n1,01\nlarge,01\n", sample=FRAME)
    assert (status, output) == (2, "")
    assert "line 3, column 1 ('size'): 'large' is not a number" in errors
    assert "the model's predict raised ValueError" in predict(model, "size,zip\n1,99\n")[2]
    assert "--trust NAME" in predict(model, text, trusted=False)[2]
    assert "--python" in firkin_command("predict", "-", "/dev/null", input=firkin.dumps(model))[2]


def test_documents_categories_and_bare_functions(predict):
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(TEXTS, LABELS + 2**60)
    output = predict(model, "text\na dog barks\nthe cat\n", "--json")[1]
    assert json_lines(output) == [{"prediction": 2**60 + 1}, {"prediction": 2**60}]

    frame = FRAME.astype({"zip": "category"})
    booster = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(
        frame, np.arange(60)
    )
    output = predict(booster, frame[-1:].to_csv(index=False), "--json", sample=frame)[1]
    assert np.float32(json_lines(output)[0]["prediction"]) == booster.predict(frame)[-1]

    assert predict(lambda rows: rows.sum(axis=1), "1,2\n3,4\n")[1] == "prediction\n3\n7\n"
