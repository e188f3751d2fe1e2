"""JAX's own objects, and optax's."""

import collections
import functools
import json
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax.core import FrozenDict
from golden_runs import assert_goes_on
from jax import tree_util
from jax.experimental import sparse
from jax.sharding import NamedSharding, PartitionSpec
from jax_support import CATALOG, FULL, X, needs, plain

import firkin
from docs_support import run_examples
from firkin._names import Name
from support import adapted, assert_same, forged, load_trusted, names_in, quiet, round_trip

IMPLEMENTATIONS = sorted(jax._src.random.prng.prngs)


def listed(role):
    roles = json.loads((CATALOG / "jax.json").read_text())["roles"][role]
    return [Name(module, name) for module, names in roles.items() for name in names.split()]


def jax_array(data=X, weak_type=False, sharding=None):
    fields = {"data": data, "weak_type": weak_type, "sharding": sharding}
    return adapted(jax.Array, "jax.array", **fields)


def test_every_dtype_keeps_its_bits_and_its_name():
    scalar_types = {each for each in vars(jnp).values() if isinstance(each, type(jnp.float32))}
    assert len(scalar_types) > 25
    bits = np.random.default_rng(0).integers(0, 2, 96, np.uint8)
    with jax.enable_x64(True):
        for scalar_type in scalar_types:
            assert round_trip(scalar_type) is scalar_type
            if scalar_type.__name__.startswith("float6"):  # JAX has no arrays of these.
                continue
            array = jax.device_put(bits.view(scalar_type.dtype).reshape(2, -1))
            loaded = round_trip(array)
            assert isinstance(loaded, jax.Array)
            assert_same(plain(loaded), plain(array))


def test_weak_types_shapes_identity_and_commitment_are_kept():
    rate, pinned = jnp.asarray(0.1), jax.device_put(X, jax.devices()[0])
    model = [rate, rate, pinned, jnp.zeros((0, 3)), jnp.full((2,), 1), jnp.asarray(X).T]
    loaded = round_trip(model)
    assert_same(plain(loaded), plain(model))
    assert loaded[0] is loaded[1]
    assert [each.committed for each in loaded] == [each.committed for each in model]
    # What was compiled for a strong float32 must not be taken for it.
    scale = jax.jit(lambda rate: rate * jnp.ones(1, jnp.bfloat16))
    rates = [jnp.asarray(0.1, "float32"), loaded[0]] * 2
    assert [scale(each).dtype for each in rates] == [jnp.float32, jnp.bfloat16] * 2
    assert firkin.dumps(loaded) == firkin.dumps(model)


@pytest.mark.parametrize("dtype", ["float64", "int64", "uint64", "complex128"])
def test_wide_arrays_are_never_narrowed(dtype):
    with jax.enable_x64(True):
        data = firkin.dumps({"w": jax.device_put(np.ones(2, dtype))})
    with pytest.raises(firkin.IncompatibleError, match=rf"model\['w'\].*{dtype}.*JAX_ENABLE_X64"):
        firkin.loads(data)
    assert not jax.config.jax_enable_x64


def test_a_mapped_array_can_be_donated(tmp_path):
    path = tmp_path / "model.firkin"
    firkin.dump(jnp.zeros(4096), path, compress="none")
    bumped = jax.jit(lambda x: x + 1, donate_argnums=0)(firkin.load(path, mmap=True))
    assert (bumped.sum(), firkin.load(path).sum()) == (4096, 0)


def test_an_array_does_not_share_memory_that_can_be_written():
    data = np.zeros(4096, "float32")
    array, beside = round_trip([jax_array(data), data])
    beside[:] = 1
    assert not np.asarray(array).any()


def test_what_holds_no_value_is_explained():
    donated, findings = jnp.ones(3), []
    jax.jit(lambda x: x + 1, donate_argnums=0)(donated)
    key = jax.random.key(0)
    key.delete()
    jax.make_jaxpr(lambda x: findings.extend(firkin.explain([x]).findings))(1.0)
    findings += firkin.explain([donated, key, jax.jit(jnp.sin).lower(1.0)]).findings
    findings += firkin.explain(jax.make_jaxpr(jnp.sin)(1.0)).findings
    words = ["tracer", "donated", "deleted", "compil", "traced"]
    for finding, word in zip(findings, words, strict=True):
        assert finding.action == "unsavable"
        assert word in finding.reason


@pytest.mark.parametrize("impl", IMPLEMENTATIONS)
def test_keys_keep_their_implementation(impl):
    key = jax.random.key(7, impl=impl)
    batch = jax.random.wrap_key_data(np.stack([jax.random.key_data(key)] * 2), impl=impl)
    model = [key, batch, jax.random.PRNGKey(7, impl=impl)]
    loaded, dtype = round_trip((model, key.dtype))
    assert_same(plain(loaded), plain(model))
    assert (dtype, loaded[0].dtype, loaded[1].shape) == (key.dtype, key.dtype, (2,))


def test_a_load_within_jit_gives_values_that_outlive_it():
    model, loaded = [jnp.asarray(2.0), jax.random.key(0)], []
    data = firkin.dumps(model)
    jax.make_jaxpr(lambda: loaded.extend(firkin.loads(data)))()
    assert_same(plain(loaded), plain(model))


def test_references_stay_shared():
    reference = jax.new_ref(jnp.zeros(2))
    first, second = round_trip([reference, reference])
    first[0] = 1.0
    assert (second[...].sum(), reference[...].sum()) == (1, 0)


def test_stock_functions_go_by_their_public_names():
    names = listed("pure") + listed("layer_function")
    functions = [firkin.loads(firkin.dumps(forged(name))) for name in names]
    data = firkin.dumps(functions)
    assert all(a is b for a, b in zip(firkin.loads(data), functions, strict=True))
    assert not [name for name in firkin.inspect(data).names if "_src" in name]
    assert needs(jnp.load) == ("jax.numpy.load",)


def test_structures_and_paths_need_no_trust():
    ordered = collections.OrderedDict(b=1, a=2)
    tree = {"z": (1, [2, None, {}]), "a": ordered, "f": FrozenDict(w=1), "s": optax.EmaState(0, 1)}
    mesh = jax.make_mesh((1,), ("x",))
    model = [
        jax.tree.structure(tree),
        jax.tree.structure(0),
        [path for path, _ in jax.tree.leaves_with_path(tree)],
        tree_util.FlattenedIndexKey(1),
        jax.ShapeDtypeStruct((2,), jnp.bfloat16, weak_type=True),
        jax.ShapeDtypeStruct((2,), "int8", sharding=NamedSharding(mesh, PartitionSpec("x"))),
        jax.eval_shape(jax.random.key, 0),
        PartitionSpec(None, ("a", "b"), PartitionSpec.UNCONSTRAINED),
        jax.lax.Precision.HIGHEST,
        jax.devices()[0],
    ]
    loaded = round_trip(model)
    assert loaded == model
    assert loaded[0].unflatten(jax.tree.leaves(tree)) == tree


def test_partials_stay_pytrees():
    inner = functools.partial(jnp.clip, max=0.5)
    for partial in (tree_util.Partial(jnp.dot, jnp.ones(2)), tree_util.Partial(inner, min=0.0)):
        loaded = round_trip(partial)
        assert_same(plain(loaded), plain(partial))
        assert_same(plain(loaded(X)), plain(partial(X)))


def test_sparse_matrices():
    parts = jnp.array([1.0, 2.0]), jnp.array([[0, 1], [1, 0]])
    matrix = sparse.BCOO(parts, shape=(2, 2), unique_indices=True)
    loaded = round_trip(matrix)
    assert loaded.unique_indices
    assert loaded.todense().tolist() == [[0, 1], [2, 0]]
    by_rows = sparse.BCSR((parts[0], jnp.array([1, 0]), jnp.array([0, 1, 2])), shape=(2, 2))
    assert needs(by_rows) == ("jax.experimental.sparse.bcsr.BCSR",)
    assert_same(plain(load_trusted(firkin.dumps(by_rows))), plain(by_rows))


def three(a, b, c=1):
    return a + b + c


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"static_argnums": -1},
        {"static_argnames": "c", "donate_argnums": 0},
        {"static_argnums": 1, "static_argnames": ()},
        {"donate_argnames": "b", "keep_unused": True, "inline": True},
        {"in_shardings": (None, PartitionSpec()), "out_shardings": None},
        {"compiler_options": {"xla_cpu_enable_fast_math": False}},
    ],
    ids=str,
)
def test_jit_keeps_its_options(options):
    jitted = jax.jit(three, **options)
    jitted.note = "mine"
    for copy in (load_trusted(firkin.dumps(jitted)), firkin.clone(jitted)):
        assert copy is not jitted
        assert copy.note == "mine"
        assert repr(copy._jit_info[1:]) == repr(jitted._jit_info[1:])


def test_calling_a_jitted_function_leaves_its_bytes_alone():
    model = [jax.jit(jax.vmap(jax.grad(jnp.tanh))), jax.jit(max, static_argnums=0)]
    before = firkin.dumps(model)
    expected = model[0](X[0])
    assert firkin.dumps(model) == before
    assert_same(plain(firkin.loads(before)[0](X[0])), plain(expected))


def test_initializers_need_no_trust():
    init = jax.nn.initializers
    makers = [init.he_normal(in_axis=(0,)), init.normal(2.0, jnp.float16), init.constant(X[0])]
    makers += [init.uniform(), init.truncated_normal(lower=-1), init.orthogonal(2.0), init.ones]
    makers += [init.delta_orthogonal()]
    key = jax.random.key(0)
    for loaded, maker in zip(round_trip(makers), makers, strict=True):
        programs = (jax.make_jaxpr(it, static_argnums=1)(key, (1, 3, 3)) for it in (loaded, maker))
        assert len(set(map(str, programs))) == 1


def structure(node, metadata, *children):
    fields = {"node": node, "metadata": metadata, "children": children}
    return adapted(Name("jax.tree_util", "PyTreeDef"), "jax.tree_structure", **fields)


@pytest.mark.parametrize(
    ("model", "need"),
    [
        (lambda: jax.jit(jnp.sin, compiler_options={"xla_dump_to": "dumps"}), "jax.jit"),
        (lambda: jax.jit(collections.deque), "jax.jit"),
        (lambda: jax.grad(jnp.load), "jax.numpy.load"),
        (lambda: tree_util.Partial(jnp.sin, jnp.cos), "jax.tree_util.Partial"),
        (lambda: structure(collections.Counter, None), "jax.tree_util.PyTreeDef"),
        (lambda: optax.EmaState(0, jnp.sin), "optax.EmaState"),
        (lambda: optax.GradientTransformation(np.sum, np.sum), "optax.GradientTransformation"),
    ],
)
def test_what_could_be_called_or_opened_needs_trust(model, need):
    assert needs(model()) == (need,)


def test_impossible_models_are_refused():
    leaf = jax.tree.structure(0)
    sharding = NamedSharding(jax.make_mesh((1,), ("x",)), PartitionSpec(None, None, "x"))
    short_key = adapted(jax.random.key, "jax.key", data=jnp.zeros(1, "uint32"), impl="rbg")
    for model, error in [
        (structure("dict", ["a"], leaf, leaf), firkin.CorruptFileError),
        (structure("NoneType", None, leaf), firkin.CorruptFileError),
        (jax_array(sharding=sharding), firkin.CorruptFileError),
        (jax_array(np.broadcast_to(X[0, 0], (1 << 40,))), firkin.LimitError),
        (jax_array(np.array(["text"])), firkin.Error),
        (short_key, firkin.IncompatibleError),
    ]:
        with pytest.raises(error):
            round_trip(model)


def test_a_small_file_cannot_ask_for_a_vast_structure():
    doubled = structure(None, None)
    for _ in range(60):
        doubled = structure("tuple", None, doubled, doubled)
    with pytest.raises(firkin.LimitError, match="max_bytes"):
        firkin.loads(firkin.dumps(doubled), limits=firkin.Limits(max_bytes=1 << 24))


def test_a_load_is_quiet():
    data = firkin.dumps([jnp.asarray(0.5), jax.random.key(0), jax.nn.relu, jax.jit(jnp.tanh)])
    firkin.loads(data)
    with quiet():
        firkin.loads(data)


def test_a_missing_jax_is_named_with_its_version(monkeypatch):
    data = firkin.dumps(jnp.ones(2))
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.setattr("firkin._description._provided", lambda name: {})
    with pytest.raises(firkin.IncompatibleError, match=f"jax.*{jax.__version__}"):
        firkin.loads(data)


def test_the_catalog_lists_every_state_of_the_installed_optax(monkeypatch):
    monkeypatch.syspath_prepend(CATALOG)
    import draft_optax

    assert draft_optax.draft() == json.loads((CATALOG / "optax.json").read_text())


OPTIMIZERS = sorted(
    name
    for name, maker in vars(optax._src.alias).items()
    if getattr(maker, "__module__", "") == "optax._src.alias" and hasattr(optax, name)
)


@pytest.mark.parametrize("name", OPTIMIZERS if FULL else OPTIMIZERS[::6])
def test_an_optimizers_state_needs_no_trust_and_it_does_the_same_sums(name):
    optimizer, params = getattr(optax, name)(0.1), {"w": jnp.asarray(X)}
    state = jax.jit(optimizer.init)(params)
    loaded_state = round_trip(state)
    assert jax.tree.structure(loaded_state) == jax.tree.structure(state)
    assert_same(plain(loaded_state), plain(state))

    data = firkin.dumps(optimizer)
    assert names_in(firkin.audit(data).needs) == ()
    extra = {"value": 1.0, "grad": params, "value_fn": lambda params: params["w"].sum()}
    programs = (
        jax.jit(functools.partial(optax.with_extra_args_support(it).update, **extra))
        .lower(params, state, params)
        .as_text()
        for it in (load_trusted(data), optimizer)
    )
    assert len(set(programs)) == 1


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params, key = {"w": jnp.ones(2)}, jax.random.key(0)
    names = run_examples("jax", 0, params=params, opt_state=optax.adam(1).init(params), key=key)
    assert names["run"]["key"] == key


def test_a_run_from_format_1_goes_on():
    assert_goes_on("jax")
