"""flax's own classes, which need no trust."""

import collections
import functools
import json

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from flax.core import FrozenDict
from jax_support import CATALOG, X, needs, plain

import firkin
from support import assert_same, load_trusted, names_in, quiet, round_trip

KEY = jax.random.key(0)
ROWS = np.linspace(-1, 1, 32, dtype="float32").reshape(2, 4, 4)
TOKENS = np.array([0, 2])
CELLS = ("GRUCell", "LSTMCell", "OptimizedLSTMCell", "SimpleCell")


def nnx_modules(rngs):
    def made(name, *args, **options):
        return getattr(nnx, name)(*args, **options, rngs=rngs)

    def recurrent(cell):
        return made("RNN", made(cell, 4, 4))

    return [
        *(made(name, 4) for name in ("BatchNorm", "LayerNorm", "RMSNorm", "InstanceNorm")),
        *(made(name, 4, 2, 3) for name in ("Conv", "ConvTranspose", "LoRA")),
        *(made(name, made("Linear", 4, 2)) for name in ("SpectralNorm", "WeightNorm")),
        *map(recurrent, CELLS),
        nnx.Bidirectional(recurrent("GRUCell"), recurrent("SimpleCell")),
        made("Dropout", 0.5),
        made("Einsum", "abc,cd->abd", (4, 2)),
        made("Embed", 3, 2),
        made("GroupNorm", 4, 2),
        made("LinearGeneral", (4, 4), 2, axis=(1, 2), precision=jax.lax.Precision.HIGHEST),
        made("LoRALinear", 4, 2, lora_rank=1),
        made("MultiHeadAttention", 2, 4, decode=False, dropout_rate=0.5, deterministic=False),
        nnx.Sequential(
            made("Linear", 4, 2, param_dtype=jnp.bfloat16),
            nnx.PReLU(),
            functools.partial(nnx.leaky_relu, negative_slope=0.5),
            nnx.gelu,
        ),
    ]


def linen_modules():
    cells = [getattr(nn, name)(4) for name in (*CELLS, "MGUCell")]
    return [
        *(norm() for norm in (nn.LayerNorm, nn.RMSNorm, nn.InstanceNorm)),
        *(conv(2, (3,)) for conv in (nn.Conv, nn.ConvLocal, nn.ConvTranspose)),
        *(nn.RNN(cell) for cell in (*cells, nn.ConvLSTMCell(2, ()))),
        *(each(2) for each in (nn.MultiHeadAttention, nn.MultiHeadDotProductAttention)),
        nn.SelfAttention(2),
        nn.BatchNorm(use_running_average=False),
        nn.Bidirectional(nn.RNN(nn.SimpleCell(2)), nn.RNN(nn.SimpleCell(2))),
        nn.DenseGeneral(2, kernel_init=nn.initializers.orthogonal()),
        nn.Dropout(0.5, deterministic=False),
        nn.Einsum((4, 2), "abc,cd->abd"),
        nn.Embed(3, 2),
        nn.GroupNorm(2),
        nn.Sequential([nn.Dense(2, dtype=jnp.bfloat16), nn.PReLU(), nn.tanh]),
        nn.SpectralNorm(nn.Dense(2)),
        nn.WeightNorm(nn.Dense(2)),
    ]


def rows_for(module):
    return TOKENS if type(module).__name__ == "Embed" else ROWS


def listed(prefix):
    types = json.loads((CATALOG / "flax.json").read_text())["types"]
    return {key.partition(":")[2] for key in types if types[key].get("like") == f"{prefix} layer"}


def classes_in(obj):
    return {name.rpartition(".")[2] for name in firkin.inspect(firkin.dumps(obj)).names}


def test_the_catalog_has_reviewed_every_module_of_the_installed_release(monkeypatch):
    monkeypatch.syspath_prepend(CATALOG)
    import draft_flax

    assert draft_flax.draft() == json.loads(draft_flax.PATH.read_text())


def test_every_nnx_layer_keeps_its_state_and_does_the_same_sums(subtests):
    # Shapes stand in for the weights, since drawing those would compile a program for each.
    shapes = nnx.eval_shape(lambda: nnx_modules(nnx.Rngs(0)))
    assert classes_in(shapes) >= listed("nnx")
    random = np.random.default_rng(0)

    def drawn(shape):
        if jax.dtypes.issubdtype(shape.dtype, jax.dtypes.prng_key):
            return KEY
        return jax.device_put(random.uniform(0, 9, shape.shape).astype(shape.dtype))

    def program(module):
        graph, state = nnx.split(module)
        call = jax.jit(lambda state, rows: nnx.merge(graph, state)(rows))
        return call.lower(state, rows_for(module)).as_text()

    for module in jax.tree.map(drawn, shapes):
        with subtests.test(type(module).__name__):
            loaded = round_trip(module)
            assert_same(plain(loaded), plain(module))
            assert program(loaded) == program(module)


def test_every_linen_layer_does_the_same_sums(subtests):
    modules = linen_modules()
    assert classes_in(modules) >= listed("linen")

    def program(module):
        options = {"update_stats": True} if isinstance(module, nn.SpectralNorm) else {}
        start = functools.partial(module.init_with_output, **options)
        return str(jax.make_jaxpr(start)(KEY, rows_for(module)))

    for module in modules:
        with subtests.test(type(module).__name__):
            assert program(round_trip(module)) == program(module)


def test_states_streams_and_metrics_carry_on():
    rngs = nnx.Rngs(0, noise=1)
    rngs.noise()
    metrics = nnx.MultiMetric(loss=nnx.metrics.Average(), spread=nnx.metrics.Welford())
    metrics.update(values=2.0)
    held = nnx.Dict(first=nnx.Param(jnp.ones(2), unit="m"), others=nnx.List([rngs]))
    model = [rngs, metrics, held, nnx.state(held), nn.Partitioned(jnp.ones(2), ("x",))]
    data = firkin.dumps(model)
    loaded = firkin.loads(data)
    assert jax.tree.structure(loaded) == jax.tree.structure(model)
    assert loaded[2]["others"][0] is loaded[0]
    for each in (loaded, model):
        each[1].update(values=4.0)
        each.append(each[0].noise())
    assert_same(plain(loaded), plain(model))
    with quiet():
        firkin.loads(data)


def test_an_optimizer_needs_trust_only_for_optaxs_functions():
    layer = nnx.PReLU()
    optimizer = nnx.Optimizer(layer, optax.sgd(0.1, 0.9), wrt=nnx.Param)
    assert needs(optimizer)
    assert names_in(needs(optimizer)) == ()


def test_a_split_module_and_a_bound_one_come_back_with_trust():
    layer = nnx.PReLU(0.5)
    graph, state = load_trusted(firkin.dumps(nnx.split(layer)))
    assert graph == nnx.graphdef(layer)
    assert_same(plain(nnx.merge(graph, state)(X)), plain(layer(X)))
    bound = nn.PReLU().bind({"params": {"negative_slope": jnp.asarray(0.5)}}, mutable="notes")
    loaded = load_trusted(firkin.dumps(bound))
    assert_same(plain(loaded(X)), plain(bound(X)))
    assert loaded.sow("notes", "seen", 1)


def altered(obj, **attributes):
    vars(obj).update(attributes)
    return obj


@pytest.mark.parametrize(
    ("model", "need"),
    [
        (lambda: nnx.Sequential(collections.deque), "List"),
        (lambda: nnx.Sequential(jnp.load), "load"),
        (lambda: altered(nnx.PReLU(), eval=jnp.sin), "PReLU"),
        (lambda: nn.Dense(2, dot_general_cls=nn.Dense), "Dense"),
        (lambda: altered(nn.Dense(2), apply=1), "Dense"),
        (lambda: nnx.Param(1.0, unit=jnp.sin), "Param"),
        (lambda: nnx.Param(1.0, __array_interface__={}), "Param"),
        (lambda: nnx.State({"inner": {"__array_interface__": {}}}), "State"),
        (lambda: altered(nnx.MultiMetric(), _metric_names=("__dict__",)), "MultiMetric"),
        (lambda: nn.Dense(2).apply, "apply"),
    ],
)
def test_what_could_be_called_or_looked_up_needs_trust(model, need):
    assert need in [name.rpartition(".")[2] for name in needs(model())]


def test_a_frozen_dict_keeps_its_order():
    params = FrozenDict({"z": {"w": jnp.ones(2), "b": jnp.zeros(2)}, "a": 1})
    loaded = round_trip(params)
    assert (type(loaded), list(loaded), list(loaded["z"])) == (FrozenDict, ["z", "a"], ["w", "b"])
    assert type(loaded["z"]) is FrozenDict
    assert_same(plain(loaded), plain(params))


def test_a_loaded_linen_module_does_not_share_weights_with_the_original():
    dense = nn.Dense(3)
    both = nn.Sequential([dense, round_trip(dense)])
    assert len(jax.eval_shape(both.init, KEY, X)["params"]) == 2
    assert firkin.dumps(dense) == firkin.dumps(nn.Dense(3))
