"""A user's script. See scripted.py."""

import warnings

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.ops import wrap_py
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.vm import VMLinker
from pytensor.tensor.random.utils import RandomStream
from scripted import cases_in, save_cases

warnings.simplefilter("ignore")
X = np.linspace(-1, 1, 3)
# All the rewrites, those in place too, with no compiler to wait for.
REWRITTEN = pytensor.Mode("py", "fast_run")


def thrice(function):
    return [function(X) for _ in range(3)]


def trainer(mode):
    w, rng = pytensor.shared(np.ones(3), "w"), pt.random.shared_rng(seed=0)
    x = pt.dvector("x")
    next_rng, noise = rng.normal(size=3)
    loss = pt.log1p((pt.tanh(w * x) - noise) ** 2).sum()
    updates = {w: w - 0.1 * pytensor.grad(loss, w), rng: next_rng}
    step = pytensor.function([x], loss, updates=updates, mode=mode)
    step(X)
    return step, w


def use_trainer(model):
    step, w = model
    return [np.array(each) for each in (*thrice(step), w.get_value())]


def case_default_backend():
    return trainer(None), use_trainer


def case_c_backend():
    w, x = pytensor.shared(np.ones(3), "w"), pt.dvector("x")
    return (pytensor.function([x], [], updates={w: w * x + 1}, mode="CVM"), w), use_trainer


def case_jax_backend():
    return trainer("JAX"), use_trainer


def case_python_backend():
    return trainer("FAST_COMPILE"), use_trainer


def case_random_stream():
    def use(model):
        draw, stream = model
        before = thrice(draw)
        later = pytensor.function([], stream.uniform(size=2), mode=REWRITTEN)()
        stream.seed(5)
        return before, later, thrice(draw)

    stream, x = RandomStream(3), pt.dvector("x")
    draw = pytensor.function([x], x + stream.normal(size=3), mode=REWRITTEN)
    draw(X)
    return (draw, stream), use


def scanned(mode):
    decay, x = pytensor.shared(0.9, "decay"), pt.dvector("x")
    states = pytensor.scan(
        lambda item, state: pt.tanh(decay * state + item),
        sequences=[x],
        outputs_info=[pt.zeros(())],
        return_updates=False,
        mode=mode,
    )
    updates = {decay: decay - 0.1 * pytensor.grad(states.sum(), decay)}
    function = pytensor.function([x], states, updates=updates, mode=mode)
    function(X)
    return function


def case_scan():
    return scanned(pytensor.Mode(VMLinker(use_cloop=False, c_thunks=False), "fast_run")), thrice


def case_op_from_graph():
    def use(model):
        function, op = model
        x = pt.dvector()
        gradient = pytensor.function([x], pytensor.grad(op(x).sum(), x), mode=REWRITTEN)
        return thrice(function), gradient(X)

    x, scale = pt.dvector("x"), pytensor.shared(2.0)
    op = pytensor.OpFromGraph(
        [x],
        [pt.exp(x) * scale],
        pullback=lambda inputs, outputs, grads: [7 * grads[0], grads[0].sum()],
        mode=REWRITTEN,
    )
    function = pytensor.function([x], op(op(x)), updates={scale: scale / 2}, mode=REWRITTEN)
    use((function, op))
    return (function, op), use


class Shift(Op):
    __props__ = ("amount",)

    def __init__(self, amount):
        self.amount = amount

    def make_node(self, x):
        return Apply(self, [x], [x.type()])

    def perform(self, node, inputs, outputs):
        outputs[0][0] = inputs[0] + self.amount


class Counted(Op):
    """Refers back to the model that holds the function."""

    itypes, otypes = (pt.dvector,), (pt.dvector,)

    def __init__(self, model):
        self.model = model

    def perform(self, node, inputs, outputs):
        self.model["calls"] += 1
        outputs[0][0] = inputs[0] * self.model["calls"]


@wrap_py(itypes=[pt.dvector], otypes=[pt.dvector], infer_shape=lambda *given: given[-1])
def reverse(x):
    return x[::-1].copy()


def case_ops_of_the_user():
    x, model = pt.dvector("x"), {"calls": 0}
    model["f"] = pytensor.function([x], Counted(model)(reverse(Shift(2.0)(x))), mode=REWRITTEN)
    return model["f"], lambda f: (thrice(f), Shift(1) == Shift(1), Shift(1) == Shift(2))


if __name__ == "__main__":
    save_cases(cases_in(globals()))
