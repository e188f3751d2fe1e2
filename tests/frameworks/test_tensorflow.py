"""TensorFlow's tensors, variables, modules and functions come back as they were."""

import collections

import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tensorflow_support import assert_equal, exported, reloaded, some_of

import firkin
from docs_support import run_examples
from support import needs_of, round_trip

NUMBERS = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
complex64 complex128 float8_e4m3fn float8_e5m2 int4 uint4""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", NUMBERS)
def test_every_dtype_keeps_its_bits(name):
    dtype = tf.as_dtype(name)
    noise = np.random.default_rng(0).integers(0, 256, 1200 * dtype.size, np.uint8)
    array = (noise & {"bool": 1, "int4": 15, "uint4": 15}.get(name, 255)).view(dtype.as_numpy_dtype)
    for tensor in (tf.constant(array.reshape(3, 400)), tf.constant(array[:1].reshape(()))):
        loaded = reloaded(tensor)
        assert (loaded.dtype, loaded.shape) == (dtype, tensor.shape)
        assert loaded.numpy().tobytes() == tensor.numpy().tobytes()


@pytest.mark.parametrize("dtype", [tf.qint8, tf.quint8, tf.qint16, tf.quint16, tf.qint32], ids=repr)
def test_quantized_tensors(dtype):
    tensor = tf.quantization.quantize([0.0, 0.5, 1.0], 0, 1, dtype).output
    assert reloaded(tensor).dtype == dtype
    assert_equal(reloaded(tensor).numpy(), tensor.numpy())


@pytest.mark.parametrize(
    "value", [b"", "é\0", [[b"\xff\0", b""]], np.empty((0, 2), object)], ids=repr
)
def test_strings_keep_every_byte(value):
    for original in (tf.constant(value, tf.string), tf.Variable(value, dtype=tf.string)):
        loaded = reloaded(original)
        assert (loaded.dtype, loaded.shape) == (tf.string, original.shape)
        assert np.array_equal(loaded.numpy(), original.numpy())


def test_sparse_ragged_and_sliced_tensors():
    sparse = tf.SparseTensor([[0, 1], [2, 0]], ["a", "b"], [3, 10**12])
    ragged = tf.ragged.constant([[[1, 2], []], [], [[3]]], row_splits_dtype=tf.int32)
    uniform = tf.RaggedTensor.from_uniform_row_length(ragged, 3)
    no_columns = tf.RaggedTensor.from_uniform_row_length(tf.zeros(0), 0, nrows=2)
    slices = tf.IndexedSlices(tf.ones([1, 2]), tf.constant([1]), tf.constant([3, 2]))
    for original in (sparse, ragged, uniform, no_columns, slices):
        loaded = reloaded(original)
        spec = tf.type_spec_from_value(original)
        assert tf.type_spec_from_value(loaded) == reloaded(spec) == spec
        assert_equal(*(tf.nest.flatten(it, expand_composites=True) for it in (loaded, original)))


def test_a_variable_keeps_its_settings_and_stays_one_variable():
    variable = tf.Variable(
        [1.0, -2.0],
        trainable=False,
        name="scope/w",
        shape=[None],
        constraint=tf.nn.relu,
        aggregation=tf.VariableAggregation.MEAN,
    )
    variable.note = "mine"
    variable.assign([3.0])
    with tf.name_scope("elsewhere"):
        loaded, alias, keyed = reloaded([variable, variable, {variable.ref(): 1}])
    assert loaded is alias
    assert keyed[loaded.ref()] == 1
    for name in ("name", "trainable", "constraint", "aggregation", "note"):
        assert getattr(loaded, name) == getattr(variable, name)
    loaded.assign([4.0, 5.0, 6.0])
    assert variable.numpy().tolist() == [3.0]


def test_what_assign_returns_is_the_variable():
    variable = tf.Variable(1.0)
    alias, loaded = round_trip([variable.assign(2.0), variable])
    loaded.assign(3.0)
    assert alias.numpy() == 3


def test_a_variable_that_was_loaded_from_a_mapped_file_can_be_written(tmp_path):
    firkin.dump(tf.Variable(tf.range(100_000.0)), tmp_path / "v", compress="none")
    firkin.load(tmp_path / "v", mmap=True).assign_add(tf.ones(100_000))
    assert firkin.load(tmp_path / "v")[5] == 5


def tracking_module():
    module, shared = tf.Module(name="outer"), tf.Variable(1.0)
    module.inner = tf.Module()
    module.inner.parent, module.inner.w = module, shared
    module.items = [shared, {"b": tf.Variable(2.0), "a": (tf.Variable(3.0), 4)}]
    module.ordered = collections.OrderedDict(z=tf.Variable(5.0), y=[module.inner])
    return module


def test_a_module_tracks_what_it_did(tmp_path):
    original = tracking_module()
    loaded = reloaded(original)
    assert loaded.inner.parent is loaded
    assert loaded.inner.w is loaded.items[0]
    assert (loaded.name, loaded.name_scope.name) == ("outer", "outer/")
    assert list(loaded.ordered) == ["z", "y"]
    assert_equal(loaded.variables, original.variables)
    for each, name in ((original, "original"), (loaded, "loaded")):
        each.items.append(tf.Variable(6.0))
        tf.train.Checkpoint(each).write(str(tmp_path / name))
    listed = (tf.train.list_variables(str(tmp_path / name)) for name in ("original", "loaded"))
    assert next(listed) == next(listed)


def test_paths_lead_through_tracked_containers():
    module = tracking_module()
    module.items[1]["batches"] = iter(tf.data.Dataset.range(3))
    assert [each.path for each in firkin.explain(module).findings] == ["model.items[1]['batches']"]
    data = firkin.dumps(module, exclude="items[*]['batches']")
    assert firkin.loads(data, only=".items[1]['a'][0]") == 3
    assert module.items[1]["batches"] is not None


def test_a_checkpoint_object_goes_on_counting(tmp_path):
    checkpoint = tf.train.Checkpoint(model=tracking_module(), step=tf.Variable(3))
    first = checkpoint.save(str(tmp_path / "c"))
    loaded = round_trip(checkpoint)
    loaded.step.assign(9)
    assert loaded.save(str(tmp_path / "c")).endswith("-2")
    loaded.restore(first).assert_consumed()
    assert loaded.step == 3


@pytest.mark.parametrize("algorithm", ["philox", "auto_select"])
def test_a_generator_goes_on_with_its_stream(algorithm):
    generator = tf.random.Generator.from_seed(7, algorithm)
    generator.normal([3])
    assert_equal(reloaded(generator).normal([5]), generator.normal([5]))


def test_lookup_tables_keep_their_contents_and_not_their_file(tmp_path):
    (tmp_path / "words").write_text("b\na\n")
    lines = tf.lookup.TextFileInitializer(str(tmp_path / "words"), tf.string, -2, tf.int64, -1)
    pairs = tf.lookup.KeyValueTensorInitializer(["a", "b"], tf.constant([0, 1], tf.int64))
    mutable = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    dense = tf.lookup.experimental.DenseHashTable(tf.string, tf.int64, -1, "", "$")
    for table in (mutable, dense):
        table.insert(["a", "b", "c"], tf.constant([4, 5, 6], tf.int64))
        table.remove(tf.constant(["b"]))
    tables = [tf.lookup.StaticHashTable(lines, -1), tf.lookup.StaticVocabularyTable(pairs, 3)]
    tables += [mutable, dense]
    data = firkin.dumps(tables)
    (tmp_path / "words").unlink()
    keys = tf.constant(["a", "b", "c", "d"])
    assert_equal([it.lookup(keys) for it in firkin.loads(data)], [it.lookup(keys) for it in tables])


def test_a_traced_function_keeps_its_signature_and_traces_again():
    spec = tf.TensorSpec([None], tf.float32, "x")
    function = tf.function(tf.nn.relu, input_signature=[spec], autograph=False)
    function([1.0])
    loaded = reloaded(function)
    assert loaded.python_function is tf.nn.relu
    assert loaded.input_signature == (spec,)
    assert loaded.experimental_get_tracing_count() == 0
    assert loaded([-1.0, 2.0]).numpy().tolist() == [0, 2]
    with pytest.raises(TypeError):
        loaded([[1.0]])
    assert [each.action for each in firkin.explain(function).findings] == ["recreated"]


def test_a_save_and_a_load_may_happen_while_a_function_is_traced():
    variable, made = tf.Variable(2.0), []

    @tf.function(autograph=False)
    def traced():
        made.append(round_trip(variable))
        return made[0] * 2

    assert traced() == 4
    assert made[0].numpy() == 2


OPTIMIZERS = {
    prefix + name: cls
    for prefix, module in (("", tf_keras.optimizers), ("legacy.", tf_keras.optimizers.legacy))
    for name, cls in exported(module, module.Optimizer).items()
    if name != "Optimizer"
}


def step(variables, optimizer):
    optimizer.apply_gradients([(tf.sin(each * 3), each) for each in variables])


@pytest.mark.parametrize("name", some_of(OPTIMIZERS, 6))
def test_every_optimizer_goes_on_with_the_variables_that_were_saved_with_it(name):
    rate = tf_keras.optimizers.schedules.ExponentialDecay(0.1, 2, 0.5)
    options = {} if "legacy" in name else {"jit_compile": False}
    optimizer = OPTIMIZERS[name](
        0.1 if name in ("legacy.Nadam", "Adafactor") else rate, clipnorm=0.5, **options
    )
    variables = [tf.Variable([[1.0, 2.0]]), tf.Variable([[3.0, 4.0]])]
    step(variables, optimizer)
    loaded_optimizer, loaded = reloaded([optimizer, variables])
    cloned, cloned_optimizer = firkin.clone([variables, optimizer])
    for _ in range(2):
        step(variables, optimizer)
        step(loaded, loaded_optimizer)
        step(cloned, cloned_optimizer)
    assert_equal([loaded, cloned], [variables, variables])


def test_an_optimizer_keeps_which_variables_do_not_decay():
    variables = [tf.Variable(1.0), tf.Variable(1.0)]
    optimizer = tf_keras.optimizers.AdamW(0.1, 0.5, use_ema=True, jit_compile=False)
    optimizer.exclude_from_weight_decay(variables[:1])
    loaded = reloaded([variables, optimizer])
    step(*loaded)
    step(variables, optimizer)
    assert variables[0] != variables[1]
    assert_equal(loaded[0], variables)


def test_an_optimizer_without_its_variables_is_reported():
    variables, optimizer = [tf.Variable(1.0)], tf_keras.optimizers.Adam()
    optimizer.build(variables)
    (finding,) = firkin.explain(optimizer).findings
    assert finding.action == "dropped"
    assert "in one object" in finding.remedy


SCHEDULES = exported(tf_keras.optimizers.schedules, object)


@pytest.mark.parametrize("name", sorted(SCHEDULES.keys() - {"LearningRateSchedule"}))
def test_every_schedule(name):
    arguments = {"PiecewiseConstantDecay": ([2], [0.5, 0.25])}.get(name, (0.5, 10, 0.75))
    schedule = SCHEDULES[name](*arguments)
    assert_equal(reloaded(schedule)(3), schedule(3))


def test_a_constraint_of_the_users_needs_trust():
    (need,) = needs_of(tf.Variable(1.0, constraint=lambda x: x))
    assert need.startswith("sha256:")


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = np.ones((2, 2), np.float32)
    model = tf.keras.Sequential([tf.keras.Input((2,)), tf.keras.layers.Dense(1)])
    names = run_examples("tensorflow", 0, model=model, optimizer=tf.keras.optimizers.Adam(), X=rows)
    assert_equal(names["model"](rows), model(rows))
