"""`values`, `assign`, `clone`, `freeze` and sample rows, for JAX, optax and flax."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from flax.core import FrozenDict
from flax.training.train_state import TrainState
from jax.tree_util import Partial
from jax_support import X, plain
from scripted import run_example

import firkin
from support import assert_same

W = np.arange(6, dtype="float32").reshape(3, 2)


def tree(seed):
    w = jnp.asarray(W + seed)
    return {
        "layers": (FrozenDict(dense={"w": w}), [w, jnp.asarray(W * seed, jnp.bfloat16)]),
        "rate": jnp.asarray(0.1 * seed),
        "key": jax.random.key(seed),
        "slots": optax.EmaState(jnp.asarray(seed), Partial(jnp.dot, jnp.asarray(W - seed))),
    }


def network(seed):
    rngs = nnx.Rngs(seed)
    return nnx.Sequential(nnx.Linear(3, 3, rngs=rngs), nnx.Dropout(0.5, rngs=rngs), nnx.relu)


def train_state(scale):
    params = {"kernel": jnp.asarray(W * scale), "bias": jnp.zeros(2)}
    return TrainState.create(apply_fn=nn.Dense(2).apply, params=params, tx=optax.sgd(0.1, 0.5))


def test_a_tree_takes_anothers_values_and_keeps_its_structure():
    source, target = tree(1), tree(2)
    values = firkin.values(source)
    assert set(values) == {
        *("['layers'][1][0]", "['layers'][1][1]", "['rate']", "['key']"),
        *("['slots'].count", "['slots'].ema.args[0]"),
    }
    assigned = firkin.assign(target, values)
    assert jax.tree.structure(assigned) == jax.tree.structure(source)
    assert assigned["layers"][0]["dense"]["w"] is assigned["layers"][1][0]
    for array in values.values():
        array[...] = 0
    for each in (assigned, source, firkin.clone(source), firkin.freeze(source)):
        assert_same(plain(each), plain(tree(1)))


def test_values_that_do_not_fit_change_nothing():
    target, values = tree(2), firkin.values(tree(1))
    for wrong in (np.zeros(3, "float32"), np.zeros((), "float64")):
        with pytest.raises(firkin.AssignmentError, match=r"\['rate'\]"):
            firkin.assign(target, {**values, "['rate']": wrong})
    assert_same(plain(target), plain(tree(2)))


class Projection:
    def __init__(self, w):
        self.w = w

    @functools.partial(jax.jit, static_argnums=0)
    def __call__(self, x):
        return x @ self.w


@pytest.mark.parametrize("build", [Projection, lambda w: jax.jit(lambda x: x @ w)])
def test_jit_forgets_the_values_that_it_compiled_in(build):
    model = build(jnp.zeros((3, 2)))
    assert not model(X).any()
    firkin.assign(model, firkin.values(build(jnp.asarray(W))))
    np.testing.assert_allclose(model(X), X @ W, rtol=1e-6)


def test_bare_arrays_in_nnxs_containers_are_replaced():
    def build(w):
        return [nnx.List([jnp.asarray(w)]), nnx.State({"a": {"b": jnp.asarray(w)}})]

    values = firkin.values(build(W))
    assert set(values) == {"[0][0]", "[1]['a']['b']"}
    assert_same(plain(firkin.assign(build(0 * W), values)), plain(build(W)))


def test_an_nnx_model_is_written_in_place():
    source, target = network(0), network(1)
    source(X)
    kernel = target.layers[0].kernel
    values = firkin.values(source)
    assert ".layers[0].kernel" in values
    assert firkin.assign(target, values) is target
    assert target.layers[0].kernel is kernel
    twin = firkin.clone(source)
    assert_same(plain([target(X), twin(X)]), plain([source(X)] * 2))


class Doubled(nnx.Param):
    def get_value(self, **options):
        return 2 * super().get_value(**options)


def test_a_frozen_nnx_model_has_nothing_to_train():
    source = network(0)
    source.layers[0].bias = Doubled(jnp.ones(3))
    source.layers.append(nnx.BatchNorm(3, rngs=nnx.Rngs(0)))
    before = firkin.dumps(source)
    frozen = firkin.freeze(source)
    assert firkin.dumps(source) == before
    assert not nnx.state(frozen, nnx.Param)
    source.eval()
    assert_same(plain([frozen(X), frozen(X)]), plain([source(X)] * 2))


def test_a_reference_is_written_in_place_and_frozen_to_an_array():
    model = [jax.new_ref(jnp.zeros(2))]
    reference, frozen = model[0], firkin.freeze(model)
    firkin.assign(model, {"[0]": np.ones(2, "float32")})
    assert (reference[...].tolist(), frozen[0].tolist()) == ([1, 1], [0, 0])


def test_a_train_state_resumes_from_values():
    step = jax.jit(lambda state: state.apply_gradients(grads=state.params))
    trained = step(train_state(1))
    resumed = firkin.assign(train_state(2), firkin.values(trained))
    assert resumed.step == 1
    assert_same(plain(step(resumed)), plain(step(trained)))


def affine(w, x):
    return {"y": x @ w}


MODELS = {
    "jitted": lambda: jax.jit(functools.partial(affine, jnp.asarray(W))),
    "partial": lambda: Partial(jnp.dot, jnp.asarray(W.T[:, :2])),
    "nnx": lambda: {"net": network(0)},
    "bound linen": lambda: nn.Dense(2).bind({"params": train_state(1).params}),
    "train state": lambda: train_state(1),
}


@pytest.mark.parametrize("name", MODELS)
def test_sample_rows_are_replayed_and_leave_the_model_alone(name):
    model = MODELS[name]()
    before = firkin.dumps(model)
    data = firkin.dumps(model, sample=jnp.asarray(X))
    assert firkin.dumps(model) == before
    assert firkin.verify(data, trust=firkin.audit(data).needs).status == "identical"


def test_a_changed_answer_is_noticed(monkeypatch):
    data = firkin.dumps(network(0), sample=X)
    monkeypatch.setattr(nnx.Linear, "__call__", lambda self, x: x)
    assert firkin.verify(data).status == "different"


def test_the_example():
    run_example("jax_model.py")
