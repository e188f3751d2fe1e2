"""Compiled functions of each backend and the user's Ops, loaded in another process."""

import os

import joblib
import numpy as np
import pytest
from pytensor_support import compiled, pt, pytensor
from scripted import case_names, check_case, run_script

import firkin

SCRIPT = "pytensor_script.py"


@pytest.mark.filterwarnings("ignore:The RandomType SharedVariables", "ignore::DeprecationWarning")
def test_each_model_carries_on_bit_for_bit(tmp_path, subtests):
    run_script(SCRIPT, tmp_path)
    for name in case_names(SCRIPT):
        with subtests.test(name):
            check_case(tmp_path, name)
            data = (tmp_path / f"{name}.firkin").read_bytes()
            assert os.fsencode(os.path.dirname(__file__)) not in data
            assert b"site-packages" not in data


def test_callables_over_a_function_run_in_workers():
    scale, x = pytensor.shared(3.0), pt.dscalar("x")
    function = compiled([x], x * scale)

    class Scorer:
        def __init__(self):
            self.function = function

        def score(self, value):
            return self.function(value)

        @staticmethod
        def static(value):
            return function(value)

    def closure(value):
        return function(value)

    callables = [function, Scorer().score, closure, lambda value: function(value), Scorer.static]
    callables += [staticmethod(closure), firkin.parallel.wrap(closure)]
    with firkin.parallel.enable():
        *results, worker = joblib.Parallel(2)(
            [*(joblib.delayed(each)(2.0) for each in callables), joblib.delayed(os.getpid)()]
        )
    np.testing.assert_array_equal(results, [6.0] * len(callables))
    assert worker != os.getpid()
