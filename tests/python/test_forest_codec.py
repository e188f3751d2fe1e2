import copy
import pickle

import numpy as np
import pytest
from sklearn import datasets, ensemble
from sklearn.tree import DecisionTreeClassifier
from sklearn.tree._tree import Tree
from threadpoolctl import threadpool_limits

import firkin
from forest_reader import decode, forest_chunks

ODD_BITS = [0, 1, 1 << 63, 0x7FF0 << 48, 0x7FF0 << 48 | 1, 0xFFF8 << 48 | 0xBAD, 2**64 - 1]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    # On data this small, OpenMP spends its time waiting for busy cores.
    with threadpool_limits(1):
        yield


def trees_of(model):
    if hasattr(model, "_predictors"):
        return [tree for round_ in model._predictors for tree in round_]
    return [each.tree_ for each in np.asarray(model.estimators_, dtype=object).flat]


def arrays_of(trees):
    """The bytes of each array, with zeros for the padding of the records."""
    for tree in trees:
        if not isinstance(tree, Tree):
            yield tree.nodes.tobytes()
            continue
        state = tree.__getstate__()
        nodes = state["nodes"]
        records = nodes.view("u1").reshape(-1, nodes.itemsize).copy()
        records[:, max(at + kind.itemsize for kind, at in nodes.dtype.fields.values()) :] = 0
        yield records.tobytes()
        yield state["values"].tobytes()


def packed(arrays):
    chunk = b""
    for array in arrays:
        chunk += bytes(-len(chunk) % 64) + array
    return chunk


def assert_exact(model):
    """Both readers give every bit back, and from the forest codec rather than a fallback."""
    file = firkin.dumps(model, sample=False)
    expected = list(arrays_of(trees_of(model)))
    assert list(arrays_of(trees_of(firkin.loads(file)))) == expected
    (chunk,) = forest_chunks(file)
    assert decode(*chunk) == packed(expected)


def random_data(rng, rows, classes, outputs=1, missing=False):
    x = rng.normal(size=(rows, 6)) * 10.0 ** rng.integers(-3, 4)
    signal = x[:, :outputs] + x[:, 3:4] * rng.normal(size=(rows, outputs))
    y = signal.argsort(0).argsort(0) * classes // rows if classes else np.abs(signal)
    x[:, 5] = rng.integers(5, size=rows)
    if missing:
        x[rng.random(x.shape) < 0.1] = np.nan
    return x, y.squeeze()


def pick(rng, *options):
    return options[rng.integers(len(options))]


@pytest.mark.parametrize("seed", range(40))
def test_forests_grown_with_random_parameters_come_back_bit_for_bit(seed):
    rng = np.random.default_rng(seed)
    classes, outputs = pick(rng, 0, 0, 2, 2, 5), pick(rng, 1, 1, 3)
    options = {
        "bootstrap": pick(rng, True, False),
        "max_depth": pick(rng, None, None, 4),
        "max_leaf_nodes": pick(rng, None, None, 25),
        "min_samples_leaf": pick(rng, 1, 1, 4),
        "ccp_alpha": pick(rng, 0, 0, 0.004),
    }
    if classes:
        kind = pick(rng, ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier)
        options["criterion"] = pick(rng, "gini", "entropy")
        options["class_weight"] = pick(rng, None, "balanced", "balanced_subsample")
    else:
        kind = pick(rng, ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor)
        options["criterion"] = pick(rng, "squared_error", "absolute_error", "poisson")
    twist = pick(rng, None, "missing", "monotonic")
    if twist == "monotonic" and classes <= 2 and outputs == 1:
        options["monotonic_cst"] = [1, -1, 0, 0, 0, 0]
    missing = twist == "missing" and options["criterion"] != "absolute_error"
    weights = pick(rng, None, rng.random(120), rng.integers(4, size=120))
    x, y = random_data(rng, 120, classes, outputs, missing)
    assert_exact(kind(3, random_state=seed, **options).fit(x, y, sample_weight=weights))


@pytest.mark.parametrize("seed", range(12))
def test_histogram_boosting_with_random_parameters_comes_back_bit_for_bit(seed):
    rng = np.random.default_rng(seed)
    classes = pick(rng, 0, 2, 3)
    kind = ensemble.HistGradientBoostingClassifier
    model = (kind if classes else ensemble.HistGradientBoostingRegressor)(
        max_iter=3,
        min_samples_leaf=pick(rng, 3, 20),
        learning_rate=pick(rng, 0.1, 1, np.float64(0.37)),
        l2_regularization=pick(rng, 0, 0, 2.0),
        categorical_features=pick(rng, None, [5]),
        monotonic_cst=pick(rng, None, [1, 0, 0, 0, 0, 0]) if classes < 3 else None,
    )
    x, y = random_data(rng, 300, classes, missing=pick(rng, False, True))
    assert_exact(model.fit(x, y, sample_weight=pick(rng, None, rng.random(300))))


@pytest.mark.parametrize(
    ("kind", "classes"),
    [
        (ensemble.GradientBoostingClassifier, 3),
        (ensemble.GradientBoostingRegressor, 0),
        (ensemble.AdaBoostClassifier, 3),
        (ensemble.AdaBoostRegressor, 0),
        (ensemble.BaggingClassifier, 4),
        (ensemble.IsolationForest, 0),
        (ensemble.RandomTreesEmbedding, 0),
    ],
)
def test_trees_are_found_wherever_they_sit(kind, classes):
    x, y = random_data(np.random.default_rng(0), 150, classes)
    assert_exact(kind(n_estimators=5, random_state=0).fit(x, y))


def edited(tree, edit):
    """A copy of a Tree after `edit` has changed its nodes and values in place."""
    state = copy.deepcopy(tree.__getstate__())
    edit(state["nodes"], state["values"])
    changed = copy.deepcopy(tree)
    changed.__setstate__(state)
    return changed


def scramble(rng, column, where=True):
    bits = column.view("u8")
    noise = np.where(
        rng.random(bits.shape) < 0.5,
        rng.choice(np.array(ODD_BITS, "u8"), bits.shape),
        rng.integers(2**64, size=bits.shape, dtype="u8"),
    )
    np.copyto(bits, noise, where=(rng.random(bits.shape) < 0.15) & where)


@pytest.mark.parametrize("seed", range(12))
def test_any_bits_in_the_numbers_of_a_tree_come_back(seed):
    rng = np.random.default_rng(seed)
    classes = pick(rng, 0, 2, 4)
    options = {"criterion": pick(rng, "gini", "entropy")} if classes else {}
    kind = ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor
    model = kind(2, random_state=0, **options).fit(*random_data(rng, 150, classes))

    def edit(nodes, values):
        scramble(rng, nodes["threshold"], nodes["left_child"] > 0)
        for name in ("impurity", "n_node_samples", "weighted_n_node_samples"):
            scramble(rng, nodes[name])
        scramble(rng, values)

    for each in model.estimators_:
        each.tree_ = edited(each.tree_, edit)
    assert_exact(model)


def test_any_bits_in_the_numbers_of_a_histogram_tree_come_back():
    rng = np.random.default_rng(0)
    model = ensemble.HistGradientBoostingRegressor(max_iter=8).fit(*random_data(rng, 500, 0))
    for tree in trees_of(model):
        scramble(rng, tree.nodes["num_threshold"], tree.nodes["is_leaf"] == 0)
        scramble(rng, tree.nodes["value"])
        scramble(rng, tree.nodes["gain"])
    assert_exact(model)


def test_a_tree_pruned_by_hand_is_left_to_the_generic_codec():
    def prune(nodes, _):
        nodes["left_child"][2] = nodes["right_child"][2] = -1

    grown = DecisionTreeClassifier(random_state=0).fit(*datasets.load_iris(return_X_y=True))
    tree = edited(grown.tree_, prune)
    file = firkin.dumps(tree)
    assert forest_chunks(file) == []
    assert list(arrays_of([firkin.loads(file)])) == list(arrays_of([tree]))


def test_predictors_that_share_their_nodes_come_back():
    model = ensemble.HistGradientBoostingRegressor(max_iter=3)
    first, second, third = trees_of(model.fit(*random_data(np.random.default_rng(0), 200, 0)))
    third.nodes = first.nodes
    trees = [second.nodes, first, second, third]
    loaded = firkin.loads(firkin.dumps(trees))
    assert list(arrays_of(loaded[1:])) == list(arrays_of(trees[1:]))


class OldTree:
    """Pickles as scikit-learn 1.2 did: no field for missing values, and counts for values."""

    def __init__(self, tree):
        _, self.args, state = tree.__reduce__()
        nodes = state["nodes"]
        names = [name for name in nodes.dtype.names if nodes.dtype[name].itemsize == 8]
        self.nodes = nodes[names].astype([(name, nodes.dtype[name]) for name in names])
        self.values = np.round(state["values"] * nodes["weighted_n_node_samples"][:, None, None])
        self.state = {**state, "nodes": self.nodes, "values": self.values}

    def __reduce__(self):
        return Tree, self.args, self.state


def test_the_layout_of_older_releases_shrinks_as_well():
    grown = DecisionTreeClassifier(random_state=0).fit(*datasets.load_digits(return_X_y=True))
    old = OldTree(grown.tree_)
    (chunk,) = forest_chunks(firkin.dumps(old))
    assert decode(*chunk) == packed([old.nodes.tobytes(), old.values.tobytes()])
    assert len(chunk[1]) < 1.02 * len(forest_chunks(firkin.dumps(grown.tree_))[0][1])


@pytest.fixture(scope="module")
def digits_forest():
    forest = ensemble.RandomForestClassifier(random_state=0, warm_start=True)
    return forest.fit(*datasets.load_digits(return_X_y=True))


def shrinkage(model):
    return len(pickle.dumps(model, 5)) / len(firkin.dumps(model, sample=False))


def test_a_default_forest_is_seventy_times_smaller_than_its_pickle(digits_forest):
    assert shrinkage(digits_forest) > 70


@pytest.mark.parametrize(
    ("model", "classes", "weighted", "least"),
    [
        (ensemble.RandomForestClassifier(10, criterion="entropy"), 2, False, 20),
        (ensemble.RandomForestClassifier(10, class_weight="balanced_subsample"), 3, False, 14),
        (ensemble.RandomForestClassifier(10, max_leaf_nodes=150), 2, False, 15),
        (ensemble.ExtraTreesClassifier(5), 2, True, 9),
        (ensemble.RandomForestRegressor(10), 0, False, 14),
        (ensemble.HistGradientBoostingRegressor(max_iter=60), 0, False, 4),
    ],
)
def test_other_options_still_shrink_well(model, classes, weighted, least):
    rng = np.random.default_rng(0)
    x, y = random_data(rng, 1500, classes)
    model.set_params(random_state=0).fit(x, y, sample_weight=rng.random(1500) if weighted else None)
    assert shrinkage(model) > least


def test_a_forest_that_grows_keeps_its_earlier_chunks(digits_forest):
    before = forest_chunks(firkin.dumps(digits_forest, sample=False))
    grown = copy.deepcopy(digits_forest).set_params(n_estimators=115)
    grown.fit(*datasets.load_digits(return_X_y=True))
    after = forest_chunks(firkin.dumps(grown, sample=False))
    assert len(before) > 1
    assert after[: len(before) - 1] == before[:-1]
    assert after != before


def test_the_bytes_do_not_depend_on_the_number_of_threads(digits_forest, monkeypatch):
    files = set()
    for threads in ("1", "4"):
        monkeypatch.setenv("FIRKIN_THREADS", threads)
        files.add(firkin.dumps(digits_forest, sample=False))
    assert len(files) == 1
