"""Bytecode from cloudpickle and dill is reported, never run, and can be replaced."""

import abc
import enum
import pickle

import cloudpickle
import dill
import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer

import firkin
from support import assert_same, quiet
from test_pickles import ARRAYS, PLAIN

each_writer = pytest.mark.parametrize("writer", [cloudpickle, dill], ids=["cloudpickle", "dill"])


def define():
    offset = np.arange(2)

    def shift(X):
        return X + offset if len(X) else shift([0, 0])

    class Base(abc.ABC):
        @abc.abstractmethod
        def run(self): ...

    class Model(Base):
        def __init__(self):
            super().__init__()
            self.weights = np.ones(2)

        def run(self):
            return shift(self.weights)

    class Mode(enum.Enum):
        FAST = 1

    return shift, Model, Mode


@pytest.mark.parametrize("name", [*PLAIN, *(f"numpy {name}" for name in ARRAYS)])
@each_writer
def test_ordinary_values_need_no_trust(writer, name):
    data = writer.dumps(PLAIN.get(name) or ARRAYS[name.removeprefix("numpy ")])
    assert_same(firkin.loads(data), pickle.loads(data))


@each_writer
def test_a_function_is_reported_where_it_is_and_replaced_by_name(writer):
    data = writer.dumps({"step": FunctionTransformer(define()[0])})
    with quiet():
        (finding,) = firkin.audit(data).findings
        with pytest.raises(firkin.UntrustedError, match="bytecode from cloudpickle or dill"):
            firkin.loads(data)
    assert (finding.name, finding.path) == (
        f"{__name__}.define.<locals>.shift",
        "model['step'].func",
    )
    replacement = define()[0]
    assert firkin.loads(data, trust=replacement)["step"].func is replacement


@each_writer
def test_an_instance_gets_the_callers_class(writer):
    instance = define()[1]()
    data = writer.dumps(instance)
    assert len(firkin.audit(data).needs) == 1
    replacement = define()[1]
    loaded = firkin.loads(data, trust=replacement)
    assert type(loaded) is replacement
    assert_same(loaded.run(), instance.run())


@each_writer
def test_trusting_its_name_does_not_run_it(writer):
    data = writer.dumps(define()[0])
    with pytest.raises(firkin.Error):
        firkin.loads(data, trust=firkin.audit(data).needs)


@each_writer
def test_two_lambdas_are_never_both_replaced_by_one(writer):
    functions = [lambda x: x + 1, lambda x: x * 2]
    with pytest.raises(firkin.UntrustedError, match="more than one"):
        firkin.loads(writer.dumps(functions), trust=functions[0])


@each_writer
def test_a_module_needs_its_own_name(writer):
    data = writer.dumps({"xp": np})
    assert firkin.audit(data).needs == ("numpy",)
    assert firkin.loads(data, trust="numpy") == {"xp": np}


@each_writer
def test_a_bare_code_object_is_never_made(writer):
    data = writer.dumps(compile("1", "<text>", "eval"))
    assert ["bytecode" in finding.reason for finding in firkin.audit(data).findings] == [True]


def test_a_member_of_an_enum_becomes_the_callers():
    replacement = define()[2]
    assert firkin.loads(cloudpickle.dumps(define()[2].FAST), trust=replacement) is replacement.FAST
