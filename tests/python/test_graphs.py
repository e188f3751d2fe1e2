"""Sharing, cycles and depth, on random graphs; and that the same model gives the same bytes."""

import collections
import types

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import firkin
import user_classes as user
from support import assert_same, round_trip, run_python

LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(st.characters(), max_size=5),
    st.binary(max_size=5),
)
MUTABLE = {
    "list": (list, lambda holder, i, child: holder.append(child)),
    "deque": (collections.deque, lambda holder, i, child: holder.append(child)),
    "dict": (dict, lambda holder, i, child: holder.update({i: child})),
    "ordered": (collections.OrderedDict, lambda holder, i, child: holder.update({i: child})),
    "namespace": (types.SimpleNamespace, lambda holder, i, child: setattr(holder, f"a{i}", child)),
    "object": (user.Plain, lambda holder, i, child: setattr(holder, f"a{i}", child)),
    "array": (lambda: np.empty(4, object), lambda holder, i, child: holder.__setitem__(i, child)),
}
IMMUTABLE = {"tuple": tuple, "point": lambda parts: user.Point(0, tuple(parts))}


@st.composite
def graphs(draw):
    kinds = draw(st.lists(st.sampled_from([*MUTABLE, *IMMUTABLE]), min_size=1, max_size=25))
    holders = [(MUTABLE[kind][0](), MUTABLE[kind][1]) for kind in kinds if kind in MUTABLE]
    nodes = [holder for holder, _ in holders] + draw(st.lists(LEAVES, min_size=1, max_size=4))

    def some():
        return [nodes[i] for i in draw(st.lists(st.integers(0, len(nodes) - 1), max_size=4))]

    for kind in kinds:
        if kind in IMMUTABLE:
            nodes.append(IMMUTABLE[kind](some()))
    for holder, put in holders:
        for i, child in enumerate(some()):
            put(holder, i, child)
    return nodes[draw(st.integers(0, len(nodes) - 1))]


def shape_of(root):
    """The graph with each container replaced by the number of its first visit."""
    numbers, order, lines = {}, [[root]], []
    for node in order:
        named = node if isinstance(node, dict) else getattr(node, "__dict__", None)
        line = [type(node), list(named or ())]
        for child in named.values() if named is not None else node:
            if isinstance(child, None | int | float | str | bytes) or (
                type(child) is tuple and not child
            ):
                line.append(repr(child))
                continue
            if id(child) not in numbers:
                numbers[id(child)] = len(order)
                order.append(child)
            line.append(numbers[id(child)])
        lines.append(line)
    return lines


@given(graphs(), st.sampled_from(["auto", "none"]))
@settings(max_examples=400, deadline=None, derandomize=True, database=None)
def test_random_graphs_keep_their_sharing_and_cycles(root, compress):
    data = firkin.dumps(root, compress=compress)
    loaded = firkin.loads(data, trust=[user.Plain, user.Point])
    assert shape_of(loaded) == shape_of(root)
    assert firkin.dumps(loaded, compress=compress) == data


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda inner: [inner], lambda outer: outer[0]),
        (lambda inner: (inner,), lambda outer: outer[0]),
        (lambda inner: {"next": inner}, lambda outer: outer["next"]),
        (lambda inner: types.SimpleNamespace(next=inner), lambda outer: outer.next),
    ],
    ids=["list", "tuple", "dict", "namespace"],
)
def test_a_chain_a_million_deep(wrap, unwrap):
    chain = None
    for _ in range(1_000_000):
        chain = wrap(chain)
    chain, depth = round_trip(chain), 0
    while chain is not None:
        chain, depth = unwrap(chain), depth + 1
    assert depth == 1_000_000


def test_sharing_that_would_unfold_to_a_huge_tree_stays_small():
    node = ()
    for _ in range(200):
        node = (node, node)
    loaded = round_trip({"clf": node})["clf"]
    assert loaded[0] is loaded[1]


def test_many_ways_back_into_one_tuple():
    root = tuple([] for _ in range(50_000))
    for item in root:
        item.append(root)
    loaded = round_trip(root)
    assert all(item[0] is loaded for item in loaded)


SAVE = """
    import datetime, hashlib, numpy as np, firkin, user_classes
    from sklearn.pipeline import make_pipeline
    from sklearn_samples import LABELS, TEXTS, make

    pipeline = make_pipeline(make("TfidfVectorizer"), make("RandomForestClassifier"))
    words = {f"word{i}" for i in range(100)}
    model = {
        "pipeline": pipeline.fit(TEXTS, LABELS),
        "sets": [words, {(w, 1) for w in words}, {frozenset({w, "x"}) for w in words}],
        "subclass": user_classes.Members(words),
        "dates": {datetime.date(2024, 1, day) for day in range(1, 20)},
        "large": np.random.default_rng(0).integers(0, 99, 1_000_000),
        "long": np.arange(5, dtype=np.clongdouble),
    }
    print(*(hashlib.sha256(firkin.dumps(model, compress=c)).hexdigest() for c in ("auto", "none")))
"""


def test_the_same_model_gives_the_same_bytes_whatever_the_process_seed_or_threads():
    digests = {
        run_python(SAVE, env={"PYTHONHASHSEED": seed, "FIRKIN_THREADS": threads})
        for seed, threads in [("1", "1"), ("2", "2"), ("3", "7")]
    }
    assert len(digests) == 1


def test_the_file_does_not_depend_on_which_equal_values_are_one_object():
    text, dtype = "some text", np.dtype("M8[s]")
    shared = [text, text, np.zeros(1, dtype), np.zeros(1, dtype)]
    apart = [text, " ".join(text.split()), np.zeros(1, "M8[s]"), np.zeros(1, "M8[s]")]
    assert_same(shared, apart)
    assert firkin.dumps(shared) == firkin.dumps(apart)
