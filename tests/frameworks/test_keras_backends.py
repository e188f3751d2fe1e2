"""What only one backend has: TensorFlow's vocabularies and torch's modules."""

import keras
import numpy as np
import pytest
from keras import layers
from keras_support import (
    BACKEND,
    X,
    altered,
    assert_trains_alike,
    bits,
    small_model,
)

import firkin
from support import round_trip

TEXTS = ["the cat sat", "a naïve dog", "the dog"]

if BACKEND == "tensorflow":
    import tensorflow as tf

    @pytest.mark.parametrize("mode", ["int", "tf_idf"])
    def test_an_adapted_vocabulary(mode):
        def build():
            return layers.TextVectorization(output_mode=mode, ngrams=2)

        layer = build()
        layer.adapt(TEXTS)
        data = firkin.dumps(layer, sample=np.array(TEXTS))

        assert firkin.verify(data).status == "identical"
        for copy in (firkin.loads(data), firkin.assign(build(), firkin.values(layer))):
            assert copy.get_vocabulary() == layer.get_vocabulary()
            assert bits(copy(TEXTS)) == bits(layer(TEXTS))
            copy.adapt(TEXTS)

    def test_a_vocabulary_no_longer_needs_its_file(tmp_path):
        path = tmp_path / "words.txt"
        path.write_text("cat\ndog\n")
        data = firkin.dumps(layers.StringLookup(vocabulary=str(path), invert=True))
        path.unlink()
        assert firkin.loads(data)([2, 0]).numpy().tolist() == [b"dog", b"[UNK]"]

    @pytest.mark.parametrize("cls", [layers.StringLookup, layers.TextVectorization])
    @pytest.mark.parametrize("place", ["config", "defaults", "attributes"])
    def test_a_file_cannot_name_a_vocabulary_to_read(tmp_path, cls, place):
        path = tmp_path / "secret.txt"
        path.write_text("secret\n")
        name = "input_vocabulary" if place == "attributes" else "vocabulary"
        loaded = round_trip(altered(cls(), **{place: {name: str(path)}}))
        for each in (loaded, cls.from_config(loaded.get_config())):
            assert "secret" not in each.get_vocabulary()

    def test_a_feature_space():
        features = {"n": "float_normalized", "s": "string_categorical", "i": "integer_hashed"}
        space = keras.utils.FeatureSpace(features, crosses=[("s", "i")])
        rows = {"n": X[:3, 0], "s": np.array(TEXTS), "i": np.arange(3)}
        space.adapt(tf.data.Dataset.from_tensor_slices(rows).batch(3))
        expected = bits(space(rows))
        assert bits(round_trip(space)(rows)) == expected

    def test_tensorflow_finds_the_loaded_variables(tmp_path):
        model = small_model(layers.Dense(2))
        round_trip(model).export(tmp_path / "exported", verbose=False)
        exported = tf.saved_model.load(tmp_path / "exported")
        np.testing.assert_allclose(exported.serve(X), model(X), rtol=1e-5)

elif BACKEND == "torch":
    import torch

    def test_a_wrapped_module_shares_its_parameters():
        model = small_model(layers.TorchModuleWrapper(torch.nn.Linear(3, 2)))
        loaded = round_trip(model)
        assert loaded.layers[0].weights[0].value is loaded.layers[0].module.weight
        assert_trains_alike(model, loaded)

    def test_torchs_own_optimizer_trains_the_loaded_model():
        holder = torch.nn.Sequential(small_model(layers.Dense(2)))
        run = holder, torch.optim.Adam(holder.parameters())
        loaded = round_trip(run)
        for net, optimizer in (run, loaded):
            net(X).sum().backward()
            optimizer.step()
        assert bits(loaded[0][0].weights) == bits(holder[0].weights)
        assert list(loaded[0].state_dict()) == list(holder.state_dict())

    def test_a_module_that_indexes_unchecked_gets_no_rows():
        with pytest.raises(firkin.UnsavableError, match="has no method"):
            firkin.dumps(layers.TorchModuleWrapper(torch.nn.CTCLoss()), sample=X)

    def test_dropout_with_no_seed_is_reported():
        (finding,) = firkin.explain(layers.Dropout(0.5)).findings
        assert "torch's global generator" in finding.reason
        assert firkin.explain(layers.Dropout(0.5, seed=1)).findings == ()
