import importlib.util
import io

import keras
import numpy as np
import pytest

import firkin

ROWS = np.random.default_rng(0).normal(size=(9, 4)).astype(np.float32)


@pytest.fixture
def model():
    layers = keras.layers.Dense(5, "relu"), keras.layers.Dropout(0.5), keras.layers.Dense(2)
    return keras.Sequential([keras.Input((4,)), *layers])


def answer_of(data, rows):
    import onnxruntime

    session = onnxruntime.InferenceSession(data.getvalue())
    return session.run(None, {session.get_inputs()[0].name: rows})[0]


def test_it_exports_through_its_own_exporter(model):
    out = io.BytesIO()
    if keras.backend.backend() == "jax" and not importlib.util.find_spec("tf2onnx"):
        with pytest.raises(firkin.IncompatibleError, match="pip install tf2onnx"):
            firkin.to_onnx(model, out, sample=ROWS)
        return
    firkin.to_onnx(firkin.dumps(model, sample=ROWS[:2]), out)
    np.testing.assert_allclose(answer_of(out, ROWS), model.predict(ROWS, verbose=0), atol=1e-5)


def test_its_page_shows_its_layers_and_weights(model):
    page = firkin.inspect(firkin.dumps(model)).html()
    assert page.count("<b>Dense</b>") == 2
    assert "float32 4×5" in page  # noqa: RUF001
    rows = keras.Input((4,))
    joined = keras.layers.Add()([keras.layers.Dense(4)(rows), rows])
    page = firkin.inspect(firkin.dumps(keras.Model(rows, joined))).html()
    assert [page.count(f"<b>{name}</b>") for name in ("Dense", "Add", "Node")] == [1, 1, 0]


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="it needs TensorFlow")
def test_a_tensorflow_module_exports_too():
    import tensorflow as tf

    class Scale(tf.Module):
        def __init__(self):
            self.factor = tf.Variable([1.0, 2.0, 3.0, 4.0])

        def __call__(self, rows):
            return rows * self.factor

    firkin.to_onnx(Scale(), out := io.BytesIO(), sample=ROWS[:2])
    np.testing.assert_allclose(answer_of(out, ROWS), ROWS * [1, 2, 3, 4], 1e-6)
