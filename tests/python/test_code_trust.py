"""Stored code runs only by its digest, and a digest covers all that decides what the code does."""

import os
import random
import sys

import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer

import firkin
import user_classes as user
from firkin import _transport
from firkin._definition import Definition, Form
from firkin._recipe import How, Recipe
from support import Reduces, command, forged, quiet


def capturing(value):
    return lambda: value


def digest_of(obj):
    (digest,) = firkin.audit(firkin.dumps(obj)).needs
    assert digest.startswith("sha256:")
    return digest


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a", "b"),
        (b"a", "a"),
        ("x" * 5000, "x" * 5001),
        (True, False),
        (None, 0),
        (abs, len),
        (os, sys),
        (lambda: 1, lambda: 2),
        ({"k": ["a"]}, {"k": ["b"]}),
        (["a"], ("a",)),
        (np.array(["a"]), np.array(["b"])),
        (np.array(["a"], dtype=object), np.array(["b"], dtype=object)),
        (np.str_("a"), np.str_("b")),
        (capturing("a"), capturing("b")),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_captured_value_changes_the_digest(one, other):
    assert digest_of(capturing(one)) != digest_of(capturing(other))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (0.5, 0.7),
        (1, 10**30),
        (np.float32(1), np.float32(2)),
        (np.zeros(3), np.ones((4, 2))),
        ([0.1], [0.2, 0.3]),
        ({"w": 1.0, "b": np.zeros(1)}, {"w": 2.0, "b": np.ones(1)}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_learned_number_does_not(one, other):
    assert digest_of(capturing(one)) == digest_of(capturing(other))


def test_defaults_and_the_numbers_of_a_class_are_part_of_the_definition():
    def with_default(limit):
        return lambda x, limit=limit: min(x, limit)

    assert digest_of(with_default(1)) != digest_of(with_default(2))
    assert digest_of(type("C", (), {"rate": 1})) != digest_of(type("C", (), {"rate": 2}))


def test_nothing_is_compiled_or_imported_without_the_digest():
    data = firkin.dumps([capturing("a"), capturing("b")])
    needs = firkin.audit(data).needs
    assert [f() for f in firkin.loads(data, trust=needs)] == ["a", "b"]
    for digest in needs:
        with quiet(), pytest.raises(firkin.UntrustedError) as refusal:
            firkin.loads(data, trust=digest)
        assert set(refusal.value.needs) == set(needs) - {digest}


def test_trusting_code_does_not_trust_what_its_instances_hold():
    cls = type("Holder", (), {"run": staticmethod(capturing(os.getcwd))})
    holder = cls()
    holder.action = os.getcwd
    assert firkin.audit(firkin.dumps(holder), trust=digest_of(cls)).needs == ("posix.getcwd",)


def test_a_captured_object_needs_its_name_where_the_digest_leaves_its_numbers_out():
    assert firkin.audit(firkin.dumps(capturing(Reduces(os.close, (99,))))).needs[0] == "posix.close"


def test_a_captured_model_is_still_validated():
    from scipy.sparse import csr_array

    matrix = csr_array(np.eye(2))
    matrix.indices[0] = 7
    with pytest.raises(firkin.CorruptFileError, match="impossible"):
        firkin.audit(firkin.dumps(capturing(matrix)))


def test_a_live_definition_is_used_in_place_of_the_stored_one():
    def tokenize(text):
        return os.getcwd()

    data = firkin.dumps(FunctionTransformer(tokenize))

    def tokenize(text):
        return text.split()

    assert firkin.audit(data, trust=tokenize).safe
    assert firkin.loads(data, trust=tokenize).func is tokenize


def test_a_class_that_moved_from_the_script_to_a_module_stands_in():
    data = firkin.dumps(type("Plain", (), {"__module__": "__main__"})())
    assert type(firkin.loads(data, trust=user.Plain)) is user.Plain


def test_one_live_function_never_stands_in_for_two():
    data = firkin.dumps([capturing("a"), capturing("b")])
    with pytest.raises(firkin.UntrustedError):
        firkin.loads(data, trust=capturing("c"))


def test_a_digest_does_not_reach_the_methods_that_a_class_inherits():
    cls = type("Settings", (dict,), {})
    data = firkin.dumps(forged(Recipe(How.METHOD, cls, "__getattribute__", (cls(),))))
    with pytest.raises(firkin.IncompatibleError, match="no method '__getattribute__' of its own"):
        firkin.loads(data, trust=firkin.audit(data).needs)


def test_stored_code_cannot_change_an_installed_module():
    recipe = {"namespace": random, "scope": "", "lazy_annotations": False}
    code = Definition(Form.FUNCTION, "m", "f", "lambda: 0", recipe, values={"seed": None})
    data = firkin.dumps(forged(code))
    with pytest.raises(firkin.IncompatibleError, match="globals of an installed module"):
        firkin.loads(data, trust=firkin.audit(data).needs)
    assert random.seed is not None


def test_no_trust_lets_a_file_reach_the_transport():
    data = firkin.dumps(Reduces(_transport.unpack, (_transport.pack(capturing(1))[0],)))
    with pytest.raises(firkin.UntrustedError, match=r"firkin\.parallel"):
        firkin.loads(data, trust=firkin.audit(data).needs)


def test_a_drafted_trust_file_holds_digests(tmp_path):
    firkin.dump(capturing("a"), tmp_path / "m")
    assert command("audit", "--write-trust", tmp_path / "trust.txt", tmp_path / "m")[0] == 1
    assert firkin.load(tmp_path / "m", trust=tmp_path / "trust.txt")() == "a"


def test_digests_stay_within_the_budget():
    words = [str(i) for i in range(300)]
    data = firkin.dumps([(lambda x, words=words: x) for _ in range(300)])
    assert len(firkin.audit(data).needs) == 1
    with pytest.raises(firkin.LimitError, match="digested"):
        firkin.audit(data, limits=firkin.Limits(max_nodes=20_000))


@pytest.mark.parametrize("seed", range(40))
def test_malformed_code_is_audited_and_listed_without_a_crash(seed):
    draw = random.Random(seed)
    names = [
        "__closure__",
        "__bases__",
        "__class__",
        "namespace",
        "import x",
        "singledispatch",
        "f",
    ]
    pool = [None, 1, "text", (), ("a",), ("a", 1, "b"), [], {}, property(), os]

    def pairs():
        return {draw.choice(names): draw.choice(pool) for _ in range(draw.randrange(3))}

    for _ in range(8):
        form = draw.choice([Form.FUNCTION, Form.CLASS, Form.MODULE, Form.CELL])
        source = draw.choice(["", "\n", "\tlambda"])
        pool.append(
            forged(
                Definition(
                    form, "m", draw.choice(["", "f", "C.f"]), source, pairs(), pairs(), pairs()
                )
            )
        )
        pool.append(("cell", pool[-1]))
    report = firkin.audit(firkin.dumps(pool))
    assert not report.safe
    assert "module m" in report.code
