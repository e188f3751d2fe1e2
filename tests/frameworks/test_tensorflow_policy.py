"""What needs trust, what is refused, and that the catalog fits the installed libraries."""

import json
import os
import sys

import gpflow
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from tensorflow.python.trackable.data_structures import ListWrapper
from tensorflow_support import ROOT, X, Y

import firkin
from firkin._names import Name
from support import adapted, needs_of, quiet

tfb, tfd = tfp.bijectors, tfp.distributions
TENSOR, VARIABLE = Name("tensorflow", "Tensor"), Name("tensorflow", "Variable")


def made_from(cls, **parameters):
    return adapted(cls, "tfp.parameters", parameters=parameters)


def load(obj, **options):
    return firkin.loads(firkin.dumps(obj), **options)


def model_with(path, value):
    model = gpflow.models.VGP((X, Y), gpflow.kernels.RBF(), gpflow.likelihoods.Poisson())
    owner, _, name = path.rpartition(".")
    vars(getattr(model, owner) if owner else model)[name] = value
    return model


def test_the_catalog_has_every_class_as_it_was_reviewed(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "catalog"), *sys.path])
    import draft_tensorflow

    for library, draft in draft_tensorflow.drafts().items():
        listed = json.loads(draft_tensorflow.path_of(library).read_text())
        for section, entries in draft.items():
            assert {key: listed[section].get(key) for key in entries} == entries


def test_a_stock_model_loads_and_predicts_quietly():
    data = firkin.dumps(model_with("likelihood.invlink", tf.nn.softplus), sample=X)
    firkin.loads(data, verify=True).predict_y(X)
    with quiet():
        firkin.loads(data, verify=True).predict_y(X)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("likelihood.invlink", tf.io.read_file),
        ("likelihood.invlink", tf.function(tf.io.read_file)),
        ("likelihood.invlink", tfb.Exp),
        ("likelihood.invlink", ListWrapper([os.remove])),
        ("mean_function", tf.train.Checkpoint()),
        ("mean_function", gpflow.kernels.RBF),
        ("kernel.K", tf.exp),
        ("predict_f", gpflow.kernels.RBF()),
    ],
)
def test_what_a_model_could_call_or_what_hides_a_method_needs_trust(path, value):
    with pytest.raises(firkin.UntrustedError):
        load(model_with(path, value))


@pytest.mark.parametrize(
    "obj",
    [
        made_from(tfb.Inline, forward_fn=tf.io.read_file, forward_min_event_ndims=0),
        made_from(tfd.Autoregressive, distribution_fn=tfd.Normal),
        made_from(tfd.Normal, loc=0.0, scale=1.0, unknown=1),
        made_from(tfb.Split, num_or_size_splits=10**9),
        made_from(tfd.Uniform, low=np.zeros((20_000, 1)), high=np.ones(20_000), validate_args=True),
        adapted(tfd.Normal, "tensorflow.module", (None, {})),
        tf.SparseTensor([[3]], [1.0], [3]),
        tf.SparseTensor([[-1]], [1.0], [3]),
    ],
)
def test_other_arguments_need_trust(obj):
    assert needs_of(obj)


def doubled(step, part, times=40):
    for _ in range(times):
        part = step([part, part])
    return part


@pytest.mark.parametrize(
    "obj",
    [
        adapted(TENSOR, "tensorflow.tensor", value=np.broadcast_to(0.0, 2**40), dtype="float64"),
        made_from(tfd.Normal, loc=doubled(list, 0.0), scale=1.0),
        made_from(tfd.FlatDirichlet, concentration_shape=[2**20, 2**20]),
        made_from(tfd.FlatDirichlet, concentration_shape=tf.constant([2**20, 2**20])),
        doubled(lambda parts: made_from(tfb.Chain, bijectors=parts), tfb.Exp()),
        adapted(ListWrapper, "tensorflow.wrapper", __wrapped__=[doubled(tuple, ())]),
    ],
)
def test_a_small_file_cannot_ask_for_much_memory(obj):
    with pytest.raises(firkin.LimitError):
        load(obj)


def ragged(splits):
    fields = {
        "values": tf.zeros(3),
        "row_splits": tf.constant(splits, tf.int64),
        "row_length": None,
    }
    return adapted(Name("tensorflow", "RaggedTensor"), "tensorflow.ragged", **fields)


@pytest.mark.parametrize(
    "obj",
    [
        adapted(TENSOR, "tensorflow.tensor", value=np.zeros(2), dtype="float32"),
        adapted(TENSOR, "tensorflow.tensor", value=np.array([b"x"], object), dtype="resource"),
        adapted(TENSOR, "tensorflow.tensor", value=np.array([{}], object), dtype="string"),
        *map(ragged, [[], [1, 3], [0, 4], [0, 2, 1, 3]]),
    ],
)
def test_impossible_tensors_are_refused(obj):
    with pytest.raises(firkin.CorruptFileError):
        load(obj)


def test_a_file_cannot_replace_what_a_constructor_made():
    scale = adapted(tfb.Scale, "tfp.parameters", ({"_scale": 3.0}, {}), parameters={"scale": 2.0})
    with pytest.raises(firkin.IncompatibleError, match="_scale"):
        load(scale)


def leaked_from_a_trace():
    leaked = []
    tf.function(lambda x: leaked.append(x + 1), autograph=False)(tf.ones(1))
    return leaked[0]


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: tf.data.Dataset.range(3), "function that makes it"),
        (lambda: tf.data.Dataset.range(3).as_numpy_iterator(), "dataset.skip"),
        (lambda: tf.function(tf.exp, autograph=False).get_concrete_function(1.0), "tf.function"),
        (lambda: tf.Variable(1.0).handle, "points to something"),
        (leaked_from_a_trace, "part of a graph"),
        (tf.GradientTape, "gradient tape"),
    ],
)
def test_what_cannot_be_saved_is_named_with_advice(make, advice):
    module = tf.Module()
    module.part = make()
    (finding,) = firkin.explain(module).findings
    assert (finding.path, finding.action) == ("model.part", "unsavable")
    assert advice in finding.reason
    assert firkin.loads(firkin.dumps(module, exclude="part")).part is None
