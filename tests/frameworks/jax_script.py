"""A user's script. See scripted.py. It runs with four devices."""

import dataclasses
import functools
from typing import NamedTuple

import equinox as eqx
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx, serialization, struct
from flax.training.train_state import TrainState
from jax import tree_util
from jax.sharding import NamedSharding, PartitionSpec
from jax_support import plain
from scripted import cases_in, save_cases

import firkin

X = np.linspace(-1, 1, 12, dtype="float32").reshape(4, 3)


def outline(tree):
    """What makes it a pytree: its paths, and that it can be taken apart and put together."""
    paths = [tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(tree)]
    again = jax.tree.map(lambda leaf: leaf, tree)
    return paths, type(again) is type(tree), jax.jit(lambda tree: tree)(tree)


@tree_util.register_pytree_node_class
class Affine:
    def __init__(self, w, label):
        self.w, self.label = w, label

    def tree_flatten(self):
        return (self.w,), self.label

    @classmethod
    def tree_unflatten(cls, label, children):
        return cls(*children, label)

    @jax.jit
    def __call__(self, x):
        return x @ self.w


@tree_util.register_pytree_with_keys_class
class Keyed(Affine):
    def tree_flatten_with_keys(self):
        return [(tree_util.GetAttrKey("w"), self.w)], self.label


class Pair:
    def __init__(self, a, b):
        self.a, self.b = a, b


class NamedPair(Pair):
    pass


class FastPair(Pair):
    pass


def pair_with_keys(pair):
    return [(tree_util.DictKey("a"), pair.a), (tree_util.DictKey("b"), pair.b)], None


tree_util.register_pytree_node(Pair, lambda p: ((p.a, p.b), None), lambda _, ab: Pair(*ab))
tree_util.register_pytree_with_keys(NamedPair, pair_with_keys, lambda _, ab: NamedPair(*ab))
tree_util.register_pytree_with_keys(
    FastPair, pair_with_keys, lambda _, ab: FastPair(*ab), lambda p: ((p.a, p.b), None)
)


@tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Config:
    depth: int = 2


@tree_util.register_dataclass
@dataclasses.dataclass
class Layer:
    w: jax.Array
    kind: str = dataclasses.field(default="dense", metadata={"static": True})


@functools.partial(
    tree_util.register_dataclass, data_fields=["b", "a"], meta_fields=[], drop_fields=["note"]
)
@dataclasses.dataclass
class Reordered:
    a: float
    b: float
    note: str = ""


class Params(NamedTuple):
    w: jax.Array


def case_pytree_classes():
    w = jnp.ones(3)
    pairs = [cls(w, 2.0) for cls in (Pair, NamedPair, FastPair)]
    trees = [Affine(w, "a"), Keyed(w, "k"), *pairs, Config(), Layer(w), Reordered(1.0, 2.0, "n")]
    return trees, lambda trees: ([outline(tree) for tree in trees], trees[0](X))


def case_structure_of_classes():
    tree = {"a": Affine(1.0, "a"), "l": Layer(2.0), "p": Params(3.0), "q": Pair(4.0, None)}
    return jax.tree.structure(tree), lambda it: outline(it.unflatten([5.0, 6.0, 7.0, 8.0]))


@functools.partial(jax.jit, static_argnames="n")
def power(x, n):
    """Calls itself by its global name."""
    return x if n == 1 else x * power(x, n - 1)


class Scaler:
    def __init__(self):
        self.factor = jnp.asarray(3.0)
        self.bound = jax.jit(self.plain)

    def plain(self, x):
        return power(x, 2) * self.factor

    @functools.partial(jax.jit, static_argnums=(0, 2))
    def repeated(self, x, times):
        return jnp.tile(x * self.factor, times)

    @staticmethod
    @jax.jit
    def negated(x):
        return -x


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args) + 1

    return wrapper


def case_jitted():
    def use(model):
        bound, partial, wrapped, method = model
        scaler = method.__self__
        return bound(X), partial(X), wrapped(X, 2), method(X, 2), scaler.negated(X)

    scaler = Scaler()
    return (scaler.bound, functools.partial(power, n=3), logged(power), scaler.repeated), use


@jax.custom_jvp
def softened(x):
    return jnp.sign(x)


@softened.defjvp
def _(primals, tangents):
    return softened(*primals), 0.5 * tangents[0]


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def clipped(limit, x):
    return x


clipped.defvjp(lambda limit, x: (clipped(limit, x), None), lambda limit, _, g: (g.clip(0, limit),))
by_parts = jax.custom_jvp(lambda x: x)
by_parts.defjvps(lambda t, out, x: 7 * t)


def cubed(x):
    return (x**3).sum()


def case_transformations():
    functions = [
        jax.grad(lambda x: (softened(x) + 5 * clipped(0.25, x) + by_parts(x)).sum()),
        jax.jit(jax.vmap(jax.grad(cubed), in_axes=1, out_axes=1)),
        jax.value_and_grad(jax.jit(lambda x: (cubed(x), x)), has_aux=True),
        jax.grad(jax.checkpoint(cubed, policy=jax.checkpoint_policies.dots_saveable)),
        jax.vmap(lambda x: jax.lax.psum(x, "rows"), axis_name="rows"),
        jax.hessian(cubed),
        jnp.vectorize(cubed, signature="(n)->()"),
    ]
    return functions, lambda functions: [jax.jit(function)(X) for function in functions]


def train(step, state, steps=3):
    for _ in range(steps):
        state = step(state)
    return state


def case_optax_training():
    schedule = optax.warmup_cosine_decay_schedule(0.0, 0.1, 2, 10)
    optimizer = optax.chain(
        optax.clip_by_global_norm(1.0), optax.inject_hyperparams(optax.adamw)(schedule)
    )

    @functools.partial(jax.jit, donate_argnums=0)
    def step(state):
        params, slots, key = state
        key, noise = jax.random.split(key)
        loss = lambda p: jnp.tanh((X + jax.random.normal(noise, X.shape)) @ p.w).sum()  # noqa: E731
        updates, slots = optimizer.update(jax.grad(loss)(params), slots, params)
        return optax.apply_updates(params, updates), slots, key

    params = Params(jnp.ones(3))
    state = train(step, (params, optimizer.init(params), jax.random.key(0)))
    return (step, state), lambda model: train(*model)


class Block(nn.Module):
    width: int = 3

    @property
    def doubled(self):
        return 2 * self.width

    @nn.compact
    def __call__(self, x):
        return nn.Dropout(0.5, deterministic=False)(nn.relu(nn.Dense(self.doubled)(x)))


class Deeper(Block):
    def __call__(self, x):
        return super().__call__(x) + 1


class Network(nn.Module, kw_only=True):
    first: nn.Module

    def setup(self):
        self.last = nn.Dense(1)

    def __call__(self, x):
        return self.last(self.first(x))


class KeyedState(TrainState):
    key: jax.Array


def case_linen_training():
    network, key = Network(first=Deeper(2)), jax.random.key(0)
    params = jax.jit(network.init)(key, X)
    state = KeyedState.create(apply_fn=network.apply, params=params, tx=optax.adam(0.1), key=key)

    @jax.jit
    def step(state):
        key, drop = jax.random.split(state.key)
        grads = jax.grad(lambda p: state.apply_fn(p, X, rngs={"dropout": drop}).sum())(state.params)
        return state.apply_gradients(grads=grads, key=key)

    def use(model):
        made_later = Network(first=Block(5), name="later")
        return train(*model), jax.eval_shape(made_later.init, key, X)["params"].keys() == {"first"}

    return (step, train(step, state)), use


@struct.dataclass
class Metrics:
    total: jax.Array
    unit: str = struct.field(pytree_node=False, default="m")


def case_flax_struct():
    def use(metrics):
        state = serialization.to_state_dict(metrics)
        return outline(metrics.replace(total=2.0)), list(state), metrics.unit

    return Metrics(jnp.zeros(())), use


class Count(nnx.Variable):
    pass


class Opaque(nnx.Module, pytree=False):
    def __init__(self):
        self.counts = [Count(jnp.zeros(()))]


class Net(nnx.Module):
    def __init__(self, rngs):
        self.layers = nnx.List([nnx.Linear(3, 3, rngs=rngs), nnx.BatchNorm(3, rngs=rngs)])
        self.drop, self.calls = nnx.Dropout(0.5, rngs=rngs), Count(jnp.zeros(()))
        self.tied = self.layers[0]

    def __call__(self, x):
        self.calls[...] += 1
        return self.tied(self.drop(self.layers[1](self.layers[0](x))))


@nnx.jit
def nnx_step(net, optimizer):
    optimizer.update(net, nnx.grad(lambda net: (net(X) ** 2).sum())(net))


def case_nnx_training():
    def use(model):
        net, optimizer, opaque = model
        for _ in range(2):
            nnx_step(net, optimizer)
        is_leaf = jax.tree.leaves(opaque) == [opaque]
        return nnx.state((net, optimizer, opaque)), net.tied is net.layers[0], is_leaf

    net = Net(nnx.Rngs(0))
    model = net, nnx.Optimizer(net, optax.adam(0.1), wrt=nnx.Param), Opaque()
    use(model)
    return model, use


class Scaled(eqx.Module):
    w: eqx.AbstractVar[jax.Array]
    power: int = eqx.field(static=True, default=2, converter=int, kw_only=True)

    def __call__(self, x):
        return (x @ self.w) ** self.power


class Given(Scaled):
    w: jax.Array


class Stacked(eqx.Module):
    layers: list

    def __init__(self, w):
        self.layers = [Given(w), eqx.nn.Lambda(jnp.tanh)]

    def __call__(self, x):
        return self.layers[1](self.layers[0](x))


def case_equinox():
    def use(model):
        grads = eqx.filter_jit(eqx.filter_grad(lambda model: model(X).sum()))(model)
        return outline(grads), outline(Stacked(X[0]).layers[0]), Given(1.0, power="3").power

    return Stacked(jnp.ones(3)), use


def case_sharded():
    mesh = jax.make_mesh((2, 2), ("rows", "columns"))
    by_rows = NamedSharding(mesh, PartitionSpec("rows"))
    model = {
        "x": jax.device_put(X, by_rows),
        "keys": jax.device_put(jax.random.split(jax.random.key(0), 4), by_rows),
        "last": jax.device_put(X, jax.devices()[-1]),
        "double": jax.jit(lambda x: x * 2, in_shardings=(by_rows,), out_shardings=by_rows),
    }
    same_machine = firkin.clone(model)
    for name in ("x", "keys", "last"):
        assert same_machine[name].sharding == model[name].sharding
    return model, lambda it: (it["double"](it["x"]), it["keys"], it["last"], it["last"].committed)


if __name__ == "__main__":
    save_cases(cases_in(globals()), plain)
