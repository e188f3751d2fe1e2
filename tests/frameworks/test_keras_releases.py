"""Files that other releases of Keras wrote, on other backends too, load and answer as they did."""

import numpy as np
import pytest
from keras import ops
from keras_releases import FOLDER, ROWS, TARGETS
from keras_support import EAGER

import firkin


@pytest.mark.parametrize("name", ["3.3.3-torch", "3.8.0-tensorflow", "3.16.0-jax"])
def test_a_file_of_another_release(name):
    saved = firkin.load(FOLDER / f"{name}.firkin", verify=True)
    model = saved["model"]
    assert len(model.history.history["mae"]) == 2
    assert int(model.optimizer.iterations) == 2
    if name.startswith("3.3"):  # Training is dear, and the oldest has the most to get wrong.
        model.run_eagerly = EAGER
        model.train_on_batch(ROWS, TARGETS)
        after = ops.convert_to_numpy(model(ROWS))
        np.testing.assert_allclose(after, saved["after_a_step"], atol=3e-4)
