"""PyTensor's variables, graphs and functions."""

import os
import sys

import numpy as np
import pytest
import scipy.sparse
from pytensor_support import REWRITTEN, compiled, pt, pytensor

import firkin
from docs_support import run_examples
from support import adapted, assert_same, load_trusted, quiet, round_trip

X = np.linspace(-1, 1, 3)
SQUARE = np.array([[2.0, 1.0, 0.0], [1.0, 3.0, 0.5], [0.0, 0.5, 4.0]])


def trusted_trip(obj):
    return load_trusted(firkin.dumps(obj))


def test_lone_variables_need_no_trust():
    rng = pt.random.shared_rng(seed=1, name="rng")
    rng.get_value(borrow=True).normal()
    weights = pytensor.shared(np.ones((1, 2), "float32"), "w", strict=True, shape=(1, None))
    model = [weights, weights.clone(), pytensor.shared(3), rng, pytensor.shared({"a": 1})]
    model += [pt.matrix("x", shape=(None, 3)), pt.constant(X, name="c"), pt.random.rng("r")]
    loaded = round_trip(model)
    for copy, original in zip(loaded, model, strict=True):
        assert (type(copy), copy.type, copy.name) == (type(original), original.type, original.name)
    assert_same([it.get_value() for it in loaded[:5]], [it.get_value() for it in model[:5]])
    assert_same(loaded[6].data, X)

    loaded[0].set_value(np.zeros((1, 5), "float32"))
    assert (loaded[1].get_value().shape, weights.get_value().shape) == ((1, 5), (1, 2))
    with pytest.raises(TypeError):
        loaded[0].set_value([[1.0]])
    data = firkin.dumps(model)
    with quiet():
        firkin.loads(data)


def test_whatever_is_compiled_needs_trust():
    x = pt.dvector("x")
    data = firkin.dumps(compiled([x], x))
    assert "pytensor.function" in firkin.audit(data).needs
    others = [need for need in firkin.audit(data).needs if need != "pytensor.function"]
    with pytest.raises(firkin.UntrustedError, match=r"pytensor\.function"):
        firkin.loads(data, trust=others)
    assert "pytensor.graph.basic.Apply" in firkin.audit(firkin.dumps(x + 1)).needs

    x.eval = "hidden"
    assert firkin.audit(firkin.dumps(x)).needs == ("pytensor.tensor.variable.TensorVariable",)


def test_a_value_must_fit_its_type():
    shared = pytensor.shared(np.ones(2))
    for kind in (pt.tensor(shape=(3,)).type, pt.fvector, pt.dmatrix):
        fields = {"type": kind, "name": None, "container": shared.container}
        with pytest.raises(firkin.CorruptFileError, match="is not a"):
            round_trip(adapted(type(shared), "pytensor.shared", **fields))
    huge = pytensor.shared(np.broadcast_to(0.0, (1 << 40,)), borrow=True)
    with pytest.raises(firkin.LimitError):
        round_trip(huge)


def test_shared_variables_stay_shared(tmp_path):
    total, x = pytensor.shared(np.zeros(4096), "total"), pt.dscalar("x")
    model = compiled([x], None, updates={total: total + x}), compiled([], total.mean()), total
    path = tmp_path / "model.firkin"
    firkin.dump(model, path, compress="none")
    mapped = firkin.load(path, trust=firkin.audit(path).needs, mmap=True)
    for add, read, variable in (load_trusted(path), firkin.clone(model), mapped):
        assert add(2.0) == []
        assert (read(), variable.get_value()[0]) == (2.0, 2.0)
        variable.set_value(np.ones(2))
        assert read() == 1.0
        assert add.get_shared() == [variable]
    assert not total.get_value().any()


def test_a_function_keeps_its_signature():
    x, y, unused, given = pt.fvector("x"), pt.fvector("y"), pt.fscalar(), pt.fscalar()
    offset = pytensor.shared(np.float32(1))
    function = compiled(
        [pytensor.In(x, name="first", strict=True), pytensor.In(y, allow_downcast=True), unused],
        [pytensor.Out(x + given, borrow=True), y, x + given],
        givens={given: offset * 2},
        on_unused_input="ignore",
        name="mine",
    )
    loaded, rows = trusted_trip(function), X.astype("float32")
    assert_same(loaded(rows, X / 3, 0), function(rows, X / 3, 0))
    assert (loaded.name, loaded.maker.inputs[0].name) == ("mine", "first")
    assert [each.borrow for each in loaded.maker.outputs] == [True, False, False]
    assert loaded(rows, rows, 0)[1] is not rows
    with pytest.raises(TypeError):
        loaded(X.tolist(), X, 0)
    assert trusted_trip(compiled([x], x * 2, trust_input=True)).trust_input
    assert trusted_trip(compiled([x, y], x - y))(y=rows, x=2 * rows).tolist() == rows.tolist()


def with_implicit_input():
    x, state = pt.dscalar("x"), pt.dscalar("state")
    container = pytensor.shared(1.0).container
    return compiled([x, pytensor.In(state, value=container, update=state + x)], state)


def with_computed_input():
    x, total = pt.dscalar("x") + 1, pytensor.shared(1.0)
    return compiled([x], total, updates={total: total + x})


def copied_and_swapped():
    x, total = pt.dscalar("x"), pytensor.shared(5.0)
    function = compiled([x], total, updates={total: total + x})
    return function.copy(swap={total: pytensor.shared(1.0)})


@pytest.mark.parametrize("make", [with_implicit_input, with_computed_input, copied_and_swapped])
def test_unusual_inputs_carry_on(make):
    function = make()
    function(2.0)
    loaded = trusted_trip(function)
    assert [loaded(1.0) for _ in range(2)] == [function(1.0) for _ in range(2)] == [3.0, 4.0]


EXPRESSIONS = {
    "solve": lambda a: pt.linalg.solve(a, a[0]) + pt.linalg.cholesky(a)[1],
    "several outputs": lambda a: pt.linalg.eigh(a)[1] + pt.linalg.svd(a)[1],
    "batched": lambda a: pt.linalg.det(pt.stack([a, a @ a.T])),
    "indexing": lambda a: a[1:, None][[0, 0]].sum() + a[a > 1].max() + a[0, ::2].set(1.0),
    "einsum": lambda a: pt.einsum("ij,jk->ki", a, a),
    "ifelse": lambda a: pytensor.ifelse(a[0, 0] > 0, pt.sort(a), pt.cumsum(a, 0)),
    "special": lambda a: pt.special.softmax(pt.gammaln(a + 1), axis=1).astype("float32"),
    "scalar loop": lambda a: pytensor.grad(pt.gammainc(a + 1, 2.0).sum(), a),
    "pad": lambda a: pt.pad(a, 1, mode="constant").reshape((-1,)),
    "minimize": lambda a: minimum_near(a[0, 0]),
}


def minimum_near(target):
    from pytensor.tensor.optimize import minimize_scalar

    x = pt.dscalar()
    solution, _ = minimize_scalar((x - target) ** 2, x)
    return pytensor.graph.clone_replace(solution, {x: pt.zeros(())})


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_stock_ops_as_expressions_and_compiled(name):
    a = pt.dmatrix("a")
    expression = EXPRESSIONS[name](a)
    with pytensor.config.change_flags(mode=REWRITTEN, cxx=""):
        function = compiled([a], expression)
        expected = function(SQUARE)
        data = firkin.dumps((function, a, expression), compress="none")
        loaded, a, expression = load_trusted(data)
        assert_same(loaded(SQUARE), expected)
        assert_same(compiled([a], expression)(SQUARE), expected)
    assert os.fsencode(os.path.basename(__file__)) not in data
    assert b"site-packages" not in data


def test_a_sparse_shared_variable():
    import pytensor.sparse

    matrix, x = pytensor.shared(scipy.sparse.csr_matrix(SQUARE)), pt.dmatrix()
    function = compiled([x], pytensor.sparse.structured_dot(matrix, x), mode="FAST_COMPILE")
    assert_same(trusted_trip(function)(SQUARE), function(SQUARE))


def test_a_deep_graph():
    x = y = pt.dscalar("x")
    depth, one = 5 * sys.getrecursionlimit(), pt.constant(1.0)
    add = (x + one).owner.op
    for _ in range(depth):
        y = pytensor.graph.Apply(add, [y, one], [x.type()]).out
    x, y = trusted_trip((x, y))
    for _ in range(depth):
        y = y.owner.inputs[0]
    assert y is x


def test_the_same_model_gives_the_same_bytes():
    def build():
        w, x = pytensor.shared(SQUARE), pt.dvector("x")
        return compiled([x], pt.tanh(w.T @ x + 1).sum()), pt.exp(w).sum()

    function, expression = model = build()
    before = firkin.dumps(model)
    function(X)
    expression.eval(mode="FAST_COMPILE")
    assert firkin.dumps(model) == before == firkin.dumps(build())
    assert expression.tag.trace


def test_tags_and_attributes_are_kept():
    x = pt.dvector("x") * 2
    x.tag.unit, x.owner.tag.step, x.note = "m", 1, [1]
    loaded = trusted_trip(x)
    assert (loaded.tag.unit, loaded.owner.tag.step, loaded.note) == ("m", 1, [1])


def test_debug_mode_is_explained():
    x = pt.dscalar()
    with pytensor.config.change_flags(cxx=""):
        function = compiled([x], x, mode="DebugMode")
    (finding,) = firkin.explain(function).findings
    assert (finding.action, "DebugMode" in finding.reason) == ("unsavable", True)


def test_a_missing_pytensor_is_named_with_its_version(monkeypatch):
    data = firkin.dumps(pytensor.shared(1.0))
    for name in [name for name in sys.modules if name.partition(".")[0] == "pytensor"]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setattr("firkin._description._provided", lambda name: {})
    with pytest.raises(firkin.IncompatibleError, match=f"pytensor.*{pytensor.__version__}"):
        firkin.loads(data)


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weight = pytensor.shared(1.0)
    train, predict = compiled([], [], updates={weight: weight + 1}), compiled([], weight * 2)
    model = run_examples("pytensor", 0, train=train, predict=predict)["model"]
    model["train"]()
    assert model["predict"]() == 4
