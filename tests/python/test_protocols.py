"""Users' own classes: every pickling protocol, cycles, and `register`."""

import copy
import threading

import numpy as np
import pytest

import firkin
import user_classes as user
from support import Reduces, assert_same, names_in, needs_of, round_trip


def trusted_trip(obj):
    return round_trip(obj, trust=needs_of(obj))


def with_attributes(obj, **attributes):
    vars(obj).update(attributes)
    return obj


@pytest.mark.parametrize(
    "obj",
    [
        user.Plain(weights=[1.5], name="x"),
        user.Plain.Nested(),
        user.Slotted(),
        with_attributes(user.Stateful(), value=0),
        user.KeywordNew(3, unit="m"),
        user.Constructed([1, 2]),
        user.ByCopyreg(3),
        user.OldStyle(value=1),
        with_attributes(user.Items([1, 2]), note="n"),
        with_attributes(user.Entries(a=1), note="n"),
        user.Members({1}),
        with_attributes(user.Text("abc"), note="n"),
        user.Colour.RED,
        user.Stage.FIT | user.Stage.SCORE,
        user.Point(1, [2]),
        user.Frozen("f"),
        user.Box[int](),
    ],
    ids=lambda obj: type(obj).__name__,
)
def test_a_class_loads_once_it_is_named_and_not_before(obj):
    name = f"user_classes.{type(obj).__qualname__}"
    data = firkin.dumps(obj)
    with pytest.raises(firkin.UntrustedError) as refusal:
        firkin.loads(data)
    assert names_in(refusal.value.needs) == (name,)
    assert_same(firkin.loads(data, trust=[name]), obj)


def test_names_keep_their_identity():
    names = [user.SINGLETON, user.double, user.Plain, user.Plain.describe, user.Plain.Nested]
    assert all(a is b for a, b in zip(trusted_trip(names), names, strict=True))
    assert trusted_trip(user.Plain.create)().describe() == []


def test_a_bound_method_stays_bound_to_its_object():
    owner = user.Plain(a=1)
    owner.callback = owner.describe
    assert needs_of(owner) == ("user_classes.Plain", "user_classes.Plain.describe")
    method = trusted_trip(owner.callback)
    assert method.__self__.callback.__self__ is method.__self__
    assert method() == ["a", "callback"]


def test_a_state_setter_needs_trust_of_its_own():
    obj = user.WithSetter(value=3)
    assert needs_of(obj) == ("user_classes.WithSetter", "user_classes.apply_state")
    assert trusted_trip(obj).value == 3


def test_an_exception_keeps_its_arguments_and_cause_without_calling_init():
    error = user.DivergedError(12, loss=1e9)
    error.__cause__ = OverflowError("exp")
    loaded = round_trip(error, trust=[user.DivergedError])
    assert (str(loaded), loaded.step, repr(loaded.__cause__)) == (
        str(error),
        12,
        "OverflowError('exp')",
    )


@pytest.mark.parametrize("cls", [user.Measured, user.SelfPickling])
def test_an_array_subclass_keeps_its_attributes(cls):
    array = np.arange(3.0).view(cls)
    array.unit = "metre"
    loaded = round_trip(array, trust=[cls])
    assert (type(loaded), loaded.unit, loaded.tolist()) == (cls, "metre", [0, 1, 2])


@pytest.mark.parametrize("cls", [user.Named, user.NamedWithHook, user.NamedByDefault])
def test_keys_on_a_cycle_are_found_under_their_final_hashes(cls):
    nodes = [cls(name) for name in "abc"]
    for node in nodes:
        node.neighbours.update(nodes)
        node.weights.update({(node, other): other.name for other in nodes})
    first = trusted_trip(nodes[0])
    assert sorted(node.name for node in first.neighbours) == ["a", "b", "c"]
    for node in first.neighbours:
        assert all(other in node.neighbours for other in first.neighbours)
        assert list(node.weights.values()) == ["a", "b", "c"]
        assert all(node.weights[node, other] == other.name for other in first.neighbours)


def test_a_frozenset_on_a_cycle():
    a, b = user.Named("a"), user.Named("b")
    a.neighbours, b.neighbours = frozenset({b}), frozenset({a})
    loaded = trusted_trip(a)
    (other,) = loaded.neighbours
    assert loaded in other.neighbours


def test_a_set_that_is_copied_before_it_can_be_filled_is_an_error_and_not_empty():
    a, b = user.NamedAndCopying("a"), user.NamedAndCopying("b")
    a.neighbours, b.neighbours = {b}, {a}
    with pytest.raises(firkin.IncompatibleError, match=r"model\.neighbours.*__getnewargs__"):
        trusted_trip(a)


def test_a_constructor_on_a_cycle_sees_its_whole_argument():
    members = user.Members([user.Plain(), user.Plain()])
    for member in members:
        member.owner = members
    loaded = trusted_trip(members)
    assert len(loaded) == 2
    assert all(member.owner is loaded for member in loaded)


def test_an_object_inside_its_own_argument():
    obj = user.Constructed([])
    obj.items.append(obj)
    loaded = trusted_trip(obj)
    assert loaded.items[0] is loaded


def test_an_object_that_two_reducers_reach_stays_one():
    holder = [[1]]

    class Peek:
        def __reduce__(self):
            return user.Constructed, (holder[0],)

    loaded = trusted_trip([holder, [[Peek()]]])
    assert loaded[1][0][0].items is loaded[0][0]


def test_an_impossible_cycle_is_refused_when_it_is_saved():
    obj = Reduces()
    obj.reduced = (user.Constructed, (obj,))
    with pytest.raises(firkin.UnsavableError, match="among the arguments"):
        firkin.dumps(obj)


def test_a_reducer_that_never_ends_is_refused():
    with pytest.raises(firkin.UnsavableError, match="without end"):
        firkin.dumps(user.Endless())


@pytest.mark.parametrize("reduced", [(), (1, ()), (list, []), (dict, (), None, None, [1])])
def test_a_malformed_reduce_is_named(reduced):
    with pytest.raises(firkin.UnsavableError, match=r"model\[0\].*__reduce__"):
        firkin.dumps([Reduces(*reduced)])


def test_transient_attributes_are_left_out_and_the_original_is_untouched():
    obj = user.Cached(values=[1, 2], lock=threading.Lock())
    assert obj.total == 3
    before = copy.copy(vars(obj))
    loaded = trusted_trip(obj)
    assert vars(loaded) == {"values": [1, 2], "lock": None}
    assert loaded.total == 3
    assert vars(obj) == before


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr("firkin._registry._registrations", {})


def test_register_transient_covers_slots_and_subclasses(registry):
    firkin.register(user.Slotted, transient=["left"])
    firkin.register(user.Plain, transient="lock")
    assert trusted_trip(user.Slotted()).left is None
    assert trusted_trip(user.OldStyle(lock=threading.Lock(), a=1)).a == 1


def test_register_with_save_and_restore_still_needs_trust(registry, monkeypatch):
    firkin.register(
        user.ByCopyreg,
        save=lambda obj: [obj.value],
        restore=lambda state: user.ByCopyreg(state[0] + 1),
    )
    data = firkin.dumps(user.ByCopyreg(1))
    assert names_in(firkin.audit(data).needs) == ("user_classes.ByCopyreg",)
    assert firkin.loads(data, trust=[user.ByCopyreg]).value == 2
    monkeypatch.setattr("firkin._registry._registrations", {})
    with pytest.raises(firkin.IncompatibleError, match=r"firkin\.register\(ByCopyreg, restore="):
        firkin.loads(data, trust=[user.ByCopyreg])


def test_restore_is_never_handed_a_half_built_state(registry):
    firkin.register(
        user.Constructed,
        save=lambda obj: {"items": obj.items},
        restore=lambda state: user.Constructed(**state),
    )
    obj = user.Constructed([user.Plain()])
    obj.items[0].owner = obj
    with pytest.raises(firkin.UnsavableError, match="leads back to"):
        firkin.dumps(obj)


def test_register_refuses_what_could_not_be_loaded(registry):
    with pytest.raises(ValueError, match="restore"):
        firkin.register(user.Plain, save=vars)
    with pytest.raises(TypeError, match="class"):
        firkin.register(user.Plain())


def test_a_class_that_changed_is_named_with_its_path():
    data = firkin.dumps({"step": Reduces(user.Constructed, (1, 2, 3))})
    with pytest.raises(firkin.IncompatibleError, match=r"model\['step'\].*TypeError") as failure:
        firkin.loads(data, trust=[user.Constructed])
    assert isinstance(failure.value.__cause__, TypeError)
