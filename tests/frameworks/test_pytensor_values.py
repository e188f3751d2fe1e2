"""`values`, `assign`, `freeze` and sample rows, for PyTensor."""

import numpy as np
import pytest
from pytensor_support import compiled, pt, pytensor
from scripted import run_example

import firkin
from support import assert_same, load_trusted

X = np.linspace(-1, 1, 6).reshape(2, 3)


class Model:
    def __init__(self, seed):
        self.weights = pytensor.shared(np.full(3, seed + 0.5), "weights")
        steps, rng = pytensor.shared(seed), pt.random.shared_rng(seed=seed)
        x = pt.dmatrix("x")
        next_rng, noise = rng.normal(size=3)
        updates = {self.weights: self.weights + noise, steps: steps + 1, rng: next_rng}
        self.train = compiled([x], [(x @ self.weights).sum(), steps], updates=updates)
        self.predict = compiled([x], pt.tanh(x @ self.weights))

    def history(self):
        return [[*self.train(X), self.predict(X)] for _ in range(2)]


def test_values_carry_weights_counters_and_generators():
    source, target = Model(0), Model(1)
    source.train(X)
    weights, values = target.weights, firkin.values(source)
    assert_same(values[".weights"], source.weights.get_value())
    assert firkin.assign(target, values) is target
    assert target.weights is weights
    values[".weights"][:] = 0
    twin, expected = firkin.clone(source), source.history()
    assert_same([target.history(), twin.history()], [expected] * 2)


def test_values_that_do_not_fit_change_nothing():
    target, values = Model(1), firkin.values(Model(0))
    for wrong in (np.zeros(4), np.zeros(3, "float32")):
        with pytest.raises(firkin.AssignmentError, match=r"\.weights"):
            firkin.assign(target, {**values, ".weights": wrong})
    assert_same(target.history(), Model(1).history())


def test_a_frozen_model_answers_the_same_and_learns_nothing():
    source = Model(0)
    frozen = firkin.freeze(source)
    assert isinstance(frozen.weights, pytensor.graph.Constant)
    assert not frozen.predict.get_shared()
    expected = Model(0).history()
    first = [*expected[0][:2], source.predict(X)]
    for each in (frozen, load_trusted(firkin.dumps(frozen))):
        assert_same(each.history(), [first] * 2)
    assert_same(source.history(), expected)


def test_a_frozen_expression_holds_constants():
    weights, x = pytensor.shared(np.ones(3)), pt.dmatrix()
    x, y = firkin.freeze((x, x @ weights))
    weights.set_value(np.zeros(3))
    function = compiled([x], y)
    assert not function.get_shared()
    assert_same(function(X), X @ np.ones(3))


def test_sample_rows_are_replayed_and_leave_the_model_alone():
    model = Model(0)
    x, y = pt.dmatrices("x", "y")
    pair = compiled([x, y], x - y)
    cases = [(model, X), (model.train, X), (pair, (X, 2 * X)), (pair, {"y": X, "x": 2 * X})]
    for saved, sample in cases:
        data = firkin.dumps(saved, sample=sample)
        assert firkin.verify(data, trust=firkin.audit(data).needs).status == "identical"
    assert_same(model.history(), Model(0).history())
    with pytest.raises(firkin.UnsavableError, match="cannot store the sample"):
        firkin.dumps(model.predict, sample=X.T)


def test_the_example():
    run_example("pytensor_model.py")
